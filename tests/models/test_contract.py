"""What every model promises."""

import dataclasses
import pickle
from pathlib import Path

import arviz as az
import examples
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from matplotlib.figure import Figure

import ecobayes
from ecobayes.results.fit import KINDS
from ecobayes.results.summaries import pooled
from ecobayes.sampling.compiled import Compiled

SAVED = Path(__file__).parents[1] / "saved"
SUMMARY = ["parameter", "mean", "sd", "lower", "median", "upper", "ess", "r_hat"]

pytestmark = pytest.mark.parametrize(
    "kind", [pytest.param(kind, marks=pytest.mark.xdist_group(kind)) for kind in KINDS]
)


def tables(fit):
    """Every table that needs no options."""
    return {
        name: fit.summary(name)
        for name in fit.model.tables()
        if name not in fit.model.needs_options
    }


def assert_same_results(one, other):
    assert str(one) == str(other)
    for first, second in zip(tables(one).values(), tables(other).values(), strict=True):
        pd.testing.assert_frame_equal(first, second)
    pd.testing.assert_frame_equal(one.predict(noise=True), other.predict(noise=True))
    pd.testing.assert_frame_equal(one.check(), other.check())


def test_the_model_prints_its_priors_and_is_frozen(kind):
    model = examples.model(kind)
    assert all(f"{name} ~ {prior}" in str(model) for name, prior in model.priors.items())
    with pytest.raises(dataclasses.FrozenInstanceError):
        model.priors = {}
    with pytest.raises(ValueError, match=next(iter(model.priors))):
        examples.model(kind, priors={"misspelt": "normal(0, 1)"})


def test_the_users_table_is_left_alone(kind):
    make, build = examples.EXAMPLES[kind]
    table = make()
    build(table)
    pd.testing.assert_frame_equal(table, make())


def test_row_order_changes_nothing(kind):
    make, build = examples.EXAMPLES[kind]
    shuffled = build(make().sample(frac=1, random_state=0)).fit(seed=1).summary()
    usual = examples.fit(kind).summary()
    assert (abs(shuffled["mean"] - usual["mean"]) <= 0.2 * usual["sd"] + 1e-9).all()


def test_summary_agrees_with_arviz(kind):
    fit = examples.fit(kind)
    ours, theirs = fit.summary(), az.summary(fit, round_to="none")
    assert list(ours.columns[-8:]) == SUMMARY
    assert np.allclose(np.sort(ours["mean"]), np.sort(theirs["mean"].astype(float)))
    assert list(fit.check().columns) == ["check", "ok", "detail"]
    assert all(note.ok for note in fit.convergence)
    az.plot_trace(fit)


def test_one_seed_gives_the_same_draws_on_any_number_of_cores(kind):
    xr.testing.assert_equal(examples.model(kind).fit(seed=1, cores=1), examples.fit(kind))


def test_every_figure_draws(kind):
    fit = examples.fit(kind)
    for name in fit.model.plots():
        figure = fit.plot(name)
        assert isinstance(figure, Figure)
        figure.canvas.draw()


def test_arviz_can_cross_validate_and_check(kind):
    full = examples.fit(kind).with_predictive()
    assert {"log_likelihood", "prior", "prior_predictive", "posterior_predictive"} <= set(full)
    assert np.isfinite(az.loo(full).elpd)
    az.plot_ppc_dist(full, kind="ecdf", num_samples=5)
    assert "log_likelihood" not in examples.fit(kind)


def test_a_fit_survives_saving_copying_and_pickling(kind, tmp_path):
    fit = examples.fit(kind)
    fit.save(tmp_path / "fit.nc")
    for again in (ecobayes.load(tmp_path / "fit.nc"), fit.copy(), pickle.loads(pickle.dumps(fit))):
        assert_same_results(fit, again)
    assert "posterior" in az.from_netcdf(tmp_path / "fit.nc", engine="h5netcdf")
    assert "Data variables" in repr(fit.posterior)


def test_a_format_1_file_still_opens_whole(kind):
    fit = ecobayes.load(SAVED / f"{kind}_format_1.nc")
    assert fit.recipe["format"] == 1
    assert fit.model.title()[:20] in str(fit)
    assert all(len(table) for table in tables(fit).values())
    assert len(fit.predict())
    assert isinstance(fit.plot(), Figure)


def test_the_fast_path_is_the_pymc_model(kind):
    model = examples.model(kind)
    density, pymc_model = model.density(), model.to_pymc()
    compiled = Compiled(density)
    point = compiled.start + np.random.default_rng(0).normal(0, 0.2, compiled.start.size)
    values, at, stretch = {}, 0, 0.0
    for name, start in density.free_start().items():
        values[name] = point[at : at + start.size].reshape(start.shape)
        if name in density.bends:
            step = 1e-5 * (np.arange(point.size) == at)
            around = compiled.results(np.array([point - step, point, point + step]))[name]
            below, values[name], above = density.priors[name].unconstrain(around)
            stretch += np.log((above - below) / 2e-5)
        at += start.size
    values |= {name: np.zeros(shape) for name, shape in density.afterwards.items()}
    inputs = {pymc_model.rvs_to_values[pymc_model[name]].name: v for name, v in values.items()}
    expected = pymc_model.compile_logp(mode="FAST_COMPILE")(inputs)
    at_zero = -0.5 * np.log(2 * np.pi) * compiled.size_afterwards
    logp, gradient = compiled.logp(point)
    assert logp + at_zero == pytest.approx(float(expected) + stretch, rel=1e-9, abs=1e-7)
    for i, step in enumerate(1e-5 * np.eye(point.size)[:12]):
        slope = (compiled.logp(point + step)[0] - compiled.logp(point - step)[0]) / 2e-5
        assert gradient[i] == pytest.approx(slope, rel=1e-4, abs=1e-4)


def test_group_effects_are_non_centred(kind):
    from pytensor.graph.traversal import ancestors

    model = examples.model(kind).to_pymc()
    effects = [variable for variable in model.free_RVs if variable.name.endswith("_z")]
    assert effects
    for variable in model.free_RVs:
        assert not set(ancestors(variable.owner.inputs)) & set(model.free_RVs)
    for variable in effects:
        mean, sd = variable.owner.op.dist_params(variable.owner)
        assert (mean.eval().item(), sd.eval().item()) == (0, 1)


def test_plain_pymc_finds_the_same_posterior(kind):
    import pymc as pm

    fit = examples.fit(kind)
    with fit.model.to_pymc():
        trace = pm.sample(500, tune=700, chains=4, random_seed=1, progressbar=False)
    shared = set(fit.posterior.data_vars) & set(trace.posterior.data_vars)
    assert shared
    for name in shared:
        ours = pooled(fit, name)
        theirs = trace.posterior[name].values.reshape(-1, *ours.shape[1:])
        below_our_median = (theirs < np.median(ours, axis=0)).mean(axis=0)
        assert np.allclose(below_our_median, 0.5, atol=0.1), name

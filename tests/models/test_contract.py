"""What every model promises."""

import dataclasses
import functools
import pickle
from pathlib import Path

import arviz as az
import examples
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from densities import assert_right_gradient
from matplotlib.figure import Figure
from pytensor.graph.traversal import ancestors
from scipy import stats

import ecobayes
from ecobayes import Fit
from ecobayes.results.fit import KINDS
from ecobayes.results.summaries import pooled

SAVED = Path(__file__).parents[1] / "saved"
SUMMARY = ["parameter", "mean", "sd", "lower", "median", "upper", "ess", "r_hat"]
PYTHON = {"mode": "FAST_COMPILE"}

pytestmark = pytest.mark.parametrize(
    "kind", [pytest.param(kind, marks=pytest.mark.xdist_group(kind)) for kind in KINDS]
)


@functools.cache
def with_predictive(kind):
    return examples.fit(kind).with_predictive()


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
    full = with_predictive(kind)
    assert {"log_likelihood", "prior", "prior_predictive", "posterior_predictive"} <= set(full)
    assert np.isfinite(az.loo(full).elpd)
    assert len(az.psense_summary(full)) == len(full.summary())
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
    if kind in ("occupancy", "survival"):
        pytest.skip("newer than format 1")
    fit = ecobayes.load(SAVED / f"{kind}_format_1.nc")
    assert fit.recipe["format"] == 1
    assert fit.model.title()[:20] in str(fit)
    assert all(len(table) for table in tables(fit).values())
    assert len(fit.predict())
    assert isinstance(fit.plot(), Figure)


@pytest.mark.density
def test_the_compiled_gradient_is_that_of_its_density(kind):
    assert_right_gradient(examples.model(kind).target())


def test_the_pymc_model_is_generative_and_named_as_the_fit_is(kind):
    import pymc as pm

    fit = examples.fit(kind)
    model = fit.model.to_pymc()
    assert model.observed_RVs
    assert not model.potentials
    assert all("Flat" not in type(variable.owner.op).__name__ for variable in model.free_RVs)
    for name, draws in fit.posterior.data_vars.items():
        assert tuple(model.named_vars_to_dims.get(name, ())) == draws.dims[2:]
        assert name in model.named_vars
    assert all(v.name in model.named_vars_to_dims for v in model.basic_RVs if v.ndim)
    first = model.free_RVs[0]
    assert len(pm.do(model, {first: pm.draw(first, **PYTHON)}).free_RVs) == len(model.free_RVs) - 1


def test_prior_draws_follow_the_printed_priors(kind):
    model, full = examples.model(kind), with_predictive(kind)
    prior = Fit.from_dict(full.to_dict() | {"/posterior": full["prior"].to_dataset()})
    moved = model.where_priors_hold(prior)
    for name, printed in model.priors.items():
        draws = moved[name] if name in moved else full["prior"][name].values.ravel()
        lower, upper = printed.scipy.cdf(printed.bounds)
        shares = (printed.scipy.cdf(draws) - lower) / (upper - lower)
        assert stats.kstest(shares, "uniform").pvalue > 1e-4, name


def test_group_effects_are_an_sd_times_standard_normals(kind):
    import pymc as pm
    import pytensor

    model, effects = examples.model(kind).to_pymc(), examples.fit(kind)["group_effects"]
    free = model.free_RVs
    assert not any(set(ancestors(variable.owner.inputs)) & set(free) for variable in free)
    drawn = pm.draw(free, 200, random_seed=1, **PYTHON)
    normals = np.concatenate([d for v, d in zip(free, drawn, strict=True) if v.ndim], axis=None)
    assert stats.kstest(normals, "norm").pvalue > 1e-4
    function = pytensor.function(
        free, [model[name] for name in effects], on_unused_input="ignore", **PYTHON
    )

    def at(z=1, sd=1):
        times = [z if v.ndim else sd if "_sd" in v.name else 1 for v in free]
        return np.concatenate(
            function(*map(np.multiply, times, [d[0] for d in drawn], strict=True)), axis=None
        )

    pure = at(z=0) == 0
    assert at(z=2)[pure] == pytest.approx(2 * at()[pure])
    assert np.isclose(at(sd=2), 2 * at())[pure].mean() > 0.25


def test_plain_pymc_finds_the_same_posterior(kind):
    import pymc as pm

    fit = examples.fit(kind)
    plain = fit.model.fit(seed=1, backend="pymc")
    assert plain.recipe["groups"] == fit.recipe["groups"]
    assert [list(table) for table in tables(plain).values()] == list(
        map(list, tables(fit).values())
    )
    for name in fit.posterior.data_vars:
        for share in (0.1, 0.5, 0.9):
            below = pooled(plain, name) < np.quantile(pooled(fit, name), share, axis=0)
            # Four Monte Carlo errors, at the least ESS that passes.
            assert np.allclose(below.mean(axis=0), share, atol=0.2 * np.sqrt(share * (1 - share)))

    model, options = fit.model.to_pymc(), {"progressbar": False, "compile_kwargs": PYTHON}
    trace = pm.sample_prior_predictive(3, model, random_seed=1, compile_kwargs=PYTHON)
    trace["posterior"] = trace["prior"].to_dataset()
    assert pm.sample_posterior_predictive(trace, model, **options)["posterior_predictive"].data_vars
    assert pm.compute_log_likelihood(trace, model=model, **options)["log_likelihood"].data_vars


def test_a_part_of_a_fit_is_checked_again(kind):
    fit = examples.fit(kind)
    assert fit.model.title()[:20] in str(fit.sel(chain=0))
    assert len(fit.sel(chain=0).summary()) == len(fit.summary())
    assert "NOT CONVERGED" in str(fit.isel(draw=slice(None, None, 25)))


def test_an_unknown_option_lists_the_valid_ones(kind):
    fit = examples.fit(kind)
    for name in fit.model.tables():
        with pytest.raises(TypeError, match=r"no option 'colour'. It takes"):
            fit.summary(name, colour="red")
    for name in fit.model.plots():
        with pytest.raises(TypeError, match=r"no option 'colour'. It takes .*'ax'"):
            fit.plot(name, colour="red")

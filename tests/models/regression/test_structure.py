"""Fits with smooths, series, fields, and formulas for the spread and the zeros."""

import functools
import re
import warnings

import numpy as np
import pandas as pd
import pytest
from densities import assert_same_posterior
from scipy import stats
from scipy.special import expit
from test_families import Hurdle, OrderedBeta, ZeroInflated

import ecobayes
from ecobayes.results import held_out
from ecobayes.results.summaries import pooled

pytestmark = pytest.mark.xdist_group("regression")


def simulated(rows):
    rng, i = np.random.default_rng(1), np.arange(rows)
    x, lon, lat = rng.uniform([[0], [7], [46]], [[6], [8], [47]], (3, rows))
    table = pd.DataFrame({"x": x, "lon": lon, "lat": lat, "site": i % 3, "f": i % 2})
    table["year"] = i // 3 + (i > 8)
    return table.assign(y=rng.normal(np.sin(x) + np.sin(5 * lon), 0.3 + 0.3 * table.f))


def log_priors(model, **values):
    return sum(model.priors[name].scipy.logpdf(value) for name, value in values.items())


@pytest.mark.density
def test_the_density_of_a_smooth_and_a_field_with_a_series_in_the_spread():
    table = simulated(15)
    formula, series = "y ~ s(x, k=5) + spatial(lon, lat, k=4)", "ar1(year | site)"
    model = ecobayes.regression(table, formula, dispersion=series)
    (smooth,), (field,) = model.predictor.smooths, model.predictor.fields
    names = list(model.priors)
    order = table.sort_values(["site", "year"])
    lags, same = np.abs(np.subtract.outer(*[order.year.values] * 2)), order.site.values

    def textbook(*values):
        level, slope, curve_sd, field_sd, reach, spread, sd, rho, curves, waves, effects = values
        mean = level + slope * (table.x - table.x.mean())
        mean += smooth.values @ curves + field.values @ waves
        spectrum = field_sd * reach * (1 + (reach * field.frequencies) ** 2 / 12) ** -1.25
        sigma = np.exp(pd.Series(effects, order.index).sort_index() + spread)
        serial = stats.multivariate_normal(cov=sd**2 * rho**lags * (same[:, None] == same))
        scalars = dict(zip(names, values, strict=False))
        return (
            stats.norm.logpdf(table.y, mean, sigma).sum()
            + stats.norm.logpdf(curves, 0, curve_sd).sum()
            + stats.norm.logpdf(waves, 0, spectrum).sum()
            + serial.logpdf(effects)
            + log_priors(model, **scalars)
        )

    effects = ["s(x)_effect", "spatial_effect", f"dispersion:{series}_effect"]
    assert_same_posterior(model, textbook, names + effects)


@pytest.mark.density
def test_the_density_of_a_spread_with_many_coefficients_and_a_users_priors():
    table = simulated(36).assign(kind=np.arange(36) % 12)
    priors = {"dispersion:x": "uniform(-1, 1)", "dispersion:lat": 0.01}
    formula = "0 + factor(kind) + x + lat"
    model = ecobayes.regression(table, "y ~ 1", dispersion=formula, priors=priors)
    names = [name for name, prior in model.priors.items() if not prior.fixed]

    def textbook(*values):
        sigma = np.exp(np.array(values)[1 + table.kind] + values[-1] * table.x + 0.01 * table.lat)
        prior = log_priors(model, **dict(zip(names, values, strict=True)))
        return stats.norm.logpdf(table.y, values[0], sigma).sum() + prior

    assert_same_posterior(model, textbook, names)


@pytest.mark.density
@pytest.mark.parametrize(
    ("family", "distribution"),
    [
        (
            "zero_inflated_negative_binomial",
            lambda e, k, p: ZeroInflated(stats.nbinom(k, k / (k + np.exp(e))), p),
        ),
        ("hurdle_gamma", lambda e, k, p: Hurdle(stats.gamma(k, scale=np.exp(e) / k), p)),
        ("hurdle_lognormal", lambda e, s, p: Hurdle(stats.lognorm(s, scale=np.exp(e)), p)),
        ("ordered_beta", OrderedBeta),
    ],
)
def test_the_density_with_formulas_for_the_spread_and_the_zeros(family, distribution):
    table = ecobayes.simulate.regression(30, family=family, seed=1).assign(f=np.arange(30) % 2)
    zeros = {} if family == "ordered_beta" else {"zero_inflation": "~ x"}
    model = ecobayes.regression(table, "y ~ x", family=family, dispersion="~ f", **zeros)
    names = list(model.priors)

    def textbook(a, b, c, d, e, f):
        rest = [expit(e + f * table.x)] if zeros else [e, f]
        twin = distribution(a + b * table.x, np.exp(c + d * table.f), *rest)
        held = [a + b * table.x.mean(), b, c + d / 2, d, e + f * table.x.mean() * len(zeros), f]
        logps = (getattr(twin, "logpmf", None) or twin.logpdf)(table.y)
        return logps.sum() + log_priors(model, **dict(zip(names, held, strict=True)))

    assert_same_posterior(model, textbook, names)


def test_a_series_is_scored_as_exact_leave_one_out_would():
    table = simulated(24)
    priors = {"Intercept": 0, "sigma": 0.2, "ar1(year | site)_sd": 1}
    priors["ar1(year | site)_autocorrelation"] = 0.7
    model = ecobayes.regression(table, "y ~ ar1(year | site)", priors=priors)
    fit = model.fit(seed=1)
    lookup = functools.partial(pooled, fit)
    scores = held_out.row_scores(model.predictor, model.response, lookup, fit.rng())

    year, site = table.year.values, table.site.values
    joint = 0.7 ** np.abs(year[:, None] - year) * (site[:, None] == site) + 0.04 * np.eye(24)
    precision = np.linalg.inv(joint)
    sd = np.diag(precision) ** -0.5
    exact = stats.norm.logpdf(precision @ table.y * sd**2, 0, sd)
    assert -np.log(np.exp(-scores).mean(axis=0)) == pytest.approx(exact, abs=0.1)


@functools.cache
def everything():
    formula = "y ~ s(x) + spatial(lon, lat, k=40) + ar1(year, shared=TRUE)"
    return ecobayes.regression(simulated(150), formula, dispersion="~ f").fit(seed=1)


def test_the_truth_is_found_and_printed():
    fit = everything()
    text, field = " ".join(str(fit).split()), fit.summary("field")
    assert "Converged" in text
    assert "It peaks at 1." in text
    assert "dispersion:f: sigma is multiplied by" in text
    lower, upper = np.exp(np.quantile(pooled(fit, "dispersion:f"), [0.025, 0.975]))
    assert 1 < lower < 2 < upper
    assert np.corrcoef(field["mean"], np.sin(5 * field["longitude"]))[0, 1] > 0.95


def said(table, formula, **options):
    fit = ecobayes.regression(table, formula, **options).fit(seed=1)
    return fit, " ".join(str(fit).split())


def test_each_levels_whole_curve_is_described_and_compared():
    table = simulated(120).assign(f=lambda t: np.where(t.f, "b", "a"))
    noise = np.random.default_rng(2).normal(0, 0.2, 120)
    formula = "y ~ s(x, k=8) + s(x, by=f, k=8)"
    _, text = said(table.assign(y=np.sin(table.x) + noise), formula)
    assert "s(x) + s(x):f[b]: the curve is higher by" in text
    assert "do not clearly differ in shape among the levels of f" in text
    _, text = said(table.assign(y=np.sin(table.x) * (table.f == "a") + noise), formula)
    assert "s(x) + s(x):f[b]: the data show no clear change" in text
    assert "along x differ in shape" in text


def test_means_average_over_a_cycle():
    table = simulated(120).assign(month=np.arange(120) % 12 + 1)
    table["y"] += 10 * np.cos(table.month * np.pi / 6)
    fit, _ = said(table, "y ~ s(month, bs='cc') + factor(site)")
    means = fit.summary("means", by="site")["mean"]
    assert means.mean() == pytest.approx(table.y.mean(), abs=0.05)


def test_the_whole_effect_on_a_hurdles_mean_comes_first():
    rng, f = np.random.default_rng(1), np.arange(600) % 2
    y = rng.gamma(5, 1 + f) * (rng.random(600) < np.where(f, 0.2, 0.8))  # twice, a quarter as often
    table = pd.DataFrame({"y": y, "f": np.where(f, "b", "a")})
    fit, text = said(table, "y ~ f", family="hurdle_gamma", zero_inflation="f", dispersion="1")
    pattern = r"f: mean y is multiplied by ([\d.]+) .*?when f is a rather than b.*?"
    whole, part = re.search(pattern + r"where it is above zero, .*? by ([\d.]+)", text).groups()
    assert float(whole) == pytest.approx(y[f == 0].mean() / y[f == 1].mean(), rel=0.1)
    assert float(part) == pytest.approx(2, rel=0.15)
    with pytest.raises(ecobayes.DataError, match="'hurdle' gives values a probability"):
        ecobayes.compare({"hurdle": fit, "normal": said(table, "y ~ f")[0]})


def test_a_field_too_coarse_for_two_study_areas_says_so():
    rng = np.random.default_rng(1)
    lon, lat = rng.uniform(0, 0.3, (2, 160))
    y = 2 * np.sin(25 * lat) + 2 * np.cos(25 * lon) + rng.normal(0, 0.5, 160)
    table = pd.DataFrame({"lon": lon + 4 * (np.arange(160) < 80), "lat": lat + 44, "y": y})
    with pytest.warns(ecobayes.FitWarning, match="did not converge"):  # kept short
        fit = ecobayes.regression(table, "y ~ spatial(lon, lat)").fit(seed=1, draws=60, tune=150)
    text = " ".join(str(fit).split())
    assert "The data have finer detail" in text
    sd = float(re.search(r"field has an SD \(in units of y\) of ([\d.]+)", text)[1])
    assert sd == pytest.approx(2, rel=0.3)


def test_new_rows_saved_fits_and_every_figure(tmp_path):
    fit = everything()
    fit.save(tmp_path / "fit.nc")
    again, rows = ecobayes.load(tmp_path / "fit.nc"), simulated(150)
    assert str(again) == str(fit)
    pd.testing.assert_frame_equal(again.predict(rows[:9]), fit.predict()[:9])
    spreads = fit.predict(pd.DataFrame({"x": 3, "f": [0, 1]}), noise=True)["sd"]
    assert spreads[1] > 1.4 * spreads[0]
    for name in fit.model.plots():
        fit.plot(name).canvas.draw()
    assert fit.plot("field", show="sd").axes[0].get_xlabel() == "Longitude (°)"


def test_the_pymc_model_draws_data_and_compare_prefers_the_truth():
    fit = everything()
    assert set(fit.with_predictive()["prior"]) == set(fit["posterior"])
    line = ecobayes.regression(simulated(150), "y ~ x").fit(seed=1)
    with warnings.catch_warnings(action="ignore", category=ecobayes.FitWarning):  # of single rows
        assert ecobayes.compare({"line": line, "true": fit})["name"][0] == "true"


def test_a_pymc_user_can_add_a_term():
    import pymc as pm

    table = simulated(30)
    priors = {"Intercept": 1, "s(x)_linear": 0, "s(x)_sd": 0, "sigma": 0.5}
    with ecobayes.regression(table, "y ~ s(x)", priors=priors).to_pymc() as graph:
        term = pm.Normal("above_three", 0, 1) * (table.x > 3).to_numpy()
    changed = pm.do(graph, {"added_term": term})
    logp = changed.compile_logp(changed["y"], mode="FAST_COMPILE")
    point = changed.initial_point() | {"above_three": 0.7}
    assert logp(point) == pytest.approx(
        stats.norm.logpdf(table.y, 1 + 0.7 * (table.x > 3), 0.5).sum()
    )


def test_a_report_keeps_the_places_out_unless_asked(tmp_path):
    for locations in (False, True):
        everything().report(tmp_path / "fit.html", locations=locations)
        assert ("<th>longitude" in (tmp_path / "fit.html").read_text("utf-8")) == locations


@pytest.mark.parametrize("family", ["hurdle_gamma", "ordered_beta"])
def test_pymc_draws_the_exact_values_of_a_mixed_family(family):
    import pymc as pm

    table = ecobayes.simulate.regression(family=family, seed=1)
    held = {"Intercept": 0, "zero_inflation": 0.3, "shape": 2, "concentration": 5}
    held |= {"zero_cut": np.log(3 / 7), "cut_gap": 3}
    priors = {
        name: held[name] for name in ecobayes.regression(table, "y ~ 1", family=family).priors
    }
    graph = ecobayes.regression(table, "y ~ 1", family=family, priors=priors).to_pymc()
    drawn = pm.draw(graph["y"], 50, random_seed=1, mode="FAST_COMPILE")
    assert (drawn == 0).mean() == pytest.approx(0.3, abs=0.02)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"family": "poisson", "dispersion": "~ x"}, "no spread of its own.*negative_binomial"),
        ({"zero_inflation": "~ x"}, "zero_inflation= needs one of the families"),
        ({"dispersion": "y ~ x"}, "formula with no response"),
        ({"dispersion": "~ y"}, "cannot depend on the response"),
        ({"dispersion": "~ x + I(2 * x)"}, "dispersion:.* is collinear"),
        ({"family": "gamma"}, "hurdle_gamma"),
        ({"family": "beta"}, "ordered_beta"),
        ({"family": "ordered_beta"}, "Divide percentages by 100"),
    ],
)
def test_a_clear_error(options, message):
    table = ecobayes.simulate.regression(family="zero_inflated_poisson", seed=1)
    with pytest.raises(ValueError, match=message):
        ecobayes.regression(table, "y ~ x", **options)

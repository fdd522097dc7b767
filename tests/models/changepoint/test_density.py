"""The collapsed model against a second version, written densely with SciPy."""

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import ecobayes
from ecobayes.results.summaries import pooled
from ecobayes.sampling.compiled import Compiled

pytestmark = pytest.mark.xdist_group("changepoint")


def table(sites):
    rng = np.random.default_rng(0)
    data = ecobayes.simulate.changepoint(sites=sites, years=14, missing=0.25, seed=3)
    data = data[data["year"] != 1985]
    return data.assign(
        warmth=rng.normal(size=len(data)), height=data["site"].str[1:].astype(int) ** 2
    )


def dense(model, data, values, changepoint):
    """The prior mean and covariance of the noise-free response, and the noise's covariance."""
    spec, t = model.spec, data["year"].to_numpy(float)
    since = t - (t.min() if spec["shape"] in ("constant", "linear") else changepoint)
    columns = {
        "constant": {},
        "linear": {"slope": since},
        "hockey_stick": {"slope": since.clip(0)},
        "two_slopes": {"slope_before": since.clip(None, 0), "slope": since.clip(0)},
        "step": {"step": 1.0 * (since >= 0)},
    }[spec["shape"]]
    course = list(columns.values())[-1] if spec["site_trends"] == "after_break" else t - t.min()
    for prefix, kind in (("", "covariates"), ("slope:", "slope_covariates")):
        for name in (covariate["column"] for covariate in spec[kind]):
            centred = (data[name] - data[name].mean()).to_numpy()
            columns[prefix + name] = centred * (columns["slope"] if prefix else 1)
    columns["baseline"] = np.ones(len(t))
    mean = sum(x * model.priors[name].arguments[0] for name, x in columns.items())
    signal = sum(
        np.outer(x, x) * model.priors[name].arguments[1] ** 2 for name, x in columns.items()
    )
    lag, same_site = abs(t[:, None] - t), np.equal.outer(*[data["site"].to_numpy(object)] * 2)
    signal += same_site * values.get("baseline_sd", 0) ** 2
    signal += same_site * values.get("site_trend_sd", 0) ** 2 * np.outer(course, course)
    signal += values.get("year_sd", 0) ** 2 * values.get("year_autocorrelation", 0) ** lag
    return mean, signal, values["sigma"] ** 2 * same_site * values.get("autocorrelation", 0) ** lag


def log_stretch(compiled, point, names):
    """The log Jacobian from the sampler's first variables to these parameters, by differences."""
    total = 0.0
    for name, step in zip(names, 1e-5 * np.eye(point.size), strict=False):
        below, above = compiled.results(np.array([point - step, point + step]))[name]
        total += np.log((above - below) / 2e-5)
    return total


def assert_density(compiled, expected, slope_error):
    """Up to a constant, and with the right slope."""
    first, second = compiled.start + np.random.default_rng(1).normal(
        0, 0.5, (2, compiled.start.size)
    )
    logp, gradient = compiled.logp(first)
    assert logp - compiled.logp(second)[0] == pytest.approx(
        expected(first) - expected(second), abs=1e-6
    )
    for slope, step in zip(gradient, 1e-5 * np.eye(first.size), strict=True):
        change = compiled.logp(first + step)[0] - compiled.logp(first - step)[0]
        assert slope == pytest.approx(change / 2e-5, abs=slope_error)


CASES = [
    (1, {}),
    (1, {"shape": "step", "covariates": "warmth"}),
    (1, {"shape": "two_slopes", "slope_covariates": "warmth"}),
    (5, {"priors": {"slope": "normal(-1, 0.5)", "baseline": "normal(100, 20)"}}),
    (5, {"shape": "constant"}),
    (5, {"shape": "linear", "covariates": ["warmth", "height"]}),
    (5, {"shape": "step"}),
    (5, {"shape": "two_slopes", "slope_covariates": ["height", "warmth"]}),
    (5, {"year_effect": False}),
    (5, {"site_trends": "after_break"}),
    (5, {"site_trends": "after_break", "shape": "two_slopes", "slope_covariates": "height"}),
    (5, {"site_trends": "after_break", "shape": "linear", "year_effect": False}),
]


@pytest.mark.parametrize(("sites", "options"), CASES)
def test_the_density_is_that_of_the_full_normal(sites, options):
    data = table(sites)
    model = ecobayes.changepoint(data, **options)
    density = model.density()
    compiled = Compiled(density)

    def expected(point):
        values = {name: value[0] for name, value in compiled.results(point[None]).items()}
        breaks = [values["changepoint"]] if "changepoint" in values else density.data["breaks"]
        logs = []
        for changepoint in breaks:
            mean, signal, noise = dense(model, data, values, changepoint)
            logs.append(stats.multivariate_normal(mean, signal + noise).logpdf(data["bloom"]))
        weights = density.data["break_widths"] if density.data["break_widths"].any() else 1.0
        if model.spec["shape"] == "step":
            weights = np.diff(np.unique(data["year"]))
        total = special.logsumexp(logs, b=weights)
        total += sum(prior.scipy.logpdf(values[name]) for name, prior in density.priors.items())
        return total + log_stretch(compiled, point, density.priors)

    assert_density(compiled, expected, 1e-3)


@pytest.mark.parametrize(
    "options",
    [{}, {"site_trends": "after_break", "shape": "two_slopes", "slope_covariates": "height"}],
)
def test_site_breaks_have_the_density_of_the_full_normal(options):
    data = table(5)
    model = ecobayes.changepoint(data, site_changepoints=True, **options)
    density = model.density()
    compiled, free = Compiled(density), len(density.priors)

    def expected(point):
        results = compiled.results(point + np.vstack([0 * point, np.eye(point.size)[free:]]))
        values = {name: value[0] for name, value in results.items()}
        shifts = values["site_shift"]
        breaks = values["changepoint"] + shifts[pd.factorize(data["site"])[0]]
        mean, signal, noise = dense(model, data, values, breaks)
        total = stats.multivariate_normal(mean, signal + noise).logpdf(data["bloom"])
        total += stats.norm.logpdf(shifts, 0, values["changepoint_sd"]).sum()
        total += np.linalg.slogdet(results["site_shift"][1:] - shifts)[1]
        total += sum(prior.scipy.logpdf(values[name]) for name, prior in density.priors.items())
        return total + log_stretch(compiled, point, density.priors)

    assert_density(compiled, expected, 1e-3)


def test_effects_are_drawn_from_their_exact_posterior():
    from ecobayes.models.changepoint import draws

    data = table(5)
    options = {"shape": "two_slopes", "covariates": "warmth", "slope_covariates": "height"}
    model = ecobayes.changepoint(data, priors={"changepoint": 1987.3}, **options)
    compiled = Compiled(model.density())
    results = compiled.results(np.tile(compiled.start, (20_000, 1)), np.random.default_rng(0))
    eta = draws.Draws(model.records, draws.named(model.records, results)).at(
        draws.own_rows(model.records)
    )
    mean, signal, noise = dense(model, data, {k: v[0] for k, v in results.items()}, 1987.3)
    gain = signal @ np.linalg.inv(signal + noise)
    covariance = signal - gain @ signal
    sd = np.sqrt(np.diag(covariance))
    assert abs((eta.mean(axis=0) - mean - gain @ (data["bloom"] - mean)) / sd).max() < 0.035
    assert abs((np.cov(eta.T) - covariance) / np.outer(sd, sd)).max() < 0.05


def test_a_poisson_step_matches_quadrature():
    data = ecobayes.simulate.changepoint(
        sites=1, years=30, shape="step", family="poisson", baseline=0.8, step=-1.5, seed=1
    )
    model = ecobayes.changepoint(data, shape="step", family="poisson")
    level, step = np.meshgrid(np.linspace(-2, 3, 150), np.linspace(-7, 5, 200))
    logs = np.array(
        [
            stats.poisson.logpmf(
                data["count"],
                np.exp(level[..., None] + step[..., None] * (data["year"].to_numpy() >= year)),
            ).sum(axis=-1)
            for year in data["year"][1:]
        ]
    )
    logs += model.priors["baseline"].scipy.logpdf(level) + model.priors["step"].scipy.logpdf(step)
    posterior, fit = special.softmax(logs), model.fit(seed=1)
    years = data["year"].to_numpy()[1:, None, None]
    for name, grid in (("baseline", level), ("step", step), ("changepoint", years)):
        mean = (posterior * grid).sum()
        sd = np.sqrt((posterior * (grid - mean) ** 2).sum())
        assert pooled(fit, name).mean() == pytest.approx(mean, abs=0.1 * sd)
        assert pooled(fit, name).std() == pytest.approx(sd, rel=0.1)


def test_a_student_t_network_has_the_density_of_its_equations():
    """The joint density of the effects, times the Jacobian of the map from z."""
    from ecobayes.models.changepoint import draws

    data = table(3)
    model = ecobayes.changepoint(data, family="student_t")
    density, records = model.density(), model.records
    compiled, free = Compiled(density), len(density.priors)

    def expected(point):
        moved = point + np.vstack([np.zeros(point.size), np.eye(point.size)[free:]])
        results = compiled.results(moved)
        v = {name: value[0] for name, value in draws.named(records, results).items()}
        total = np.linalg.slogdet(results["effects"][1:] - results["effects"][0])[1]
        site, t = pd.factorize(data["site"])[0], data["year"].to_numpy()
        years, year = np.unique(t, return_inverse=True)
        mean = v["baseline"] + v["slope"] * (t - v["changepoint"]).clip(0) + v["year_effect"][year]
        mean += v["site_baseline"][site] + v["site_trend"][site] * (t - t.min())
        total += stats.t.logpdf(data["bloom"], v["nu"], mean, v["sigma"]).sum()
        total += stats.norm.logpdf(v["site_baseline"], 0, v["baseline_sd"]).sum()
        total += stats.norm.logpdf(v["site_trend"], 0, v["slope_sd"]).sum()
        shared = v["year_sd"] ** 2 * v["year_autocorrelation"] ** abs(years[:, None] - years)
        total += stats.multivariate_normal(cov=shared).logpdf(v["year_effect"])
        total += sum(prior.scipy.logpdf(v[name]) for name, prior in model.priors.items())
        return total + log_stretch(compiled, point, density.priors)

    assert_density(compiled, expected, 2e-3)


@pytest.mark.parametrize("shape", ["constant", "linear", "hockey_stick", "two_slopes", "step"])
@pytest.mark.parametrize("family", ["gaussian", "student_t", "poisson", "negative_binomial"])
def test_every_shape_has_a_density_in_every_family(shape, family):
    import pytensor

    from ecobayes.sampling import graph

    variants = [(1, {}), (5, {})]
    if shape != "constant":
        variants += [(5, {"site_trends": "after_break"})]
    if shape not in ("constant", "linear"):
        variants += [(5, {"site_changepoints": True})]
    for sites, options in variants:
        data = table(sites).round({"bloom": 0})
        density = ecobayes.changepoint(data, shape=shape, family=family, **options).density()
        inputs, logp, results = graph.functions(density)
        function = pytensor.function(
            inputs, [*logp, *results.values()], mode="FAST_COMPILE", on_unused_input="ignore"
        )
        later = map(np.zeros, density.afterwards.values())
        values = function(*density.free_start().values(), *later, *density.inputs().values())
        assert all(np.isfinite(value).all() for value in values), options


def test_leave_one_out_conditions_on_both_neighbours():
    data = table(1)
    fit = ecobayes.changepoint(data, shape="linear").fit(seed=1).with_predictive()
    v = {name: pooled(fit, name)[0] for name in fit.posterior.data_vars}
    t, y = data["year"].to_numpy(), data["bloom"].to_numpy()
    mean = v["baseline"] + v["slope"] * (t - t[0])
    covariance = v["sigma"] ** 2 * v["autocorrelation"] ** abs(t[:, None] - t)
    for i, ours in enumerate(fit.log_likelihood["bloom"].values[0, 0]):
        rest = np.arange(len(t)) != i
        others = stats.multivariate_normal(mean[rest], covariance[rest][:, rest]).logpdf(y[rest])
        assert ours == pytest.approx(stats.multivariate_normal(mean, covariance).logpdf(y) - others)

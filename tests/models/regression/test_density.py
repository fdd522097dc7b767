"""The graph against the textbook posterior, written again with SciPy and never compiled.

The sampler's variables are a change of coordinates. So between any two points, the graph's log
density must change as much as the textbook's plus the log Jacobian, which is taken numerically.
"""

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit
from test_families import ZeroInflated

import ecobayes


def log_posterior_in_graph_coordinates(model, textbook, names):
    pymc_model = model.to_pymc()
    outputs = pymc_model.replace_rvs_by_values([pymc_model[name] for name in names])
    function = pymc_model.compile_fn(
        [pymc_model.logp(), *outputs], inputs=pymc_model.value_vars, mode="FAST_COMPILE"
    )
    start = {
        pymc_model.rvs_to_values[pymc_model[name]].name: value
        for name, value in model.density().free_start().items()
    }
    flat = np.concatenate([value.ravel() for value in start.values()])

    def at(point):
        parts = np.split(point, np.cumsum([value.size for value in start.values()]))
        logp, *values = function(
            {k: part.reshape(v.shape) for (k, v), part in zip(start.items(), parts, strict=False)}
        )
        return logp, values, np.concatenate([np.ravel(value) for value in values])

    gaps = []
    for point in flat + np.random.default_rng(0).normal(0, 0.4, (3, flat.size)):
        logp, values, _ = at(point)
        slopes = [(at(point + h)[2] - at(point - h)[2]) / 2e-5 for h in 1e-5 * np.eye(flat.size)]
        gaps.append(logp - textbook(*values) - np.linalg.slogdet(slopes)[1])
    return gaps


def assert_same_posterior(model, textbook, names):
    assert np.ptp(log_posterior_in_graph_coordinates(model, textbook, names)) < 1e-5


def clumped(mean, size):
    return stats.nbinom(size, size / (size + mean))


@pytest.mark.parametrize(
    ("family", "options", "distribution"),
    [
        (
            "gaussian",
            {"se": "se"},
            lambda e, s: stats.norm(e, np.hypot(s, np.linspace(0.1, 1, 24))),
        ),
        ("gaussian", {"link": "log"}, lambda e, s: stats.norm(np.exp(e), s)),
        ("student_t", {}, lambda e, s, nu: stats.t(nu, e, s)),
        ("bernoulli", {"link": "probit"}, lambda e: stats.bernoulli(stats.norm.cdf(e))),
        ("binomial", {"link": "cloglog"}, lambda e: stats.binom(20, 1 - np.exp(-np.exp(e)))),
        ("beta_binomial", {}, lambda e, c: stats.betabinom(20, c * expit(e), c * expit(-e))),
        ("poisson", {}, lambda e: stats.poisson(np.exp(e))),
        ("negative_binomial", {}, lambda e, size: clumped(np.exp(e), size)),
        ("zero_inflated_poisson", {}, lambda e, p: ZeroInflated(stats.poisson(np.exp(e)), p)),
        (
            "zero_inflated_negative_binomial",
            {},
            lambda e, k, p: ZeroInflated(clumped(np.exp(e), k), p),
        ),
        ("gamma", {}, lambda e, shape: stats.gamma(shape, scale=np.exp(e) / shape)),
        ("lognormal", {}, lambda e, s: stats.lognorm(s, scale=np.exp(e))),
        ("beta", {}, lambda e, c: stats.beta(c * expit(e), c * expit(-e))),
    ],
)
def test_each_family(family, options, distribution):
    table = ecobayes.simulate.regression(24, 3, family=family, seed=1)
    table = table.assign(se=np.linspace(0.1, 1, 24), effort=np.linspace(-0.2, 0.2, 24))
    trials = "trials" if family in ("binomial", "beta_binomial") else None
    formula = "y ~ x + offset(effort) + (1 | site)"
    model = ecobayes.regression(table, formula, family=family, trials=trials, **options)
    prior = {name: p.scipy.logpdf for name, p in model.priors.items()}
    own = list(model.response.family.parameters)

    def textbook(intercept, slope, sd, effects, *parameters):
        twin = distribution(
            intercept + slope * table.x + table.effort + effects[table.site - 1], *parameters
        )
        return (
            (getattr(twin, "logpmf", None) or twin.logpdf)(table.y).sum()
            + prior["Intercept"](intercept + slope * table.x.mean())
            + prior["x"](slope)
            + prior["site_sd"](sd)
            + stats.norm.logpdf(effects, 0, sd).sum()
            + sum(prior[name](value) for name, value in zip(own, parameters, strict=True))
        )

    assert_same_posterior(model, textbook, ["Intercept", "x", "site_sd", "site_effect", *own])


def test_three_correlated_effects_beside_a_crossed_grouping():
    table = ecobayes.simulate.regression(36, 3, family="poisson", seed=1)
    table = table.assign(z=np.sin(np.arange(36)), year=np.arange(36) // 9)
    model = ecobayes.regression(table, "y ~ 1 + (x + z | site) + (1 | year)", family="poisson")
    sds = ["site_sd", "site_sd[x]", "site_sd[z]", "year_sd"]
    pairs = ["Intercept, x", "Intercept, z", "x, z"]

    def textbook(intercept, s0, s1, s2, year_sd, r01, r02, r12, u0, u1, u2, years):
        site, spreads = table.site - 1, np.array([s0, s1, s2])
        correlation = np.array([[1, r01, r02], [r01, 1, r12], [r02, r12, 1]])  # uniform
        population = stats.multivariate_normal(cov=correlation * np.outer(spreads, spreads))
        eta = intercept + u0[site] + u1[site] * table.x + u2[site] * table.z + years[table.year]
        values = zip(["Intercept", *sds], [intercept, s0, s1, s2, year_sd], strict=True)
        return (
            stats.poisson.logpmf(table.y, np.exp(eta)).sum()
            + population.logpdf(np.column_stack([u0, u1, u2])).sum()
            + stats.norm.logpdf(years, 0, year_sd).sum()
            + sum(model.priors[name].scipy.logpdf(value) for name, value in values)
        )

    effects = [name.replace("_sd", "_effect") for name in sds]
    names = ["Intercept", *sds, *(f"site_cor[{pair}]" for pair in pairs), *effects]
    assert_same_posterior(model, textbook, names)


def test_a_users_priors_are_on_the_parameters_as_reported():
    table = ecobayes.simulate.regression(24, seed=1)
    table = table.assign(a=np.arange(24) + 2000, b=np.cos(np.arange(24)))
    priors = {"Intercept": "normal(3, 2)", "x": "uniform(0.4, 0.6)", "a": "student_t(3, 0, 1)"}
    priors |= {"b": "half_normal(1)", "sigma": 0.5}
    model = ecobayes.regression(table, "y ~ x + a + b", priors=priors)

    def textbook(intercept, x, a, b):
        mean = intercept + x * table.x + a * table.a + b * table.b
        return (
            stats.norm.logpdf(table.y, mean, 0.5).sum()
            + stats.norm.logpdf(intercept, 3, 2)
            + stats.uniform.logpdf(x, 0.4, 0.2)
            + stats.t.logpdf(a, 3)
            + stats.halfnorm.logpdf(b)
        )

    assert_same_posterior(model, textbook, ["Intercept", "x", "a", "b"])

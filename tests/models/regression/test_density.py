"""The PyMC model and the fast way, each against the posterior written again with SciPy.

Their variables are changes of coordinates. So between any two points, the log density must change
as much as SciPy's plus the log Jacobian, which is taken numerically.
"""

import numpy as np
import pytest
from densities import assert_same_posterior
from scipy import stats
from scipy.special import expit, logit
from test_families import ZeroInflated

import ecobayes

pytestmark = pytest.mark.density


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


@pytest.mark.parametrize(
    "written",
    [
        *("normal(1, 2)", "student_t(4, 1, 2)", "cauchy(0, 1)", "uniform(0.1, 3)", "beta(2, 3)"),
        *("half_normal(1)", "half_cauchy(1)", "exponential(2)", "gamma(3, 2)", "lognormal(0, 1)"),
        "pareto(0.1, 2)",
    ],
)
def test_every_kind_of_prior_on_a_coefficient_and_an_sd(written):
    table = ecobayes.simulate.regression(12, 3, seed=1)
    priors = {"x": written, "site_sd": written, "Intercept": 1, "sigma": 0.5}
    model = ecobayes.regression(table, "y ~ x + (1 | site)", priors=priors)
    prior = model.priors["x"].scipy

    def textbook(x, sd, effects):
        fit = stats.norm.logpdf(table.y, 1 + x * table.x + effects[table.site - 1], 0.5).sum()
        return fit + stats.norm.logpdf(effects, 0, sd).sum() + prior.logpdf([x, sd]).sum()

    assert_same_posterior(model, textbook, ["x", "site_sd", "site_effect"])


def test_large_crossed_groupings_with_a_slope():
    rng, table = np.random.default_rng(0), ecobayes.simulate.regression(440, 110, seed=1)
    table = table.assign(rater=rng.permutation(440) % 104, kind=rng.choice([*"abcd"], 440))
    model = ecobayes.regression(table, "y ~ kind + (x | site) + (1 | rater)")
    dummies = np.array([table.kind == kind for kind in "bcd"], float)

    def textbook(intercept, b, c, d, s0, s1, rho, rater_sd, sigma, u0, u1, raters):
        site, slopes = table.site - 1, np.array([b, c, d])
        mean = intercept + slopes @ dummies + u0[site] + u1[site] * table.x + raters[table.rater]
        population = stats.multivariate_normal(cov=[[s0**2, rho * s0 * s1], [rho * s0 * s1, s1**2]])
        values = [intercept + slopes @ dummies.mean(axis=1), b, c, d, s0, s1, rater_sd, sigma]
        return (
            stats.norm.logpdf(table.y, mean, sigma).sum()
            + population.logpdf(np.column_stack([u0, u1])).sum()
            + stats.norm.logpdf(raters, 0, rater_sd).sum()
            + sum(p.scipy.logpdf(v) for p, v in zip(model.priors.values(), values, strict=True))
        )

    names = [*list(model.priors)[:6], "site_cor[Intercept, x]", "rater_sd", "sigma"]
    assert_same_posterior(
        model, textbook, [*names, "site_effect", "site_effect[x]", "rater_effect"]
    )


@pytest.mark.parametrize("pooling", ["partial", "complete"])
def test_rates(pooling):
    table = ecobayes.simulate.rates(20, groups=3, group_sd=0.5, seed=1).round({"x": 0})
    options = {"groups": "group", "covariates": "x", "priors": {"mean_rate": "beta(2, 5)"}}
    model = ecobayes.rates(table, pooling=pooling, **options)

    def textbook(rate, slope, sd, *rest):
        *concentration, effects = rest
        mean = expit(logit(rate) + slope * (table.x - table.x.mean()) + effects[table.group - 1])
        twin = stats.binom(table.trials, mean)
        for c in concentration:
            twin = stats.betabinom(table.trials, c * mean, c * (1 - mean))
        values = zip(model.priors.values(), [rate, slope, sd, *concentration], strict=True)
        return (
            twin.logpmf(table.successes).sum()
            + stats.norm.logpdf(effects, 0, sd).sum()
            + sum(prior.scipy.logpdf(value) for prior, value in values)
        )

    assert_same_posterior(model, textbook, [*model.priors, "group_effect"])

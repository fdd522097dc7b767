"""Each family against SciPy."""

import math

import numpy as np
import pytensor.tensor as pt
import pytest
from scipy import stats
from scipy.special import expit

from ecobayes.families.family import with_known
from ecobayes.families.likelihoods import FAMILIES, log_rising
from ecobayes.families.links import LINKS

ETA = np.array([-2.0, -0.3, 0.0, 0.8, 2.5])


class ZeroInflated:
    def __init__(self, base, extra):
        self.base, self.extra = base, extra

    def logpmf(self, y):
        return np.log(self.extra * (y == 0) + (1 - self.extra) * self.base.pmf(y))

    def cdf(self, y):
        return self.extra + (1 - self.extra) * self.base.cdf(y)

    def mean(self):
        return (1 - self.extra) * self.base.mean()


class Hurdle(ZeroInflated):
    logpmf = None

    def logpdf(self, y):
        return np.log(np.where(y == 0, self.extra, (1 - self.extra) * self.base.pdf(y)))


class OrderedBeta:
    def __init__(self, eta, concentration, zero_cut, cut_gap, extra=0):
        self.base = stats.beta(concentration * expit(eta), concentration * expit(-eta))
        self.zero = extra + (1 - extra) * stats.logistic(eta).cdf(zero_cut)
        self.one = (1 - extra) * stats.logistic(eta).sf(zero_cut + cut_gap)
        self.between = 1 - self.zero - self.one

    def logpdf(self, y):
        inside = self.between * self.base.pdf(y)
        return np.log(np.select([y == 0, y == 1], [self.zero, self.one], inside))

    def cdf(self, y):
        return self.zero + self.between * self.base.cdf(y) + self.one * (y == 1)

    def mean(self):
        return self.one + self.between * self.base.mean()


def negative_binomial(eta):
    return stats.nbinom(1.7, 1.7 / (1.7 + np.exp(eta)))


CASES = {
    "gaussian": ({"sigma": 1.3}, lambda eta: stats.norm(eta, 1.3)),
    "student_t": ({"sigma": 1.3, "nu": 4.5}, lambda eta: stats.t(4.5, eta, 1.3)),
    "binomial": ({"trials": 12.0}, lambda eta: stats.binom(12, expit(eta))),
    "beta_binomial": (
        {"trials": 12.0, "concentration": 6.0},
        lambda eta: stats.betabinom(12, 6 * expit(eta), 6 * expit(-eta)),
    ),
    "poisson": ({}, lambda eta: stats.poisson(np.exp(eta))),
    "negative_binomial": ({"dispersion": 1.7}, negative_binomial),
    "zero_inflated_poisson": (
        {"zero_inflation": 0.3},
        lambda eta: ZeroInflated(stats.poisson(np.exp(eta)), 0.3),
    ),
    "zero_inflated_negative_binomial": (
        {"dispersion": 1.7, "zero_inflation": 0.3},
        lambda eta: ZeroInflated(negative_binomial(eta), 0.3),
    ),
    "gamma": ({"shape": 2.5}, lambda eta: stats.gamma(2.5, scale=np.exp(eta) / 2.5)),
    "lognormal": ({"sigma": 0.6}, lambda eta: stats.lognorm(0.6, scale=np.exp(eta))),
    "beta": ({"concentration": 9.0}, lambda eta: stats.beta(9 * expit(eta), 9 * expit(-eta))),
    "hurdle_gamma": (
        {"shape": 2.5, "zero_inflation": 0.3},
        lambda eta: Hurdle(stats.gamma(2.5, scale=np.exp(eta) / 2.5), 0.3),
    ),
    "hurdle_lognormal": (
        {"sigma": 0.6, "zero_inflation": 0.3},
        lambda eta: Hurdle(stats.lognorm(0.6, scale=np.exp(eta)), 0.3),
    ),
    "ordered_beta": (
        {"concentration": 9.0, "zero_cut": -1.5, "cut_gap": 4.0},
        lambda eta: OrderedBeta(eta, 9, -1.5, 4),
    ),
    "zero_inflated_ordered_beta": (
        {"concentration": 9.0, "zero_cut": -1.5, "cut_gap": 4.0, "zero_inflation": 0.3},
        lambda eta: OrderedBeta(eta, 9, -1.5, 4, 0.3),
    ),
}
each_family = pytest.mark.parametrize("name", FAMILIES)


def sample(name, size):
    eta = np.tile(ETA, (size, 1))
    return FAMILIES[name].draw(np.random.default_rng(0), eta, **CASES[name][0]), eta


@each_family
def test_the_log_density_is_scipys_in_numpy_and_in_a_graph(name):
    (parameters, twin), (y, eta) = CASES[name], sample(name, 20)
    expected = (getattr(twin(eta), "logpmf", None) or twin(eta).logpdf)(y)
    assert FAMILIES[name].logp(y, eta, **parameters) == pytest.approx(expected, abs=1e-10)
    symbolic = {key: pt.constant(value, dtype="float64") for key, value in parameters.items()}
    graph = FAMILIES[name].logp(pt.as_tensor(y), pt.as_tensor(eta), **symbolic)
    assert graph.eval(mode="FAST_COMPILE") == pytest.approx(expected, abs=1e-10)


@each_family
def test_draws_and_means_are_scipys(name):
    (parameters, twin), (y, _) = CASES[name], sample(name, 20_000)
    for point in y[:4]:
        assert (y <= point).mean(axis=0) == pytest.approx(twin(ETA).cdf(point), abs=0.015)
    mean = FAMILIES[name].mean(ETA, **parameters) * parameters.get("trials", 1)
    assert mean == pytest.approx(twin(ETA).mean())


@each_family
def test_the_score_is_the_slope_and_the_information_its_variance(name):
    family, parameters, (y, eta) = FAMILIES[name], CASES[name][0], sample(name, 40_000)
    above, below = (family.logp(y, eta + step, **parameters) for step in (1e-5, -1e-5))
    score = family.score(y, eta, **parameters)
    if name != "beta_binomial":  # whose score is that of its mean and variance alone
        assert np.allclose(score, (above - below) / 2e-5, atol=1e-6)
    assert family.information(ETA, **parameters) == pytest.approx(score.var(axis=0), rel=0.08)


@each_family
def test_a_missing_row_draws_as_missing(name):
    drawn = FAMILIES[name].draw(np.random.default_rng(0), np.array([np.nan, 0]), **CASES[name][0])
    assert np.isnan(drawn).tolist() == [True, False]


@pytest.mark.parametrize(
    ("name", "link", "inverse"),
    [
        ("binomial", "probit", stats.norm.cdf),
        ("binomial", "cloglog", stats.gumbel_l.cdf),
        ("gaussian", "log", np.exp),
        ("gamma", "inverse", np.reciprocal),
    ],
)
def test_other_links_give_their_means(name, link, inverse):
    eta = ETA + 3 * (link == "inverse")
    assert FAMILIES[name].mean(FAMILIES[name].relink(eta, link)) == pytest.approx(inverse(eta))
    assert LINKS[link].forward(inverse(eta)) == pytest.approx(eta)


@pytest.mark.parametrize("start", [1e-8, 0.3, 50, 1999, 2001, 1e8, 1e14, 1e30])
def test_the_rising_factorial_keeps_its_digits(start):
    for steps in (0, 1, 7, 5000):
        exact = math.fsum(math.log1p(i / start) for i in range(steps))
        assert log_rising(start, float(steps)) == pytest.approx(exact, rel=1e-12, abs=1e-10)


def test_a_huge_concentration_gives_the_binomial():
    logp = FAMILIES["beta_binomial"].logp(20.0, -1.0, concentration=1e14, trials=60.0)
    assert logp == pytest.approx(stats.binom.logpmf(20, 60, expit(-1)), abs=1e-10)


def test_known_errors_add_to_sigma_in_quadrature():
    assert with_known({"sigma": 3.0}, {"se": 4.0}) == {"sigma": 5.0}

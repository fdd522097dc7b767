"""Response distributions, each written once for graphs (PyTensor) and for draws (NumPy)."""

import math
from typing import Any

import numpy as np

from ecobayes.families import zeros
from ecobayes.families.family import Family
from ecobayes.maths import Array, Tensor, maths


def log_rising(start: Tensor, steps: Tensor) -> Tensor:
    """log Γ(start + steps) - log Γ(start) - steps log(start), accurate for any `start`.

    The plain difference loses all its digits as `start` grows, so Stirling's series takes over.
    """
    m = maths(start, steps)
    end = start + steps
    plain = m.gammaln(end) - m.gammaln(start) - steps * m.log(start)
    series = (end - 0.5) * m.log1p(steps / start) - steps + (1 / end - 1 / start) / 12
    return m.where(start < 2000, plain, series)


def _gaussian(y: Tensor, eta: Tensor, sigma: Tensor) -> Tensor:
    return -0.5 * ((y - eta) / sigma) ** 2 - maths(eta, sigma).log(sigma * math.sqrt(2 * math.pi))


def _student_t(y: Tensor, eta: Tensor, sigma: Tensor, nu: Tensor) -> Tensor:
    m = maths(eta, sigma, nu)
    constant = m.gammaln((nu + 1) / 2) - m.gammaln(nu / 2) - m.log(sigma * m.sqrt(nu * math.pi))
    return constant - (nu + 1) / 2 * m.log1p(((y - eta) / sigma) ** 2 / nu)


def _lognormal(y: Tensor, eta: Tensor, sigma: Tensor) -> Tensor:
    log_y = maths(y).log(y)
    return _gaussian(log_y, eta, sigma) - log_y


def _gamma(y: Tensor, eta: Tensor, shape: Tensor) -> Tensor:
    m = maths(y, eta, shape)
    constant = shape * m.log(shape) - m.gammaln(shape)
    return constant + (shape - 1) * m.log(y) - shape * (eta + y * m.exp(-eta))


def beta_shapes(eta: Tensor, concentration: Tensor) -> tuple[Tensor, Tensor]:
    """The two shapes of a beta distribution whose mean has the logit `eta`."""
    sigmoid = maths(eta).sigmoid
    return concentration * sigmoid(eta), concentration * sigmoid(-eta)


def _beta(y: Tensor, eta: Tensor, concentration: Tensor) -> Tensor:
    m = maths(y, eta, concentration)
    a, b = beta_shapes(eta, concentration)
    constant = m.gammaln(concentration) - m.gammaln(a) - m.gammaln(b)
    return constant + (a - 1) * m.log(y) + (b - 1) * m.log1p(-y)


def _beta_score(y: Array, eta: Array, concentration: Array) -> Array:
    m = maths()
    a, b = beta_shapes(eta, concentration)
    return a * b / concentration * (m.logit(y) - m.psi(a) + m.psi(b))


def _beta_information(eta: Tensor, concentration: Tensor) -> Tensor:
    a, b = beta_shapes(eta, concentration)
    # The trigamma function at x is close to 1 / x² + 1 / (x + 1/2).
    both = a**2 + b**2 + (a * b) ** 2 * (1 / (a + 0.5) + 1 / (b + 0.5))
    return both / concentration**2


def draw_beta(rng: np.random.Generator, eta: Array, concentration: Any) -> Array:
    # Draws from a wide prior can round a shape to zero.
    a, b = beta_shapes(eta, concentration)
    return rng.beta(a.clip(1e-300), b.clip(1e-300), a.shape)


def _binomial(y: Tensor, eta: Tensor, trials: Tensor) -> Tensor:
    return y * eta - trials * maths(eta).softplus(eta)


def _log_choose(y: Tensor, trials: Tensor) -> Tensor:
    gammaln = maths(y, trials).gammaln
    return gammaln(trials + 1) - gammaln(y + 1) - gammaln(trials - y + 1)


def _binomial_information(eta: Tensor, trials: Tensor) -> Tensor:
    return math.prod(beta_shapes(eta, 1.0)) * trials


def _draw_binomial(rng: np.random.Generator, rate: Array, trials: Array) -> Array:
    drawn = rng.binomial(np.nan_to_num(trials).astype(np.int64), np.nan_to_num(rate))
    return np.where(np.isnan(rate + trials), np.nan, drawn)


def _beta_binomial(y: Tensor, eta: Tensor, concentration: Tensor, trials: Tensor) -> Tensor:
    a, b = beta_shapes(eta, concentration)
    return _binomial(y, eta, trials) + log_rising(a, y) + log_rising(b, trials - y)


def _beta_binomial_score(y: Array, eta: Array, concentration: Array, trials: Array) -> Array:
    """That of its mean and variance alone, which is zero at the raw rate for any concentration."""
    return (y - trials * maths().sigmoid(eta)) * (concentration + 1) / (concentration + trials)


def _beta_binomial_information(eta: Tensor, concentration: Tensor, trials: Tensor) -> Tensor:
    return _binomial_information(eta, trials * (concentration + 1) / (concentration + trials))


def _negative_binomial(y: Tensor, eta: Tensor, dispersion: Tensor) -> Tensor:
    m = maths(eta, dispersion)
    odds = eta - m.log(dispersion)
    return y * odds - (y + dispersion) * m.softplus(odds)


def _negative_binomial_constant(y: Tensor, dispersion: Tensor) -> Tensor:
    gammaln = maths(y, dispersion).gammaln
    return gammaln(y + dispersion) - gammaln(dispersion) - gammaln(y + 1)


def _draw_poisson(rng: np.random.Generator, mean: Array) -> Array:
    # Draws from a wide prior can pass NumPy's limit; a missing row stays missing.
    drawn = rng.poisson(np.minimum(np.nan_to_num(mean), 1e18))
    return np.where(np.isnan(mean), np.nan, drawn)


PROBABILITY_LINKS = ("logit", "probit", "cloglog")
FAMILIES = {
    "gaussian": Family(
        "real",
        ("identity", "log"),
        ("sigma",),
        _gaussian,
        lambda rng, eta, sigma: eta + sigma * rng.standard_normal(eta.shape),
        lambda y, eta, sigma: (y - eta) / sigma**2,
        lambda eta, sigma: maths(eta).ones_like(eta) / sigma**2,
    ),
    "student_t": Family(
        "real",
        ("identity", "log"),
        ("sigma", "nu"),
        _student_t,
        lambda rng, eta, sigma, nu: eta + sigma * rng.standard_t(nu, eta.shape),
        lambda y, eta, sigma, nu: (nu + 1) * (y - eta) / (nu * sigma**2 + (y - eta) ** 2),
        lambda eta, sigma, nu: maths(eta).ones_like(eta) * (nu + 1) / ((nu + 3) * sigma**2),
    ),
    "binomial": Family(
        "successes",
        PROBABILITY_LINKS,
        (),
        _binomial,
        lambda rng, eta, trials: _draw_binomial(rng, maths().sigmoid(eta), trials),
        lambda y, eta, trials: y - trials * maths().sigmoid(eta),
        _binomial_information,
        _log_choose,
    ),
    "beta_binomial": Family(
        "successes",
        PROBABILITY_LINKS,
        ("concentration",),
        _beta_binomial,
        lambda rng, eta, concentration, trials: _draw_binomial(
            rng, draw_beta(rng, eta, concentration), trials
        ),
        _beta_binomial_score,
        _beta_binomial_information,
        lambda y, concentration, trials: _log_choose(y, trials) - log_rising(concentration, trials),
    ),
    "poisson": Family(
        "counts",
        ("log",),
        (),
        lambda y, eta: y * eta - maths(eta).exp(eta),
        lambda rng, eta: _draw_poisson(rng, np.exp(eta)),
        lambda y, eta: y - maths(eta).exp(eta),
        lambda eta: maths(eta).exp(eta),
        lambda y: -maths(y).gammaln(y + 1),
    ),
    # The variance is mean + mean² / dispersion.
    "negative_binomial": Family(
        "counts",
        ("log",),
        ("dispersion",),
        _negative_binomial,
        lambda rng, eta, dispersion: _draw_poisson(
            rng, np.exp(eta) * rng.gamma(dispersion, 1 / dispersion, eta.shape)
        ),
        lambda y, eta, dispersion: (
            (y - maths(eta).exp(eta)) / (1 + maths(eta).exp(eta) / dispersion)
        ),
        lambda eta, dispersion: 1 / (maths(eta).exp(-eta) + 1 / dispersion),
        _negative_binomial_constant,
    ),
    # The variance is mean² / shape.
    "gamma": Family(
        "positive",
        ("log", "inverse"),
        ("shape",),
        _gamma,
        lambda rng, eta, shape: np.exp(eta) * rng.gamma(shape, 1 / shape, eta.shape),
        lambda y, eta, shape: shape * (y * np.exp(-eta) - 1),
        lambda eta, shape: maths(eta).ones_like(eta) * shape,
    ),
    # eta is the log of the median.
    "lognormal": Family(
        "positive",
        ("log",),
        ("sigma",),
        _lognormal,
        lambda rng, eta, sigma: np.exp(eta + sigma * rng.standard_normal(eta.shape)),
        lambda y, eta, sigma: (np.log(y) - eta) / sigma**2,
        lambda eta, sigma: maths(eta).ones_like(eta) / sigma**2,
        expectation=lambda median, eta, sigma: median * np.exp(sigma**2 / 2),
    ),
    "beta": Family(
        "proportion",
        PROBABILITY_LINKS,
        ("concentration",),
        _beta,
        draw_beta,
        _beta_score,
        _beta_information,
    ),
}
FAMILIES |= {
    "zero_inflated_poisson": zeros.inflated(FAMILIES["poisson"]),
    "zero_inflated_negative_binomial": zeros.inflated(FAMILIES["negative_binomial"]),
    "hurdle_gamma": zeros.hurdle(FAMILIES["gamma"]),
    "hurdle_lognormal": zeros.hurdle(FAMILIES["lognormal"]),
    "ordered_beta": zeros.ordered(FAMILIES["beta"]),
    "zero_inflated_ordered_beta": zeros.inflated(zeros.ordered(FAMILIES["beta"])),
}

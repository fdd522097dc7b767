"""Response distributions, each written once for graphs (PyTensor) and for draws (NumPy)."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np

from ecobayes.core.density import Array, Tensor
from ecobayes.core.priors import POSITIVE, Prior


def maths(*values: Tensor) -> Any:
    """The functions that suit the values: PyTensor's if any is symbolic, or else NumPy's."""
    if any(hasattr(value, "owner") for value in values):
        import pytensor.tensor as pt

        return pt
    from scipy import special

    extra = {"gammaln": special.gammaln, "sigmoid": special.expit}
    return SimpleNamespace(**vars(np), **extra, softplus=lambda x: np.logaddexp(0, x))


@dataclass(frozen=True)
class Family:
    """A distribution of the response y, given the linear predictor eta and named parameters."""

    parameters: tuple[str, ...]
    counts: bool  # whole numbers, with a log link
    logp: Callable[..., Tensor]  # (y, eta, **parameters)
    draw: Callable[..., Array]  # (rng, eta, **parameters)
    score: Callable[..., Array]  # (y, eta, **parameters): the slope of logp in eta
    information: Callable[..., Array]  # (eta, **parameters): the variance of the score

    def mean(self, eta: Array) -> Array:
        return np.exp(eta) if self.counts else eta

    def priors(self, scale: float) -> Mapping[str, Prior]:
        """Default priors of the parameters, for a response whose SD is `scale`."""
        defaults = {
            "sigma": Prior("half_normal", (2.5 * scale,), POSITIVE),
            "nu": Prior("gamma", (2.0, 0.1), (1.0, math.inf)),
            "dispersion": Prior("lognormal", (1.5, 2.0), POSITIVE),
        }
        return {name: defaults[name] for name in self.parameters}


def _gaussian(y: Tensor, eta: Tensor, sigma: Tensor) -> Tensor:
    return -0.5 * ((y - eta) / sigma) ** 2 - maths(eta, sigma).log(sigma * math.sqrt(2 * math.pi))


def _student_t(y: Tensor, eta: Tensor, sigma: Tensor, nu: Tensor) -> Tensor:
    m = maths(eta, sigma, nu)
    constant = m.gammaln((nu + 1) / 2) - m.gammaln(nu / 2) - m.log(sigma * m.sqrt(nu * math.pi))
    return constant - (nu + 1) / 2 * m.log1p(((y - eta) / sigma) ** 2 / nu)


def _poisson(y: Tensor, eta: Tensor) -> Tensor:
    m = maths(eta)
    return y * eta - m.exp(eta) - m.gammaln(y + 1)


def _negative_binomial(y: Tensor, eta: Tensor, dispersion: Tensor) -> Tensor:
    m = maths(eta, dispersion)
    odds = eta - m.log(dispersion)
    constant = m.gammaln(y + dispersion) - m.gammaln(dispersion) - m.gammaln(y + 1)
    return constant + y * odds - (y + dispersion) * m.softplus(odds)


def _draw_poisson(rng: np.random.Generator, mean: Array) -> Array:
    # Draws from a wide prior can pass NumPy's limit; a missing row stays missing.
    drawn = rng.poisson(np.minimum(np.nan_to_num(mean), 1e18))
    return np.where(np.isnan(mean), np.nan, drawn)


FAMILIES = {
    "gaussian": Family(
        ("sigma",),
        False,
        _gaussian,
        lambda rng, eta, sigma: eta + sigma * rng.standard_normal(eta.shape),
        lambda y, eta, sigma: (y - eta) / sigma**2,
        lambda eta, sigma: np.ones_like(eta) / sigma**2,
    ),
    "student_t": Family(
        ("sigma", "nu"),
        False,
        _student_t,
        lambda rng, eta, sigma, nu: eta + sigma * rng.standard_t(nu, eta.shape),
        lambda y, eta, sigma, nu: (nu + 1) * (y - eta) / (nu * sigma**2 + (y - eta) ** 2),
        lambda eta, sigma, nu: np.ones_like(eta) * (nu + 1) / ((nu + 3) * sigma**2),
    ),
    "poisson": Family(
        (),
        True,
        _poisson,
        lambda rng, eta: _draw_poisson(rng, np.exp(eta)),
        lambda y, eta: y - np.exp(eta),
        np.exp,
    ),
    # The variance is mean + mean² / dispersion.
    "negative_binomial": Family(
        ("dispersion",),
        True,
        _negative_binomial,
        lambda rng, eta, dispersion: _draw_poisson(
            rng, np.exp(eta) * rng.gamma(dispersion, 1 / dispersion, eta.shape)
        ),
        lambda y, eta, dispersion: (y - np.exp(eta)) / (1 + np.exp(eta) / dispersion),
        lambda eta, dispersion: 1 / (np.exp(-eta) + 1 / dispersion),
    ),
}

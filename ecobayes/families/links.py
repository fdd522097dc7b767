"""Link functions, between a mean and the linear predictor."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ecobayes.maths import Array, Tensor, maths


@dataclass(frozen=True)
class Link:
    """Takes a mean to the linear predictor eta, and back."""

    forward: Callable[[Any], Array]
    inverse: Callable[[Any], Array]


LINKS = {
    "identity": Link(lambda mean: mean, lambda eta: eta),
    "log": Link(lambda mean: maths(mean).log(mean), lambda eta: maths(eta).exp(eta)),
    "logit": Link(lambda mean: maths(mean).logit(mean), lambda eta: maths(eta).sigmoid(eta)),
    "probit": Link(
        lambda mean: maths().ndtri(mean), lambda eta: maths(eta).erfc(-eta / 2**0.5) / 2
    ),
    "cloglog": Link(
        lambda mean: np.log(-np.log1p(-mean)), lambda eta: -maths(eta).expm1(-maths(eta).exp(eta))
    ),
    "inverse": Link(lambda mean: 1 / mean, lambda eta: 1 / eta),
}


def parameter_link(name: str) -> Link:
    """The link of a family's parameter that has a formula."""
    return LINKS["logit" if name == "zero_inflation" else "log"]


def _logit_from_probit(eta: Tensor) -> Tensor:
    m = maths(eta)
    x = m.clip(eta, -35, 35) / math.sqrt(2)
    return m.log(m.erfc(-x)) - m.log(m.erfc(x))


def _logit_from_cloglog(eta: Tensor) -> Tensor:
    m = maths(eta)
    hazard = m.exp(m.clip(eta, -300, 30))
    return hazard + m.log(-m.expm1(-hazard))


# (a family's own link, another link): from eta on the other to eta on its own.
RELINK: dict[tuple[str, str], Callable[[Tensor], Tensor]] = {
    ("logit", "probit"): _logit_from_probit,
    ("logit", "cloglog"): _logit_from_cloglog,
    ("identity", "log"): lambda eta: maths(eta).exp(eta),
    ("log", "inverse"): lambda eta: -maths(eta).log(eta),
}

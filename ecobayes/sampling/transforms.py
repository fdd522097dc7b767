"""Bend the sampler's scale, so that a lopsided posterior looks nearly normal to NUTS.

A bend is a rising table: for each of `NODES` on the sampler's scale, a value on PyMC's
unconstrained one. Any table gives the same posterior, and a good one makes it quick.
"""

import numpy as np

from ecobayes.maths import Array, Tensor, maths
from ecobayes.priors import POSITIVE, Prior

STEP = 0.5
NODES = np.arange(-8, 9) * STEP  # as a table, these bend nothing
ROUNDING = STEP / 2
HEAVY_TAILED = ("cauchy", "half_cauchy", "lognormal")


def follow(table: Tensor, free: Tensor) -> tuple[Tensor, Tensor]:
    """The value and slope of lines through the table, rounded at the nodes and straight beyond."""
    slopes = (table[1:] - table[:-1]) / STEP
    turns, past = slopes[1:] - slopes[:-1], (free - NODES[1:-1]) / ROUNDING
    line = table[0] + slopes[0] * (free - NODES[0])
    value = line + ROUNDING * (turns * maths(free).softplus(past)).sum()
    return value, slopes[0] + (turns * maths(free).sigmoid(past)).sum()


def near(table: Array, value: Array) -> Array:
    """About where `value` lies on the sampler's scale; exactly, if the table is straight."""
    i = np.searchsorted(table[1:-1], value)
    return NODES[i] + STEP * (value - table[i]) / (table[i + 1] - table[i])


def for_sd(prior: Prior, peak: float, groups: int) -> Array:
    """The log of an SD that may be near zero has a long tail, and then a wall.

    So the scale is logarithmic only below a knee, and linear above. With few groups the upper tail
    is long too, and the knee stands higher.
    """
    if prior.bounds != POSITIVE or prior.name in HEAVY_TAILED:
        return NODES
    knee = peak * max(0.35, 10 / groups)
    return np.log(knee * np.logaddexp(0, 2 + 2 * NODES))

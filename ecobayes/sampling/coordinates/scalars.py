"""The sampler's scale for a single parameter, as a row of the kernel's `scalars`."""

import math

import numpy as np

from ecobayes.families.links import LINKS
from ecobayes.maths import Array
from ecobayes.priors import POSITIVE, Prior
from ecobayes.sampling.coordinates import inputs
from ecobayes.terms.form import Special

LOGARITHMIC = 1e30  # a width so large that the whole scale is a logarithm
RIDGE, NEARLY_NORMAL = 0.03, 0.25  # the second is a posterior SD, on the free scale
HEAVY_TAILED = ("cauchy", "half_cauchy", "lognormal")


def row(prior: Prior, value: float, spread: float, knee: float | None = None) -> list[float]:
    """The sampler's zero is at `value`, and its one is `spread` further on the usual free scale.

    That scale is a logit between two bounds, and a logarithm above one, or up to any `knee`.
    """
    lower, upper = prior.bounds
    if prior.fixed:
        return [value, *[0.0] * (inputs.ROW - 1)]
    if lower == -math.inf:
        width = float(np.ptp(prior.landmark(np.array([0.16, 0.84])))) / 2
        return [value, spread * width, lower, upper, width, 0, *prior.form]
    width = upper - lower if upper < math.inf else knee or LOGARITHMIC * (value - lower)
    above, below = (value - lower) / width, (upper - value) / width
    centre = lower + width * (above + math.log(math.expm1(-above) / math.expm1(-below)))
    if knee:
        spread *= above / -math.expm1(-above)
    return [centre, spread * width, lower, upper, width, 0, *prior.form]


def knee(prior: Prior, peak: float, levels: int) -> float | None:
    """The log of an SD that may be near zero has a long tail, and then a wall.

    So its scale is logarithmic only below a knee, and linear above. With few levels the upper tail
    is long too, and the knee stands higher.
    """
    if prior.bounds != POSITIVE or prior.name in HEAVY_TAILED:
        return None
    return peak * max(0.35, 10 / levels)


def special_row(special: Special, width: float) -> list[float]:
    """A coefficient keeps its own scale, except within about `width` of a bound."""
    with np.errstate(divide="ignore"):
        lower, upper = LINKS[special.link].forward(np.array(special.prior.bounds))
    link = inputs.LINKS.index(special.link)
    return [special.centre, special.spread, lower, upper, width, link, *special.prior.form]


def mixing(precision: Array) -> Array:
    """A square root of the correlations that this precision implies, such as between a field's SD
    and its range. They are held back a little, since they change away from the peak."""
    widths = np.diag(precision).clip(1) ** -0.5
    widths[widths > NEARLY_NORMAL] = 0
    scaled = (precision * np.outer(widths, widths)).clip(-1, 1)
    np.fill_diagonal(scaled, 1)
    values, axes = np.linalg.eigh(scaled)
    return axes * (np.abs(values) + RIDGE) ** -0.5 @ axes.T

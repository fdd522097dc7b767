"""From the sampler's free scale to a parameter and its prior, by a row of `scalars`."""

import math

from ecobayes.sampling.coordinates.inputs import (
    CENTRE,
    COMPLEMENT,
    FREEDOM,
    LINK,
    LOCATION,
    LOGGED,
    LOWER,
    POWER,
    RATE,
    SCALE,
    SPREAD,
    UPPER,
    WIDTH,
    Floats,
)
from ecobayes.sampling.coordinates.work import (
    exact,
)


@exact
def softplus(x: float) -> float:
    return x if x > 40 else math.log1p(math.exp(x))


@exact
def scalar(rows: Floats, at: int, x: float) -> tuple[float, float]:
    """A parameter's value, and its log prior density on the sampler's scale."""
    free, width = rows[at + CENTRE] + rows[at + SPREAD] * x, rows[at + WIDTH]
    above, beyond = (free - rows[at + LOWER]) / width, softplus((free - rows[at + UPPER]) / width)
    eased = free if above > 40 else rows[at + LOWER] + width * softplus(above)
    eased -= width * beyond
    logp = -softplus(-above) - beyond
    if rows[at + LINK] == 0:
        value, log_value, log_rest = eased, math.log(eased), math.log1p(-eased)
    elif rows[at + LINK] == 1:
        value, log_value, log_rest = math.exp(eased), eased, math.log1p(-math.exp(eased))
        logp += log_value
    else:
        log_value, log_rest = -softplus(-eased), -softplus(eased)
        value = math.exp(log_value)
        logp += log_value + log_rest
    if rows[at + POWER] != 0:
        logp += rows[at + POWER] * log_value
    if rows[at + COMPLEMENT] != 0:
        logp += rows[at + COMPLEMENT] * log_rest
    distance = ((log_value if rows[at + LOGGED] else value) - rows[at + LOCATION]) / rows[
        at + SCALE
    ]
    tail = (rows[at + FREEDOM] + 1) / 2 * math.log1p(distance * distance / rows[at + FREEDOM])
    return eased, logp - rows[at + RATE] * value - tail

"""The log likelihood of the tracks, with each animal's dates summed out."""

from collections.abc import Mapping, Sequence

import pytensor.tensor as pt

from ecobayes.maths import Tensor
from ecobayes.models.migration import bins
from ecobayes.models.migration.timing import PREDICTORS, Timing


def by_track(data: Mapping[str, Tensor], timing: Timing) -> Tensor:
    each = bins.likelihoods(data, timing.take(data["track"]))
    total = pt.as_tensor(data["stay"])[data["track"]].inc(each)
    return pt.log(total + bins.LEAST_LIKELIHOOD)


def log_likelihood(
    seasons: int, data: Mapping[str, Tensor], etas: Sequence[Tensor], parameters: object
) -> Tensor:
    """The predictors are those of the seasons with dates, and then any log odds of migrating."""
    dates, odds = etas[: PREDICTORS * seasons], etas[PREDICTORS * seasons :]
    logp = by_track(data, Timing.of(dates)).sum() if dates else 0
    if odds:
        logit = pt.concatenate(odds)
        logp += (data["migrant"] * logit - data["judged"] * pt.softplus(logit)).sum()
    return logp

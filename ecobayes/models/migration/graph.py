"""The PyMC model of all herd-years' timing. Each animal's own dates are summed out."""

from collections.abc import Callable, Mapping

import pymc as pm
import pytensor.tensor as pt

from ecobayes.maths import Tensor
from ecobayes.models.migration import cells, timing
from ecobayes.models.migration.timing import QUANTITIES, SHIFTED, Structure
from ecobayes.terms.effects import non_centred


def build(structure: Structure, data: Mapping[str, Tensor], prior: Callable[..., Tensor]) -> None:
    if not structure.migrants:
        pm.Potential("stayed", data["residents"] * pt.log1p(-prior("share_migrating")))
        return
    if structure.levels:
        linked = _pooled(structure, data, prior)
        herd_years = {q: pm.Deterministic(q, value) for q, value in timing.natural(linked).items()}
    else:
        herd_years = {q: prior(q, (data["estimate"].shape[0],)) for q in QUANTITIES}
    for name, value in timing.derived(herd_years).items():
        pm.Deterministic(name, value)
    each_cell = cells.likelihoods(herd_years, data, pt.erfc)
    each_track = data["stay"][data["track"]].inc(each_cell)
    pm.Potential("tracks", pt.log(each_track + timing.LEAST_LIKELIHOOD).sum())


def _pooled(
    structure: Structure, data: Mapping[str, Tensor], prior: Callable[..., Tensor]
) -> Tensor:
    """The spreads come first, because they set how much each herd-year says about its means."""
    means = [prior(f"mean_{quantity}") for quantity in QUANTITIES]
    slopes = [[prior(f"{q}:{i}") for i in range(structure.covariates)] for q in SHIFTED]
    linked = timing.baseline(means, slopes, data["covariates"])
    unexplained, seen = data["estimate"] - linked, data["seen"]

    sds = {level: timing.SPREAD_SDS[level] for level in structure.levels}
    information = pt.maximum(seen - 1, 1e-6) * 1.5
    spreads = linked[:, 2:] + _effects("spread", sds, information, unexplained[:, 2:], data)

    sds = {
        level: pt.stack([prior(f"{level}_sd:{q}") for q in SHIFTED]) for level in structure.levels
    }
    information = (seen + 1e-6) / (pt.exp(2 * spreads) + data["error"])
    dates = linked[:, :2] + _effects("timing", sds, information, unexplained[:, :2], data)
    return pt.concatenate([dates, spreads], axis=1)


def _effects(
    kind: str,
    sds: Mapping[str, Tensor],
    information: Tensor,
    unexplained: Tensor,
    data: Mapping[str, Tensor],
) -> Tensor:
    """The sum of all levels' effects. Each is located by what those before it leave unexplained."""
    total = 0
    for i, (level, sd) in enumerate(sds.items()):
        name, precision, estimate = f"{level}_{kind}", information, unexplained - total
        shape = (data[f"{level}s"], 2)
        finer = list(sds.values())[i + 1 :]  # the last level has one effect for each herd-year
        if finer:
            members = pt.zeros(shape)[data[level]]
            weight = information / (1 + information * sum(other**2 for other in finer))
            precision = members.inc(weight)
            estimate = members.inc(weight * estimate) / precision
        effects = pm.Deterministic(name, non_centred(name, sd, precision, estimate, shape))
        total += effects[data[level]] if finer else effects
    return total

"""The PyMC model.

For a Gaussian response, the coefficients and the year and site effects are integrated out and the
break is summed over, so NUTS sees only the variances. Each effect is then a location plus a scale
times a standard normal, taken from its conditional posterior.

Other families keep that location and scale, from a Gaussian stand-in for their likelihood, and add
the ratio of the true likelihood to the stand-in. The posterior is exact however rough the stand-in.
"""

import math
from collections.abc import Callable, Mapping

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from ecobayes.families.likelihoods import FAMILIES
from ecobayes.maths import Tensor
from ecobayes.models.changepoint import mean, ops
from ecobayes.models.changepoint.linear import Sums
from ecobayes.models.changepoint.structure import LINEAR, Structure
from ecobayes.terms import effects

type Named = Mapping[str, Tensor]


def build(structure: Structure, data: Named, prior: Callable[[str], Tensor]) -> None:
    given = {name: prior(name) for name in structure.parameters}
    breaks = given["changepoint"][None] if "changepoint" in given else data["breaks"]
    stand_in_breaks = breaks
    if "changepoint_sd" in given:
        guesses = data["shift_information"], data["site_breaks"] - breaks[0]
        shifts = effects.non_centred("site_shift", given["changepoint_sd"], *guesses)
        given["site_breaks"] = breaks[0] + pm.Deterministic("site_shift", shifts)
        if "changepoint" in given and not structure.conjugate:
            # The data feel the sites' own breaks, so the stand-in follows their mean.
            given["changepoint"] = (
                given["site_breaks"].mean().clip(data["knots"][0], data["knots"][-1])
            )
            stand_in_breaks = given["changepoint"][None]
    parameters = pt.stack([given.get(n, np.float64(absent)) for n, absent in LINEAR.items()])
    sums = Sums(*(data[name] for name in Sums._fields))
    z = effects.standard_normal("effects", data["effect_count"][None])

    log_ratios = pt.zeros(1, dtype="float64")
    if not structure.by_row:
        pm.Potential("likelihood", ops.Evidence()(parameters, *sums)[0])
    elif structure.conjugate:
        rows = *_moving_columns(structure, data, given["site_breaks"]), data["table"], data["site"]
        names = "products", "level_sums", "trend_sums", "trend_squares"
        sums = sums._replace(**dict(zip(names, ops.MovingSums()(*rows, *sums), strict=True)))
        pm.Potential("likelihood", ops.MovingEvidence()(parameters, *rows, *sums)[0])
    else:
        varying = np.flatnonzero([name in given for name in LINEAR])
        found = ops.Conditional()(parameters, z, varying, *sums)
        log_ratios = _log_ratios(structure, data, given, stand_in_breaks, found)
        pm.Potential("likelihood", pt.logsumexp(found[:, -1] + log_ratios))

    where, within = 0.5 * pt.erfc(-effects.standard_normal("break", (2,)) / math.sqrt(2))
    drawn, chosen, shares = ops.Draw()(parameters, z, log_ratios, where, *sums)
    pm.Deterministic("effects", drawn)
    pm.Deterministic("break", breaks[chosen] + (within - 0.5) * data["break_widths"][chosen])
    pm.Deterministic("break_shares", shares)


def _moving_columns(structure: Structure, data: Named, breaks: Tensor) -> tuple[Tensor, Tensor]:
    """Each row's trend columns, and the course of its site's own trend."""
    *before, last = mean.basis(structure.shape, data["time"], breaks[data["site"]], data["rise"])
    own = pt.concatenate([*(column[None] for column in before), last * data["slope_terms"]])
    return own, last if structure.after_break else data["time"] - data["first"]


def _log_ratios(
    structure: Structure, data: Named, given: Named, breaks: Tensor, found: Tensor
) -> Tensor:
    """The log of the true likelihood over its Gaussian stand-in, for each candidate break."""

    def linear(name: str) -> Tensor:
        return found[:, data[f"{name}_places"]] @ data[f"{name}_terms"]

    level = linear("level")
    for name in ("year", "site_level"):
        level += found[:, data[f"{name}_place"]] if f"{name}_place" in data else 0.0
    site_trend = found[:, data["site_trend_place"]] if "site_trend_place" in data else 0.0
    coefficients = [found[:, 0, None]] * (structure.shape == "two_slopes") + [linear("slope")]

    def expected(origin: Tensor) -> Tensor:
        return level + mean.trend(
            structure.shape,
            data["time"],
            origin,
            coefficients,
            site_trend=site_trend,
            site_origin=None if structure.after_break else data["first"],
            rise=data["rise"],
        )

    true = stand_in = expected(breaks[:, None])
    if "site_breaks" in given:
        true = expected(given["site_breaks"][data["site"]])
    family = FAMILIES[structure.family]
    own = {name: given[name] for name in family.parameters}
    logp = family.total(data, true + data["offset"], own)
    noise = given.get("sigma", 1.0)
    misfit = (data["weights"] * (data["working"] - stand_in) ** 2).sum(axis=1)
    return logp + 0.5 * misfit / noise**2 + data["time"].shape[0] * pt.log(noise)

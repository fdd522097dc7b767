"""The change-point model in PyMC."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from ecobayes.families.observed import observe
from ecobayes.families.response import Response
from ecobayes.maths import Tensor
from ecobayes.models.changepoint import autoregression, effects, shapes
from ecobayes.models.changepoint.noise import Noise
from ecobayes.models.changepoint.records import Records
from ecobayes.priors import Prior
from ecobayes.terms.fixed import Fixed


def build(name: str, records: Records, priors: Mapping[str, Prior]) -> None:
    if records.year_effect:
        priors = {**priors, "year_autocorrelation": _Once(**vars(priors["year_autocorrelation"]))}
    terms = effects.terms(records, records.rows)
    effect = {key: term.declare(priors) for key, term in terms.items()}

    trend = {name: priors[name].declare(name) for name in records.coefficients}
    breaks, step = _breaks(records, priors), trend.get("step")
    if records.shape == "step":
        pm.Deterministic("changepoint", records.dated(breaks[0], step))
    if records.site_breaks:
        each_site = breaks[0] + pm.modelcontext(None)["site_shift"]
        pm.Deterministic("site_changepoint", records.dated(each_site, step), dims="site")
        breaks = [time + effect["site_shift"] for time in breaks]
        del effect["site_shift"]
    columns = shapes.basis(records.shape, records.time, breaks, records.first, records.rise)

    mean = Fixed(records.fixed_names, records.fixed).declare(priors)
    mean += sum(slope * column for slope, column in zip(trend.values(), columns, strict=True))
    if records.slope_names:
        mean += Fixed(records.slope_names, records.slope_covariates).declare(priors) * columns[-1]
    if records.sites_follow:
        effect["site_trend"] *= columns[-1]
    mean += sum(effect.values()) + records.offset

    pm.modelcontext(None).add_coords({"row": np.arange(len(records.time))})
    parameters = {key: priors[key].declare(key) for key in Noise.of(records).parameters}
    if records.censored or records.autocorrelated:
        _custom(name, records, mean, parameters)
    else:
        response = Response(records.spec["family"], records.family.links[0], records.response)
        observe(name, response, mean, **parameters)


class _Once(Prior):
    """Of a parameter that several terms share."""

    def declare(self, name: str, **options: Any) -> Tensor:
        known = pm.modelcontext(None).named_vars
        return known[name] if name in known else super().declare(name, **options)


def _breaks(records: Records, priors: Mapping[str, Prior]) -> list[Tensor]:
    if records.shape == "two_breaks":
        drawn = [priors[name].declare(f"{name}_unordered") for name in records.breaks]
        return list(map(pm.Deterministic, records.breaks, shapes.in_order(drawn), strict=True))
    if records.shape != "step":
        return [priors[name].declare(name) for name in records.breaks]
    prior = priors["changepoint"]
    if prior.fixed or not records.summed:
        time = prior.declare("step_time")
    else:
        # A sharp step has no gradient to follow, and the data tell only which gap it lies in.
        mass = np.diff(prior.scipy.cdf(records.times.clip(*prior.bounds)))
        time = pt.as_tensor(records.times[1:])[pm.Categorical("step_gap", mass / mass.sum())]
    return [time]


def _custom(name: str, records: Records, mean: Tensor, parameters: Mapping[str, Tensor]) -> None:
    """A response that is censored, or whose residuals are AR(1)."""
    noise = Noise.of(records)

    def logp(value: Tensor, mean: Tensor, *values: Tensor) -> Tensor:
        return replace(noise, y=value).logp(mean, dict(zip(parameters, values, strict=True)))

    def dist(mean: Tensor, *values_and_size: Tensor) -> Tensor:
        given = dict(zip([*parameters, "size"], values_and_size, strict=True))
        rho = given.pop("autocorrelation", None)
        scatter = (pm.StudentT if "nu" in given else pm.Normal).dist(mu=0, **given)
        if rho is None:
            return mean + scatter
        return mean + autoregression.from_innovations(scatter, rho, np.diff(records.position))

    pm.CustomDist(
        name, mean, *parameters.values(), dist=dist, logp=logp, observed=noise.y, dims="row"
    )

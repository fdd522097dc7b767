"""The PyMC side of a linear predictor with group effects. `density` supplies its data."""

from collections.abc import Callable, Mapping
from typing import Any

import pymc as pm
import pytensor.tensor as pt

from ecobayes.families.likelihoods import FAMILIES, with_known
from ecobayes.maths import Tensor
from ecobayes.priors import DISTRIBUTIONS
from ecobayes.terms import effects


def predictor(
    structure: Mapping[str, Any], data: Mapping[str, Tensor], prior: Callable[[str], Tensor]
) -> tuple[Tensor, dict[str, Tensor]]:
    """Declare all parameters. Returns eta, on the family's own link, and its parameters."""
    family = FAMILIES[structure["family"]]
    parameters = {name: prior(name) for name in family.parameters}
    sds = [
        [prior(f"group{k}_sd{j}") for j in range(size)]
        for k, (size, _, _) in enumerate(structure["groupings"])
    ]
    noise = pt.constant(1.0, dtype="float64")
    if parameters:
        known = {name: data[f"typical_{name}"] for name in structure["known"]}
        information = family.information(data["typical_eta"], **with_known(parameters, known))
        noise = data["typical_information"] / information.sum()
    variances = pt.stack([noise, *(sd**2 for own in sds for sd in own)])

    coefficients = _coefficients(structure["own_priors"], data, variances)
    parts: list[Tensor] = []
    for k, (size, plain, correlated) in enumerate(structure["groupings"]):
        name = f"group{k}"
        own = {key.partition("_")[2]: data[key] for key in data if key.startswith(f"{name}_")}
        score = own["score"] - (coefficients[:, None, None] * own["coupling"]).sum(axis=0)
        if parts:
            taken = [
                pt.zeros_like(own["score"][j])[own["codes"]].inc(own["loadings"][j] * sum(parts))
                for j in range(size)
            ]
            score -= pt.stack(taken)
        precision = 1 / (own["shares"] * variances).sum()
        if size == 1:
            drift = (own["drift"] * variances).sum() if "drift" in own else None
            drawn = [_single(name, own, sds[k][0], precision, score[0], drift)]
        else:
            drawn = _several(name, own, sds[k], correlated, precision, score)
        by_row = [effect[own["codes"]] for effect in drawn]
        parts.append(
            by_row[0] if plain else sum(e * own["values"][j] for j, e in enumerate(by_row))
        )
    eta = data["offset"] + coefficients @ data["design"] + sum(parts)
    return family.relink(eta, structure["link"]), parameters


def _coefficients(own_priors: Any, data: Mapping[str, Tensor], variances: Tensor) -> Tensor:
    whitened = pm.Flat("whitened", shape=data["centre"].shape)
    share = data["prior_share"]
    levelled = variances / (1 + data["levelling"] * variances / variances[0])
    precision = share + (1 - share) / (data["shares"] * levelled).sum(axis=1)
    coefficients = data["centre"] + (data["axes"] * (whitened / pt.sqrt(precision))).sum(axis=1)
    distance = (coefficients - data["prior_means"]) / data["prior_sds"]
    logp = -0.5 * (data["prior_is_normal"] * distance**2 + pt.log(precision)).sum()
    rate = None
    for i, (name, has_lower, has_upper, as_rate) in enumerate(own_priors):
        at = data[f"own{i}_at"]
        value, stretch = _bounded(
            coefficients[at], data[f"own{i}_bounds"], data["widths"][at], has_lower, has_upper
        )
        coefficients = coefficients[at].set(value)
        if as_rate:
            stretch -= pt.softplus(value) + pt.softplus(-value)
            rate = value = pt.sigmoid(value)
        distribution = DISTRIBUTIONS[name]
        arguments = {a: data[f"own{i}_arguments"][j] for j, a in enumerate(distribution.arguments)}
        logp += pm.logp(getattr(pm, distribution.pymc).dist(**arguments), value) + stretch
    pm.Potential("coefficient_priors", logp)
    reported = (data["report"] * coefficients).sum(axis=1) + data["report_held"]
    pm.Deterministic("coefficients", reported if rate is None else reported[0].set(rate))
    return coefficients


def _bounded(
    free: Tensor, bounds: Tensor, width: Tensor, has_lower: bool, has_upper: bool
) -> tuple[Tensor, Tensor]:
    """A value kept within its bounds, and the log of its slope.

    It bends only within about `width` of a bound, so the whitening holds everywhere else.
    """
    above, below = (free - bounds[0]) / width, (bounds[1] - free) / width
    stretch = pt.constant(0.0, dtype="float64")
    stretch -= (pt.softplus(-above) if has_lower else 0) + (pt.softplus(-below) if has_upper else 0)
    if has_lower:
        excess = pt.softplus(-below) if has_upper else 0
        return bounds[0] + width * (pt.softplus(above) - excess), stretch
    return bounds[1] - width * pt.softplus(below) if has_upper else free, stretch


def _single(
    name: str,
    own: Mapping[str, Tensor],
    sd: Tensor,
    precision: Tensor,
    score: Tensor,
    drift: Tensor | None,
) -> Tensor:
    """A grouping's effects, when it has one term.

    If all years rise and all sites fall, the data cannot tell. So a crossed grouping gets a common
    error, of variance `drift`, that moves its effects together. The error's density given the
    effects integrates to one, so the posterior of everything else stays as it is.
    """
    own_information = own["information"][0, 0] + 1e-100
    information, estimate = precision * own_information, score / own_information
    error = 0
    if drift is not None:
        z, shrunk = effects.standard_normal(f"{name}_drift", ()), 1 / (1 / information + sd**2)
        marginal = 1 / drift + shrunk.sum()
        error = (shrunk * estimate).sum() / marginal + z / pt.sqrt(marginal)
    drawn = effects.non_centred(name, sd, information, estimate - error, own_information.shape)
    if drift is not None:
        given = 1 / drift + information.sum()
        left = error - (information * (estimate - drawn)).sum() / given
        pm.Potential(f"{name}_error", 0.5 * (z**2 - given * left**2 + pt.log(given / marginal)))
    pm.Deterministic(f"{name}_sds", sd[None])
    pm.Deterministic(f"{name}_effects", drawn[None])
    return drawn


def _several(
    name: str,
    own: Mapping[str, Tensor],
    sds: list[Tensor],
    correlated: bool,
    precision: Tensor,
    score: Tensor,
) -> list[Tensor]:
    """A grouping's effects, by term."""
    size, information = len(sds), own["information"]
    partial = pt.zeros((size, size))
    if correlated:
        shapes = own["shapes"]
        unit = pm.Beta(f"{name}_partial", shapes, shapes, shape=shapes.shape)
        partial = partial[own["places"][0], own["places"][1]].set(2 * unit - 1)
    factor = pt.stack(sds)[:, None] * effects.correlation_factor(partial, size)
    drawn = effects.non_centred_together(name, factor, information, score, precision, size)
    reported = own["uncentring"] @ factor
    spreads = pm.Deterministic(f"{name}_sds", pt.sqrt((reported**2).sum(axis=1)))
    scaled = reported / (spreads[:, None] + 1e-300)
    pm.Deterministic(f"{name}_cor", scaled @ scaled.T)
    pm.Deterministic(f"{name}_effects", own["uncentring"] @ drawn)
    return [drawn[j] for j in range(size)]

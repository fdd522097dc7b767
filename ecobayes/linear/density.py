"""The numbers that `graph` needs, and the way back from its results to named draws.

Coefficients are sampled about their marginal posterior, and each grouping's effects about their
posterior given the coefficients and the coarser groupings. NUTS then sees nearly independent
standard normals, however much or little data the groups hold.
"""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ecobayes.families.links import LINKS
from ecobayes.families.response import Response
from ecobayes.maths import Array
from ecobayes.priors import REAL, Prior
from ecobayes.sampling import transforms
from ecobayes.sampling.density import Density
from ecobayes.sampling.effort import Effort
from ecobayes.terms.group import Grouping
from ecobayes.terms.predictor import Predictor

if TYPE_CHECKING:
    from ecobayes.linear.mode import Mode

TYPICAL_ROWS = 16
MOST_LOW_RANK_EFFECTS = 200


def _coarse_to_fine(predictor: Predictor) -> list[Grouping]:
    return sorted(predictor.groupings, key=lambda grouping: len(grouping.levels))


def density(
    graph: str, predictor: Predictor, response: Response, priors: Mapping[str, Prior], merge: bool
) -> tuple[Density, Response, Array]:
    """A density that lacks only its likelihood's data; the response, sorted; and its rows' cells.

    The graph gives one eta for each cell. With `merge`, rows that share an eta share a cell.
    """
    from ecobayes.linear.mode import Mode
    from ecobayes.linear.whitening import coefficient_axes

    groupings = _coarse_to_fine(predictor)
    # Sorted, so that the order of the rows cannot change a draw.
    keys = [g.codes for g in groupings] + [c for g in groupings for c in g.values.T]
    keys += [*predictor.design.T, predictor.offset]
    order = np.lexsort([*keys, response.y, *response.known.values()][::-1])
    first = np.ones(len(order), bool)
    if merge:
        first[1:] = np.any([np.diff(key[order]) != 0 for key in keys], axis=0)
    rows, cell, response = order[first], np.cumsum(first) - 1, response.take(order)

    data, kinds, design, offset = _coefficient_inputs(predictor, response, priors, rows)
    means, sds = data["prior_means"], data["prior_sds"]
    # Orthogonal columns keep the search well conditioned.
    triangle = np.linalg.qr(np.vstack([design * sds * 10, np.eye(len(sds))]), mode="r")
    basis = np.linalg.inv(triangle)
    uncentrings = [grouping.uncentring(priors) for grouping in groupings]
    mode = Mode(
        design * sds @ basis,
        offset + design @ means,
        basis.T @ basis,
        [
            replace(grouping, codes=grouping.codes[rows], values=grouping.values[rows] @ matrix)
            for grouping, matrix in zip(groupings, uncentrings, strict=True)
        ],
        [[priors[name] for name in grouping.named("sd")] for grouping in groupings],
        response,
        cell,
        {name: priors[name] for name in response.family.parameters},
    )
    axes, scaling = coefficient_axes(mode)
    axes = sds[:, None] * basis @ axes
    centre = means + sds * (basis @ mode.coefficients)
    data |= {"centre": centre, "axes": axes, **scaling}
    data |= {"design": design.T, "offset": offset, "widths": np.linalg.norm(axes, axis=1)}
    data |= _typical_rows(mode)

    sampled, start = dict(mode.priors), {"whitened": np.zeros(len(centre)), **mode.parameters}
    bent = {}
    for k, grouping in enumerate(mode.groupings):
        own, own_start = _grouping_inputs(mode, k, design, means)
        data |= {
            f"group{k}_{name}": v for name, v in (own | {"uncentring": uncentrings[k]}).items()
        }
        start |= {f"group{k}_{name}": value for name, value in own_start.items()}
        for j, shown in enumerate(grouping.named("sd")):
            name = f"group{k}_sd{j}"
            sampled[name] = priors[shown]
            if not priors[shown].fixed:
                bent[name] = transforms.for_sd(
                    priors[shown], own_start[f"sd{j}"], len(grouping.levels)
                )
    structure = {
        "family": response.family_name,
        "link": response.link,
        "known": tuple(response.known),
        "own_priors": kinds,
        "groupings": tuple(
            (len(g.terms), bool((g.values == 1).all()), bool(g.correlations)) for g in groupings
        ),
    }
    return Density(graph, structure, data, sampled, start, bends=bent), response, cell


def _coefficient_inputs(
    predictor: Predictor, response: Response, priors: Mapping[str, Prior], rows: Array
) -> tuple[dict[str, Any], tuple[Any, ...], Array, Array]:
    """The coefficients' priors, the kinds of those that are not normal, the design and offset.

    Normal priors are one vector, so that another coefficient needs no new compilation.
    """
    report, size = predictor.fixed.uncentring(priors), len(predictor.names)
    means, sds, held, normal = np.zeros(size), np.ones(size), np.zeros(size), np.ones(size)
    data: dict[str, Any] = {}
    kinds: list[tuple[Any, ...]] = []
    free, held_as_given = np.ones(size), np.zeros(size)
    for j, name in enumerate(predictor.names):
        prior, as_rate = priors[name], predictor.fixed.intercept_link == "logit" and j == 0
        link = LINKS["logit" if as_rate else "identity"].forward
        if prior.fixed:
            held_as_given[j], held[j], free[j] = prior.arguments[0], link(prior.arguments[0]), 0
        elif prior.name == "normal" and not as_rate:
            means[j], sds[j] = prior.arguments
        else:
            low, means[j], high = link(prior.landmark(np.array([0.16, 0.5, 0.84])))
            sds[j], normal[j], bounds = (high - low) / 2, 0, link(np.array(prior.bounds))
            if as_rate and not prior.user:  # a flat prior does not pull the rate towards a half
                means[j] = link((response.y.sum() + 0.5) / (response.known["trials"].sum() + 1))
            own = {"at": j, "arguments": np.array(prior.arguments), "bounds": bounds}
            data |= {f"own{len(kinds)}_{key}": value for key, value in own.items()}
            kinds.append((prior.name, *map(math.isfinite, bounds), as_rate))
    design = predictor.design[rows] @ report
    data |= {"prior_means": means, "prior_sds": sds, "prior_is_normal": normal}
    data |= {"report": report * free, "report_held": report @ held_as_given}
    return data, tuple(kinds), design * free, predictor.offset[rows] + design @ held


def _typical_rows(mode: "Mode") -> dict[str, Any]:
    """A few rows that show how the data's precision follows the family's parameters."""
    response, eta = mode.response, mode.own_eta(mode.eta)
    information = response.family.information(eta, **response.arguments(mode.parameters))
    rows = np.argsort(information)[np.linspace(0, len(eta) - 1, TYPICAL_ROWS).round().astype(int)]
    known = {f"typical_{name}": column[rows] for name, column in response.known.items()}
    return {"typical_eta": eta[rows], "typical_information": information[rows].sum(), **known}


def _grouping_inputs(
    mode: "Mode", k: int, design: Array, means: Array
) -> tuple[dict[str, Any], dict[str, Any]]:
    from ecobayes.linear import whitening
    from ecobayes.linear.mode import totals

    grouping, loadings = mode.groupings[k], mode.loadings(k)
    crossed = [j for j in range(k + 1, len(mode.groupings)) if j not in mode.inner[k]]
    left = mode.working + design @ means - sum(map(mode.contribution, crossed))
    size, parts = len(grouping.terms), whitening.sources(mode, loadings[:, :1], mode.inner[k])
    data = {
        "codes": grouping.codes,
        "values": grouping.values.T,
        "loadings": loadings.T,
        "information": totals(grouping, loadings, grouping.values),
        "score": totals(grouping, loadings, left[:, None])[:, 0],
        "coupling": totals(grouping, loadings, design).swapaxes(0, 1),
        "shares": whitening.shares(mode, np.ravel(parts)),
    }
    start: dict[str, Any] = {"z": np.zeros((size, len(grouping.levels)))}
    if size == 1:
        start["z"] = start["z"][0]
    if k < len(mode.groupings) - 1 and (grouping.values == 1).all():
        # The variance of the crossed groupings' mean intercept, as weights on the variances.
        weights = [
            (j in crossed) * (other.values == 1).all(axis=0) / len(other.levels)
            for j, other in enumerate(mode.groupings)
        ]
        data["drift"] = np.concatenate([[1e-6 / mode.weights.sum()], *weights])
        start["drift_z"] = 0.0
    start |= {f"sd{j}": sd for j, sd in enumerate(np.sqrt(np.diag(mode.covariances[k])))}
    if places := list(grouping.correlations.values()):
        data |= {
            "places": np.transpose(places),
            "shapes": np.array([p.arguments[0] for p in grouping.partial_priors]),
        }
        start["partial"] = np.zeros(len(places))
    return data, start


def _places(predictor: Predictor) -> tuple[dict[str, Any], dict[str, Any]]:
    """Each parameter's result in the graph and its index there; the same for the group effects."""
    parameters: dict[str, Any] = {n: ("coefficients", (j,)) for j, n in enumerate(predictor.names)}
    effects = {}
    position = {grouping.name: k for k, grouping in enumerate(_coarse_to_fine(predictor))}
    for grouping in predictor.groupings:
        name = f"group{position[grouping.name]}"
        parameters |= {sd: (f"{name}_sds", (j,)) for j, sd in enumerate(grouping.named("sd"))}
        parameters |= {c: (f"{name}_cor", place) for c, place in grouping.correlations.items()}
        for j, effect in enumerate(grouping.named("effect")):
            effects[effect] = (f"{name}_effects", j, grouping)
    return parameters, effects


def named(predictor: Predictor, draws: Mapping[str, Array]) -> dict[str, Array]:
    parameters, effects = _places(predictor)
    found = {name: draws[source][:, :, *index] for name, (source, index) in parameters.items()}
    return {**draws, **found} | {name: draws[at][:, :, j] for name, (at, j, _) in effects.items()}


def effort(predictor: Predictor, priors: Mapping[str, Prior]) -> Effort:
    """Low-rank adaptation only where correlation is left, since it is slow with many effects."""
    groupings = _coarse_to_fine(predictor)
    coarse_slopes = any(len(grouping.terms) > 1 for grouping in groupings[:-1])
    bounded = any(priors[name].user and priors[name].bounds != REAL for name in predictor.names)
    small = predictor.effects <= MOST_LOW_RANK_EFFECTS
    adaptation = "low_rank" if small and (coarse_slopes or bounded) else "diag"
    # An SD or correlation among few groups has a wide, skewed posterior, which needs small steps.
    few = any(len(g.levels) < 6 * len(g.terms) for g in groupings)
    return Effort(target_accept=0.95 if few else 0.9 if groupings else 0.8, adaptation=adaptation)

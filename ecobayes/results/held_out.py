"""What leave-one-out scores.

A row that has an effect to itself, or nearly, has been fitted by it, and no reweighting of the
draws can make them forget the row. So such effects are integrated out first.
"""

import itertools
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from ecobayes.families.response import Response
from ecobayes.maths import Array
from ecobayes.results.prediction import Prediction
from ecobayes.terms.group import Grouping
from ecobayes.terms.predictor import Predictor
from ecobayes.terms.term import AtRows, Lookup

FEW_ROWS = 5
NODES = {1: 21, 2: 7, 3: 5}  # of quadrature on each axis, by a group's number of effects; else 3
INTEGRATED_DRAWS = 1000
BLOCK_VALUES = 30_000


@dataclass(frozen=True)
class HeldOut:
    """What leave-one-out leaves out, and the data that fits must share to be compared."""

    unit: str
    observed: Array
    # Log likelihoods by chain, draw and unit: of the unit, and of all that is left out with it.
    # One draw means that the scores are exact.
    scored: Array
    removed: Array
    probability: float = 0  # the share of scores that are probabilities; the rest are densities


def has_small_groups(predictor: Predictor) -> bool:
    return any(_is_small(grouping.codes).any() for grouping in _groupings(predictor))


def _groupings(predictor: Predictor) -> list[Grouping]:
    return [*predictor.series, *predictor.groupings]


def _is_small(codes: Array) -> Array:
    return (codes >= 0) & (np.bincount(codes + 1)[codes + 1] <= FEW_ROWS)


def row_scores(
    predictor: Predictor,
    response: Response,
    lookup: Lookup,
    rng: np.random.Generator,
    others: Mapping[str, Predictor] | None = None,
) -> Array:
    """(sample, row) log likelihoods, each given the other rows of its smallest group.

    That group's effects are integrated out if it has few rows.
    """
    draws = Prediction(predictor, response, lookup, rng, others)
    logs = draws.log_likelihood()
    if not has_small_groups(predictor):
        return logs
    sizes = np.array([
        np.where(g.codes < 0, len(g.codes), np.bincount(g.codes + 1)[g.codes + 1])
        for g in _groupings(predictor)
    ])  # fmt: skip
    for k, grouping in enumerate(_groupings(predictor)):
        part, loadings = grouping.given_the_rest(lookup)
        ours = (sizes.argmin(axis=0) == k) & _is_small(grouping.codes)
        wanted = np.flatnonzero(np.isin(grouping.codes, grouping.codes[ours]))
        wanted = wanted[np.argsort(grouping.codes[wanted], kind="stable")]
        for size in np.unique(sizes[k, wanted]):
            groups = wanted[sizes[k, wanted] == size].reshape(-1, size)
            blocks = -(-groups.size * len(logs) // BLOCK_VALUES)
            for members in np.array_split(groups, min(blocks, len(groups))):
                marginal = partial(_marginal, draws, part, loadings)
                whole = marginal(members)
                for j, rows in enumerate(members.T):
                    rest = marginal(np.delete(members, j, axis=1)) if size > 1 else 0
                    logs[:, rows[ours[rows]]] = (whole - rest)[:, ours[rows]]
    return logs


def _marginal(draws: Prediction, part: AtRows, loadings: AtRows, members: Array) -> Array:
    """(sample, group) log likelihoods of the (group, row) `members`, effects integrated out."""
    rows, shape = members.ravel(), (len(draws), *members.shape)
    response, arguments = draws.response.take(rows), draws.arguments(rows)
    family = response.family
    constant = np.broadcast_to(family.constant(response.y, **arguments), (shape[0], len(rows)))

    def kernel(linear: Array) -> Array:
        eta = family.relink(linear.reshape(shape[0], -1), response.link)
        logs = family.kernel(response.y, eta, **arguments).reshape(shape)
        return np.where(np.isnan(logs), -np.inf, logs)

    rest = (draws.linear(rows) - part(rows)).reshape(shape)
    anew = loadings(rows).reshape(*shape, -1)
    with np.errstate(all="ignore"):  # far nodes overflow, and count for nothing
        return integrate(kernel, rest, anew) + constant.reshape(shape).sum(axis=-1)


def integrate(logp: Callable[[Array], Array], rest: Array, loadings: Array) -> Array:
    """The log of the mean, over standard normal z, of exp(sum of logp(rest + loadings @ z)).

    `rest` is (..., row). Gauss-Hermite quadrature about each integrand's own peak.
    """
    size = loadings.shape[-1]

    def linear(z: Array) -> Array:
        return rest + np.einsum("...rz,...z->...r", loadings, z)

    def height(z: Array) -> Array:
        return logp(linear(z)).sum(axis=-1) - 0.5 * (z**2).sum(axis=-1)

    # Newton's method, by differences along each row's own loadings, halving steps that fail.
    lengths, step = np.linalg.norm(loadings, axis=-1), 1e-3
    directions = loadings / (lengths[..., None] + 1e-300)
    z, share = np.zeros((*rest.shape[:-1], size)), np.ones(rest.shape[:-1])
    for _ in range(60):
        at = linear(z)
        low, middle, high = (logp(at + side * step * lengths) for side in (-1, 0, 1))
        slope = np.nan_to_num((high - low) / (2 * step), posinf=0, neginf=0)
        curvature = np.nan_to_num((2 * middle - high - low) / step**2, posinf=0).clip(0)
        gradient = np.einsum("...r,...rz->...z", slope, directions) - z
        precision = np.einsum("...r,...ry,...rz->...yz", curvature, directions, directions)
        precision += np.eye(size)
        covariance = 1 / precision if size == 1 else np.linalg.inv(precision)
        move = np.einsum("...yz,...z->...y", covariance, gradient)
        if (share * (move * gradient).sum(axis=-1)).max() < 0.01:
            break
        trial = z + share[..., None] * move / np.abs(move).max(axis=-1, keepdims=True).clip(1)
        better = height(trial) > middle.sum(axis=-1) - 0.5 * (z**2).sum(axis=-1)
        z, share = np.where(better[..., None], trial, z), np.where(better, 1, share / 2)

    root = np.linalg.cholesky(covariance)
    nodes, weights = np.polynomial.hermite_e.hermegauss(NODES.get(size, 3))
    log_weights = np.log(weights / weights.sum()) + nodes**2 / 2
    total = np.full(share.shape, -np.inf)
    for index in map(list, itertools.product(range(len(nodes)), repeat=size)):
        node = z + np.einsum("...yz,z->...y", root, nodes[index])
        total = np.logaddexp(total, height(node) + log_weights[index].sum())
    return total + np.log(np.einsum("...zz->...z", root)).sum(axis=-1)

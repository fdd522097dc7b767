"""Effects as a location plus a scale times standard normals, given the variances and the break.

Both z and the effects run: trend coefficients, shared coefficients, site levels, site trends.
"""

import math
from typing import Any

from ecobayes.maths import Array
from ecobayes.models.changepoint.linear import (
    BASELINE_SD,
    NOISE,
    TREND_SD,
    Solved,
    Sums,
    add,
    column,
    dot,
    kernel,
    log_sum,
    solve,
    zeros,
)


@kernel
def _effects(parameters: Array, z: Array, k: int, solved: Solved, sums: Sums, out: Array) -> None:
    size, shared, sites = len(sums.prior_own), len(sums.prior_shared), solved.sites
    trend_and_shared, noise = size - 1 + shared, parameters[NOISE]
    residual = zeros(1, solved.columns.shape[1])[0]
    for j in range(size):
        weight = solved.own_roots[k * size + size - 1, j]
        for i in range(size - 1):
            weight -= z[i] * solved.own_roots[k * size + i, j]
        if j < size - 1:
            out[j] = -weight
        add(out[size - 1 :], weight, solved.regressions[column(k, j, size)])
        if len(residual):
            add(residual, weight, solved.columns[column(k, j, size)])
    for i in range(shared):
        add(out[size - 1 :], z[size - 1 + i], solved.shared_root[i])
    add(residual, -1.0, out[size - 1 : trend_and_shared])
    a, b = (parameters[BASELINE_SD] / noise) ** 2.0, (parameters[TREND_SD] / noise) ** 2.0
    for i in range(len(sites.roots)):
        level, trend = trend_and_shared + i, trend_and_shared + len(sites.roots) + i
        shift = noise * sites.roots[i, 0] * z[level]
        out[level] = a * dot(sites.level[i], residual) + shift
        out[trend] = b * dot(sites.trend[i], residual) + sites.roots[i, 1] * shift
        out[trend] += noise * sites.roots[i, 2] * z[trend]


@kernel
def at_every_candidate(parameters: Array, z: Array, sums: Sums) -> Array:
    """A row for each candidate: its effects, then its log evidence."""
    solved = solve(parameters, sums)
    out = zeros(len(sums.log_prior), len(z) + 1)
    for k in range(len(out)):
        _effects(parameters, z, k, solved, sums, out[k])
        out[k, -1] = solved.log_evidence[k]
    return out


@kernel
def slope_in_z(parameters: Array, slopes: Array, sums: Sums) -> Array:
    """Carry slopes in the result of `at_every_candidate` back to z: `_effects` in reverse."""
    solved = solve(parameters, sums)
    size, shared, sites = len(sums.prior_own), len(sums.prior_shared), solved.sites
    trend_and_shared, noise = size - 1 + shared, parameters[NOISE]
    a, b = (parameters[BASELINE_SD] / noise) ** 2.0, (parameters[TREND_SD] / noise) ** 2.0
    z = zeros(1, slopes.shape[1] - 1)[0]
    for k in range(len(slopes)):
        residual, on_shared = zeros(1, solved.columns.shape[1])[0], zeros(1, shared)[0]
        for i in range(len(sites.roots)):
            level, trend = trend_and_shared + i, trend_and_shared + len(sites.roots) + i
            on_shift = slopes[k, level] + sites.roots[i, 1] * slopes[k, trend]
            z[level] += noise * sites.roots[i, 0] * on_shift
            z[trend] += noise * sites.roots[i, 2] * slopes[k, trend]
            add(residual, a * slopes[k, level], sites.level[i])
            add(residual, b * slopes[k, trend], sites.trend[i])
        add(on_shared, 1.0, slopes[k, size - 1 :])
        add(on_shared, -1.0, residual)
        for i in range(shared):
            z[size - 1 + i] += dot(solved.shared_root[i], on_shared)
        for j in range(size - 1):
            on_weight = dot(on_shared, solved.regressions[column(k, j, size)]) - slopes[k, j]
            if len(residual):
                on_weight += dot(residual, solved.columns[column(k, j, size)])
            for i in range(size - 1):
                z[i] -= on_weight * solved.own_roots[k * size + i, j]
    return z


@kernel
def draw(parameters: Array, z: Array, log_weights: Array, uniform: float, sums: Sums) -> Any:
    """The effects at one candidate, drawn by its evidence times its weight; which; all shares."""
    solved = solve(parameters, sums)
    shares, out = solved.log_evidence, zeros(1, len(z))[0]
    add(shares, 1.0, log_weights)
    total, chosen = log_sum(shares), 0
    for k in range(len(shares)):
        shares[k] = math.exp(shares[k] - total)
        chosen = k if uniform >= 0 else chosen
        uniform -= shares[k]
    _effects(parameters, z, chosen, solved, sums, out)
    return out, chosen, shares

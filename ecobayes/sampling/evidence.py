"""The peak and the integral of a compiled density of a few variables."""

import functools

import numpy as np
from scipy import optimize, special, stats

from ecobayes.maths import Array
from ecobayes.sampling.target import Target

STEP = 1e-3
POINTS = 128
TAIL = 4  # degrees of freedom of the proposal: log SDs have long tails


def curvature(compiled: Target, point: Array, size: int) -> Array:
    """Minus the Hessian in the first `size` variables."""
    slope = compiled.logp(point)[1]
    rows = np.array(
        [slope - compiled.logp(point + step)[1] for step in STEP * np.eye(size, len(point))]
    )
    return (rows[:, :size] + rows[:, :size].T) / (2 * STEP)


def peak(
    compiled: Target, start: Array, free: int | None = None, steps: int = 40
) -> tuple[Array, float]:
    """The highest point, and its log density, moving only the first `free` variables."""
    size = len(start[:free])
    if not size:
        return start, compiled.logp(start)[0]

    def cost(moved: Array) -> tuple[float, Array]:
        value, gradient = compiled.logp(np.r_[moved, start[size:]])
        return min(-value, 1e100), -gradient[:size]

    # A trust region steps back from points where the density cannot be evaluated.
    found = optimize.minimize(
        cost,
        start[:size],
        jac=True,
        hess=lambda moved: curvature(compiled, np.r_[moved, start[size:]], size),
        method="trust-exact",
        options={"gtol": 0.05, "maxiter": steps, "max_trust_radius": 3.0},
    )
    return np.r_[found.x, start[size:]], -float(found.fun)


@functools.cache
def _proposal(size: int) -> tuple[Array, Array]:
    """Evenly spread points of a Student-t, and their log density. Models share them, so most of
    the error cancels in a comparison."""
    even = stats.qmc.Sobol(size, scramble=False).random(POINTS) + 0.5 / POINTS
    points = stats.t.ppf(even, TAIL)
    return points, stats.t.logpdf(points, TAIL).sum(axis=1)


def log_integral(compiled: Target, top: Array, free: int | None = None) -> float:
    """The log integral over the first `free` variables, by importance sampling about the peak."""
    size = len(top[:free])
    if not size:
        return compiled.logp(top)[0]
    precision, directions = np.linalg.eigh(curvature(compiled, top, size))
    widths = np.maximum(precision, 0.25) ** -0.5
    points, log_proposal = _proposal(size)
    steps = points @ (directions * widths) @ directions.T @ np.eye(size, len(top))
    log_weights = [compiled.logp(top + step)[0] for step in steps] - log_proposal
    return float(special.logsumexp(log_weights) - np.log(POINTS) + np.log(widths).sum())

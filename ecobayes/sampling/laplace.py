"""The peak and the curvature of a compiled density of a few variables."""

import numpy as np
from scipy import optimize

from ecobayes.maths import Array
from ecobayes.sampling.target import Target

STEP = 1e-3


def curvature(compiled: Target, point: Array, size: int) -> Array:
    """Minus the Hessian in the first `size` variables."""
    gradient = compiled.logp(point)[1]
    rows = np.array(
        [gradient - compiled.logp(point + step)[1] for step in STEP * np.eye(size, len(point))]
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

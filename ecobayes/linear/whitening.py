"""Axes along which the coefficients are nearly standard normal, whatever the group SDs."""

import numpy as np

from ecobayes.linear.mode import Mode, totals
from ecobayes.maths import Array

FAR = 1e4  # times a group variance at the mode
FAR_WEIGHT = 10  # axes that are wrong far out cause divergences; near the mode they only cost time


def sources(mode: Mode, loadings: Array, among: range | list[int]) -> list[Array]:
    """The covariance of `loadings.T @ rows` that is due to noise, and to each group SD."""
    found = [loadings.T @ (loadings / mode.weights[:, None])]
    for k, grouping in enumerate(mode.groupings):
        sums = totals(grouping, grouping.values, loadings) * (k in among)
        variances = np.diag(mode.covariances[k])
        found += [variance * s @ s.T for variance, s in zip(variances, sums, strict=True)]
    return found


def shares(mode: Mode, parts: Array) -> Array:
    """Weights on the noise and the group variances that give 1 at the mode."""
    parts = parts + 1e-100
    return parts / parts.sum(axis=-1, keepdims=True) / mode.variances()


def coefficient_axes(mode: Mode) -> tuple[Array, dict[str, Array]]:
    """Axes of unit posterior SD, and how each one's variance follows the SDs.

    A predictor that varies within groups stays known however much they differ. So each group
    variance's part levels off, to match the precision that is left when that variance is `FAR` out.
    """
    axes = np.linalg.inv(np.linalg.cholesky(mode.precision)).T
    near = sources(mode, mode.design_loadings @ axes, range(len(mode.groupings)))
    far = [axes.T @ precision @ axes for precision in mode.precisions_at(FAR)]
    # Turn the axes until each is mostly one source's.
    blend = sum(i * source for i, source in enumerate(near, 1))
    _, turn = np.linalg.eigh(blend - FAR_WEIGHT * sum(i * left for i, left in enumerate(far, 1)))
    parts = np.column_stack([np.diag(turn.T @ source @ turn) for source in near]).clip(1e-100)
    axes, total = axes @ turn, parts.sum(axis=1)
    # A variance r times that at the mode adds share * r / (1 + levelling * (r - 1)).
    levelling = np.zeros_like(parts)
    for i, precision in enumerate(far, 1):
        growth = total / np.diag(turn.T @ precision @ turn).clip(total / FAR, total)
        share = parts[:, i] / total
        levelling[:, i] = ((share * FAR / (growth - 1 + share) - 1) / (FAR - 1)).clip(0, 0.99)
    return axes, {
        "shares": shares(mode, parts) / (1 - levelling),
        "levelling": levelling / (1 - levelling) / mode.variances(),
        "prior_share": np.diag(axes.T @ mode.penalty @ axes).clip(0, 1),
    }

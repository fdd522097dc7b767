"""AR(1) series with gaps: a value is correlated rho ** gap with the one before it."""

from collections.abc import Callable

import numpy as np

from ecobayes.maths import Array

# Longer gaps count as this long, which bounds the number of terms in `table`.
LONGEST_GAP = 20


def gaps(times: Array) -> Array:
    """Whole steps between sorted times, where a step is the usual spacing."""
    spacing = np.diff(times)
    return np.clip(np.round(spacing / np.median(spacing)), 1, LONGEST_GAP)


def table(product: Callable[[Array, Array], Array], steps: Array) -> Array:
    """Terms that `linear.autoregressive` weighs to give a whitened cross-product for any rho.

    `product(i, j)` sums, over the pairs of rows given, left[i] times right[j].
    """
    earlier = [np.flatnonzero(steps == step) for step in np.unique(steps)]
    first, all_earlier = np.zeros(1, int), np.arange(len(steps))
    return np.stack([
        product(first, first) - product(all_earlier, all_earlier),
        *(product(i, i) + product(i + 1, i + 1) for i in earlier),
        *(-product(i, i + 1) - product(i + 1, i) for i in earlier),
    ])  # fmt: skip


def draw(rng: np.random.Generator, rho: Array, steps: Array) -> Array:
    """One series of unit variance for each value of rho."""
    series = rng.standard_normal((len(steps) + 1, len(rho)))
    for i, step in enumerate(steps):
        carried = rho**step
        series[i + 1] = carried * series[i] + np.sqrt(1 - carried**2) * series[i + 1]
    return series.T


def given_the_rest(residuals: Array, rho: Array, steps: Array) -> tuple[Array, Array]:
    """The mean and relative SD of each (sample, row) residual, given all the others."""
    carried = np.pad(rho[:, None] ** steps, ((0, 0), (1, 1)))
    before, after = carried[:, :-1], carried[:, 1:]
    padded = np.pad(residuals, ((0, 0), (1, 1)))
    precision = 1 / (1 - before**2) + after**2 / (1 - after**2)
    pull = before / (1 - before**2) * padded[:, :-2] + after / (1 - after**2) * padded[:, 2:]
    return pull / precision, precision**-0.5

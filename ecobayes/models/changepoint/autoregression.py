"""AR(1) series with gaps: a value is correlated rho ** gap with the one before it.

Series lie along the last axis, and `rho` broadcasts against them.
"""

import numpy as np

from ecobayes.maths import Array, Tensor, maths

# Longer gaps count as this long, which bounds the work of summing over them.
LONGEST_GAP = 20
APART = 10_000_000  # steps between one series and the next, so that they are unrelated


def gaps(times: Array) -> Array:
    """Whole steps between sorted times, where a step is the usual spacing."""
    spacing = np.diff(times)
    return np.clip(np.round(spacing / np.median(spacing)), 1, LONGEST_GAP).astype(int)


def carried(rho: Tensor, steps: Array) -> tuple[Tensor, Tensor]:
    """The share that each value keeps of the one before, and the relative SD of the rest."""
    distinct, which = np.unique(np.r_[1, steps], return_inverse=True)
    share = (rho**distinct)[..., which] * (np.arange(len(which)) > 0)
    return share, (1 - share**2) ** 0.5


def lagged(series: Tensor, lag: int = 1) -> Tensor:
    m = maths(series)
    return m.concatenate([m.zeros_like(series[..., :lag]), series[..., :-lag]], axis=-1)


def from_innovations(innovations: Tensor, rho: Tensor, steps: Array) -> Tensor:
    """The series that has these standardised innovations, summed over lags that double."""
    share, rest = carried(rho, steps)
    series = rest * innovations
    for lag in (2**j for j in range(len(steps).bit_length())):
        series, share = series + share * lagged(series, lag), share * lagged(share, lag)
    return series


def position(times: Array) -> Array:
    return np.r_[0, gaps(times).cumsum()]


def between(before: Array, after: Array, to_before: Array, to_after: Array) -> tuple[Array, Array]:
    """The mean and relative SD of a value, given its neighbours and its correlation with each."""
    left, right = 1 / (1 - to_before**2), 1 / (1 - to_after**2)
    precision = left + right - 1
    return (to_before * left * before + to_after * right * after) / precision, precision**-0.5

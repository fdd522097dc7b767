"""One animal's season: the mean function, and a first sketch of it from the track alone."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ecobayes.maths import Array
from ecobayes.models.migration.tracks.cleaning import running_median
from ecobayes.models.migration.tracks.space import length

MEDIAN_RADIUS = 1.1774  # of a circular normal, in SDs
RADIUS_95 = 2.4477
MOST_AUTOCORRELATION = 0.99
LEAST_FOR_SCATTER = 5  # positions
PLAIN = 2  # a separation that chance does not give
STAY = 30  # days away that make a range, and not a foray


def progress(day: Array, departure: Array | float, arrival: Array | float) -> Array:
    """The share of the way covered: 0 until departure, then rising steadily to 1 at arrival."""
    return np.clip((day - departure) / np.maximum(arrival - departure, 1e-9), 0, 1)


def gradual(share: Array) -> Array:
    """`progress` for an animal whose speed rises smoothly from zero, and falls back to it."""
    return share**2 * (3 - 2 * share)


def position(share: Array, start: Array, end: Array) -> Array:
    return start + share[..., None] * (end - start)


@dataclass(frozen=True)
class Sketch:
    """A track on its own map, with rough dates and robust estimates of its two ranges."""

    day: Array
    place: Array  # (day, east and north)
    departure: float
    arrival: float
    centres: Array  # (start and end, east and north)
    scatters: Array  # SD along each axis, in the start and the end range
    autocorrelation: float  # from one day to the next

    @property
    def distance(self) -> float:
        return float(length(self.centres[1] - self.centres[0]))

    @property
    def separation(self) -> float:
        """Above 1, the circles that hold 95% of each range do not touch."""
        return self.distance / (RADIUS_95 * self.scatters.sum())

    @classmethod
    def given(cls, day: Array, place: Array, departure: float, arrival: float) -> Self:
        stays = (day <= departure, day >= arrival)
        centres = np.array([np.median(place[stay], axis=0) for stay in stays])
        radii = [length(place[stay] - c) for stay, c in zip(stays, centres, strict=True)]
        pooled = np.median(np.concatenate(radii))
        typical = [np.median(r) if len(r) >= LEAST_FOR_SCATTER else pooled for r in radii]
        scatters = np.maximum(typical, 1e-6) / MEDIAN_RADIUS
        # A step between positions of correlation r has variance 2 (1 - r) scatter².
        ranging = stays[0][1:] | stays[1][:-1]
        correlation = 0.0
        if ranging.any():
            steps = length(np.diff(place, axis=0)) / scatters[stays[1][:-1].astype(int)]
            apart = 1 - (np.median(steps[ranging]) / MEDIAN_RADIUS) ** 2 / 2
            correlation = max(apart, 0) ** (1 / np.median(np.diff(day)[ranging]))
        correlation = min(correlation, MOST_AUTOCORRELATION)
        return cls(day, place, departure, arrival, centres, scatters, correlation)


def sketch(day: Array, place: Array) -> Sketch:
    """The least-squares ramp, up to the animal's return if it came back within the window."""
    smooth = place.copy()
    smooth[1:-1] = running_median(place, 1)[1:-1]
    if end := _before_return(day, smooth):
        outward = Sketch.given(day[:end], place[:end], *_least_squares(day[:end], smooth[:end]))
        # Having chosen the best part of the track, ask more of it.
        if outward.separation > PLAIN and day[end - 1] - outward.departure >= STAY:
            return outward
    return Sketch.given(day, place, *_least_squares(day, smooth))


def _before_return(day: Array, place: Array) -> int | None:
    """How many positions come before the animal turned for home, if it did."""
    away = length(place - np.median(place[day <= day[0] + 10], axis=0))
    daily = np.interp(np.arange(day[0], day[-1] + 1), day, away)
    if len(daily) <= STAY:
        return None
    # The furthest that it stayed for a month, or nearly as far as it stayed for ten days.
    held = [sliding_window_view(daily, days).min(axis=1).max() for days in (STAY, 10)]
    furthest = max(held[0], 0.9 * held[1])
    if away[-1] >= 0.8 * furthest:
        return None
    return int(np.flatnonzero(away >= furthest)[-1]) + 1


def _least_squares(day: Array, place: Array) -> tuple[float, float]:
    """The best pair of the track's own days, by running sums over `progress`."""
    n = len(day)
    i, j = np.triu_indices(n, 1)
    t, z = day - day.mean(), place - place.mean(axis=0)
    terms = np.column_stack([t, t**2, z, t[:, None] * z])
    running = np.cumsum(terms, axis=0).T
    sum_t, sum_tt, *sums = running[:, j] - running[:, i]
    start, duration, moving, arrived = t[i], t[j] - t[i], j - i, n - 1 - j
    total = (sum_t - moving * start) / duration + arrived
    squares = (sum_tt - 2 * start * sum_t + moving * start**2) / duration**2 + arrived
    explained = sum(
        ((sums[2 + axis] - start * sums[axis]) / duration - running[2 + axis, j]) ** 2
        for axis in (0, 1)
    )
    best = np.argmax(explained / (squares - total**2 / n))
    return float(day[i[best]]), float(day[j[best]])

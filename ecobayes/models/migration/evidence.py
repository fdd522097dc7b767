"""Stage one: how well each pair of departure and arrival days explains one track.

Dates lie midway between days, so that each daily position is at home, on the way or arrived.
"""

from dataclasses import dataclass

import numpy as np

from ecobayes.maths import Array
from ecobayes.models.migration.ramp import Sketch
from ecobayes.models.migration.space import length

TAILS = 4  # degrees of freedom of a day's move within a range, so that forays count for little
LEAST_SCATTER = 0.015  # of the distance: a smaller shuffle is no part of a migration
WANDER = 0.1  # of the distance: a prior guess at how far a route strays over its duration
NEAR = 0.1  # of the distance
OUTER = 15  # days, at least
NEGLIGIBLE = 1e-4  # of the best pair's likelihood


@dataclass(frozen=True)
class Evidence:
    """The pairs of dates that a track allows, with likelihoods that sum to one."""

    departure: Array
    arrival: Array
    weight: Array

    def medians(self) -> tuple[float, float]:
        departure, arrival = (
            float(np.quantile(dates, 0.5, weights=self.weight, method="inverted_cdf"))
            for dates in (self.departure, self.arrival)
        )
        return departure, arrival

    def variance(self) -> float:
        """Of a date, on average."""
        pair = (self.departure, self.arrival)
        return float(np.mean([self.weight @ (dates - self.weight @ dates) ** 2 for dates in pair]))


def weigh(sketch: Sketch) -> tuple[Sketch, Evidence]:
    """The evidence, and the sketch redrawn to agree with it."""
    dates = _possible_dates(sketch)
    for _ in range(2):
        sketch = Sketch.given(sketch.day, sketch.place, *table(sketch, *dates).medians())
    return sketch, table(sketch, *dates)


def _possible_dates(sketch: Sketch) -> tuple[Array, Array]:
    """The days on which departure and arrival could lie, by what those words mean."""
    day, place = sketch.day, sketch.place
    # The outer halves of the stays, which a staging area next to either has no part in.
    until = min(sketch.departure, max((day[0] + sketch.departure) / 2, day[0] + OUTER))
    since = max(sketch.arrival, min((day[-1] + sketch.arrival) / 2, day[-1] - OUTER))
    outer = Sketch.given(day, place, until, since)
    from_start, from_end = (length(place - centre) for centre in outer.centres)
    # The last position of the first half of the way.
    half = int(np.argmax(np.cumsum(np.sign(from_end - from_start))[:-1]))
    scatters = np.hypot(outer.scatters, LEAST_SCATTER * outer.distance)
    departure = _leaving(day, from_start[: half + 1], outer.distance, scatters[0])
    arrival = -_leaving(-day[::-1], from_end[:half:-1], outer.distance, scatters[1])[::-1]
    return departure, arrival


def table(sketch: Sketch, departure: Array, arrival: Array) -> Evidence:
    day, place = sketch.day, sketch.place
    scatters = np.hypot(sketch.scatters, LEAST_SCATTER * sketch.distance)
    departure, arrival = departure[:, None], arrival[None, :]
    last_home, first_there = np.searchsorted(day, departure) - 1, np.searchsorted(day, arrival)

    memory = sketch.autocorrelation
    home = _ranging(day, place - sketch.centres[0], scatters[0], memory)
    there = _ranging(-day[::-1], place[::-1] - sketch.centres[1], scatters[1], memory)[::-1]
    log_weight = home[last_home] + there[first_there]
    log_weight += _transit(sketch, departure, arrival, last_home, first_there)
    weight = np.exp(log_weight - log_weight.max(where=arrival >= departure, initial=-np.inf))
    i, j = np.nonzero((arrival >= departure) & (weight > NEGLIGIBLE))
    return Evidence(departure[i, 0], arrival[0, j], weight[i, j] / weight[i, j].sum())


def _leaving(day: Array, away: Array, distance: float, scatter: float) -> Array:
    """The days on which an animal could have left; or arrived, if time is reversed.

    Departure is the last leaving. It follows any return from a foray, comes before any stay at
    a staging area, and is not long before the animal was last near home, given its pace then.
    """
    near = max(NEAR * distance, scatter)
    far = near + max(NEAR * distance, 4 * scatter)
    home = np.flatnonzero(away < near)
    last_near, gone = home.max(initial=0), np.flatnonzero(away <= far).max(initial=0) + 1
    forays = np.flatnonzero(away[:last_near] > far)
    returned = home[home > forays[-1]][0] if forays.size else 0
    # A gap in the track is no sign of slowness.
    taken = min(day[gone] - day[last_near], (gone - last_near) * np.median(np.diff(day)))
    pace = (far - near) / taken
    earliest = day[last_near] - np.ceil(1 + 1.5 * (near + 2 * scatter) / pace)
    return np.arange(max(day[returned], earliest), day[gone]) + 0.5


def _ranging(day: Array, offset: Array, scatter: float, autocorrelation: float) -> Array:
    """The log likelihood of staying in a range up to each position: AR(1) with heavy tails."""
    memory = np.r_[0, autocorrelation ** np.diff(day)]
    surprise = length(offset - memory[:, None] * np.roll(offset, 1, axis=0)) ** 2
    variance = scatter**2 * (1 - memory**2)
    tail = (TAILS / 2 + 1) * np.log1p(surprise / (TAILS * variance))
    return np.cumsum(-np.log(2 * np.pi * variance) - tail)


def _transit(sketch: Sketch, departure: Array, arrival: Array, i: Array, j: Array) -> Array:
    """The log likelihood of the positions between i and j, given those two.

    They follow a Brownian bridge about the ramp, whose variance is integrated out.
    """
    from scipy.special import gammaln

    day, place = sketch.day, sketch.place
    gaps, steps = np.diff(day), np.diff(place, axis=0)
    squares = np.r_[0, np.cumsum(length(steps) ** 2 / gaps)]
    log_gaps = np.r_[0, np.cumsum(np.log(gaps))]
    between = np.maximum(j - i - 1, 0)
    duration = np.maximum(arrival - departure, 1)
    shift = place[j] - place[i]
    velocity = shift / duration[..., None]
    # The animal travels for only part of the first and last steps.
    first, last = (day[i + 1] - departure) / gaps[i], (arrival - day[j - 1]) / gaps[j - 1]
    along = shift - (1 - first)[..., None] * steps[i] - (1 - last)[..., None] * steps[j - 1]
    moving = day[j - 1] - day[i + 1] + first**2 * gaps[i] + last**2 * gaps[j - 1]
    residual = squares[j] - squares[i] - 2 * (velocity * along).sum(axis=-1)
    residual += length(velocity) ** 2 * moving

    usual_step = np.mean(sketch.scatters**2) * (1 - sketch.autocorrelation**2)
    prior = usual_step + (WANDER * sketch.distance) ** 2 / duration
    log_likelihood = (
        np.log(np.maximum(day[j] - day[i], 1) * prior)
        - (log_gaps[j] - log_gaps[i])
        - between * np.log(2 * np.pi)
        + gammaln(1 + np.arange(len(day)))[between]
        - (1 + between) * np.log(prior + np.maximum(residual, 0) / 2)
    )
    return np.where(between > 0, log_likelihood, 0)

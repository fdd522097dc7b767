"""Stage one: how well each pair of departure and arrival days explains one track.

Dates lie midway between days, so that each daily position is at home, on the way or arrived.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from ecobayes.maths import Array
from ecobayes.models.migration.tracks import ramp, stays
from ecobayes.models.migration.tracks.ramp import Sketch
from ecobayes.models.migration.tracks.space import length

TAILS = 4  # degrees of freedom of a day's move within a range, so that forays count for little
LEAST_SCATTER = 0.015  # of the distance: a smaller shuffle is no part of a migration
WANDER = 0.1  # of the distance: a prior guess at how far a route strays over its duration
NEAR = 0.1  # of the distance
OUTER = 15  # days, at least
NEGLIGIBLE = 1e-4  # of the best pair's likelihood
# The share of a herd that starts and stops gradually, and its prior: mostly none or all.
GRADUAL = {0.0: 0.55, 0.25: 0.05, 0.5: 0.05, 0.75: 0.05, 1.0: 0.3}
GRADUAL_DAYS = 10  # at least: daily means round the corners of any shorter trip
# A long stay next to a range is a stopover or is the range itself. Between these values it may be
# either: the share of the way that it lies along, its days, and the days seen in the range before.
STAGING_DAYS = 10
ALONG, LASTING, SEEN_BEFORE = (0.07, 0.15), (60, 120), (2, 10)
# Likewise the share of the step there that is headway. With none, only a brief stay is a stopover.
HEADWAY, ASIDE = (0, 0.25), (STAGING_DAYS, ramp.STAY)
APART = (stays.SAME, 2)  # ranges' radii, between which it may or may not be another place


@dataclass(frozen=True)
class Evidence:
    """The pairs of dates that a track allows."""

    departure: Array
    arrival: Array
    likelihood: Array  # (steady or gradual travel, pair)
    gradual: float = 0.5  # the prior probability
    unsettled: bool = False  # whether a long stay may be a range or a stopover

    @property
    def weight(self) -> Array:
        """Of each pair. They sum to one."""
        weight = np.array([1 - self.gradual, self.gradual]) @ self.likelihood
        return weight / weight.sum()

    def given(self, gradual: float) -> Self:
        """With the herd's share of gradual travellers, and only the pairs that then count."""
        weight = replace(self, gradual=gradual).weight
        kept = weight > NEGLIGIBLE * weight.max()
        pairs = self.departure[kept], self.arrival[kept], self.likelihood[:, kept]
        return type(self)(*pairs, gradual, self.unsettled)

    def medians(self) -> tuple[float, float]:
        departure, arrival = (
            float(np.quantile(dates, 0.5, weights=self.weight, method="inverted_cdf"))
            for dates in (self.departure, self.arrival)
        )
        return departure, arrival

    def variance(self) -> float:
        """Of a date, on average."""
        weight, pair = self.weight, (self.departure, self.arrival)
        return float(np.mean([weight @ (dates - weight @ dates) ** 2 for dates in pair]))


class Reading(NamedTuple):
    """One view of which stay is the start range; or the end range, if time is reversed."""

    probability: float
    skipped: int  # positions before that range
    dates: Array


def gradual_share(herd: Sequence[Evidence]) -> float:
    """The posterior mean. One track seldom shows the shape of its start, but a herd does."""
    shares, logs = np.array(list(GRADUAL)), np.log(list(GRADUAL.values()))
    for found in herd:
        steady, gradual = found.likelihood.sum(axis=1)
        logs += np.log((1 - shares) * steady + shares * gradual)
    return float(np.clip(np.average(shares, weights=np.exp(logs - logs.max())), 1e-3, 1 - 1e-3))


def weigh(sketch: Sketch) -> Evidence:
    parts = []
    for start, end in itertools.product(*_readings(sketch)):
        rows = slice(start.skipped, len(sketch.day) - end.skipped)
        departure, arrival = start.dates, -end.dates[::-1]
        dates = (
            float(np.clip(sketch.departure, departure[0], departure[-1])),
            float(np.clip(sketch.arrival, arrival[0], arrival[-1])),
        )
        for _ in range(2):  # the ranges are redrawn to agree with the dates
            redrawn = Sketch.given(sketch.day[rows], sketch.place[rows], *dates)
            found = table(redrawn, departure, arrival)
            dates = found.medians()
        parts.append((found, start.probability * end.probability))
    return Evidence(
        np.concatenate([found.departure for found, _ in parts]),
        np.concatenate([found.arrival for found, _ in parts]),
        np.hstack([found.likelihood * probability for found, probability in parts]),
        unsettled=np.ptp([found.medians() for found, _ in parts], axis=0).max() > STAGING_DAYS / 2,
    )


def _readings(sketch: Sketch) -> list[list[Reading]]:
    """The days on which departure and arrival could lie, by what those words mean."""
    day, place = sketch.day, sketch.place
    # The outer halves of the stays, which a staging area next to either has no part in.
    until = min(sketch.departure, max((day[0] + sketch.departure) / 2, day[0] + OUTER))
    since = max(sketch.arrival, min((day[-1] + sketch.arrival) / 2, day[-1] - OUTER))
    outer = Sketch.given(day, place, until, since)
    from_start, from_end = (length(place - centre) for centre in outer.centres)
    # The last position of the first half of the way.
    half = int(np.argmax(np.cumsum(np.sign(from_end - from_start))[:-1]))
    scatters = outer.scatters
    radius = stays.radius(day, place, outer.distance)
    return [
        _departures(day, place[: half + 1], outer.centres, scatters[0], radius),
        _departures(-day[::-1], place[:half:-1], outer.centres[::-1], scatters[1], radius),
    ]


def _departures(
    day: Array, place: Array, centres: Array, scatter: float, radius: float
) -> list[Reading]:
    """`place` holds the first half of the way."""
    home, goal = centres
    found = stays.find(day, place, radius)
    staging = max(found[1:], key=lambda stay: stay.days, default=None)
    before = [stay for stay in found if staging and stay.first < staging.first]
    first = max(before, key=lambda stay: stay.days, default=None)
    plain = _leaving(day, length(place - home), float(length(goal - home)), scatter)
    if not (first and staging and (distinct := _distinct(first, staging, place, radius))):
        return [Reading(1.0, 0, plain)]
    distance, step = float(length(goal - first.centre)), length(staging.centre - first.centre)
    at = staging.rows.start
    at_home = day[:at][length(place[:at] - first.centre) < step / 2]
    headway = (distance - length(goal - staging.centre)) / step
    stopover = (
        np.interp(step / distance, ALONG, [0, 1])
        * np.maximum(np.interp(headway, HEADWAY, [0, 1]), np.interp(staging.days, ASIDE, [1, 0]))
        * np.interp(staging.days, LASTING, [1, 0])
        * np.interp(np.ptp(at_home), SEEN_BEFORE, [0, 1])
    )
    if (
        length(home - first.centre) > step / 2 or scatter > step / 2
    ):  # both took in the staging area
        home, scatter = first.centre, min(scatter, radius / ramp.RADIUS_95)
    early = _leaving(day, length(place[:at] - home), distance, scatter)
    late = _leaving(day[at:], length(place[at:] - staging.centre), distance, scatter)
    readings = [
        Reading(1 - distinct, 0, plain),
        Reading(distinct * float(stopover), 0, early),
        Reading(distinct * float(1 - stopover), at, late),
    ]
    return [reading for reading in readings if reading.probability > 0.05]


def _distinct(first: stays.Stay, then: stays.Stay, place: Array, radius: float) -> float:
    """The probability that the animal went on to another place, and did not merely drift."""
    step = length(then.centre - first.centre)
    across = length(place[then.rows][:3].mean(axis=0) - place[first.rows][-3:].mean(axis=0))
    stayed = then.days >= STAGING_DAYS and across > step / 2 and then.drift < step / 2
    return float(stayed * np.interp(step / radius, APART, [0, 1]))


def _leaving(day: Array, away: Array, distance: float, scatter: float) -> Array:
    """The days on which an animal could have left; or arrived, if time is reversed.

    Departure is the last leaving. It follows any return from a foray, comes before any stay at
    a staging area, and is not long before the animal was last near home, given its pace then.
    """
    width, scatter = ramp.RADIUS_95 * scatter, float(np.hypot(scatter, LEAST_SCATTER * distance))
    near = max(NEAR * distance, scatter)
    far = near + max(NEAR * distance, 4 * scatter)
    home = np.flatnonzero(away < near)
    last_near, gone = home.max(initial=0), np.flatnonzero(away <= far).max(initial=0) + 1
    forays = np.flatnonzero(away[:last_near] > far)
    returned = home[home > forays[-1]][0] if forays.size else 0
    # A gap in the track is no sign of slowness.
    taken = min(day[gone] - day[last_near], (gone - last_near) * np.median(np.diff(day)))
    pace = (far - near) / taken
    earliest = day[last_near] - np.ceil(1 + 2 * (near + 2 * scatter) / pace)
    # Nor is it long before it was last inside its range, however gradually it set off.
    inside = np.flatnonzero(away[: last_near + 1] < width).max(initial=0)
    unnoticed = np.ceil(1 + 2 * np.sqrt(2 * width * near) / pace)
    return np.arange(max(day[returned], earliest, day[inside] - unnoticed), day[gone]) + 0.5


def table(sketch: Sketch, departure: Array, arrival: Array) -> Evidence:
    day, place = sketch.day, sketch.place
    scatters = np.hypot(sketch.scatters, LEAST_SCATTER * sketch.distance)
    departure, arrival = departure[:, None], arrival[None, :]
    last_home, first_there = np.searchsorted(day, departure) - 1, np.searchsorted(day, arrival)

    memory = sketch.autocorrelation
    home = _ranging(day, place - sketch.centres[0], scatters[0], memory)
    there = _ranging(-day[::-1], place[::-1] - sketch.centres[1], scatters[1], memory)[::-1]
    transit, shapes = _transit(sketch, scatters, departure, arrival, last_home, first_there)
    possible = arrival >= departure
    logs = np.where(possible, home[last_home] + there[first_there] + transit, -np.inf)
    likelihood = np.exp(logs - logs.max(axis=(1, 2), keepdims=True))
    i, j = np.nonzero((likelihood > NEGLIGIBLE).any(axis=0))
    likelihood, shapes = likelihood[:, i, j], shapes[:, possible]
    odds = np.exp(shapes - shapes.max()).sum(axis=1) + NEGLIGIBLE
    likelihood *= (odds / odds.sum() / likelihood.sum(axis=1))[:, None]
    return Evidence(departure[i, 0], arrival[0, j], likelihood)


def _ranging(day: Array, offset: Array, scatter: float, autocorrelation: float) -> Array:
    """The log likelihood of staying in a range up to each position: AR(1) with heavy tails."""
    memory = np.r_[0, autocorrelation ** np.diff(day)]
    surprise = length(offset - memory[:, None] * np.roll(offset, 1, axis=0)) ** 2
    variance = scatter**2 * (1 - memory**2)
    tail = (TAILS / 2 + 1) * np.log1p(surprise / (TAILS * variance))
    return np.cumsum(-np.log(2 * np.pi * variance) - tail)


def _transit(
    sketch: Sketch, scatters: Array, departure: Array, arrival: Array, i: Array, j: Array
) -> tuple[Array, Array]:
    """For each shape: the log likelihood of the positions between i and j, given those two.

    They follow a Brownian bridge about the ramp, whose variance is integrated out. A gradual start
    could pass days at rest off as travel, so a second log likelihood tells the shapes apart: that
    of the same steps for every pair, under one variance.
    """
    from scipy.special import gammaln

    day, place = sketch.day, sketch.place
    gaps, steps = np.diff(day), np.diff(place, axis=0)
    squares = np.r_[0, np.cumsum(length(steps) ** 2 / gaps)]
    log_gaps = np.r_[0, np.cumsum(np.log(gaps))]
    between, shift = np.maximum(j - i - 1, 0), place[j] - place[i]
    first, last = i.min(), j.max()
    steady = ramp.progress(day[first : last + 1], departure[..., None], arrival[..., None])
    gradual = np.where(
        (arrival - departure)[..., None] < GRADUAL_DAYS, steady, ramp.gradual(steady)
    )
    shares = np.diff(np.stack([steady, gradual]))  # of the way, in each step
    rates = shares / gaps[first:last]
    along, size = rates @ steps[first:last], (rates * shares).sum(axis=-1)
    residual = (
        squares[j] - squares[i] - 2 * (along * shift).sum(axis=-1) + length(shift) ** 2 * size
    )
    unexplained = squares[last] - squares[first] - length(along) ** 2 / np.maximum(size, 1e-9)
    shapes = -(last - first - 1) * np.log(unexplained.clip(0) + scatters.mean() ** 2 * NEGLIGIBLE)

    usual_step = np.mean(sketch.scatters**2) * (1 - sketch.autocorrelation**2)
    prior = usual_step + (WANDER * sketch.distance) ** 2 / np.maximum(arrival - departure, 1)
    log_likelihood = (
        np.log(np.maximum(day[j] - day[i], 1) * prior)
        - (log_gaps[j] - log_gaps[i])
        - between * np.log(2 * np.pi)
        + gammaln(1 + np.arange(len(day)))[between]
        - (1 + between) * np.log(prior + np.maximum(residual, 0) / 2)
    )
    # Steps in a range count as no smaller than LEAST_SCATTER allows. Those on the way must too, or
    # days at rest would be better explained as the start of a slow move.
    least = np.mean(scatters**2) * (1 - sketch.autocorrelation**2)
    below = np.minimum((prior + np.maximum(residual, 0) / 2) / (1 + between) / least, 1)
    log_likelihood += between * (np.log(below) + 1 - below)
    return np.where(between > 0, log_likelihood, 0), shapes

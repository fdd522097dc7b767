"""Where an animal stayed put: its ranges, and its stopovers between them."""

from dataclasses import dataclass

import numpy as np

from ecobayes.maths import Array
from ecobayes.models.migration.tracks.ramp import RADIUS_95
from ecobayes.models.migration.tracks.space import length

LEAST_DAYS = 3
LEAST_SCATTER = 0.01  # of the distance migrated
SAME = 1.25  # radii: nearer stays are in one place
SLOW = 0.25  # of the animal's speed on the way, at most, during a stopover


@dataclass(frozen=True)
class Stay:
    rows: slice
    first: float
    last: float
    centre: Array
    drift: float

    @property
    def days(self) -> float:
        return self.last - self.first


def radius(day: Array, place: Array, distance: float) -> float:
    """Of the circle that holds a range, from positions a week apart. Most such are in one."""
    later = np.searchsorted(day, day + 7)
    moved = length(place[later[later < len(day)]] - place[later < len(day)])
    scatter = np.quantile(moved, 0.4) / np.sqrt(2) if len(moved) else 0
    return RADIUS_95 * max(float(scatter), LEAST_SCATTER * distance)


def find(day: Array, place: Array, radius: float) -> list[Stay]:
    """In order. A stay that the animal comes back to takes in all that lay between."""
    points, runs = (place @ [1, 1j]).tolist(), list[tuple[int, int, complex]]()
    first, total = 0, 0j
    for i, point in enumerate([*points, np.inf]):
        if i > first and abs(point - (centre := total / (i - first))) > radius:
            if day[i - 1] - day[first] >= LEAST_DAYS - 1:
                same = [k for k, run in enumerate(runs) if abs(run[2] - centre) < SAME * radius]
                if same:
                    first, _, centre = runs[same[0]]
                    del runs[same[0] :]
                runs.append((first, i, centre))
            first, total = i, 0j
        total += point
    return [_stay(day, place, slice(first, end)) for first, end, _ in runs]


def drift(place: Array) -> float:
    """From the first third of some positions to the last."""
    third = max(len(place) // 3, 1)
    return float(length(place[:third].mean(axis=0) - place[-third:].mean(axis=0)))


def _stay(day: Array, place: Array, rows: slice) -> Stay:
    return Stay(
        rows, day[rows][0], day[rows][-1], np.median(place[rows], axis=0), drift(place[rows])
    )


def stopovers(day: Array, place: Array, departure: float, arrival: float) -> list[Stay]:
    """The stays of three days or more between two dates, apart from both ranges."""
    rows = np.flatnonzero((departure < day) & (day < arrival))
    if len(rows) < 2:
        return []
    ends = place[[max(rows[0] - 1, 0), min(rows[-1] + 1, len(day) - 1)]]
    distance = float(length(ends[1] - ends[0]))
    reach = radius(day, place, distance)
    found = [
        stay
        for stay in find(day[rows], place[rows], reach)
        if length(ends - stay.centre).min() > reach
    ]
    speed = distance / max(arrival - departure - sum(stay.days for stay in found), 1)
    return [stay for stay in found if stay.drift < SLOW * speed * stay.days * 2 / 3]

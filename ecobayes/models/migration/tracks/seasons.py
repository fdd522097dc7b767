"""Each herd's windows: the parts of the year that hold one range shift each."""

import calendar
import datetime
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ecobayes.maths import Array
from ecobayes.messages import listing
from ecobayes.models.migration.tracks import space
from ecobayes.models.migration.tracks.cleaning import AXES, by_collar, running_median
from ecobayes.tables import values
from ecobayes.tables.dates import calendar_day
from ecobayes.tables.values import Label

YEAR = 365
STEP = 5  # days
STEPS = YEAR // STEP
LONGEST_GAP = 60  # days; across a longer one, nothing is known of when an animal moved
BUSY = 0.2  # of the way from the herd's quiet pace to its peak
ONWARD = 0.6  # of a bout's own length must add to a shift, for it to be part of that shift
MAJOR = 1 / 3  # of the year's longest shift
LEAST_MARGIN, MARGIN = 20, 60  # days on each range
LONGEST_SHIFT = 170  # days; a longer one would leave no room for the way back
SHORTEST = 14  # days


class Window(NamedTuple):
    """First and last day, counted from 1 January of a 365-day year. Either may lie outside it."""

    first: int
    last: int

    def __str__(self) -> str:
        return f"{calendar_day(self.first)} to {calendar_day(self.last)}"

    def days(self, year: int) -> tuple[int, int]:
        """The same dates, as days counted from 1 January of `year`."""
        first, last = (
            day
            + (day >= 60 and calendar.isleap(year))
            + (day >= YEAR + 60 and calendar.isleap(year + 1))
            for day in self
        )
        return first, last

    def year_of(self, dates: pd.Series) -> pd.Series:
        """The calendar year; but a window that crosses New Year has the year of its middle."""
        if self.first >= 1 and self.last <= YEAR:
            return dates.dt.year
        return (dates - pd.Timedelta(days=(self.first + self.last - YEAR) // 2)).dt.year


def _centred(first: int, last: int) -> Window:
    later = YEAR * ((first + last - 1) // (2 * YEAR))
    return Window(first - later, last - later)


def rest_of_year(window: Window) -> Window:
    """Where the way back must lie. It overlaps the window, to see the animals at rest."""
    overlap = min(LEAST_MARGIN, (window.last - window.first) // 4)
    return _centred(window.last - overlap, window.first + YEAR + overlap)


def day_of_year(dates: Array, year: Array | int) -> Array:
    """Days counted from 1 January of `year`, which is day 1."""
    return (dates - new_year(year)).astype(int) + 1


def new_year(year: Array | int) -> Array:
    return (np.asarray(year) - 1970).astype("datetime64[Y]").astype("datetime64[D]")


def as_dates(days: Any, years: pd.Series) -> pd.Series:
    first = pd.Series(new_year(years.to_numpy()), years.index).astype("datetime64[s]")
    return first + pd.to_timedelta(np.round(np.asarray(days, float)) - 1, unit="D").as_unit("s")


def given(window: Any, herds: Sequence[Label], argument: str) -> list[Window | None]:
    """The user's window for each herd, if there is one."""
    if not isinstance(window, Mapping):
        return [None if window is None else _parse(window, argument)] * len(herds)
    by_herd = {values.label(herd): _parse(pair, argument) for herd, pair in window.items()}
    if unknown := [herd for herd in by_herd if herd not in map(values.label, herds)]:
        raise ValueError(
            f"{argument} names {listing(unknown)}, but the herds are {listing(herds, 40)}."
        )
    return [by_herd.get(values.label(herd)) for herd in herds]


def _parse(pair: Any, argument: str) -> Window:
    try:
        first, last = map(_day, pair)
    except TypeError, ValueError:
        raise ValueError(
            f"{argument}{pair!r} must be a first and a last date as month-day, such as "
            "('08-15', '12-15'), or as days of the year."
        ) from None
    last += YEAR * (last < first)
    if last - first < SHORTEST:
        raise ValueError(f"{argument}{pair!r} is too short: it needs {SHORTEST} days or more.")
    return _centred(first, last)


def _day(written: Any) -> int:
    if not isinstance(written, str):
        if not 1 <= written <= YEAR + 1:
            raise ValueError
        return min(int(written), YEAR)
    month, day = map(int, re.split("-", written))
    return datetime.date(2001, month, 28 if (month, day) == (2, 29) else day).timetuple().tm_yday


def find(days: pd.DataFrame) -> list[Window]:
    """The windows about a herd's first range shift of the year, then others, longest first."""
    moves, places, tracked = _moves(days)
    # Few animals are no reason to rate their pace higher.
    weight = 1 / np.maximum(tracked, max(tracked.max() / 4, 1))
    moves *= weight[:, None]
    pace = space.length(moves).sum(axis=0)
    pace = (np.roll(pace, 1) + 2 * pace + np.roll(pace, -1)) / 4
    if not pace.any():
        return []
    quiet = np.quantile(pace[tracked > 0], 0.25)
    busy = pace > quiet + BUSY * (pace.max() - quiet)
    starts, stops = (np.flatnonzero(edge & ~np.roll(edge, 1)) for edge in (busy, ~busy))
    if not starts.size:
        return []
    bouts = [(int(s), int(s + ((stops - s) % STEPS).min())) for s in starts]
    two_years, visited = (np.concatenate([by[:-1], by[1:]], axis=1) for by in (moves, places))

    def net(start: int, end: int) -> float:
        """How far the animals get between two steps."""
        start, end = start % STEPS, start % STEPS + end - start
        return float(space.length(two_years[:, start:end].sum(axis=1)).sum())

    def ends(start: int, end: int) -> Array:
        """Where the animals that move between two steps start and end, on average."""
        start, end = start % STEPS, start % STEPS + end - start
        size = space.length(two_years[:, start:end].sum(axis=1)) ** 2 + 1e-300
        size *= np.where(moves[:-1].any(axis=(1, 2)), 1, 1e-9)  # a year before a track has no place
        return np.average(visited[:, [start, min(end, 2 * STEPS - 1)]], axis=0, weights=size)

    # Other animals setting off, or the same ones going on, continue a shift. A return does not.
    while len(bouts) > 1:
        following = [*bouts[1:], (bouts[0][0] + STEPS, bouts[0][1] + STEPS)]
        onward = [
            (next_start - end, i)
            for i, ((start, end), (next_start, next_end)) in enumerate(
                zip(bouts, following, strict=True)
            )
            if STEP * (next_start - end) <= LONGEST_GAP
            and STEP * (next_end - start) <= LONGEST_SHIFT
            and not space.swapped(ends(start, end), ends(next_start, next_end))
            and net(start, next_end) - max(sizes := (net(start, end), net(next_start, next_end)))
            > ONWARD * min(sizes)
        ]
        if not onward:
            break
        _, i = min(onward)
        bouts[i] = (bouts[i][0], following[i][1])
        del bouts[(i + 1) % len(bouts)]

    longest = max(net(*bout) for bout in bouts)
    shifts = [bout for bout in bouts if net(*bout) >= MAJOR * longest]
    peaks = [np.average(steps := np.arange(*s), weights=pace[steps % STEPS]) for s in shifts]
    first, *others = np.argsort(np.mod(peaks, STEPS)).tolist()
    windows = []
    for i in [first, *sorted(others, key=lambda other: -net(*shifts[other]))]:
        start, end = np.array(shifts[i]) - STEPS * int(peaks[i] // STEPS)
        before = (start - shifts[i - 1][1]) % STEPS
        after = (shifts[(i + 1) % len(shifts)][0] - end) % STEPS
        # To the middle of each lull; but a short lull is all needed, to see the animals at rest.
        lulls = STEP * np.array([before, after])
        early, late = np.clip(lulls // 2, np.minimum(lulls, LEAST_MARGIN), MARGIN)
        window = Window(int(STEP * start - early + 1), int(STEP * end + late))
        windows.append(as_tracked(window, days))
    return windows


def as_tracked(window: Window, days: pd.DataFrame) -> Window:
    """The window, no wider than the tracks."""
    dates, year = days["date"].dt, window.year_of(days["date"])
    day = dates.day_of_year - (dates.is_leap_year & (dates.month > 2)) + YEAR * (dates.year - year)
    if day.min() < window.last and day.max() > window.first:
        return Window(max(window.first, int(day.min())), min(window.last, int(day.max())))
    return window


def _moves(days: pd.DataFrame) -> tuple[Array, Array, Array]:
    """Moves and places by animal-year, step and axis, and the animals tracked at each step.

    A year of zeros lies before and after each animal's years.
    """
    points, year = days[AXES].to_numpy(), days["date"].dt.year.to_numpy()
    day = np.minimum(days["date"].dt.day_of_year.to_numpy(), YEAR) - 0.5
    blank = np.zeros((1, STEPS, 3))
    moves, visited, spans, tracked = [], list[Array](), [], np.zeros(STEPS)
    for rows in by_collar(days):
        time = YEAR * (year[rows] - year[rows][0]) + day[rows]
        grid = np.arange(0, YEAR * (time[-1] // YEAR + 1) + 1, STEP)
        places = np.column_stack([np.interp(grid, time, axis) for axis in points[rows].T])
        places = running_median(places, 3)  # a foray of two weeks is no shift
        gaps = np.r_[np.inf, np.diff(time), np.inf]
        known = gaps[np.searchsorted(time, grid[1:] - STEP / 2)] <= LONGEST_GAP
        moves.append((np.diff(places, axis=0) * known[:, None]).reshape(-1, STEPS, 3))
        visited += [places[:-1].reshape(-1, STEPS, 3), blank + places[-1]]
        spans.append(space.length(np.ptp(places, axis=0)))
        tracked += known.reshape(-1, STEPS).sum(axis=0)
    # One far traveller must not set the season for all.
    scales = np.maximum(spans, max(np.quantile(spans, 0.75), 1e-6))
    scaled = [
        part for move, scale in zip(moves, scales, strict=True) for part in (move / scale, blank)
    ]
    return np.concatenate([blank, *scaled]), np.concatenate([blank, *visited]), tracked

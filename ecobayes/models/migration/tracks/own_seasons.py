"""Stretch a herd's outward and return seasons to suit each animal's own year.

Some animals move long before or after the rest. And a range that is judged from the few days after
a season opens looks too small.
"""

from collections.abc import Sequence

import numpy as np

from ecobayes.models.migration.tracks import ramp, space
from ecobayes.models.migration.tracks.seasons import MAJOR, YEAR, Window, new_year
from ecobayes.models.migration.tracks.status import OPPOSED, SETTLED, SHARED, Track
from ecobayes.tables.values import Label

type Spans = dict[tuple[Label, int], tuple[float, float]]  # first and last day, by animal and year


def of_return(outward: Sequence[Track], out: Window, back: Window) -> Spans:
    """From an animal's arrival on the far range; and until it is home, if most already are."""
    spans: Spans = {}
    home_by: dict[tuple[Label, int], float] = {}
    for track in outward:
        year, ahead = _following(track, out, back)
        key, (first, last) = (track.animal, year), back.days(year)
        if (sketch := track.sketch) and not track.evidence:
            spans[key] = min(first, track.window[1] - ramp.STAY - ahead), last
        elif sketch and track.arrival_seen:
            spans[key] = sketch.arrival - ahead, last
            day, degrees = track.record
            later = (day > sketch.arrival) & (day < sketch.departure + YEAR - 2 * ramp.STAY)
            away = space.length(space.to_plane(degrees[later], track.centre) - sketch.centres[0])
            if (day[later] - ahead > last - SETTLED).any():
                home = day[later][away < SHARED * sketch.distance] - ahead
                home_by[key] = home[home > last - SETTLED].min(initial=np.inf)
    late = {key: day for key, day in home_by.items() if day > spans[key][1]}
    if len(late) <= len(home_by) / 2:
        spans |= {
            key: (spans[key][0], day + ramp.STAY) for key, day in late.items() if day < np.inf
        }
    # Where the seasons overlap, the start of its next outward move is no return.
    for track in outward:
        if track.sketch and track.departure_seen:
            year = track.year - int(np.mean(out) < np.mean(back))
            opens, closes = spans.get((track.animal, year), back.days(year))
            leaves = track.sketch.departure + _days_between(year, track.year)
            spans[track.animal, year] = opens, min(closes, leaves)
    return spans


def of_outward(
    outward: Sequence[Track], returns: Sequence[Track], out: Window, back: Window
) -> Spans:
    """For those whose moves the returns show to have come in each other's seasons."""
    spans: Spans = {}
    opposed = {(t.animal, t.year): t for t in returns if t.reason.startswith(OPPOSED)}
    for track in outward:
        year, ahead = _following(track, out, back)
        if not track.arrival_seen and (late := opposed.get((track.animal, year))):
            spans[track.animal, track.year] = track.window[0], late.day[-1] + ahead
    for track in returns:
        year, ahead = _following(track, back, out)
        first, last = spans.get((track.animal, year), out.days(year))
        if track.sketch and track.arrival_seen and track.sketch.arrival - ahead > first:
            spans[track.animal, year] = track.sketch.arrival - ahead, last
    return spans


def moved_between(outward: Sequence[Track], out: Window, back: Window) -> float:
    """The km that most migrants go after the return season, if it is far enough for a season."""
    found: list[tuple[float, float]] = []
    for track in outward:
        year, ahead = _following(track, out, back)
        (day, degrees), ends = track.record, [back.days(year)[1] + ahead, track.window[0] + YEAR]
        rows = np.abs(day[:, None] - ends).argmin(axis=0)
        seen = ends[0] < ends[1] and np.abs(day[rows] - ends).max() <= SETTLED
        if seen and track.sketch and track.evidence:
            found.append((float(space.distance(*degrees[rows])), track.sketch.distance))
    moved, migrated = np.median(found or [(0, 0)], axis=0)
    return float(moved) if moved > MAJOR * migrated else 0.0


def _following(track: Track, season: Window, other: Window) -> tuple[int, int]:
    """The year of the other season that comes next, and the days by which that year is ahead."""
    year = track.year + int(np.mean(other) < np.mean(season))
    return year, _days_between(track.year, year)


def _days_between(year: int, later: int) -> int:
    return int((new_year(later) - new_year(year)).astype(int))

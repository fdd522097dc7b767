"""From fixes to daily mean positions, without duplicates, impossible jumps or the dead."""

import numpy as np
import pandas as pd

from ecobayes.maths import Array
from ecobayes.messages import Note, count, listing
from ecobayes.models.migration import space
from ecobayes.models.migration.inputs import dropped

AXES = ["x", "y", "z"]
NEIGHBOURS = 3  # on each side, so a run of up to three bad fixes is caught
JUMP = 3.0  # times the speed that the herd exceeds in 1% of steps
STILL_SHARE = 0.2  # of the herd's usual daily step
STILL_KM = 0.2  # well above a GPS's error
STILL_DAYS = 5
CARRIED = 3  # daily positions


def daily_positions(fixes: pd.DataFrame) -> tuple[pd.DataFrame, list[Note]]:
    """One row for each animal and day, in order.

    Columns: herd, animal, collar (a number for each pair of those), date, and x, y, z in space.
    """
    fixes = fixes.assign(collar=fixes.groupby(["herd", "animal"], observed=True).ngroup())
    fixes = fixes.sort_values(["collar", "time", "longitude", "latitude"], kind="stable")
    fixes["date"] = fixes["time"].dt.normalize()
    fixes[AXES] = space.to_space(fixes[["longitude", "latitude"]].to_numpy())
    repeated = fixes.duplicated(["collar", "time", "longitude", "latitude"])
    jumps = _jumps(fixes[~repeated]).reindex(fixes.index, fill_value=False)
    # With dates alone, several positions on one day are not repeats.
    timed = (fixes["time"] != fixes["date"]).groupby(fixes["collar"]).transform("any")
    # Of two positions at one time, keep one that is no jump.
    repeated |= timed & fixes.loc[jumps.sort_values(kind="stable").index].duplicated(
        ["collar", "time"]
    )
    jumps &= ~repeated
    fixes = fixes[~repeated & ~jumps]

    by_day = fixes.groupby(["collar", "date"])
    days = by_day[["herd", "animal"]].first().join(by_day[AXES].mean()).reset_index()
    dead = _after_death(days)
    notes = dropped("duplicate fixes", repeated, "with the animal and time of another")
    notes += dropped("impossible jumps", jumps, "too far off the track for the herd's top speed")
    if dead.any():
        deaths = days[dead].groupby("collar").first()
        named = [f"{row.animal} from {row.date:%Y-%m-%d}" for row in deaths.itertuples()]
        detail = (
            f"Left out {count(by_day.size().to_numpy()[dead].sum(), 'row')} after a death or a "
            f"dropped collar, when {count(len(deaths), 'track')} stopped moving: {listing(named)}."
        )
        notes.append(Note("deaths", True, detail))
    return days[~dead].reset_index(drop=True), notes


def running_median(points: Array, reach: int) -> Array:
    """It leaves steady travel as it is, and takes out up to `reach` stray points in a row."""
    padded = np.pad(points, ((reach, reach), (0, 0)), mode="reflect")
    windows = np.lib.stride_tricks.sliding_window_view(padded, 2 * reach + 1, axis=0)
    return np.sort(windows, axis=-1)[..., reach]


def by_collar(table: pd.DataFrame) -> list[slice]:
    edges = [0, *(np.flatnonzero(np.diff(table["collar"])) + 1).tolist(), len(table)]
    return list(map(slice, edges[:-1], edges[1:]))


def _jumps(fixes: pd.DataFrame) -> pd.Series:
    """Fixes that lie further from the run of the track than the herd ever travels in the time."""
    points = fixes[AXES].to_numpy()
    days = ((fixes["time"] - fixes["time"].min()) / pd.Timedelta(days=1)).to_numpy()
    needed, travelled = np.zeros(len(fixes)), np.full(len(fixes), np.nan)
    for rows in by_collar(fixes):
        gaps = np.diff(days[rows])
        if np.count_nonzero(gaps) <= 2 * NEIGHBOURS:
            continue
        # Fixes moments apart would turn the GPS's own error into a great speed.
        gaps = np.maximum(gaps, np.median(gaps[gaps > 0]))
        track = running_median(points[rows], NEIGHBOURS)
        nearest = np.minimum(np.r_[gaps[0], gaps], np.r_[gaps, gaps[-1]])
        off = space.length(points[rows] - track)
        needed[rows] = off / nearest
        # The medians hide the scatter of good fixes, which is no jump either.
        steps = np.maximum(space.length(np.diff(track, axis=0)), np.quantile(off, 0.9))
        travelled[rows][1:] = steps / gaps
    by_herd = pd.Series(travelled, fixes.index).groupby(fixes["herd"], observed=True)
    top = by_herd.transform("quantile", 0.99)
    return (top > 0) & (needed > JUMP * top)


def _after_death(days: pd.DataFrame) -> Array:
    """The days at the end of a track on which it no longer moved, but for being carried home."""
    points, dates = days[AXES].to_numpy(), days["date"].to_numpy("datetime64[D]").astype(int)
    tracks = by_collar(days)
    steps = np.full(len(days), np.nan)
    for rows in tracks:
        alive = _still_since(points[rows], STILL_KM)
        steps[rows][1:alive] = space.length(np.diff(points[rows][:alive], axis=0))
    usual = pd.Series(steps).groupby(days["herd"], observed=True).transform("median").to_numpy()
    dead = np.zeros(len(days), bool)
    for rows in tracks:
        radius, end = np.minimum(STILL_SHARE * usual[rows.start], STILL_KM), rows.stop
        # A collar may lie in the field, travel for a few days, and then lie in an office.
        for carried in (0, *range(CARRIED + 1)):
            if (last := end - carried) <= rows.start:
                break
            first = rows.start + _still_since(points[rows.start : last], radius)
            if last - first >= 3 and dates[last - 1] - dates[first] >= STILL_DAYS + 2 * carried:
                end = first + 1
        dead[end : rows.stop] = True
    return dead


def _still_since(points: Array, radius: float) -> int:
    """The first of the positions that stay within `radius` of where the track ends."""
    near = space.length(points - np.median(points[-3:], axis=0)) < radius
    # One position astray is the GPS's doing.
    moving = np.flatnonzero(~near & ~np.r_[False, near[:-1]])
    since = moving.max(initial=-1) + 1
    return int(since + (since < len(near) and not near[since]))

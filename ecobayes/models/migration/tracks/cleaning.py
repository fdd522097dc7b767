"""From fixes to daily mean positions, without duplicates or impossible jumps."""

import numpy as np
import pandas as pd

from ecobayes.maths import Array
from ecobayes.messages import Note
from ecobayes.models.migration.tracks import left_out, space
from ecobayes.models.migration.tracks.left_out import Reason

AXES = ["x", "y", "z"]
NEIGHBOURS = 3  # on each side, so a run of up to three bad fixes is caught
JUMP = 3.0  # times the speed that the herd exceeds in 1% of steps


def daily_positions(fixes: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame, list[Note]]:
    """One row for each animal and day, in order; and each fix's `reason` and row among those.

    Columns: herd, animal, collar (a number for each pair of those), date, x, y, z in space, the
    number of fixes, and their `spread` about the day's mean.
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
    row = by_day.ngroup()
    off = space.length(fixes[AXES].to_numpy() - days[AXES].to_numpy()[row])
    days["fixes"] = np.bincount(row)
    days["spread"] = np.bincount(row, off) / days["fixes"]
    fates = pd.DataFrame({
        "reason": Reason.DUPLICATE * repeated + Reason.JUMP * jumps,
        "day": row.reindex(repeated.index, fill_value=-1),
    })  # fmt: skip
    notes = left_out.note("duplicate fixes", repeated, "with the animal and time of another")
    notes += left_out.note("impossible jumps", jumps, "too far off the track for its speed")
    return days, fates, notes


def running_median(points: Array, reach: int) -> Array:
    """It leaves steady travel as it is, and takes out up to `reach` stray points in a row."""
    padded = np.pad(points, ((reach, reach), (0, 0)), mode="reflect")
    windows = np.lib.stride_tricks.sliding_window_view(padded, 2 * reach + 1, axis=0)
    return np.sort(windows, axis=-1)[..., reach]


def by_collar(table: pd.DataFrame) -> list[slice]:
    edges = [0, *(np.flatnonzero(np.diff(table["collar"])) + 1).tolist(), len(table)]
    return list(map(slice, edges[:-1], edges[1:], strict=True))


def _jumps(fixes: pd.DataFrame) -> pd.Series:
    """Fixes that lie further from the run of the track than the animal could go in the time."""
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
        # A brief migration is in no quantile of speed, but there a fix may be as far off the line
        # as the animal went meanwhile.
        ends = np.pad(track, ((NEIGHBOURS, NEIGHBOURS), (0, 0)), mode="edge")
        went = space.length(ends[2 * NEIGHBOURS :] - ends[: -2 * NEIGHBOURS])
        went[[0, -1]] *= JUMP
        needed[rows] = off / nearest * (off > went)
        # The medians hide the scatter of good fixes, which is no jump either.
        steps = np.maximum(space.length(np.diff(track, axis=0)), np.quantile(off, 0.9))
        travelled[rows][1:] = steps / gaps
    by_herd = pd.Series(travelled, fixes.index).groupby(fixes["herd"], observed=True)
    top = by_herd.transform("quantile", 0.99)
    return (top > 0) & (needed > JUMP * top)

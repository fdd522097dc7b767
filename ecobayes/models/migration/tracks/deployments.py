"""When each collar was on a living animal: as the user says, or else as its track shows."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from ecobayes.maths import Array
from ecobayes.messages import DataError, Note, count, listing
from ecobayes.models.migration.tracks import space
from ecobayes.models.migration.tracks.cleaning import AXES, by_collar
from ecobayes.models.migration.tracks.left_out import Reason
from ecobayes.tables import values

STILL_SHARE = 0.2  # of the herd's usual daily step
STILL_KM = 0.2  # well above a GPS's error
STILL_DAYS = 5
CARRIED = 3  # daily positions
LEAP = 3  # times the speed of most animals' fastest days
PAUSE = 5  # times the usual interval between daily positions
SILENCE = 180  # days, after which a last fix or two are a test, or a fault of the clock
WORN = 14  # days of unbroken movement, which only an animal gives
REMOTE = 3  # times the span of an animal's movements, from all of the herd's


@dataclass(frozen=True)
class Deployments:
    """Rows of animal, start and end. An end that is missing is left for the track to show."""

    table: pd.DataFrame

    @classmethod
    def none(cls) -> Self:
        never = pd.Series(dtype="datetime64[us]")
        return cls(pd.DataFrame({"animal": pd.Series(dtype=object), "start": never, "end": never}))

    def outside(self, fixes: pd.DataFrame) -> tuple[pd.Series, list[Note]]:
        """The fixes of listed animals that lie in none of their deployments."""
        rows = fixes.groupby("animal", observed=True).indices
        rows = {values.label(animal): at for animal, at in rows.items()}
        times, outside = fixes["time"].to_numpy(), np.zeros(len(fixes), bool)
        unknown = []
        for animal, spells in self.table.groupby("animal", sort=False):
            if (at := rows.get(animal)) is None:
                unknown.append(animal)
                continue
            start, end = (spells[name].to_numpy()[:, None] for name in ("start", "end"))
            outside[at] = ((times[at] < start) | (times[at] > end)).all(axis=0)
        if outside.all() or 0 < len(unknown) == self.table["animal"].nunique():
            raise DataError(
                f"No fix lies in any of deployments=. It names {listing(self.table['animal'])}, "
                f"and the fixes are of {listing(rows)}. Check its animals and dates."
            )
        detail = f"deployments= names {listing(unknown)}, with no fixes. Is a name misspelt?"
        notes = [Note("deployments", False, detail)] if unknown else []
        return pd.Series(outside, fixes.index), notes

    def ends_known(self) -> dict[Any, tuple[bool, bool]]:
        known = self.table[["start", "end"]].notna().groupby(self.table["animal"], sort=False).all()
        return {animal: (start, end) for animal, start, end in known.itertuples()}


def unworn(days: pd.DataFrame, given: Deployments) -> tuple[Array, list[Note]]:
    """Each day's `Reason`: kept, not on an animal, or after a death."""
    reasons, known = np.zeros(len(days), np.int8), given.ends_known()
    for rows in days.groupby("herd", observed=True).indices.values():
        herd = days.iloc[rows]
        points, spread = herd[AXES].to_numpy(), herd["spread"].to_numpy()
        dates, animals = herd["date"].to_numpy("datetime64[D]").astype(int), herd["animal"]
        spans = by_collar(herd)
        collars = [_Collar(dates[at], points[at], spread[at]) for at in spans]
        ends = [known.get(values.label(animals.iloc[at.start]), (False, False)) for at in spans]
        reasons[rows] = np.concatenate(_reasons(collars, ends))
    notes = []
    for reason, check, why, when in (
        (Reason.NOT_ON_AN_ANIMAL, "not on an animal", "were tested, stored or carried", "on"),
        (Reason.AFTER_DEATH, "deaths", "stopped moving, at a death or a dropped collar", "from"),
    ):
        if len(gone := days[reasons == reason]):
            first = gone.groupby("collar").first()
            named = [f"{row.animal} {when} {row.date:%Y-%m-%d}" for row in first.itertuples()]
            noun = "track" if reason == Reason.AFTER_DEATH else "collar"
            detail = (
                f"Left out {count(gone['fixes'].sum(), 'row')}, when {count(len(first), noun)} "
                f"{why.replace('were', 'was') if len(first) == 1 else why}: {listing(named)}. "
                "deployments= overrules this."
            )
            notes.append(Note(check, True, detail))
    if reasons.all():
        raise DataError(f"No collar seems to have been on an animal. {notes[0].detail}")
    return reasons, notes


@dataclass(frozen=True)
class _Collar:
    dates: Array
    points: Array
    spread: Array  # of each day's fixes

    def __getitem__(self, rows: slice | Array) -> _Collar:
        return _Collar(self.dates[rows], self.points[rows], self.spread[rows])

    def __len__(self) -> int:
        return len(self.dates)

    @property
    def steps(self) -> Array:
        return space.length(np.diff(self.points, axis=0))

    def still_since(self, radius: float) -> int:
        """The first of the positions that stay within `radius` of where the track ends."""
        near = space.length(self.points - np.median(self.points[-3:], axis=0)) < radius
        # A bird that comes back to its roost has the same mean position every day.
        near &= self.spread < max(radius, STILL_KM / 2)
        # One position astray is the GPS's doing.
        moving = np.flatnonzero(~near & ~np.r_[False, near[:-1]])
        since = moving.max(initial=-1) + 1
        if near[since:].sum() < min(3, len(near)):  # two may meet by chance
            return len(near)
        return int(since + (not near[since]))

    def lying_from(self, radius: float) -> int:
        """Where the track stops moving, but for being carried home; its length if it never does."""
        end = len(self)
        # A collar may lie in the field, travel for a few days, and then lie in an office.
        for carried in (0, *range(CARRIED + 1)):
            if (last := end - carried) <= 0:
                break
            first = self[:last].still_since(radius)
            lain = abs(self.dates[last - 1] - self.dates[min(first, last - 1)])
            if last - first >= 3 and lain >= STILL_DAYS + 2 * carried:
                end = first + 1
        return end

    def pieces(self, top_speed: float) -> list[slice]:
        """The track, cut at its pauses and leaps."""
        gaps = np.diff(self.dates)
        usual = np.median(gaps) if len(gaps) else 1
        cuts = np.flatnonzero((gaps >= PAUSE * usual) | (self.steps > LEAP * top_speed * gaps)) + 1
        return list(map(slice, [0, *cuts], [*cuts, len(self)], strict=True))


def _reasons(collars: list[_Collar], ends_known: list[tuple[bool, bool]]) -> list[Array]:
    """For the days of one herd's collars."""
    moving = [c[len(c) - c[::-1].still_since(STILL_KM) : c.still_since(STILL_KM)] for c in collars]
    usual_step = pd.Series(np.concatenate([collar.steps for collar in moving])).median()
    radius = float(np.minimum(STILL_SHARE * usual_step, STILL_KM))
    speeds = [np.sort(c.steps / np.diff(c.dates))[-3] for c in moving if len(c) > 3]
    pieces = [collar.pieces(float(np.median(speeds)) if speeds else np.inf) for collar in collars]
    remote = _remote(collars, pieces, radius, usual_step)
    found = []
    for collar, cut, far, (start_known, end_known) in zip(
        collars, pieces, remote, ends_known, strict=True
    ):
        reason = np.zeros(len(collar), np.int8)
        if not (start_known and end_known):
            reason[far] = Reason.NOT_ON_AN_ANIMAL
        if not start_known:
            reason[: _tried_out(collar, cut, radius)] = Reason.NOT_ON_AN_ANIMAL
        last = cut[-1]
        silence = collar.dates[last.start] - collar.dates[max(last.start - 1, 0)]
        if not end_known and silence > SILENCE and len(collar[last]) <= CARRIED:
            reason[last] = Reason.NOT_ON_AN_ANIMAL
        kept = np.flatnonzero(reason == Reason.KEPT)
        if not end_known and len(kept):
            end = collar[kept].lying_from(radius)
            reason[kept[end:]], kept = Reason.AFTER_DEATH, kept[:end]
        if not start_known and (end := collar[kept[::-1]].lying_from(radius)) < len(kept):
            reason[kept[::-1][end - 1 :]] = Reason.NOT_ON_AN_ANIMAL
        found.append(reason)
    return found


def _is_worn(piece: _Collar, radius: float) -> bool:
    return np.ptp(piece.dates) >= WORN and piece.still_since(radius) > 0


def _tried_out(collar: _Collar, pieces: list[slice], radius: float) -> int:
    """How many positions at the start are brief trials, or days of lying still."""
    trials = 0
    for piece in pieces:
        if len(collar[piece]) > CARRIED and collar[piece].still_since(radius) > 1:
            # A collar that only ever works in bursts has no trials to tell apart.
            later = collar[piece.start :]
            steady = max(len(collar[other]) for other in pieces) > 2 * trials
            return piece.start if steady and np.ptp(later.dates) >= WORN else 0
        trials += len(collar[piece]) * (len(collar[piece]) <= CARRIED)
    return 0


def _remote(
    collars: list[_Collar], pieces: list[list[slice]], radius: float, usual_step: float
) -> list[Array]:
    """The days of pieces that do not move as animals do, and lie far from all that do."""
    from scipy.spatial import KDTree

    flags = [np.zeros(len(collar), bool) for collar in collars]
    worn = [np.zeros(len(collar), bool) for collar in collars]
    for collar, cut, days in zip(collars, pieces, worn, strict=True):
        for piece in cut:
            steps = collar[piece].steps
            like_others = len(steps) > CARRIED and np.median(steps) > usual_step / 3
            days[piece] = like_others or _is_worn(collar[piece], radius)
    ranges = [collar.points[days] for collar, days in zip(collars, worn, strict=True)]
    if all(days.all() for days in worn) or not any(map(len, ranges)):
        return flags
    spans = np.array([space.length(np.ptp(r, axis=0)) if len(r) else np.nan for r in ranges])
    spans, herd = np.fmax(spans, np.nanquantile(spans, 0.75)), KDTree(np.vstack(ranges))
    for collar, days, flag, span in zip(collars, worn, flags, spans, strict=True):
        if not days.all():
            flag[~days] = herd.query(collar.points[~days])[0] > REMOTE * span
    return flags

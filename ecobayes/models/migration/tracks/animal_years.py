"""Cut each herd's record into seasons, and judge every animal-year in them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ecobayes.maths import Array
from ecobayes.messages import DataError, Note, listing
from ecobayes.models.migration.tracks import cleaning, ramp, seasons, space, status
from ecobayes.models.migration.tracks.overrides import Overrides
from ecobayes.models.migration.tracks.seasons import Window
from ecobayes.models.migration.tracks.status import Track
from ecobayes.tables.values import Label

BOTH = ("outward", "return")
MOST_SEASONS = 6
ON_THE_WAY = 3  # animals seen under way that show a migration, though none was seen to finish
SECOND_SEASON = "second season"


@dataclass(frozen=True)
class Season:
    """One move of the year. The only season of a fit has no name."""

    name: str | None
    windows: list[Window]  # by herd
    tracks: list[Track]  # by herd, then year


def animals_shown(track: Track) -> int:
    """How much a track shows of a migration, in animals seen on the way."""
    return (0, 1, ON_THE_WAY)[track.departure_seen + track.arrival_seen]


def asked(window: Any, named: Any, herds: Sequence[Label]) -> dict[str | None, list[Window | None]]:
    """The user's `window=` or `seasons=`, by season and herd. None is to be found."""
    if named is None:
        return {None: seasons.given(window, herds, "window=")}
    if window is not None:
        raise ValueError("Give window= for one season or seasons= for several, but not both.")
    if isinstance(named, str) and named == "both":
        return {name: [None] * len(herds) for name in BOTH}
    if not isinstance(named, Mapping) or not 0 < len(named) <= MOST_SEASONS:
        raise ValueError(
            f"seasons={named!r} must be 'both', or up to {MOST_SEASONS} named windows such as "
            "{'spring': ('02-01', '07-15'), 'autumn': ('08-15', '12-15')}."
        )
    found: dict[str | None, list[Window | None]] = {}
    for name, pair in named.items():
        found[str(name)] = seasons.given(pair, herds, f"seasons={name!r}: ")
        if None in found[str(name)] or ":" in str(name) or not str(name):
            raise ValueError(
                f"Season {name!r} needs a window for every herd, and a name with no colon."
            )
    return found


def read(
    days: pd.DataFrame,
    herds: Sequence[Label],
    wanted: Mapping[str | None, Sequence[Window | None]],
    set_by_user: Overrides,
) -> tuple[list[Season], list[Note]]:
    result, notes = [Season(name, [], []) for name in wanted], []
    for i, herd in enumerate(herds):
        members, of = days[days["herd"] == herd], f" of {herd}" * (len(herds) > 1)
        given = [windows[i] for windows in wanted.values()]
        found = seasons.find(members) if None in given else []
        for k, (season, window) in enumerate(zip(result, given, strict=True)):
            source = "as given"
            if window is None and k < len(found):
                window = found[k]
                source = f"found about the year's {('first', 'other main')[k]} range shift"
            elif window is None and k:
                window, source = seasons.rest_of_year(result[0].windows[i]), "the rest of the year"
            since = _settled_since(result[0].tracks, herd) if k and not given[k] else {}
            tracks = _judged(members, window, season.name, set_by_user, since) if window else []
            if not window or not (k or given[k] or sum(map(animals_shown, tracks)) >= ON_THE_WAY):
                window, found = seasons.as_tracked(Window(1, seasons.YEAR), members), []
                source = "all that was tracked, because no shift of the herd stands out"
                tracks = _judged(members, window, season.name, set_by_user, {})
            if k and not given[k] and not found:  # a whole year has no rest
                season.windows.append(window)
                continue
            season.windows.append(window)
            season.tracks.extend(tracks)
            title = f"The {season.name} season" if season.name else "The season"
            notes.append(Note("season", True, f"{title}{of} is {window}, {source}."))
        if others := "; ".join(map(str, found[len(result) :])):
            detail = f"There is a second season{of}, {found[1]}. seasons='both' fits it too."
            if len(result) > 1:
                detail = f"Another range shift{of} is not fitted: {others}. seasons= can name it."
            notes.append(Note(SECOND_SEASON, True, detail))
    tracks = [track for season in result for track in season.tracks]
    if max((len(track.day) for track in tracks), default=0) < status.LEAST_POSITIONS:
        windows = dict.fromkeys(str(window) for season in result for window in season.windows)
        raise DataError(
            f"No animal has positions on {status.LEAST_POSITIONS} or more days of the season "
            f"({listing(windows)}). Check window=, seasons= and time=."
        )
    set_by_user.refuse_unknown(days, list(wanted), tracks)
    return result, notes


def _settled_since(outward: Sequence[Track], herd: Label) -> dict[Label, list[Array]]:
    """The dates from which each animal's track shows the range that it will return from.

    A range that is judged from the few days after a season opens looks too small. And some animals
    turn for home before it opens.
    """
    found: dict[Label, list[Array]] = {}
    for t in outward:
        if t.herd == herd and t.sketch and (t.arrival_seen or not t.evidence):
            day = t.sketch.arrival + 1 if t.evidence else t.window[1] - ramp.STAY
            date = seasons.new_year(t.year) + np.timedelta64(int(day) - 1, "D")
            found.setdefault(t.animal, []).append(date)
    return found


def _judged(
    days: pd.DataFrame,
    window: Window,
    season: str | None,
    set_by_user: Overrides,
    since: Mapping[Label, list[Array]],
) -> list[Track]:
    """The animal-years of one herd that have a position in the window."""
    years = window.year_of(days["date"]).to_numpy()
    dates = days["date"].to_numpy("datetime64[D]")
    degrees = space.to_degrees(days[cleaning.AXES].to_numpy())
    herds, animals, tracks = days["herd"].to_numpy(), days["animal"].to_numpy(), []
    for rows in cleaning.by_collar(days):
        for year in np.unique(years[rows]).tolist():
            day = seasons.day_of_year(dates[rows], year).astype(float)
            first, last = window.days(year)
            for date in since.get(animals[rows.start], ()):
                if last - seasons.YEAR < (there := int(seasons.day_of_year(date, year))) < first:
                    first = there
            if (inside := (first <= day) & (day <= last)).any():
                labels = herds[rows.start], animals[rows.start], year, (first, last)
                seen = day[inside], degrees[rows][inside]
                tracks.append(Track(*labels, *seen, record=(day, degrees[rows])))
    tracks.sort(key=lambda track: track.year)
    set_by_user.apply(tracks, season)
    status.judge(tracks)
    tracks = [t for t in tracks if t.evidence or t.day[-1] >= window.days(t.year)[0]]
    moves = [t.sketch for t in tracks if t.sketch and t.evidence]
    if not moves:
        return tracks
    # A year whose fixes only touch the quiet edge of its season was not tracked.
    begins, ends = min(m.departure for m in moves), max(m.arrival for m in moves)
    tracked = {t.year for t in tracks if t.day[0] <= ends and begins <= t.day[-1]}
    return [track for track in tracks if track.year in tracked]

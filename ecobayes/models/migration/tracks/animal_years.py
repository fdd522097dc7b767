"""Cut each herd's record into seasons, and judge every animal-year in them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import pandas as pd

from ecobayes.messages import DataError, Note, listing
from ecobayes.models.migration.tracks import cleaning, own_seasons, seasons, space, status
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
        judged, of_herd = partial(_judged, members, set_by_user), list[list[Track]]()
        for k, (season, window) in enumerate(zip(result, given, strict=True)):
            source = "as given"
            if window is None and k < len(found):
                window = found[k]
                source = f"found about the year's {('first', 'other main')[k]} range shift"
            elif window is None and k:
                window, source = seasons.rest_of_year(result[0].windows[i]), "the rest of the year"
            if window and k and not given[k]:
                if not found:  # a whole year has no rest
                    season.windows.append(window)
                    continue
                of_herd[0], tracks = _out_and_back(judged, of_herd[0], found[0], window)
            else:
                tracks = judged(window, season.name, {}) if window else []
            if not window or not (k or given[k] or sum(map(animals_shown, tracks)) >= ON_THE_WAY):
                window, found = seasons.as_tracked(Window(1, seasons.YEAR), members), []
                source = "all that was tracked, because no shift of the herd stands out"
                tracks = judged(window, season.name, {})
            season.windows.append(window)
            of_herd.append(tracks)
            title = f"The {season.name} season" if season.name else "The season"
            notes.append(Note("season", True, f"{title}{of} is {window}, {source}."))
        for season, tracks in zip(result, of_herd, strict=False):
            season.tracks.extend(tracks)
        notes += _unfitted(found, of_herd[0], len(result), of)
    tracks = [track for season in result for track in season.tracks]
    if max((len(track.day) for track in tracks), default=0) < status.LEAST_POSITIONS:
        windows = dict.fromkeys(str(window) for season in result for window in season.windows)
        raise DataError(
            f"No animal has positions on {status.LEAST_POSITIONS} or more days of the season "
            f"({listing(windows)}). Check window=, seasons= and time=."
        )
    set_by_user.refuse_unknown(days, list(wanted), tracks)
    return result, notes


def _unfitted(found: Sequence[Window], first: Sequence[Track], fitted: int, of: str) -> list[Note]:
    """Name any move of the herd that lies outside the seasons that are fitted."""
    if fitted == 1 < len(found):
        detail = f"There is a second season{of}, {found[1]}. seasons='both' fits it too."
    elif others := "; ".join(map(str, found[fitted:])):
        detail = f"Another range shift{of} is not fitted: {others}. seasons= can name it."
    elif len(found) == 2 and (km := own_seasons.moved_between(first, *found)):
        detail = (
            f"Migrants{of} go on for a median {km:,.0f} km from "
            f"{Window(found[1].last, found[0].first)}, which is in neither season. seasons= can "
            "name that move."
        )
    else:
        return []
    return [Note(SECOND_SEASON, True, detail)]


def _out_and_back(
    judged: Callable[..., list[Track]], outward: list[Track], out: Window, back: Window
) -> tuple[list[Track], list[Track]]:
    """One herd's outward and return tracks, each judged in the light of the other."""
    returns = judged(back, BOTH[1], own_seasons.of_return(outward, out, back))
    if spans := own_seasons.of_outward(outward, returns, out, back):
        outward = judged(out, BOTH[0], spans)
        returns = judged(back, BOTH[1], own_seasons.of_return(outward, out, back))
    return outward, returns


def _judged(
    days: pd.DataFrame,
    set_by_user: Overrides,
    window: Window,
    season: str | None,
    spans: own_seasons.Spans,
) -> list[Track]:
    """The animal-years of one herd that have a position in the window."""
    years = window.year_of(days["date"]).to_numpy()
    dates = days["date"].to_numpy("datetime64[D]")
    degrees = space.to_degrees(days[cleaning.AXES].to_numpy())
    herds, animals, tracks = days["herd"].to_numpy(), days["animal"].to_numpy(), []
    stretched: dict[Label, list[int]] = {}
    for animal, year in spans:
        stretched.setdefault(animal, []).append(year)
    for rows in cleaning.by_collar(days):
        animal = animals[rows.start]
        for year in sorted({*years[rows].tolist(), *stretched.get(animal, ())}):
            day = seasons.day_of_year(dates[rows], year).astype(float)
            first, last = spans.get((animal, year), window.days(year))
            if (inside := (first <= day) & (day <= last)).any():
                labels = herds[rows.start], animal, year, window.days(year)
                seen = day[inside], degrees[rows][inside]
                tracks.append(Track(*labels, *seen, record=(day, degrees[rows])))
    tracks.sort(key=lambda track: track.year)
    set_by_user.apply(tracks, season)
    status.judge(tracks)
    tracks = [track for track in tracks if len(track.day)]
    moves = [t.sketch for t in tracks if t.sketch and t.evidence]
    # A year whose fixes only touch the quiet edge of its season was not tracked.
    third = (window.last - window.first) / 3
    begins = min((m.departure for m in moves), default=window.first + third)
    ends = max((m.arrival for m in moves), default=window.last - third)
    tracked = {t.year for t in tracks if t.day[0] <= ends and begins <= t.day[-1]}
    return [track for track in tracks if track.year in tracked] or tracks

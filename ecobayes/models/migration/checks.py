"""Where to doubt a migration fit."""

import numpy as np
import pandas as pd

from ecobayes.messages import Note, listing
from ecobayes.models.migration import draws, tables
from ecobayes.models.migration.records import Records
from ecobayes.models.migration.timing import Timing, cube_root_normal
from ecobayes.models.migration.tracks.seasons import Window
from ecobayes.models.migration.tracks.status import OPPOSED, SLACK
from ecobayes.results.fit import Fit

FALSE_ALARM = 0.01
LONG_GAP = 14  # days


def notes(model: Records, fit: Fit) -> list[Note]:
    counts, found = tables.census(model), []
    shown = model.labels[len(model.spec["herds"]) == 1 :]
    for note, rows in counts[counts["note"] != ""].groupby("note", sort=False):
        names = rows[shown].astype(str).agg(" ".join, axis=1) if shown[1:] else rows["year"]
        found.append(Note("migrants", False, f"{listing(names)}: {note}"))
    found = found or [Note("migrants", True, f"Each herd-year has {tables.FEW} or more migrants.")]
    return [*found, _cut_off(model), *_unseen(model), *_opposed(model), *_strays(model, fit)]


def _named(tracks: pd.DataFrame) -> str:
    return listing(
        f"{track.animal} in {f'{track.season} ' if track.season else ''}{track.year}"
        for track in tracks.itertuples()
    )


def _cut_off(model: Records) -> Note:
    """Whether the window, and not the collar, kept a date from being seen."""
    tracks, windows = model.tracks, model.spec["windows"]

    def at_the_edge(track: pd.Series) -> bool:
        opens, closes = Window(*windows[track.season_code][track.herd_code]).days(track.year)
        day = model.positions[track.Index][0]
        return day[-1] >= closes - SLACK if track.departure_seen else day[0] <= opens + SLACK

    halves = tracks[tracks["departure_seen"] != tracks["arrival_seen"]]
    cut = halves[np.array(list(map(at_the_edge, halves.itertuples())), bool)]
    if cut.empty:
        return Note("window", True, "No animal was on the way at the start or end of its season.")
    detail = (
        f"{_named(cut)} may have been on the way at the start or end of the season, so only one "
        "date is used. If the tracks go on, a wider season would show the other."
    )
    return Note("window", False, detail)


def _unseen(model: Records) -> list[Note]:
    """Migrants whose whole move fell in a gap between fixes."""
    whole = model.tracks.dropna(subset=["departure", "arrival"])

    def in_a_gap(track: pd.Series) -> bool:
        day = model.positions[track.Index][0]
        first, last = np.searchsorted(day, [track.departure, track.arrival])
        return first == last and day[first] - day[first - 1] > LONG_GAP

    unseen = whole[np.array(list(map(in_a_gap, whole.itertuples())), bool)]
    if unseen.empty:
        return []
    detail = (
        f"The move of {_named(unseen)} was never seen: it fell in a gap of over {LONG_GAP} days "
        "between fixes. Dates within such a gap come from other animals, or from the priors."
    )
    return [Note("gaps", False, detail)]


def _opposed(model: Records) -> list[Note]:
    opposed = model.tracks[model.tracks["reason"].str.startswith(OPPOSED)]
    detail = (
        f"{_named(opposed)} went the opposite way to the other migrants, and so are not in their "
        "dates. If they are another herd, say so with herd=; if in another season, with seasons=."
    )
    return [Note("direction", False, detail)] if len(opposed) else []


def _strays(model: Records, fit: Fit) -> list[Note]:
    from scipy.special import ndtri

    tracks = model.informative
    rows = np.flatnonzero(tracks["departure_seen"] & tracks["arrival_seen"])
    if len(rows) < 2 * tables.FEW:
        return []
    herd, whole = draws.of_tracks(model, fit, 50).take(rows), tracks.iloc[rows]
    herd = Timing(*(np.median(value, axis=0) for value in herd))
    departure, arrival = (
        draws.second_stage(fit, date)[:, whole.index].mean(axis=0)
        for date in ("departure", "arrival")
    )
    mean, sd = cube_root_normal(*herd.duration_given(departure))
    scores = np.array([
        (departure - herd.departure) / herd.departure_sd,
        (np.cbrt(arrival - departure) - mean) / sd,
    ])  # fmt: skip
    strays = whole[np.abs(scores).max(axis=0) > -ndtri(FALSE_ALARM / scores.size / 2)]
    detail = "No migrant's dates are far from its herd's."
    if len(strays):
        detail = (
            f"The dates of {_named(strays)} are far from the herd's, and pull its means. Look at "
            'fit.plot("animals"); status= can leave an animal out as "incomplete".'
        )
    return [Note("stray animals", strays.empty, detail)]

"""What a migration fit found, in plain words, and where to doubt it."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ecobayes.maths import Array
from ecobayes.messages import Note, count, listing
from ecobayes.models.migration import cells, results, timing
from ecobayes.models.migration.inputs import YEAR
from ecobayes.models.migration.seasons import Window
from ecobayes.models.migration.status import INCOMPLETE, MIGRANT, RESIDENT, SLACK
from ecobayes.results import printing
from ecobayes.results.summaries import pooled
from ecobayes.tables import covariates
from ecobayes.tables.dates import calendar_day

if TYPE_CHECKING:
    from ecobayes.results.fit import Fit

MOST_ROWS = 24
FALSE_ALARM = 0.01


def statuses(tracks: pd.DataFrame) -> str:
    n = tracks["status"].value_counts()
    counts = ", ".join(f"{n.get(s, 0):,} {s}" for s in (MIGRANT, RESIDENT, INCOMPLETE))
    return f"{count(len(tracks), 'animal-year')} ({counts})"


def paragraphs(fit: "Fit") -> list[str]:
    counts = results.census(results.tracks_of(fit))
    dated = counts[counts["group"] >= 0].reset_index(drop=True)
    if dated.empty:
        return ['No migrants were found, so there are no dates. fit.summary("animals") says why.']
    draws = results.timing_draws(fit) | {"distance": results.later(fit, "distance")}
    if len(dated) == 1 and dated["durations_seen"].all():
        return _one(dated.iloc[0], {name: values[:, 0] for name, values in draws.items()})
    if len(dated) <= MOST_ROWS:
        heading = "Mean dates of each herd-year, with 95% intervals."
        rows = [_row(dated.iloc[[i]], draws) for i in range(len(dated))]
    else:
        heading = "Mean dates of each herd, averaged over its years, with 95% intervals."
        rows = [_row(herd, draws) for _, herd in dated.groupby("herd", sort=False)]
    table = pd.DataFrame(rows).drop(columns=["herd"] if len(fit.model.spec["herds"]) == 1 else [])
    more = 'fit.summary("herd_years") has every herd-year, and the spread among its animals.'
    return [f"{heading} {more}", table.to_string(index=False), *_shared(fit)]


def _date(days: Array, year: int) -> tuple[str, str]:
    lower, upper = (calendar_day(day, year) for day in np.quantile(days, [0.025, 0.975]))
    return calendar_day(days.mean(), year), f"{lower} to {upper}"


def _one(row: pd.Series, draws: dict[str, Array]) -> list[str]:
    year = int(row["year"])
    (left, left_within), (came, came_within) = (
        _date(draws[d], year) for d in ("departure", "arrival")
    )
    early, late = (
        [calendar_day(days.mean(), year) for days in timing.reached(draws, share)]
        for share in (0.1, 0.9)
    )
    found = [
        f"In {year}, migrants left on average on {left} (day {draws['departure'].mean():.1f}; 95% "
        f"interval {left_within}) and arrived on {came} (day {draws['arrival'].mean():.1f}; 95% "
        f"interval {came_within}). They took {printing.estimate(draws['duration'], 'days')}. The "
        f"two ranges' centres are {printing.estimate(draws['distance'], 'km')} apart.",
        f"Animals differ: the middle 80% left between {early[0]} and {late[0]}, and arrived "
        f"between {early[1]} and {late[1]}.",
    ]
    return found if row["durations_seen"] >= results.FEW else found[:1]


def _row(herd_years: pd.DataFrame, draws: dict[str, Array]) -> dict[str, str]:
    first, last = herd_years["year"].iloc[[0, -1]]
    row = {
        "herd": str(herd_years["herd"].iloc[0]),
        "year": str(first) if first == last else f"{first}-{last}",
        "migrants": f"{herd_years['migrants'].sum()} of {herd_years['animals'].sum()}",
    }
    titles = {"departure": "departure", "arrival": "arrival", "duration": "days", "distance": "km"}
    for name, title in titles.items():
        seen = results.known(herd_years, "duration" if name == "distance" else name)
        if not seen.any():
            row[title] = "not seen"
            continue
        mean = draws[name][:, herd_years["group"][seen]].mean(axis=1)
        if name == title:
            row[title] = "{} ({})".format(*_date(mean, first if first == last else 2001))
        else:
            row[title] = f"{mean.mean():,.{int(mean.mean() < 10)}f}"
    return row


def _shared(fit: "Fit") -> list[str]:
    model, sentences = fit.model, []
    coding = model.spec["covariates"]
    for label, baseline in zip(covariates.names(coding), covariates.baselines(coding), strict=True):
        numeric = baseline is None
        cause = "Each year" if label == YEAR else f"Each unit of {label}" if numeric else label
        for quantity in timing.SHIFTED:
            slope = pooled(fit, f"{quantity}:{label}")
            unclear = np.prod(np.quantile(slope, [0.025, 0.975])) <= 0
            verdict = "; the data do not settle its direction" if unclear else ""
            sentences.append(
                f"{cause} changes {quantity} by {printing.estimate(slope, 'days')}{verdict}."
            )
    return sentences


def checks(fit: "Fit") -> list[Note]:
    tracks = results.tracks_of(fit)
    counts = results.census(tracks)
    notes = []
    several = len(fit.model.spec["herds"]) > 1
    for note, rows in counts[counts["note"] != ""].groupby("note", sort=False):
        names = [f"{r.herd} {r.year}" if several else r.year for r in rows.itertuples()]
        notes.append(Note("migrants", False, f"{listing(names)}: {note}"))
    notes = notes or [Note("migrants", True, f"Each herd-year has {results.FEW} or more migrants.")]
    return [*notes, _cut_off(fit, tracks), *_suitability(fit, tracks)]


def _named(tracks: pd.DataFrame) -> str:
    return listing(f"{track.animal} in {track.year}" for track in tracks.itertuples())


def _cut_off(fit: "Fit", tracks: pd.DataFrame) -> Note:
    """Whether the window, and not the collar, kept a date from being seen."""
    model = fit.model
    days = pd.Series(model.data["position_day"].values).groupby(model.data["position_track"].values)
    windows = [Window(*pair) for pair in model.spec["windows"]]
    opens, closes = np.array([windows[t.herd_code].days(t.year) for t in tracks.itertuples()]).T
    early = days.min().reindex(tracks.index) <= opens + SLACK
    late = days.max().reindex(tracks.index) >= closes - SLACK
    left, arrived = tracks["departure_seen"], tracks["arrival_seen"]
    cut = tracks[(left & ~arrived & late) | (arrived & ~left & early)]
    if cut.empty:
        return Note("window", True, "No animal was on the way at the start or end of its season.")
    detail = (
        f"{_named(cut)} may have been on the way at the start or end of the season, so only one "
        "date is used. If the tracks go on, a wider window= would show the other."
    )
    return Note("window", False, detail)


def _suitability(fit: "Fit", tracks: pd.DataFrame) -> list[Note]:
    """Whether dates are spread as the model says, with no strays and no link between the two."""
    from scipy.special import ndtri

    whole = tracks[tracks["departure_seen"] & tracks["arrival_seen"] & (tracks["group"] >= 0)]
    if len(whole) < 2 * results.FEW:
        return []
    herd = {
        name: values.mean(axis=0)[whole["group"]]
        for name, values in results.timing_draws(fit).items()
    }
    departure, arrival = (
        results.later(fit, d)[:, whole.index].mean(axis=0) for d in ("departure", "arrival")
    )
    mean, sd = cells.cube_root_normal(herd["duration"], herd["duration_cv"])
    scores = np.array([
        (departure - herd["departure"]) / herd["departure_sd"],
        (np.cbrt(arrival - departure) - mean) / sd,
    ])  # fmt: skip
    strays = whole[np.abs(scores).max(axis=0) > -ndtri(FALSE_ALARM / scores.size / 2)]
    detail = "No migrant's dates are far from its herd's."
    if len(strays):
        detail = (
            f"The dates of {_named(strays)} are far from the herd's, and pull its means. Look at "
            'fit.plot("animals"); status= can leave an animal out as "incomplete".'
        )
    link = (scores[0] * scores[1]).mean() / np.sqrt((scores**2).mean(axis=1).prod())
    linked = abs(link) > max(0.3, -ndtri(FALSE_ALARM / 2) / np.sqrt(len(whole)))
    effect = (
        " The model takes them as unrelated, so the spread of arrivals, and the interval of their "
        f"mean, are too {'wide' if link < 0 else 'narrow'}."
    )
    correlation = f"Animals' departures and durations have a correlation of {link:.2f}."
    return [
        Note("stray animals", strays.empty, detail),
        Note("departure and duration", not linked, correlation + effect * bool(linked)),
    ]

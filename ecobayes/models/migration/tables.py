"""The tables of a migration fit's dates."""

from typing import Any

import numpy as np
import pandas as pd

from ecobayes.maths import Array
from ecobayes.messages import DataError
from ecobayes.models.migration import draws, journeys, predictors, timing
from ecobayes.models.migration.records import Records
from ecobayes.models.migration.timing import DATES
from ecobayes.models.migration.tracks import seasons, space
from ecobayes.models.migration.tracks.status import INCOMPLETE, MIGRANT, RESIDENT
from ecobayes.results import summaries
from ecobayes.results.fit import Fit
from ecobayes.results.summaries import estimates, intervals

SHARES = (10, 50, 90)
FEW = 3  # animals with a date
FAR_RANGE = "days_on_far_range"
ORDER = ["herd_code", "year", "season_code"]
# After the labels, these make the table for a report.
FIRST = (
    *("animals", "migrants", "departure_date", "departure_date_lower", "departure_date_upper"),
    *("arrival_date", "arrival_date_lower", "arrival_date_upper", "duration", "distance"),
)


def census(model: Records) -> pd.DataFrame:
    """One row for each herd-year, with or without dates: what was seen, and a note on it."""
    tracks = model.tracks
    counted = {
        "animals": True,
        "migrants": tracks["status"] == MIGRANT,
        "residents": tracks["status"] == RESIDENT,
        "incomplete": tracks["status"] == INCOMPLETE,
        "departures_seen": tracks["departure_seen"],
        "arrivals_seen": tracks["arrival_seen"],
        "durations_seen": tracks["departure_seen"] & tracks["arrival_seen"],
    }
    labels = tracks[[*ORDER, "herd", "season", "group"]].drop_duplicates(ORDER).set_index(ORDER)
    table = tracks[ORDER].assign(**counted).groupby(ORDER).sum().join(labels).reset_index()
    fewest = table[["departures_seen", "arrivals_seen"]].min(axis=1)
    notes = {
        "No migrants seen, as no track shows a whole move, so no dates.": (table["group"] < 0)
        & (table["incomplete"] == table["animals"]),
        "No migrants, so no dates.": table["group"] < 0,
        "No animal was seen to arrive, so no arrival or duration.": table["arrivals_seen"] == 0,
        "No animal was seen to leave, so no departure or duration.": table["departures_seen"] == 0,
        "Few migrants, so dates and ranges lean on other herd-years or the priors.": fewest < FEW,
    }
    return table.assign(note=np.select(list(notes.values()), list(notes), ""))


def known(counts: pd.DataFrame, name: str) -> Array:
    """Which herd-years saw enough for a quantity, such as `arrival` or `departure_sd`."""
    seen = counts[f"{name.partition('_')[0]}s_seen"]
    return ((counts["group"] >= 0) & (seen > 0)).to_numpy()


def parameters(model: Records, fit: Fit, prob: float) -> pd.DataFrame:
    """Each herd-year's timing, then what they share."""
    table = summaries.parameters(fit, prob)
    if "herd_year" not in table:
        return table
    counts = census(model).query("group >= 0").astype({"herd": object, "year": "Int64"})
    shared = table.pop("herd_year").isna()
    parts = [
        counts[model.labels].join(rows.iloc[counts["group"]].set_axis(counts.index))[
            known(counts, str(name))
        ]
        for name, rows in table[~shared].groupby("parameter", sort=False)
    ]
    return pd.concat([pd.concat(parts).sort_index(kind="stable"), table[shared]], ignore_index=True)


def _between_seasons(model: Records, rows: pd.DataFrame, by: list[str], dates: Any) -> Array:
    """(sample, row) days from the first season's arrival to the second's departure, on both rows.

    `dates` are the (sample, row) departures and arrivals.
    """
    first, second = np.mean(model.spec["windows"][:2], axis=2)
    rows = rows.reset_index(drop=True).reset_index()
    out, back = (rows[rows["season_code"] == code] for code in (0, 1))
    wraps = (second < first)[out["herd_code"]]
    pairs = out.assign(since=out["year"], year=out["year"] + wraps).merge(back, on=[*by, "year"])
    new_years = (seasons.new_year(pairs["year"]) - seasons.new_year(pairs["since"])).astype(int)
    there, again = pairs["index_x"], pairs["index_y"]
    days = np.full(dates[0].shape, np.nan, dates[0].dtype)
    days[:, there] = days[:, again] = dates[0][:, again] + new_years - dates[1][:, there]
    return days


def far_range(model: Records, fit: Fit) -> tuple[pd.DataFrame, Array]:
    """The census, and (sample, row) draws of the mean days on the far range."""
    counts, drawn, dates = census(model), draws.herd_years(model, fit), []
    for date in ("departure", "arrival"):
        days = np.c_[drawn[date], np.full(len(drawn[date]), np.nan)]
        dates.append(days[:, np.where(known(counts, date), counts["group"], -1)])
    return counts, _between_seasons(model, counts, ["herd_code"], dates)


def herd_years(model: Records, fit: Fit, prob: float) -> pd.DataFrame:
    """Counts, dates and distance. `_lower` and `_upper` are uncertainty; `_sd` is among animals."""
    from scipy.special import betaincinv

    counts, drawn = census(model), draws.herd_years(model, fit)
    judged = (counts["migrants"] + counts["residents"]).where(lambda n: n > 0)
    columns = dict(counts[[*model.labels, *FIRST[:2], "residents", "incomplete"]].items())
    share = columns["share_migrating"] = counts["migrants"] / judged
    # Jeffreys' interval, which reaches 0 or 1 when the count does.
    for side, tail, edge in (("lower", (1 - prob) / 2, 0), ("upper", (1 + prob) / 2, 1)):
        bound = betaincinv(counts["migrants"] + 0.5, judged - counts["migrants"] + 0.5, tail)
        columns[f"share_migrating_{side}"] = bound.mask(share == edge, edge)

    def add(name: str, values: Array, needs: str, *, date: bool = False) -> None:
        for label, column in estimates(name, values, prob).items():
            spread = column.reindex(counts["group"]).set_axis(counts.index)
            columns[label] = spread.where(known(counts, needs))
        for side in ("", "_lower", "_upper") if date else ():
            columns[f"{name}_date{side}"] = seasons.as_dates(
                columns[f"{name}{side}"], counts["year"]
            )

    for name in ("departure", "arrival", "duration", "departure_sd", "duration_sd", "arrival_sd"):
        add(name, drawn[name], name, date=name in ("departure", "arrival"))
    for name in ("distance", "animal_distance"):
        add(name, draws.second_stage(fit, name), "duration")
    reached = {share: timing.reached(drawn, share / 100) for share in SHARES}
    for i, name in enumerate(("departure", "arrival")):
        for percent in SHARES:
            add(f"{name}_{percent}", reached[percent][i], name, date=True)
    far = estimates(FAR_RANGE, far_range(model, fit)[1], prob) if model.spec["seasons"][1:] else {}
    first = {name: columns[name] for name in (*model.labels, *FIRST)}
    return pd.DataFrame(first | far | columns | {"note": counts["note"]})


def animals(model: Records, fit: Fit, prob: float) -> pd.DataFrame:
    """Each animal-year's status, those of its dates that its track saw, and its journey."""
    tracks, dates = model.tracks, [draws.second_stage(fit, d) for d in ("departure", "arrival")]
    columns = dict(tracks[["herd", "animal", *model.labels[1:], "status", "reason"]].items())
    for name, drawn in zip(DATES, (dates[0], dates[1] - dates[0], dates[1]), strict=True):
        columns |= estimates(name, drawn, prob)
        # Between two readings of a stay, the mean is a date that neither allows.
        columns[name] = columns[name].mask(tracks["unsettled"], np.median(drawn, axis=0))
    for name in ("departure", "arrival"):
        columns[f"{name}_date"] = seasons.as_dates(columns[name], tracks["year"])
    start, end = model.data["track_centres"].values.transpose(1, 0, 2)
    whole = tracks["departure_seen"] & tracks["arrival_seen"]
    columns["distance"] = pd.Series(space.distance(start, end)).where(whole)
    columns |= dict(journeys.measures(model, fit).items())
    columns["speed"] = columns["path_length"] / columns["duration"]
    if len(model.spec["seasons"]) > 1:
        days = _between_seasons(model, tracks, ["herd_code", "animal_code"], dates)
        columns |= estimates(FAR_RANGE, days, prob)
    order = tracks.sort_values([*ORDER[:2], "animal_code", ORDER[2]], kind="stable").index
    return pd.DataFrame(columns).loc[order].reset_index(drop=True)


def repeatabilities(model: Records, fit: Fit) -> dict[tuple[str | None, str], Array]:
    """Draws, by season and date. What years and covariates explain is left out of the whole."""
    found, lookup = {}, draws.lookup(model, fit)
    for season in predictors.dated(model):
        if "animal" in season.levels:
            mean = draws.timing(season, fit, season.herd_year_rows(), 0)
            parts = season.between_animals(lookup, mean), timing.variances(mean)
            sizes = season.tracks.groupby("group").size()
            for date in DATES:
                between, within = (np.average(part[date], 1, sizes) for part in parts)
                share = between / (between + within)
                found[model.spec["seasons"][season.code], date] = share
    return found


def repeatability(model: Records, fit: Fit, prob: float) -> pd.DataFrame:
    """The share of the variation in each date, within a herd-year, that lies between animals."""
    if not (found := repeatabilities(model, fit)):
        raise DataError(
            f"Repeatability needs {predictors.LEAST_REPEATED} or more animals with dates in more "
            "than one year, in a fit with pooling='partial'."
        )
    labels = pd.DataFrame(list(found), columns=["season", "parameter"])
    table = labels.join(intervals(np.column_stack(list(found.values())), prob))
    return table if "season" in model.labels else table.drop(columns="season")

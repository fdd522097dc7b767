"""From a table of fixes to an unfitted migration model."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ecobayes.maths import Array
from ecobayes.messages import DataError, Note, choose, count, within_limit
from ecobayes.models.migration import inputs, records
from ecobayes.models.migration.inputs import YEAR
from ecobayes.models.migration.model import Migration
from ecobayes.models.migration.priors import defaults
from ecobayes.models.migration.tracks import animal_years, cleaning, herds, left_out
from ecobayes.models.migration.tracks.deployments import Deployments, unworn
from ecobayes.models.migration.tracks.left_out import Reason
from ecobayes.models.migration.tracks.overrides import Overrides
from ecobayes.models.migration.tracks.seasons import new_year
from ecobayes.models.migration.tracks.status import LEAST_POSITIONS, Track
from ecobayes.priors import resolve
from ecobayes.tables import columns, values
from ecobayes.tables import covariates as coding
from ecobayes.tables.missing import Missing, missing_codes
from ecobayes.tables.totals import without_totals

MOST_FIXES = 30_000_000
MOST_ANIMALS = 50_000


def migration(
    data: Any,
    *,
    animal: str | None = None,
    time: str | None = None,
    x: str | None = None,
    y: str | None = None,
    crs: Any = None,
    herd: str | bool | Mapping[Any, Any] | None = None,
    window: Sequence[Any] | Mapping[Any, Sequence[Any]] | None = None,
    seasons: str | Mapping[str, Any] | None = None,
    deployments: Any = None,
    status: str | Mapping[Any, str] | pd.DataFrame | None = None,
    covariates: str | Iterable[str] | None = None,
    pooling: str = "partial",
    priors: Mapping[str, Any] | None = None,
    missing: Missing = None,
) -> Migration:
    """When each herd leaves, how long it travels and when it arrives, year by year.

    data: one row for each fix: a DataFrame, a GeoDataFrame of points, or a Movebank export.
    animal, time, x, y: column names, if they are not recognised.
    crs: the coordinates' reference system, if they are not longitude and latitude.
    herd: a column, or {animal: herd}. `False` treats all animals as one herd.
    window: the season, such as ("08-15", "12-15"), or {herd: season}. It may cross New Year.
        By default it is found about each herd's first range shift of the year.
    seasons: "both", for the outward and the return move of each year; or named windows, such as
        {"spring": ("02-01", "07-15"), "autumn": ("08-15", "12-15")}.
    deployments: a table of animal, start and end. Fixes outside it are left out, and no death is
        inferred inside it. Without it, days on a shelf or after a death are found from the track.
    status: "migrant", "resident" or "incomplete", to override what the tracks show: a column,
        {animal: status}, {(animal, year): status}, or an edited `summary("animals")`.
    covariates: columns of the herd-year or of the animal, or "year" for a trend. They shift
        departure, duration and arrival, and the share of animals that migrate.
    pooling: "partial" shares information among herds and years; "none" keeps them apart.
    priors: such as {"mean_departure": "normal(120, 10)"}. Print the model to see them all.
    missing: codes that mean missing, such as [-99].

    >>> fit = ecobayes.migration(ecobayes.datasets.caribou()).fit()
    >>> print(fit)
    >>> fit.summary("herd_years")
    >>> fit.summary("ranges").to_file("ranges.gpkg")
    """
    choose("pooling", pooling, ("partial", "none"))
    given = columns.as_frame(data)
    table = columns.as_table(given, missing=missing)
    advice = "Positions are averaged by day, so a few fixes a day lose nothing."
    within_limit(len(table), MOST_FIXES, "rows", advice)
    table, notes = without_totals(table)
    read, trend = _covariate_columns(table, covariates)
    if (read or trend) and pooling == "none":
        raise ValueError("With pooling='none', herd-years share nothing for covariates to explain.")
    fixes = inputs.read(
        table, animal=animal, time=time, x=x, y=y, crs=crs, herd=herd, covariate_columns=read
    )
    _refuse_row_numbers(fixes)
    every_day, fates, cleaned = _days(fixes, inputs.deployments(deployments, missing))
    days = every_day[every_day["reason"] == Reason.KEPT]
    notes += (
        fixes.notes + cleaned + herds.check(days, named="herd" in fixes.columns or herd is False)
    )
    names = values.encode(every_day["herd"])[1]
    kept = fixes.table.loc[fates.index[fates["reason"] == Reason.KEPT]]
    wanted = animal_years.asked(window, seasons, names)
    found, said = animal_years.read(days, names, wanted, Overrides.read(status, table, kept))

    arrays, spec = records.arrange(found, names, every_day)
    tracks = [track for season in found for track in season.tracks]
    rows = pd.DataFrame({YEAR: [track.year for track in tracks]})
    if read:
        rows = rows.join(_covariates_of(tracks, kept, fixes.covariates))
    spec["covariates"] = coding.learn(rows, read + trend)
    matrix = coding.matrix(rows, spec["covariates"])
    if matrix.size:
        coding.refuse_collinear(matrix, coding.names(spec["covariates"]))
    arrays["track_covariates"] = ("track", "covariate"), matrix
    arrays = arrays.assign({name: ("fix", by) for name, by in _by_row(given.index, fates).items()})
    spec |= {"columns": fixes.columns, "pooling": pooling, "independent": False}
    model = Migration(arrays, spec | {"missing": missing_codes(missing)}, {}, (*notes, *said))
    usual = defaults(model)
    return replace(
        model,
        priors=resolve(usual, priors, [name for name in usual if re.search("_sd(_ratio)?:", name)]),
    )


def _covariate_columns(
    table: pd.DataFrame, names: str | Iterable[str] | None
) -> tuple[list[str], list[str]]:
    """Those read from the table; and the year, which is the season's, if a trend is wanted."""
    wanted = [names] if isinstance(names, str) else [] if names is None else list(names)
    others = [name for name in wanted if columns.plain(name) != YEAR]
    return columns.named_columns(table, others, "covariates"), [YEAR] * (others != wanted)


def _refuse_row_numbers(fixes: inputs.Fixes) -> None:
    sizes = fixes.table["animal"].value_counts()
    if len(sizes) > MOST_ANIMALS or sizes.max() < LEAST_POSITIONS:
        raise DataError(
            f"Column {fixes.columns['animal']!r} names {count(len(sizes), 'animal')} (the limit "
            f"is {MOST_ANIMALS:,}), with at most {count(sizes.max(), 'row')} each (a track needs "
            f"{LEAST_POSITIONS}). If it is not the animal's identifier, give animal=."
        )


def _days(fixes: inputs.Fixes, given: Deployments) -> tuple[pd.DataFrame, pd.DataFrame, list[Note]]:
    """Daily positions, each with a `reason`; and each fix's `reason`, and its `day` among those."""
    outside, notes = given.outside(fixes.table)
    notes += left_out.note("outside deployments", outside, "outside deployments=")
    days, fates, cleaned = cleaning.daily_positions(fixes.table[~outside])
    days["reason"], inferred = unworn(days, given)
    fates["reason"] += np.r_[days["reason"], 0][fates["day"]]
    others = pd.concat([fixes.left_out, Reason.OUTSIDE_DEPLOYMENT * outside[outside]])
    fates = pd.concat([fates, pd.DataFrame({"reason": others, "day": -1})])
    return days, fates, notes + cleaned + inferred


def _by_row(index: pd.Index, fates: pd.DataFrame) -> dict[str, Array]:
    """The fates in the order of the user's table, under its labels."""
    kept_labels = index.is_unique and index.nlevels == 1 and not index.hasnans
    fates = fates.reindex(index if kept_labels else range(len(index)))
    return {
        "fix_reason": fates["reason"].fillna(int(Reason.MISSING_VALUE)).to_numpy(np.int8),
        "fix_day": fates["day"].fillna(-1).to_numpy(np.int32),
        "fix_label": values.row_labels(index.to_flat_index()),
    }


def _covariates_of(
    tracks: Sequence[Track], fixes: pd.DataFrame, covariates: pd.DataFrame
) -> pd.DataFrame:
    """Each track's one value of every covariate. `fixes` are in order of time for each animal."""
    covariates = covariates.loc[fixes.index]
    codes = np.column_stack([pd.factorize(column)[0] for _, column in covariates.items()])
    of_animal = fixes.groupby(["herd", "animal"], observed=True).indices
    dates, chosen = fixes["time"].to_numpy("datetime64[D]"), []
    for track in tracks:
        rows = of_animal[track.herd, track.animal]
        day = (dates[rows] - new_year(track.year)).astype(int) + 1
        inside = (track.window[0] <= day) & (day <= track.window[1])
        rows = rows[inside if inside.any() else np.isin(day, track.day)]
        # Where a season crosses New Year, the year that it is named for has the say.
        in_year = dates[rows].astype("datetime64[Y]") == new_year(track.year)
        rows = rows[in_year] if in_year.any() else rows
        changes = np.cumsum(np.diff(codes[rows], axis=0, prepend=codes[rows[:1]]) != 0, axis=0)
        for j in np.flatnonzero(changes[-1] > 1):
            column = covariates.iloc[rows, j]
            values.refuse(
                column,
                pd.Series(changes[:, j] > 0, column.index),
                f"but other values in the same season of {track.year} for animal {track.animal!r}. "
                "A covariate needs one value for each herd-year or animal-year, such as its mean.",
            )
        # One that changes once, such as age, has its value at departure.
        left = track.sketch.departure if track.sketch and track.evidence else -np.inf
        before = (dates[rows] - new_year(track.year)).astype(int) + 1 <= left
        chosen.append(rows[max(before.sum() - 1, 0)])
    return covariates.iloc[chosen].reset_index(drop=True)

"""From a table of fixes to an unfitted migration model."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ecobayes.messages import DataError, Note, choose, count, listing, within_limit
from ecobayes.models.migration import cleaning, herds, inputs, layout, ramp, seasons, space
from ecobayes.models.migration import status as statuses
from ecobayes.models.migration.defaults import default_priors
from ecobayes.models.migration.inputs import YEAR
from ecobayes.models.migration.model import Migration
from ecobayes.models.migration.overrides import Overrides
from ecobayes.models.migration.seasons import Window
from ecobayes.models.migration.status import Track
from ecobayes.priors import resolve
from ecobayes.tables import columns, values
from ecobayes.tables import covariates as coding
from ecobayes.tables.values import Label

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
    status: str | Mapping[Any, str] | pd.DataFrame | None = None,
    covariates: str | Iterable[str] | None = None,
    pooling: str = "partial",
    priors: Mapping[str, Any] | None = None,
) -> Migration:
    """When each herd leaves, how long it travels and when it arrives, year by year.

    data: one row for each fix: a DataFrame, a GeoDataFrame of points, or a Movebank export.
    animal, time, x, y: column names, if they are not recognised.
    crs: the coordinates' reference system, if they are not longitude and latitude.
    herd: a column, or {animal: herd}. `False` treats all animals as one herd.
    window: the season, such as ("08-15", "12-15"), or {herd: season}. It may cross New Year.
        By default it is found about each herd's first range shift of the year.
    status: "migrant", "resident" or "incomplete", to override what the tracks show: a column,
        {animal: status}, {(animal, year): status}, or an edited `summary("animals")`.
    covariates: columns with one value for each herd-year, or "year" for a trend. They shift
        departure and duration.
    pooling: "partial" shares information among herds and years; "none" keeps them apart.
    priors: such as {"mean_departure": "normal(120, 10)"}. Print the model to see them all.

    >>> fit = ecobayes.migration(ecobayes.datasets.caribou()).fit()
    >>> print(fit)
    >>> fit.summary("herd_years")
    >>> fit.summary("ranges").to_file("ranges.gpkg")
    """
    choose("pooling", pooling, ("partial", "none"))
    table = columns.as_table(data)
    advice = "Positions are averaged by day, so a few fixes a day lose nothing."
    within_limit(len(table), MOST_FIXES, "rows", advice)
    own, trend = _covariate_columns(table, covariates)
    if (own or trend) and pooling == "none":
        raise ValueError("With pooling='none', herd-years share nothing for covariates to explain.")
    fixes = inputs.read(
        table, animal=animal, time=time, x=x, y=y, crs=crs, herd=herd, covariate_columns=own
    )
    _refuse_row_numbers(fixes)
    days, cleaned = cleaning.daily_positions(fixes.table)
    named = "herd" in fixes.columns or herd is False
    notes = fixes.notes + cleaned + herds.check(days, named=named)
    names = values.encode(days["herd"])[1]
    set_by_user = Overrides.read(status, table, fixes.table)
    windows, tracks = [], []
    for name, own_window in zip(names, seasons.given(window, names), strict=True):
        season, members, source = _season(days[days["herd"] == name], own_window, set_by_user)
        whose = f"The season of {name}" if len(names) > 1 else "The season"
        notes.append(Note("season", True, f"{whose} is {season}, {source}."))
        windows.append(season)
        tracks.append(members)
    _refuse_empty(tracks, windows)
    set_by_user.refuse_unknown(names, tracks)

    arrays, spec = layout.arrange(tracks)
    spec |= {"columns": fixes.columns, "herds": names, "windows": list(map(list, windows))}
    spec["pooling"] = pooling
    rows = layout.modelled(arrays, spec)
    if own:
        rows = _with_covariates(rows, fixes.covariates, _seasons_of(fixes.table, names, windows))
    spec["covariates"] = coding.learn(rows, own + trend) if len(rows) else []
    matrix = coding.matrix(rows, spec["covariates"])
    if matrix.size:
        coding.refuse_collinear(matrix, coding.names(spec["covariates"]))
    arrays["covariates"] = xr.DataArray(matrix, dims=("group", "covariate"))
    defaults = default_priors(arrays, spec)
    level_sds = [name for name in defaults if "_sd:" in name]
    return Migration(arrays, spec, resolve(defaults, priors, level_sds), tuple(notes))


def _covariate_columns(
    table: pd.DataFrame, names: str | Iterable[str] | None
) -> tuple[list[str], list[str]]:
    """Those read from the table; and the year, which is the season's, if a trend is wanted."""
    wanted = [names] if isinstance(names, str) else [] if names is None else list(names)
    others = [name for name in wanted if columns.plain(name) != YEAR]
    return columns.named_columns(table, others, "covariates"), [YEAR] * (others != wanted)


def _season(
    days: pd.DataFrame, given: Window | None, set_by_user: Overrides
) -> tuple[Window, list[Track], str]:
    """One herd's window, its judged tracks, and where the window came from."""

    def judged(window: Window) -> list[Track]:
        tracks = _tracks(days, window)
        set_by_user.apply(days["herd"].iloc[0], tracks)
        statuses.judge(tracks)
        return tracks

    if given:
        return given, judged(given), "as given"
    if found := seasons.find(days):
        tracks = judged(found)
        if sum(map(layout.testimony, tracks)) >= layout.ON_THE_WAY:
            return found, tracks, "found about the year's first range shift"
    whole = seasons.as_tracked(Window(1, seasons.YEAR), days)
    return whole, judged(whole), "all that was tracked, because no shift of the herd stands out"


def _tracks(days: pd.DataFrame, window: Window) -> list[Track]:
    """The animal-years of one herd."""
    years = window.year_of(days["date"]).to_numpy()
    dates = days["date"].to_numpy("datetime64[D]")
    degrees = space.to_degrees(days[cleaning.AXES].to_numpy())
    tracks = []
    for rows in cleaning.by_collar(days):
        animal = days["animal"].iloc[rows.start]
        for year in np.unique(years[rows]).tolist():
            day = seasons.day_of_year(dates[rows], year).astype(float)
            first, last = window.days(year)
            inside = (first <= day) & (day <= last)
            near = (first - ramp.STAY <= day) & (day <= last + ramp.STAY)
            around = day[near], degrees[rows][near]
            tracks.append(
                Track(animal, year, (first, last), day[inside], degrees[rows][inside], around)
            )
    return sorted(tracks, key=lambda track: track.year)


def _refuse_row_numbers(fixes: inputs.Fixes) -> None:
    sizes = fixes.table["animal"].value_counts()
    if len(sizes) > MOST_ANIMALS or sizes.max() < statuses.LEAST_POSITIONS:
        raise DataError(
            f"Column {fixes.columns['animal']!r} names {count(len(sizes), 'animal')} (the limit "
            f"is {MOST_ANIMALS:,}), with at most {count(sizes.max(), 'row')} each (a track needs "
            f"{statuses.LEAST_POSITIONS}). If it is not the animal's identifier, give animal=."
        )


def _refuse_empty(tracks: Sequence[Sequence[Track]], windows: Sequence[Window]) -> None:
    if max(len(track.day) for members in tracks for track in members) < statuses.LEAST_POSITIONS:
        raise DataError(
            f"No animal has positions on {statuses.LEAST_POSITIONS} or more days of the season "
            f"({listing(dict.fromkeys(map(str, windows)))}). Check window= and time=."
        )


def _seasons_of(
    fixes: pd.DataFrame, names: Sequence[Label], windows: Sequence[Window]
) -> pd.DataFrame:
    """Herd and year of the fixes that lie in their season."""
    parts = []
    for name, window in zip(names, windows, strict=True):
        own = fixes[fixes["herd"] == name]
        year = window.year_of(own["time"])
        day = seasons.day_of_year(own["time"].to_numpy("datetime64[D]"), year.to_numpy())
        inside = (window.first <= day) & (day <= window.last + 1)
        # Where a found season opens in December, the year that it is named for has the say.
        inside &= (day >= 1) | ~year.isin(year[inside & (day >= 1)]).to_numpy()
        parts.append(own[["herd"]].assign(year=year)[inside])
    return pd.concat(parts)


def _with_covariates(
    rows: pd.DataFrame, covariates: pd.DataFrame, seasonal: pd.DataFrame
) -> pd.DataFrame:
    """The modelled herd-years, each with its one value of every covariate."""
    keys = [seasonal["herd"].astype(object), seasonal["year"]]
    inside = covariates.loc[seasonal.index]
    first = inside.groupby(keys, sort=False).transform("first")
    for name in covariates:
        values.refuse(
            inside[name],
            inside[name] != first[name],
            "but another value elsewhere in the same herd and season. A covariate needs one value "
            "for each herd-year, such as its mean. A season that crosses New Year is one year.",
        )
    by_herd_year = inside.groupby(keys, sort=False).first()
    wanted = list(zip(rows["herd"], rows["year"], strict=True))
    return rows.join(by_herd_year.loc[wanted].reset_index(drop=True))

"""Read any form of survey table as a row for each visit and species."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from ecobayes.formula.expressions import CONSTANTS
from ecobayes.messages import DataError, Note, count, listing, within_limit
from ecobayes.models.detection import calendar, numbered
from ecobayes.models.occupancy import wide
from ecobayes.tables import dates, values
from ecobayes.tables.columns import has, matching, named_column, named_columns, optional_column

PLACES = "site|plot|station|point|transect|square|quadrat|camera|location|pond|route|cell|unit"
SITE = ("site(id|name|code|no|number)?", f"({PLACES})(id|name|code|no|number)?", "id")
SPECIES = (
    ".*(species|taxon|taxa).*|(spp?|spec|aou|alpha)(id|name|code)?|(common|scientific|latin)name",
)
SEASON = (r"(?!.*day|.*years|.*since)(.*(season|year).*|yr.*|.*yr)",)
DATE = (".*date.*|timestamp",)
VISIT = ("(visit|survey|occasion|replicate|rep|round)(id|no|num|number)?",)
MOST_VISITS = 1_000_000


@dataclass
class Visits:
    """Series that share their rows, whose labels are those of the user's table."""

    seen: pd.Series  # 1, 0, or NaN for a visit not made
    site: pd.Series
    season: pd.Series | None
    species: pd.Series | None
    order: pd.Series | None  # of the visits
    covariates: dict[str, pd.Series]  # raw, by the names that the formulas spell
    source: np.ndarray  # the position of each row in the user's table
    columns: dict[str, str]
    notes: list[Note] = field(default_factory=list)


def read(
    table: pd.DataFrame, response: str, names: Sequence[str], site: Any, season: Any, species: Any
) -> Visits:
    """`names` are the columns that the formulas read."""
    by_species = pd.api.types.is_list_like(species)
    if by_species == bool(response):
        raise ValueError(
            "The formula names the detections, as in 'seen ~ forest'. Leave them out, as in "
            "'~ forest', only if species= lists a column for each species."
        )
    columns = {} if by_species else numbered.find(table, response)
    listed = named_columns(table, species, "species") if by_species else list(columns.values())
    within_limit(len(table) * max(1, len(listed)), MOST_VISITS, "visits", "Pool days into weeks.")
    keys = _keys(table, bool(columns), [*listed, response], names, site, season, species)
    labels = {role: _labels(table[column], role) for role, column in keys.items()}
    said = dict(keys) | {"detections": numbered.span(listed) if listed else response}
    labels.setdefault("site", values.labels(table.index.to_series(name="site"), by_case=True))
    unused = table.drop(columns=[*keys.values(), *listed])
    if season is None:
        _refuse_mixed(unused, labels["site"], "season", SEASON)
        _refuse_years(unused, labels["site"])
    if species is None:
        _refuse_mixed(unused, labels["site"], "species", SPECIES, [response])
    notes = []
    if columns:
        _refuse_repeats(labels)
    times = max(1, len(listed))
    source = np.tile(np.arange(len(table)), times)
    labels = {role: column.iloc[source] for role, column in labels.items()}
    if columns:
        seasons = None if "season" in keys else wide.seasons(columns, season)
        covariates, matched = wide.lengthen(table, response, columns, seasons, names)
        seen, notes = covariates.pop(response), [matched]
        if seasons is not None:
            labels["season"] = wide.by_column(
                table, seasons, season if isinstance(season, str) else ""
            )
        visit = pd.Series(0, range(times)).groupby(seasons or [0] * times).cumcount() + 1
        labels["visit"] = wide.by_column(table, visit.tolist(), "visit")
    else:
        found = {n: named_column(table, n, "the formula") for n in names if has(table, n)}
        covariates = {name: table[column].iloc[source] for name, column in found.items()}
        if by_species:
            seen = numbered.stack(table, listed, "species")
            labels["species"] = wide.by_column(table, listed, "species")
        else:
            seen = table[named_column(table, response, "the detections")]
    if isinstance(season, str) and "season" not in labels:
        named_column(table, season, "season")
    _add_labels(covariates, names, labels, table)
    order = labels.get("visit")
    return Visits(
        numbered.detections(seen),
        labels["site"],
        labels.get("season"),
        labels.get("species"),
        order,
        covariates,
        source,
        said,
        notes,
    )


def _keys(
    table: pd.DataFrame,
    is_wide: bool,
    responses: Sequence[str],
    names: Sequence[str],
    site: Any,
    season: Any,
    species: Any,
) -> dict[str, str]:
    """The columns that say where, when and what, by their role."""
    keys: dict[str, str | None] = {}
    if isinstance(season, str) and (has(table, season) or not is_wide):
        keys["season"] = named_column(table, season, "season")
    elif not is_wide and season is not None and season is not False:
        raise ValueError("With a row for each visit, season= names a column, such as 'year'.")
    if isinstance(species, str):
        keys["species"] = named_column(table, species, "species")
    taken = [*responses, *keys.values()]
    if is_wide and site is None and not keys:
        # Each row is a site, so a column of labels only names it.
        first = [
            c for c in table.columns[:1] if c not in taken and not has(table[[c]], "Unnamed: 0")
        ]
        unused = [c for c in first if not any(has(table[[c]], name) for name in names)]
        unused = [c for c in unused if table[c].dtype.kind != "f"]
        named = [*matching(table, SITE, taken), *unused]
        unique = [c for c in named if table[c].is_unique and table[c].notna().all()]
        keys["site"] = next(iter(unique or matching(table, SITE[:1], taken)), None)
    else:
        keys["site"] = optional_column(table, "site", site, SITE, taken=taken, grouping=True)
        if keys["site"] is None and (not is_wide or len(keys) > 1):
            raise DataError(
                "No column is recognised as the site. Name it with site=. If each row is a site, "
                "give the formula the name that its visits' columns share: 'det' for det1, det2. "
                f"The columns are {listing(table.columns, 40)}."
            )
    if not is_wide:
        keys["visit"] = next(iter(matching(table, VISIT, [*taken, keys["site"]])), None)
    return {role: column for role, column in keys.items() if column is not None}


def _labels(column: pd.Series, role: str) -> pd.Series:
    if role == "season" and not isinstance(column.dtype, pd.CategoricalDtype):
        if dates.is_seasons(column):
            column = dates.read_years(column)
        elif not values.is_numeric(column) and dates.is_dates(column):
            raise DataError(f"Column {column.name!r} holds dates. Give season= a column of years.")
    return values.labels(column, by_case=role == "visit")


def _refuse_mixed(
    table: pd.DataFrame,
    site: pd.Series,
    role: str,
    patterns: Sequence[str],
    taken: Sequence[str] = (),
) -> None:
    """Refuse to take several seasons, or several species, for visits to one population."""
    for column in matching(table, patterns, taken):
        if table[column].dtype.kind == "f" and (table[column] % 1 > 0).any():
            continue  # a measurement, such as last year's rain
        if (mixed := table[column].groupby(site, observed=True).nunique() > 1).any():
            raise DataError(
                f"Column {column!r} varies within {count(mixed.sum(), 'site')} (first: "
                f"{mixed.idxmax()!r}). Pass {role}={column!r}, so that each has an occupancy of "
                f"its own; or {role}=False to treat them all as one."
            )


def _refuse_years(table: pd.DataFrame, site: pd.Series) -> None:
    """Refuse a site whose visits have an off-season between them."""
    for column in matching(table, DATE):
        try:
            times = dates.dates(table[column])
        except DataError:  # such as days of the year
            continue
        start, off_season = calendar.off_season(times)
        mixed = calendar.field_year(times, start).groupby(site, observed=True).nunique() > 1
        if mixed.any() and off_season >= calendar.LEAST_OFF_SEASON:
            raise DataError(
                f"Column {column!r} spans more than one year at {count(mixed.sum(), 'site')} "
                f"(first: {mixed.idxmax()!r}). Add a column of years and name it in season=, so "
                "that occupancy can change between them; or pass season=False to treat them as one."
            )


def _refuse_repeats(labels: dict[str, pd.Series]) -> None:
    keys = pd.DataFrame(labels)
    values.refuse(
        labels["site"],
        keys.duplicated() & keys.notna().all(axis=1),
        f"which repeats a {' and '.join(labels)}. With numbered columns, each has one row. Name "
        "the column that tells the rows apart in season= or species=, or pass site=False if every "
        "row is a different site.",
    )


def _add_labels(
    covariates: dict[str, pd.Series],
    names: Sequence[str],
    labels: dict[str, pd.Series],
    table: pd.DataFrame,
) -> None:
    """Let a formula say site, season, species or visit, if the table has no such column."""
    known = {column.name: column for column in labels.values()} | labels
    for name in names:
        if name in known and name not in covariates:
            covariates[name] = known[name]
        elif name not in covariates and name not in CONSTANTS:
            named_column(table, name, "the formula")

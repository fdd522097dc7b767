"""Read the columns that formulas name, to fit or to predict."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ecobayes.formula import design, fields
from ecobayes.formula.expressions import CONSTANTS, Use, is_factor, uses
from ecobayes.formula.syntax import Formula
from ecobayes.messages import DataError, Note
from ecobayes.tables import covariates, date_numbers, dates, places, values
from ecobayes.tables.columns import has, named_column
from ecobayes.tables.missing import NEGATIVE_CODES


def clean(
    table: pd.DataFrame, formulas: Sequence[Formula], others: Iterable[str] = ()
) -> tuple[pd.DataFrame, dict[str, Any]]:
    """The columns that the formulas' predictors and `others` atoms read, named as they spell them.

    Also how they were read: each name's column, and the names that hold dates and logicals.
    """
    wanted = [use for atom in others for use in uses(atom)]
    responses = [name for name, way in wanted if way == "value"]
    for formula in formulas:
        predictors, groups = design.atoms(formula)
        wanted += [use for atom in predictors for use in uses(atom)]
        wanted += [use for atom in groups for use in uses(atom, "label")]
    cleaned = {}
    spec: dict[str, Any] = {"sources": {}, "dates": [], "logical": []}
    calls = [call for formula in formulas for call in formula.calls if call.function == "spatial"]
    geometries = {name: c.options.get("crs") for c in calls if (name := fields.geometry_column(c))}
    if geometries:
        table, spec["geometries"] = _with_degrees(table, geometries), geometries
    for name in dict.fromkeys(name for name, _ in wanted):
        if name in CONSTANTS and name not in table.columns:
            continue
        spec["sources"][name] = source = named_column(table, name, "the formula")
        column, ways = table[source], {use for other, use in wanted if other == name}
        if name in responses and date_numbers.is_serial(column):
            raise DataError(
                f"Column {source!r} holds dates as a spreadsheet's numbers, which rise by 365 each "
                "year. Make a column of the day of the year, or the days since a start."
            )
        if ways == {"number"} and dates.is_seasons(column):
            cleaned[name] = dates.read_years(column)
        elif ways == {"number"} and _gives_days(column):
            cleaned[name] = dates.days_since_1970(column)
            spec["dates"].append(name)
        else:
            cleaned[name] = _read_column(column, name, ways)
        if pd.api.types.is_bool_dtype(column) and not is_factor(cleaned[name]):
            spec["logical"].append(name)
    return pd.DataFrame(cleaned, index=table.index), spec


def _with_degrees(table: pd.DataFrame, geometries: Mapping[str, Any]) -> pd.DataFrame:
    """With a longitude and a latitude for each column of points, given any `crs=` for it."""
    for name, crs in geometries.items():
        source = name if has(table, name) else getattr(table, "active_geometry_name", None)
        shapes = source and table[named_column(table, source, "spatial()")]
        if not hasattr(shapes, "crs"):
            raise DataError(
                f"spatial({name}) needs a GeoDataFrame, or sf points from R. For a plain table, "
                "name two columns, as in spatial(longitude, latitude)."
            )
        east, north = places.degrees(*places.points(shapes, crs and places.system(crs)))
        table = table.assign(**{f"{name}.longitude": east, f"{name}.latitude": north})
    return table


def complete(cleaned: pd.DataFrame) -> tuple[pd.DataFrame, list[Note]]:
    """The rows that miss no value, with only the levels that they hold."""
    table, notes = values.complete_rows(cleaned)
    for name in filter(lambda name: is_factor(table[name]), table):
        table[name] = table[name].cat.remove_unused_categories()
    return table, notes


def _read_column(column: pd.Series, name: str, ways: set[Use]) -> pd.Series:
    if "value" in ways and _holds_dates(column):
        raise DataError(
            f"Column {column.name!r} holds dates. Write as.numeric({name}) for a trend per day, or "
            f"factor({name}) for one effect for each date; or make a column of the year or the day "
            "of the year."
        )
    dated = not values.is_numeric(column) and "number" in ways and _gives_days(column)
    if "value" in ways or ("number" in ways and not dated):
        padded = ways == {"number"} and values.is_numeric(column)
        return values.numbers(column) if padded else covariates.read(column)
    return values.labels(column, by_case="factor" in ways)


def _gives_days(column: pd.Series) -> bool:
    """Whether as.numeric() has dates to convert."""
    if (stored := date_numbers.as_numbers(column)) is None:
        return dates.is_dates(column)
    named = date_numbers.says_date(column)
    is_serial = len(date_numbers.elapsed(stored, None, named)) == 1
    return is_serial or bool(date_numbers.run_together(stored, named))


def _holds_dates(column: pd.Series) -> bool:
    """Stricter than `is_dates`, since a factor's levels may be 'Mar2' or '1-2-3'."""
    if pd.api.types.is_numeric_dtype(column) or is_factor(column):
        return False
    written = values.text(column.dropna().head(100)).dropna()
    found = written.str.match(r"\d{4}-\d\d-\d\d|\d\d?[/.]\d\d?[/.]\d{2,4}$")
    found |= written.str.fullmatch(dates.WORDED)
    if date_numbers.says_date(column):
        found |= written.str.fullmatch(dates.YEARLESS)
    return bool(found.mean() > 0.5)


def pack(table: pd.DataFrame, dim: str = "row") -> tuple[xr.Dataset, dict[str, Any]]:
    """A cleaned table as numbered numeric arrays, and the levels of its labelled columns.

    Tables with different `dim` can be merged into one Dataset.
    """
    arrays, levels = values.pack(table, _stem(dim))
    arrays[f"{dim}_label"] = values.row_labels(table.index)
    return xr.Dataset({name: (dim, array) for name, array in arrays.items()}), levels


def unpack(data: xr.Dataset, spec: Mapping[str, Any], dim: str = "row") -> pd.DataFrame:
    """`spec` is that of `clean`, with the "levels" of `pack`."""
    table = values.unpack(data, _stem(dim), spec["sources"], spec["levels"])
    labels = f"{dim}_label"
    return pd.DataFrame(table, index=data[labels].values if labels in data else None)


def _stem(dim: str) -> str:
    return "column" if dim == "row" else f"{dim}_column"


def read_new(table: pd.DataFrame, spec: Mapping[str, Any], needed: Collection[str]) -> pd.DataFrame:
    """Rows to predict, read as the fitted ones were. Only the `needed` columns must be there."""
    if getattr(table, "active_geometry_name", None):
        table = _with_degrees(table, spec.get("geometries", {}))
    cleaned = {}
    for name, source in spec["sources"].items():
        if name in needed or has(table, source):
            column = table[named_column(table, source, "the prediction")]
        else:
            column = pd.Series(np.nan, index=table.index)
        if name in spec["levels"]:
            cleaned[name] = _spelt_as(column, spec["levels"][name])
        elif name in spec.get("dates", ()) and column.notna().any():
            cleaned[name] = dates.days_since_1970(column)
        elif dates.is_seasons(column):
            cleaned[name] = dates.read_years(column)
        else:
            cleaned[name] = values.numbers(column, codes=NEGATIVE_CODES)
    return pd.DataFrame(cleaned, index=table.index)


def _spelt_as(column: pd.Series, levels: list[values.Label]) -> pd.Series:
    codes, new = values.look_up(column, levels)
    labels = pd.Categorical.from_codes(codes, pd.Index([*levels, *new], dtype=object))
    return pd.Series(labels, index=column.index)

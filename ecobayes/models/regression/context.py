"""The table's times, places and sites, kept so that residuals can be checked along them even if
the formula does not use them. Nothing here may refuse a table."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ecobayes.formula import design
from ecobayes.maths import Array
from ecobayes.messages import DataError
from ecobayes.tables import columns, dates, values

TIMES = (
    ("(survey|sample|sampling|study)?(years?|yr)|jahr|ann[eé]e|año|ano", "season|winter"),
    ("(survey|sample|sampling|visit)?date(time)?|timestamp",),
    ("time|t|timestep|step", "days?|doy|dayofyear|julian(day)?", "weeks?|months?|hours?"),
    ("visit|occasion|session|survey|census",),
)
GROUPS = tuple(
    (f"({names})(id|name|code|number|no)?",)
    for names in (
        "site|station|lake|stream|colony|population|location",
        "plot|transect|quadrat|tank|cage",
        "block",
        "individual|animal|subject|series|nest|tree|id",
    )
)
PLACES = (
    (columns.LONGITUDE, columns.LATITUDE),
    (("(utm)?east(ing)?|utm[ex]|xcoord(inate)?",), ("(utm)?north(ing)?|utm[ny]|ycoord(inate)?",)),
    (("x",), ("y",)),
)


def pack(table: pd.DataFrame, spec: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Arrays for the model's data, and for its spec the column that each came from, and
    whether the coordinates are "projected"."""
    arrays, found = {}, dict[str, Any]()
    response = set(design.names_in([spec["response"]], spec["sources"]))
    taken = [spec["sources"][name] for name in response]

    def keep(key: str, column: pd.Series, numbers: Array) -> None:
        arrays[f"context_{key}"], found[key] = ("row", numbers), str(column.name)

    for i, names in enumerate(TIMES):
        for name in columns.matching(table, names, taken)[:1]:
            with suppress(DataError):
                keep(f"time_{i}", column := _only(table, name), _times(column))
    for i, names in enumerate(GROUPS):
        for name in columns.matching(table, names, list(spec["sources"].values()))[:1]:
            with suppress(DataError):
                column = _only(table, name)
                keep(f"group_{i}", column, values.encode(values.labels(column))[0])
    used = set(spec["sources"].values())
    for axes in _coordinates(table, taken):
        if sum(str(axis.name).lower() in ("x", "y") and axis.name in used for axis in axes) == 1:
            continue  # a predictor called x, beside some other y
        with suppress(DataError):
            east, north = (values.numbers(axis) for axis in axes)
            degrees = east.abs().max() <= 360 and north.abs().max() <= 90
            east = east * np.cos(np.radians(north.mean())) if degrees else east
            # A saved fit should not give away places that its formula does not use.
            east, north = east - east.min(), north - north.min()
            size = max(east.max(), north.max()) or 1.0
            keep("east", axes[0], east.to_numpy() / size)
            keep("north", axes[1], north.to_numpy() / size)
            found |= {} if degrees else {"projected": True}
            break
    return arrays, found


def _only(table: pd.DataFrame, name: str) -> pd.Series:
    """The first column of that name."""
    return table.iloc[:, list(table.columns).index(name)]


def _times(column: pd.Series) -> Array:
    read = dates.days_since_1970 if dates.is_dates(column) else dates.read_years
    return read(column).to_numpy(float)


def _coordinates(table: pd.DataFrame, taken: list[str]) -> list[list[pd.Series]]:
    pairs = [[columns.matching(table, names, taken)[:1] for names in axes] for axes in PLACES]
    found = [
        [_only(table, east[0]), _only(table, north[0])] for east, north in pairs if east and north
    ]
    for _, column in table.items():
        if column.dtype.name == "geometry":
            import shapely

            centres = shapely.centroid(np.asarray(column.array))
            centres[shapely.is_empty(centres)] = None
            axes = (shapely.get_x(centres), shapely.get_y(centres))
            found.append([pd.Series(axis, name=column.name) for axis in axes])
    return found


def unpack(data: xr.Dataset, spec: Mapping[str, Any]) -> dict[str, pd.Series]:
    """Each under its column's name. A fit of format 1 has none."""
    kept = spec.get("context", {}).items()
    return {k: pd.Series(data[f"context_{k}"].values, name=v) for k, v in kept if k != "projected"}

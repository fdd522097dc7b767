"""Data frames between R and pandas. Each column travels as plain values, with its gaps marked."""

import threading
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ecobayes.messages import DataError, listing

CONTRASTS = "ecobayes.contrasts"  # in `attrs`: the names of R's factors that have their own
INTEGER_NA = -(2**31)
# Set from R: which of these names are logical columns with an NA, in the user's data frames.
logical_gaps: Callable[[list[str]], Any] | None = None


def from_r(columns: Sequence[Mapping[str, Any]], rows: Any) -> pd.DataFrame:
    """A table whose index is R's row names."""
    table = pd.DataFrame(dict(enumerate(map(_from_r, columns))), pd.RangeIndex(len(rows)))
    table.columns = pd.Index([column["name"] for column in columns], dtype=str)
    table.index = pd.Index(rows if isinstance(rows, list) else np.array(rows, np.int64))
    table.attrs[CONTRASTS] = [column["name"] for column in columns if column.get("contrasts")]
    return table


def _from_r(column: Mapping[str, Any]) -> pd.Series:
    kind, gaps = column["kind"], np.array(column["gaps"], bool)
    if kind == "text":
        return pd.Series(column["values"], dtype=str).mask(gaps)
    numbers = pd.Series(np.where(gaps, np.nan, column["values"]))
    if kind == "factor":
        codes = numbers.fillna(0).astype(int) - 1
        return pd.Series(pd.Categorical.from_codes(codes, column["levels"], column["ordered"]))
    if kind == "time":
        return pd.to_datetime(numbers.mul(1e6).round(), unit="us")
    return numbers.astype({"logical": "boolean", "integer": "Int64", "number": "float64"}[kind])


def for_r(table: Any) -> dict[str, Any]:
    """The parts of a data frame, or of an sf table."""
    parts: dict[str, Any] = {"length": len(table)}
    if hasattr(type(table), "crs"):
        parts |= {"geometry": table.geometry.name, "crs": table.crs and table.crs.to_wkt()}
        table = table.to_wkt(rounding_precision=-1)
    rows = table.index
    if rows.is_unique and not rows.equals(pd.RangeIndex(len(rows))):
        numbered = rows.dtype.kind == "i" and rows.max() < 2**31
        parts["rows"] = rows.tolist() if numbered else list(map(str, rows))
    columns = [_for_r(column) | {"name": str(name)} for name, column in table.items()]
    return parts | {"columns": columns}


def _for_r(column: pd.Series) -> dict[str, Any]:
    kind, parts = pd.api.types.infer_dtype(column), {"gaps": column.isna().to_numpy(copy=True)}
    if kind == "categorical":
        parts |= {"levels": list(map(str, column.cat.categories)), "ordered": column.cat.ordered}
        kind, column = "factor", column.cat.codes + 1
    elif kind in ("datetime64", "date"):
        parts["zone"] = str(getattr(column.dtype, "tz", "UTC"))
        since = pd.to_datetime(column, utc=True) - pd.Timestamp(0, tz="UTC")
        kind, column = kind if kind == "date" else "time", since.dt.total_seconds()
    elif kind in ("boolean", "integer", "floating", "mixed-integer-float"):
        kind = "logical" if kind == "boolean" else "number"
    else:
        return parts | {"kind": "text", "values": list(map(str, column))}
    return parts | {"kind": kind, "values": column.to_numpy(float, copy=True, na_value=np.nan)}


def with_gaps(table: pd.DataFrame) -> pd.DataFrame:
    """A table that reticulate itself may have converted, as `r.table` in a Python chunk.

    It makes an integer NA the least integer, which we can undo, and a logical NA False.
    """
    if logical_gaps is None or threading.current_thread() is not threading.main_thread():
        return table
    flags = [name for name, dtype in table.dtypes.items() if dtype == np.dtype(bool)]
    if flags and (lost := logical_gaps(flags)):
        raise DataError(
            f"In R, column {listing(lost)} has an NA, which reticulate turns into FALSE. Pass the "
            "data frame straight to ecobayes from R, or convert it after setting "
            "options(reticulate.pandas_use_nullable_dtypes = TRUE)."
        )
    table = table.copy(deep=False)
    for position in np.flatnonzero(table.dtypes == np.dtype("int32")):
        column = table.iloc[:, position]
        table.isetitem(position, column.astype("Int64").mask(column == INTEGER_NA))
    return table

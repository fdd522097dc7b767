"""Codes that stand for a missing value: those that the user names, and those that look like it."""

from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

type Code = float | str
type Missing = Code | Iterable[Code] | Mapping[str, Code | Iterable[Code]] | None
type Codes = list[Code] | dict[str, list[Code]] | None

# The codes named for each column are in `attrs`, which a table hands to its columns and subsets.
NAMED = "ecobayes.missing"
NEGATIVE_CODES = (-99, -99.9, -99.99, -999, -999.9, -999.99, -9999, -9999.9, -9999.99, -99999)
NEGATIVE_CODES += (-999999, -888, -8888, -777, -7777, -6999, -7999, -32767, -32768)  # type: ignore[assignment]
UNLIKELY_VALUES = (*NEGATIVE_CODES, 9999, 9999.9, 99999, 999999, 32767, 65535)
USUAL_CODES = (*UNLIKELY_VALUES, -9, -9.99, 999, 999.9, 999.99)
RASTER_FILL = 0.99e20  # and beyond, to the edge of a 32-bit float: the empty pixels of many maps


def missing_codes(missing: Missing) -> Codes:
    """A builder's `missing=` as JSON values, to keep in its spec under "missing"."""
    if isinstance(missing, Mapping):
        return {str(column): _listed(codes) for column, codes in missing.items()}
    return None if missing is None else _listed(missing)


def _listed(codes: Any) -> list[Code]:
    listed = list(codes) if pd.api.types.is_list_like(codes) else [codes]
    if not all(isinstance(code, str | Real) and not isinstance(code, bool) for code in listed):
        raise ValueError(f"missing={codes!r} must list numbers or text, such as [-99, 'ND'].")
    return [code.strip() if isinstance(code, str) else float(code) for code in listed]


def blank(column: pd.Series, codes: list[Code]) -> pd.Series:
    """The column with NaN for each code, whether it holds the code as a number or as text."""
    numbers = pd.to_numeric(pd.Series(codes, dtype=object), errors="coerce").dropna()
    if column.dtype.kind in "iuf":
        held, found = column.astype(float).to_numpy(), np.zeros(len(column), bool)
    elif pd.api.types.is_string_dtype(column.dtype) or column.dtype == "category":
        written = column.astype("str").str.strip()
        held = pd.to_numeric(written.str.replace("−", "-"), errors="coerce").to_numpy(float)
        found = written.isin([code for code in codes if isinstance(code, str)]).to_numpy()
    else:
        return column
    for number in numbers:
        if abs(number) > RASTER_FILL:  # nobody types all its digits
            found = found | np.isclose(held, number, rtol=0.01)
        else:  # a 32-bit column holds -999.9 only roughly
            found = found | (held == number) | (held == float(np.float32(number)))
    return column.mask(found) if found.any() else column


def none_left(table: pd.DataFrame) -> pd.DataFrame:
    """Mark columns that have been read already, so that no value is taken for a code later."""
    table.attrs[NAMED] = {name: [] for name in table.columns}
    return table


def named_for(column: pd.Series) -> list[Code] | None:
    return column.attrs.get(NAMED, {}).get(column.name)


def suspects(column: pd.Series, numbers: pd.Series, codes: Iterable[float]) -> pd.Series:
    """Where the column's numbers hold one of `codes`, far from their other values."""
    if named_for(column) == [] or not (codes := list(codes)):
        return pd.Series(False, index=numbers.index)
    if any(isinstance(code, float) for code in named_for(column) or ()):
        # Whoever names one code may not know of a second.
        codes = [code for code in codes if code in UNLIKELY_VALUES]
    suspect = numbers.round(3).isin(codes) | (numbers.abs() > RASTER_FILL)
    if not suspect.any():
        return suspect
    if numbers[~suspect].isna().all():  # as in one row to predict
        return suspect & (numbers <= -999)
    low, high = numbers[~suspect].min(), numbers[~suspect].max()
    below = (numbers < low - (high - low) / 2) | (low >= 0)
    return suspect & ((numbers > high + (high - low)) | (below & (numbers < 0)))

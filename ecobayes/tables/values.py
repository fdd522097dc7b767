"""Read a column as numbers or labels, and account for the rows left out.

Each reader returns a Series with the column's name and row labels, and NaN where it is missing.
"""

import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ecobayes.messages import DataError, Note, count, listing, within_limit

type Label = int | float | str

MISSING_TEXT = ["", "na", "n/a", "#n/a", "nan", "<na>", "nat", "null", "none", "-", "."]
MISSING_CODES = (999, -999, 9999, -9999, -99999)
R_INTEGER_NA = -(2**31)
MOST_LABELS = 500_000


def rows(flagged: pd.Series) -> str:
    """'807 rows (first: row 14)', for a boolean Series."""
    return f"{count(flagged.sum(), 'row')} (first: row {flagged.idxmax()})"


def refuse(column: pd.Series, flagged: pd.Series, cause: str) -> None:
    """Raise a DataError that names the column, first value and rows, if any row is flagged."""
    if flagged.any():
        first = column[flagged].iloc[0]
        value = f"{first:.10g}" if isinstance(first, float) else listing([first])
        more = " and the like" if column[flagged].nunique() > 1 else ""
        raise DataError(f"Column {column.name!r} holds {value}{more} in {rows(flagged)}, {cause}")


def text(column: pd.Series) -> pd.Series:
    """The column as trimmed text, with the usual spellings of 'missing' as NaN."""
    trimmed = column.astype("str").str.strip()
    return trimmed.mask(trimmed.str.lower().isin(MISSING_TEXT))


def is_numeric(column: pd.Series) -> bool:
    """Whether most of the column is numbers, however spelt. A categorical is not."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return False
    if pd.api.types.is_numeric_dtype(column):
        return True
    pattern = r"[-+−]?[\d.,]*\d[.,]?([eE][-+]?\d+)?"
    return bool(text(column).dropna().str.fullmatch(pattern).mean() > 0.5)


def numbers(column: pd.Series, *, codes: Sequence[int] = MISSING_CODES) -> pd.Series:
    """The column as finite floats. Any of `codes` that lies far from the rest is refused."""
    if pd.api.types.is_numeric_dtype(column):
        values = column.astype("float64")
    else:
        written = text(column).str.replace("−", "-")
        spelt = written.str.lower().replace({"true": "1", "false": "0"})
        values = pd.to_numeric(spelt, errors="coerce").astype("float64")
        unread = values.isna() & written.notna()
        refuse(
            column,
            unread & written.str.fullmatch(r"[-+]?[\d.]*(,\d+)+(\.\d+)?"),
            "a number with a comma. Read the file with pandas.read_csv(..., decimal=','), "
            "or with thousands=',' if the comma separates thousands.",
        )
        refuse(column, unread, "which is not a number. Correct it, or leave the cell empty.")
    values = values.mask(values == R_INTEGER_NA)
    refuse(values, np.isinf(values), "which is not finite. If it means missing, use NaN.")
    suspect = values.isin(codes)
    if suspect.any() and (rest := values[~suspect].dropna()).size:
        reach = rest.max() - rest.min()
        apart = (values > rest.max() + reach) | (values < rest.min() - reach)
        negative_alone = (values < 0) & (rest.min() >= 0)
        refuse(
            values,
            suspect & (apart | negative_alone),
            "far from its other values. If that code means missing, replace it with NaN.",
        )
    return values


def counts(column: pd.Series, *, codes: Sequence[int] = MISSING_CODES) -> pd.Series:
    """The column as whole numbers from zero up, held as floats."""
    values = numbers(column, codes=codes)
    refuse(values, values < 0, "but a count cannot be negative.")
    refuse(values, (values - values.round()).abs() > 1e-8, "but a count is a whole number.")
    return values.round()


def label(value: Any) -> Label | None:
    """One cell as a label: 12.0 and '12' are 12, and stray spaces go."""
    if pd.isna(value):
        return None
    written = " ".join(unicodedata.normalize("NFC", str(value)).split())
    # pandas reads NA as missing unless told not to, but misses it after a comma and a space.
    if written != value and written in ("NA", "N/A", "NaN"):
        return None
    try:
        number = float(written)
    except ValueError:
        return written or None
    whole = written.removesuffix(".0")
    if whole.removeprefix("-").isdecimal() and str(int(whole)) == whole:
        return None if number == R_INTEGER_NA else int(whole)
    return number if np.isfinite(number) and str(number) == written else written


def labels(column: pd.Series) -> pd.Series:
    """The column as a categorical: sorted, or in the order that it already has."""
    codes, seen = pd.factorize(column, sort=isinstance(column.dtype, pd.CategoricalDtype))
    advice = "If it only numbers the rows, leave it out. If not, merge some labels."
    within_limit(len(seen), MOST_LABELS, f"labels in column {column.name!r}", advice)
    tidy = [label(value) for value in seen.tolist()]
    levels = list(dict.fromkeys(level for level in tidy if level is not None))
    if not isinstance(column.dtype, pd.CategoricalDtype):
        levels.sort(key=lambda level: (isinstance(level, str), level))
    position = {level: code for code, level in enumerate(levels)}
    recoded = np.array([-1 if level is None else position[level] for level in tidy] + [-1])
    values = pd.Categorical.from_codes(recoded[codes], pd.Index(levels, dtype=object))
    result = pd.Series(values, index=column.index, name=column.name)
    spellings: dict[str, Label] = {}
    for level in levels:
        twin = spellings.setdefault(str(level).casefold(), level)
        if twin != level:
            refuse(
                result,
                result == level,
                f"and also {twin!r}, which differs only by case. Spell them alike if they are "
                "the same, or rename one.",
            )
    return result


def encode(column: pd.Series) -> tuple[NDArray[np.int64], list[Label]]:
    """Codes from zero, and the levels in use, of a column read by `labels`."""
    used = column.cat.remove_unused_categories()
    return used.cat.codes.to_numpy(np.int64), used.cat.categories.tolist()


def look_up(column: pd.Series, levels: Sequence[Label]) -> tuple[NDArray[np.int64], list[Label]]:
    """Codes of a raw column among known levels, and its new labels, whose codes follow on.

    Missing labels get -1.
    """
    codes, seen = encode(labels(column))
    known = {str(level).casefold(): code for code, level in enumerate(levels)}
    new = [level for level in seen if str(level).casefold() not in known]
    known |= {str(level).casefold(): len(levels) + i for i, level in enumerate(new)}
    return np.array([known[str(level).casefold()] for level in seen] + [-1])[codes], new


def complete_rows(table: pd.DataFrame) -> tuple[pd.DataFrame, list[Note]]:
    """The rows with a value in every column, and a note on those left out."""
    missing = table.isna()
    dropped = missing.any(axis=1)
    if not dropped.any():
        return table, []
    causes = ", ".join(f"{name!r} in {rows(gaps)}" for name, gaps in missing.items() if gaps.any())
    if dropped.all():
        raise DataError(f"No row has all the values needed. Missing: {causes}.")
    detail = f"Left out {dropped.sum():,} of {count(len(table), 'row')}. Missing: {causes}."
    return table[~dropped], [Note("missing values", True, detail)]


def pack(table: pd.DataFrame, prefix: str) -> tuple[dict[str, Any], dict[str, list[Label]]]:
    """Read columns as numbered arrays that netCDF can hold, and the levels of those with labels."""
    arrays, levels = {}, {}
    for i, (name, column) in enumerate(table.items()):
        if isinstance(column.dtype, pd.CategoricalDtype):
            column, levels[str(name)] = encode(column)
        arrays[f"{prefix}_{i}"] = np.asarray(column)
    return arrays, levels


def unpack(
    data: Mapping[Any, Any], prefix: str, names: Iterable[str], levels: Mapping[str, list[Label]]
) -> dict[str, Any]:
    columns = {name: data[f"{prefix}_{i}"].values for i, name in enumerate(names)}
    return columns | {
        name: pd.Categorical.from_codes(columns[name], pd.Index(own, dtype=object))
        for name, own in levels.items()
    }

"""Read a column as numbers or labels, and account for the rows left out.

Each reader returns a Series with the column's name and row labels, and NaN where it is missing.
"""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ecobayes.messages import DataError, Note, count, listing, within_limit
from ecobayes.tables import missing
from ecobayes.tables.collation import alphabetical

type Label = int | float | str

MISSING_MARKS = ["-", "--", "---", "–", "—", "−", ".", "?", "n/a", "#n/a", "<na>"]
MISSING_TEXT = ["", "na", "nan", "nat", "null", "none", *MISSING_MARKS]
MISSING_CODES = missing.USUAL_CODES
NUMBER = r"[-+−]?[\d.,]*\d[.,]?(?:[eE][-+]?\d+)?"
THOUSANDS = "[-+−]?[1-9]\\d{0,2}(?:[ \u00a0\u2009\u202f'’]\\d{3})+(?:[.,]\\d+)?"
UNIT = (
    "[ \u00a0\u202f]?(?:%|‰|['\"′″]|[°º] ?[CFNSEW]?|(?:[kcmµμun]?[mgl]|m?L|t|ha|ft|in|mi|lbs?|oz|s"
    "|sec|min|h|hrs?|days?|yrs?|years?|ppm|ppt|masl)[23²³]?(?:/\\w+| .+[-−⁻][123¹²³])*\\.?)"
)
SPREADSHEET_ERRORS = ["#ref!", "#value!", "#name?", "#div/0!", "#num!", "#null!"]
# Full-width letters and digits, as East Asian keyboards type them, and marks that cannot be seen.
LOOKALIKES = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | {0x200B: None, 0xFEFF: None}
MIDNIGHT = re.compile(r"(\d{4}-\d\d-\d\d)[ T]00:00:00(?:[+-]\d\d:\d\d)?")  # a date, held as a time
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
    trimmed = column.astype("str")
    if trimmed.str.contains("[\uff01-\uff5e\u200b\ufeff]").any():
        trimmed = trimmed.str.translate(LOOKALIKES)
    trimmed = trimmed.str.strip()
    return trimmed.mask(trimmed.str.lower().isin(MISSING_TEXT))


def is_numeric(column: pd.Series) -> bool:
    """Whether most of the column is numbers, however spelt. A categorical is not."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return False
    if pd.api.types.is_numeric_dtype(column):
        return True
    written = text(column).dropna()
    plain = written.str.fullmatch(f"{NUMBER}|{THOUSANDS}")
    return bool(plain.mean() > 0.5 or (plain | _has_unit(written)).mean() > 0.8)


def _has_unit(written: pd.Series) -> pd.Series:
    others = rf"[$€£] ?{NUMBER}|\d+\.\d+ ?[NSEW]|{NUMBER} ?± ?{NUMBER}"
    return written.str.fullmatch(f"(?:{NUMBER}|{THOUSANDS}){UNIT}|{others}")


def numbers(column: pd.Series, *, codes: Sequence[float] = MISSING_CODES) -> pd.Series:
    """The column as finite floats. Any of `codes` that lies far from the rest is refused."""
    values = column.astype("float64") if pd.api.types.is_numeric_dtype(column) else _spelt(column)
    values = values.mask(values == R_INTEGER_NA)
    refuse(values, np.isinf(values), "which is not finite. If it means missing, use NaN.")
    _refuse_codes(values, missing.suspects(column, values, codes), "far from its other values")
    return values


def _refuse_codes(values: pd.Series, suspect: pd.Series, why: str) -> None:
    if suspect.any():
        codes = ", ".join(f"{float(code):.7g}" for code in values[suspect].unique())
        advice = (
            f"If that code means missing, make it NaN or build the model with missing=[{codes}]. "
            f"If it is real, use missing=[], or missing={{{values.name!r}: []}} for this column."
        )
        refuse(values, suspect, f"{why}. {advice}")


def _spelt(column: pd.Series) -> pd.Series:
    written = text(column).str.replace("−", "-")
    written = written.mask(
        written.str.fullmatch(THOUSANDS), written.str.replace(r"[^\d.,+\-]", "", regex=True)
    )
    spelt = written.str.lower().replace({"true": "1", "false": "0"})
    values = pd.to_numeric(spelt, errors="coerce").astype("float64")
    unread = values.isna() & written.notna()
    if not unread.any():
        return values
    if (with_unit := unread & _has_unit(written)).any():
        unit = re.sub(NUMBER, "", written[with_unit].iloc[0], count=1).strip()
        refuse(
            column,
            with_unit,
            f"a number with the unit {unit!r}. Remove the unit from the cells. If they are "
            "classes, make the column categorical (a factor).",
        )
    refuse(
        column,
        unread & written.str.fullmatch(r"[-+]?[\d.]*(,\d+)+(\.\d+)?"),
        "a number with a comma. Read the file with pandas.read_csv(..., decimal=','), "
        "or with thousands=',' if the comma separates thousands.",
    )
    first = written[unread].iloc[0]
    if values.isna().all() and written.nunique() <= 2:
        refuse(column, unread, "which is not a number. For two outcomes, make a column of 1 and 0.")
    is_amount = re.search(r"\d", first) and not first.startswith("#")
    advice = "leave the cell empty" if is_amount else f"pass missing=[{first!r}]"
    refuse(
        column,
        unread,
        f"which is not a number. Correct it, or {advice} if no value was recorded. If the column "
        "holds classes, make it categorical (a factor).",
    )
    return values


def counts(column: pd.Series, *, codes: Sequence[float] = MISSING_CODES) -> pd.Series:
    """The column as whole numbers from zero up, held as floats."""
    values = numbers(column, codes=codes)
    refuse(values, values < 0, "but a count cannot be negative.")
    refuse(values, (values - values.round()).abs() > 1e-8, "but a count is a whole number.")
    return values.round()


def label(value: Any) -> Label | None:
    """What identifies a label, however it is typed: 12.0 and '12' are 12, and stray spaces go.

    Levels keep the user's own spelling, so compare two labels through this function.
    """
    if pd.isna(value):
        return None
    written = " ".join(unicodedata.normalize("NFC", str(value)).translate(LOOKALIKES).split())
    # pandas reads NA as missing unless told not to, but misses it after a comma and a space.
    if written != value and written in ("NA", "N/A", "NaN"):
        return None
    if midnight := MIDNIGHT.fullmatch(written):
        return midnight[1]
    try:
        number = float(written)
    except ValueError:
        return written or None
    whole = written.removesuffix(".0")
    if whole.removeprefix("-").isdecimal() and str(int(whole)) == whole:
        return None if number == R_INTEGER_NA else int(whole)
    return number if np.isfinite(number) and str(number) == written else written


def labels(column: pd.Series, *, known: Sequence[Label] = (), by_case: bool = False) -> pd.Series:
    """The column as a categorical: sorted as in R, or in the order that it already has.

    Labels that differ only by case are refused, unless the column is categorical or `by_case` is
    set. A dash is missing, unless it is `known` to a fit or stands beside a plus.
    """
    is_factor = isinstance(column.dtype, pd.CategoricalDtype)
    codes, seen = pd.factorize(column, sort=is_factor)
    advice = "If it only numbers the rows, leave it out. If not, merge some labels."
    within_limit(len(seen), MOST_LABELS, f"labels in column {column.name!r}", advice)
    cells = seen.tolist()
    keys = [label(cell) for cell in cells]
    if missing.named_for(column) != []:
        marks = {*MISSING_MARKS, *SPREADSHEET_ERRORS} - {str(level).lower() for level in known}
        marks -= {"-", "−", "–", "--"} if "+" in keys else set()
        keys = [None if isinstance(key, str) and key.lower() in marks else key for key in keys]
    # Of a label's spellings, the commonest comes back, so that results join to the user's table.
    all_text = all(isinstance(cell, str) for cell in cells)
    uses = np.bincount(codes + 1, minlength=len(cells) + 1)[1:]
    typed: dict[Label, list[tuple[int, Label]]] = {}
    for cell, key, n in zip(cells, keys, uses.tolist(), strict=True):
        if key is not None:
            as_text = isinstance(cell, str) and (all_text or isinstance(key, str))
            typed.setdefault(key, []).append((-n, cell.strip() if as_text else key))
    order = list(typed)
    if not is_factor:
        any_text = any(isinstance(key, str) for key in order)
        order.sort(key=lambda key: alphabetical(str(key)) if any_text else key)
    position = {key: code for code, key in enumerate(order)}
    recoded = np.array([-1 if key is None else position[key] for key in keys] + [-1])
    levels = pd.Index([min(typed[key])[1] for key in order], dtype=object)
    values = pd.Categorical.from_codes(recoded[codes], levels)
    result = pd.Series(values, index=column.index, name=column.name)
    if not (is_factor or by_case or known):
        _refuse_twins(result)
    negative = [key for key in order if not isinstance(key, str) and key < 0]
    coded = len(negative) == 1 and negative[0] in missing.NEGATIVE_CODES
    if coded and not (is_factor or known) and missing.named_for(column) != []:
        _refuse_codes(result, result == levels[position[negative[0]]], "unlike its other labels")
    return result


def _refuse_twins(column: pd.Series) -> None:
    spellings: dict[str, Label] = {}
    for level in column.cat.categories:
        twin = spellings.setdefault(str(label(level)).casefold().rstrip(".,;"), level)
        if twin != level:
            refuse(
                column,
                column == level,
                f"and also {twin!r}, which differs only by case or a final stop. Spell them alike "
                "if they are the same. If they differ, as genotypes do, make the column "
                "categorical (a factor).",
            )


def encode(column: pd.Series) -> tuple[NDArray[np.int64], list[Label]]:
    """Codes from zero, and the levels in use, of a column read by `labels`."""
    used = column.cat.remove_unused_categories()
    return used.cat.codes.to_numpy(np.int64), used.cat.categories.tolist()


def look_up(column: pd.Series, levels: Sequence[Label]) -> tuple[NDArray[np.int64], list[Label]]:
    """Codes of a raw column among known levels, and its new labels, whose codes follow on.

    Missing labels get -1.
    """
    codes, seen = encode(labels(column, known=levels))
    exact = {label(level): code for code, level in enumerate(levels)}
    folded: dict[str, int | None] = {}
    for key, code in exact.items():  # case is ignored, unless it tells two levels apart
        folded[str(key).casefold()] = None if str(key).casefold() in folded else code
    found: list[int] = []
    new: list[Label] = []
    for level in seen:
        key = label(level)
        if (match := exact.get(key, folded.get(str(key).casefold()))) is None:
            match = len(levels) + len(new)
            new.append(level)
        found.append(match)
    return np.array([*found, -1])[codes], new


def complete_rows(table: pd.DataFrame) -> tuple[pd.DataFrame, list[Note]]:
    """The rows with a value in every column, and a note on those left out."""
    table = missing.none_left(table.copy(deep=False))
    absent = table.isna()
    dropped = absent.any(axis=1)
    if not dropped.any():
        return table, []
    causes = ", ".join(f"{name!r} in {rows(gaps)}" for name, gaps in absent.items() if gaps.any())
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


def row_labels(index: pd.Index) -> np.ndarray:
    """A table's row labels as an array that netCDF can hold."""
    if index.inferred_type == "integer":
        return index.to_numpy(np.int64)
    if isinstance(index.dtype, np.dtype) and index.dtype.kind in "fM":
        return index.to_numpy()
    return index.astype("str").to_numpy(object)


def unpack(
    data: Mapping[Any, Any], prefix: str, names: Iterable[str], levels: Mapping[str, list[Label]]
) -> dict[str, Any]:
    columns = {name: data[f"{prefix}_{i}"].values for i, name in enumerate(names)}
    return columns | {
        name: pd.Categorical.from_codes(columns[name], pd.Index(known, dtype=object))
        for name, known in levels.items()
    }

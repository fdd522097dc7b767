"""Columns that are one name and a number, such as det1, det2 and det3."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from ecobayes.messages import DataError, listing
from ecobayes.tables import values
from ecobayes.tables.columns import has, named_column, plain
from ecobayes.tables.missing import NAMED, named_for

type Number = tuple[str, ...]  # the runs of digits after the name, as written

GAP = r"[\s._\-\ufeff]*"
WORDS = {"yes": 1, "y": 1, "present": 1, "seen": 1, "detected": 1, "caught": 1, "t": 1, "true": 1}
WORDS |= {"no": 0, "n": 0, "absent": 0, "not seen": 0, "not detected": 0, "f": 0, "false": 0}


def find(table: pd.DataFrame, stem: str) -> dict[Number, str]:
    """The columns, by number and in the table's order, if there are two or more."""
    # A letter or a word may say what each number counts: det_y1_v2.
    pattern = GAP.join(["", *map(re.escape, plain(stem)), ""])
    pattern += (
        r"((?:\d+|(?<=[\s._\-])(?:[a-z]|visit|survey|year|season)\d+)(?:[a-z\s._\-]*\d+)?)\s*"
    )
    found: dict[Number, str] = {}
    for column in table.columns:
        if match := re.fullmatch(pattern, column, re.IGNORECASE):
            number = tuple(re.findall(r"\d+", match[1]))
            if number in found:
                raise DataError(f"Columns {listing([found[number], column])} have the same number.")
            found[number] = column
    if has(table, stem) and found:
        # pandas and R make a repeated header unique as det, det.1, det.2.
        bare = named_column(table, stem, "the formula")
        if list(found.values()) != [f"{bare}.{i + 1}" for i in range(len(found))]:
            return {}
        found = {(str(i),): column for i, column in enumerate([bare, *found.values()], 1)}
    return found if len(found) > 1 else {}


def span(columns: Sequence[str]) -> str:
    """'det1, det2, det3', or 'det1, det2 ... det9'."""
    return ", ".join(columns) if len(columns) < 4 else f"{columns[0]}, {columns[1]} … {columns[-1]}"


def stack(table: pd.DataFrame, columns: Sequence[str | None], name: str) -> pd.Series:
    """The columns end to end, with the table's row labels. None stands for an empty one."""
    filled = [c for c in columns if c is not None and table[c].notna().any()]
    if not filled:
        raise DataError(f"The columns for {name!r} are empty.")
    pieces = pd.concat([table[column] for column in filled], ignore_index=True)
    starts = np.array(
        [filled.index(c) * len(table) if c in filled else -len(table) for c in columns]
    )
    stacked = pieces.reindex((starts[:, None] + np.arange(len(table))).ravel())
    stacked.attrs = table.attrs
    return renamed(stacked.set_axis(np.tile(table.index, len(columns))).rename(filled[0]), name)


def renamed(column: pd.Series, name: str) -> pd.Series:
    """With the codes for missing that the user gave it."""
    codes, column = named_for(column), column.rename(name)
    column.attrs[NAMED] = {} if codes is None else {name: codes}
    return column


def together(columns: Sequence[pd.Series], index: pd.Index) -> pd.DataFrame:
    """Columns with the same row labels as one table, each with its own codes for missing."""
    table = pd.DataFrame({c.name: c.array for c in columns}, index=index)
    codes = {c.name: named_for(c) for c in columns if named_for(c) is not None}
    table.attrs = {k: v for c in columns for k, v in c.attrs.items()} | {NAMED: codes}
    return table


def detections(column: pd.Series) -> pd.Series:
    """Counts, logicals or words as 1 and 0, with NaN where there was no survey."""
    if not pd.api.types.is_numeric_dtype(column):
        written = values.text(column)
        column = written.str.lower().map({k: str(v) for k, v in WORDS.items()}).fillna(written)
    counts = values.numbers(column)
    advice = "If it means that there was no survey, name it in missing=."
    values.refuse(counts, counts < 0, f"but a detection is a count, or 0 or 1. {advice}")
    return counts.mask(counts > 0, 1.0)

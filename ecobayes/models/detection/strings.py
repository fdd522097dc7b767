"""Histories written as strings, as MARK and PRESENCE keep them."""

import numpy as np
import pandas as pd

from ecobayes.maths import Array
from ecobayes.messages import Note, count, within_limit
from ecobayes.models.detection.records import NOT_MADE
from ecobayes.tables import values

MOST_VALUES = 4_000_000
EXACT_DIGITS = 15  # in a floating-point number, and in a spreadsheet
AS_TEXT = "Read the column as text: pandas.read_csv(..., dtype={{{!r}: str}}), or colClasses= in R."


def are_histories(column: pd.Series) -> bool:
    """Rather than counts, which would hold other digits by the time that they reached 100."""
    written = values.text(column).dropna()
    if pd.api.types.is_numeric_dtype(column) or not written.str.match(r"0\d").any():
        written = written.str.removesuffix(".0")
        if not (written.str.len() > 2).any():
            return False
    return bool(written.str.fullmatch(r"[01. \-]+|1\.[01]*e\+\d+").all())


def read(column: pd.Series) -> tuple[Array, list[Note]]:
    """Histories such as '0101', with '.' for an occasion on which nobody looked."""
    advice = AS_TEXT.format(column.name)
    if column.dtype.kind == "f":
        inexact = (column >= 10.0**EXACT_DIGITS * 2) | (column % 1 > 0)
        values.refuse(column, inexact, f"which has lost digits by being read as a number. {advice}")
        column = column.astype("int64")
    written = values.text(column).str.replace(r"[\s,;'\"]", "", regex=True).str.replace("-", ".")
    values.refuse(
        column,
        written.str.fullmatch(r"[\d.]+[eE]\+?\d+"),
        "which a spreadsheet has rounded. Go back to the source, and keep the column as text.",
    )
    values.refuse(
        column,
        ~written.str.fullmatch(r"[01.]+"),
        "but a history is made of 1 for a detection, 0 for none, and '.' for no survey. Write any "
        "other detection as 1; in survival, name animals that were not released with released=.",
    )
    lengths, notes = written.str.len(), []
    longest = int(lengths.max())
    within_limit(
        len(column) * longest, MOST_VALUES, "places in the histories", "Fit them in parts."
    )
    if (short := lengths < longest).any():
        if (written.str.match("[0.]") & (written != "0")).any():
            usual = int(lengths.mode().iloc[0])
            values.refuse(
                column, lengths != usual, f"but the other histories have {usual} occasions."
            )
        written = written.str.zfill(longest)
        detail = (
            f"{column.name!r} was read as numbers, so the leading zeros of "
            f"{count(short.sum(), 'row')} were put back, to make {longest} occasions."
        )
        notes.append(Note("histories", True, detail))
    characters = np.frombuffer("".join(written).encode(), "S1").reshape(len(written), -1)
    return np.where(characters == b".", NOT_MADE, characters == b"1").astype(np.int8), notes

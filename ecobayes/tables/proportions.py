"""Successes given as a share of their trials, as in R's glm(p ~ x, weights = n)."""

import numpy as np
import pandas as pd

from ecobayes.messages import Note
from ecobayes.tables import values


def are_shares(column: pd.Series) -> bool:
    """Whether numbers run from 0 to 1, with some between. Only 0s and 1s are counts."""
    return bool(column.max() <= 1 and column.between(1e-8, 1 - 1e-8).any())


def successes(column: pd.Series, trials: pd.Series) -> pd.Series:
    """Counts, from complete rows of counts or of proportions, which may have been rounded."""
    if not are_shares(column):
        if (column % 1 > 1e-8).mean() > 0.2 and column.max() <= 100:
            cause = "but a count is a whole number. If it is a percentage, divide it by 100."
            values.refuse(column, column % 1 > 1e-8, cause)
        return values.counts(column, codes=())
    values.refuse(column, column < 0, "but a proportion cannot be negative.")
    counts = (column * trials).round().rename(column.name)
    # Spreadsheets round to so many decimals or so many digits, so each value has its own margin.
    margin = np.select([column.round(d) == column for d in (2, 3, 4)], [5e-3, 5e-4, 5e-5], 5e-6)
    cause = f"which is not a whole number of successes out of the trials in {trials.name!r}."
    values.refuse(column, (counts / trials - column).abs() > margin + 1e-12, cause)
    return counts


def note(name: str) -> Note:
    return Note(
        "proportions", True, f"{name!r} holds proportions, which were multiplied by the trials."
    )

"""Why a fix is left out."""

from enum import IntEnum

import pandas as pd

from ecobayes.messages import Note
from ecobayes.tables import values


class Reason(IntEnum):
    """Fits save these numbers. A name, in lower case, is what `summary("fixes")` shows."""

    KEPT = 0
    MISSING_VALUE = 1
    FLAGGED = 2
    AT_ZERO = 3
    DUPLICATE = 4
    JUMP = 5
    OUTSIDE_DEPLOYMENT = 6
    NOT_ON_AN_ANIMAL = 7
    AFTER_DEATH = 8


def note(check: str, flagged: pd.Series, why: str) -> list[Note]:
    return [Note(check, True, f"Left out {values.rows(flagged)} {why}.")] if flagged.any() else []

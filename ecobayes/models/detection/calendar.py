"""Field seasons, which may run over New Year."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from ecobayes.formula import design
from ecobayes.formula.expressions import is_factor, uses
from ecobayes.formula.syntax import Formula
from ecobayes.messages import Note
from ecobayes.models.detection.numbered import renamed
from ecobayes.tables import dates, values

LEAST_OFF_SEASON = 120  # days, for a year's fieldwork to count as one season


def off_season(times: pd.Series) -> tuple[int, int]:
    """The day of the year on which field years are taken to start, and the off-season's length.

    That is 1 January, unless the work is much quieter at another time.
    """
    days = np.unique(times.dropna().dt.day_of_year)
    gaps = np.diff(days, prepend=days[-1] - 365)
    longest = int(gaps.argmax())
    if gaps[longest] < max(2 * gaps[0], 30):
        return 1, int(gaps[0])
    return int(days[longest] - gaps[longest] // 2), int(gaps[longest])


def field_year(times: pd.Series, start: int) -> pd.Series:
    """The calendar year in which each time's field year began."""
    return times.dt.year - (times.dt.day_of_year < start)


def field_day(times: pd.Series, start: int) -> pd.Series:
    """The day of the year, which runs on past 365 until the next field year."""
    days = times.dt.day_of_year
    return (days + 365 * (days < start)).astype(float)


def with_days(
    columns: Mapping[str, pd.Series], formulas: Iterable[Formula]
) -> tuple[list[pd.Series], dict[str, int], list[Note]]:
    """The columns under their names, with dates that a formula uses as numbers made field days.

    Also the day on which field years start, for each of those.
    """
    read = [use for f in formulas for atom in design.atoms(f)[0] for use in uses(atom)]
    found, starts, notes = [], {}, []
    for name, column in columns.items():
        ways = {way for other, way in read if other == name}
        if ways == {"value"} and not values.is_numeric(column) and _holds_dates(column):
            times = dates.dates(column)
            starts[name] = off_season(times)[0]
            column = field_day(times, starts[name])
            runs_on = ", and runs on past 365 in January" * (starts[name] > 1)
            notes.append(Note("dates", True, f"{name!r} is taken as the day of the year{runs_on}."))
        found.append(renamed(column, name))
    return found, starts, notes


def _holds_dates(column: pd.Series) -> bool:
    """Stricter than `is_dates`, since a factor's levels may be 'Mar2'."""
    if pd.api.types.is_datetime64_any_dtype(column):
        return True
    with_year = values.text(column.dropna().head(100)).str.contains(r"\d{4}").mean() > 0.5
    return not is_factor(column) and bool(with_year) and dates.is_dates(column)

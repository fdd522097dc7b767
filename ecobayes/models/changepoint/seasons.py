"""Events given as dates or days of the year, in seasons that may cross New Year."""

import re

import numpy as np
import pandas as pd

from ecobayes.messages import Note, count, listing
from ecobayes.models.changepoint.records import far_out
from ecobayes.tables import missing, values
from ecobayes.tables.columns import plain
from ecobayes.tables.dates import calendar_day

DAY_NAMES = (
    r".*(doy|dayofyear|yday|julianday|jday|ordinalday).*|(first|peak|full)?"
    r"(bloom|flower(ing)?|leaf(out|ing)?|budburst|arrival|onset|emergence|ice(on|off|in|out))"
    r"(day|date)?|.*date|day"
)


def are_days(column: pd.Series) -> bool:
    """Whether numbers are days of the year, going by the column's name or their pattern."""
    known = column.dropna()
    known = known[~known.isin(values.MISSING_CODES)]
    if re.fullmatch(DAY_NAMES, plain(column.name)):
        return bool(known.between(1, 366).mean() > 0.5 and known.max() > 1)
    at_both_ends = known.min() <= 31 and known.max() >= 335 and not known.between(100, 270).any()
    return bool(at_both_ends and known.between(1, 366).all() and (known % 1 == 0).all())


def read_days(column: pd.Series) -> pd.Series:
    """Days before 1 or after 366 may run on from a season's first year, but not by any amount."""
    days = values.numbers(column, codes=())
    cause = "which is not a day of the year. If it is a code for missing, name it with missing=."
    values.refuse(days, (days < -200) | (days > 600), cause)
    rest = days[~days.isin([0, -1, -9, *missing.NEGATIVE_CODES])]
    if rest.min() > 45 and rest.max() < 320 and missing.named_for(column) != []:
        values.refuse(days, days <= 0, cause)
    return values.numbers(column)


def season_start(days: pd.Series) -> float | None:
    """The day that parts one season from the next, if the events lie on both sides of New Year."""
    seen = np.unique(days.dropna())
    if len(seen) < 2 or seen[0] < 0 or seen[-1] > 366:
        return None
    widest = np.diff(seen).argmax()
    gap, over_new_year = seen[widest + 1] - seen[widest], seen[0] + 365 - seen[-1]
    start = float(seen[widest] + gap / 2)
    # One stray record late in the year does not make a spring event a winter one.
    both_sides = over_new_year < 60 or 0.1 <= (days < start).sum() / days.count() <= 0.9
    return start if gap > max(90, 1.5 * over_new_year) and both_sides else None


def from_dates(events: pd.Series, years: pd.Series | None) -> tuple[pd.Series, pd.Series, bool]:
    """Days from 1 January of each season's first year; the times; whether seasons cross."""
    days = events.dt.day_of_year.astype(float)
    start = season_start(days)
    season = (events.dt.year - (days < (start or 0))).astype(float)
    days += (season < events.dt.year) * (365 + _leap(season))
    # A year column that only repeats the date's year would part December from January.
    dated = events.notna()
    if years is None or (np.floor(years[dated].dropna()) - events.dt.year).dropna().eq(0).all():
        years = season if years is None else season.where(dated, years).where(years.notna())
    return days, years, start is not None


def from_days(
    days: pd.Series, years: pd.Series | None, sites: pd.Series
) -> tuple[pd.Series, pd.Series, bool]:
    """As `from_dates`, for days of the year."""
    start = season_start(days)
    if start is None:
        return days, years, bool(days.max() > 366)
    late = days < start
    if years is None:
        return days + 365 * late, years, True

    def clashes(season: pd.Series) -> int:
        return int(late[days.notna()].groupby([sites, season]).nunique().gt(1).sum())

    # Calendar years show themselves by holding the end of one season and the start of the next.
    if clashes(years - late) < clashes(years):
        years = years - late
    return days + late * (365 + _leap(np.floor(years))), years, True


def _leap(years: pd.Series) -> pd.Series:
    return (years % 4 == 0) & ((years % 100 != 0) | (years % 400 == 0))


def notes(days: pd.Series, crosses: bool) -> list[Note]:
    found = []
    if crosses:
        detail = (
            f"{days.name!r} falls on both sides of New Year, so days count from 1 January of the "
            "season's first year: day 368 is 3 January."
        )
        found.append(Note("New Year", True, detail))
    lower, upper = far_out(days.to_numpy())
    if (
        far := (days < min(lower, days.median() - 60)) | (days > max(upper, days.median() + 60))
    ).any():
        examples = listing((calendar_day(day) for day in days[far]), 4).replace("'", "")
        detail = (
            f"{days.name!r} has {count(far.sum(), 'outlier')} far outside the usual season, in "
            f"{values.rows(far)}: {examples}. They are in the fit; remove any that are mistakes "
            "or a second season."
        )
        found.append(Note("outliers: season", False, detail))
    return found

"""Read dates as people write them, without guessing."""

import datetime

import pandas as pd

from ecobayes.messages import DataError
from ecobayes.tables.values import refuse, rows, text

YEAR_LAST = r"^(\d{1,2})[/.\-] ?(\d{1,2})[/.\-] ?(\d{4})\b"
UTC_OFFSET = r"(\d:\d\d(?::\d\d)?(?:\.\d+)?) ?(?:Z|UTC|GMT|[+\-]\d\d(?::?\d\d)?)$"
MONTH_NAME = r"(?i)jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"


def is_dates(column: pd.Series) -> bool:
    """Whether most of the column is dates, or text that looks like them."""
    if pd.api.types.is_numeric_dtype(column):
        return False
    sample = text(column.dropna().head(1000)).dropna()
    numeric = sample.str.match(r"\d{1,4}[/.\-] ?\d{1,2}[/.\-] ?\d{1,4}")
    return bool(
        (numeric | (sample.str.contains(MONTH_NAME) & sample.str.contains(r"\d"))).mean() > 0.5
    )


def dates(column: pd.Series, *, utc: bool = False) -> pd.Series:
    """The column as times with no zone.

    Zoned times keep their own clock, so that a date stays on its day; `utc` converts them.
    """
    if isinstance(column.dtype, pd.DatetimeTZDtype):
        column = column.dt.tz_convert(None) if utc else column.dt.tz_localize(None)
    if pd.api.types.is_datetime64_any_dtype(column):
        return column.astype("datetime64[us]")
    written = _year_first(text(column))
    if not utc:
        written = written.str.replace(UTC_OFFSET, r"\1", regex=True)
    numeric = written.str.match(r"\d{4}([/.\-])\d{1,2}[/.\-]\d{1,2}|\d{8}\b")
    worded = ~numeric & written.str.contains(MONTH_NAME) & written.str.contains(r"\b\d{4}\b")
    # Without this, 'May 2015' would be read as the first of the month.
    worded &= written.str.contains(r"(?:^|[^\d:])\d{1,2}(?:[^\d:]|$)")
    advice = "Write dates as 2015-04-25, or convert them with pandas.to_datetime(..., format=)."
    refuse(
        column,
        written.notna() & ~numeric & ~worded,
        f"which is not a date with a day, a month and a four-digit year. {advice}",
    )
    times = pd.to_datetime(written, format="ISO8601", errors="coerce", utc=True).dt.as_unit("us")
    if (rest := times.isna() & written.notna()).any():
        spelt = pd.to_datetime(written[rest], format="mixed", errors="coerce", utc=True)
        times[rest] = spelt.dt.as_unit("us")
    refuse(column, times.isna() & written.notna(), f"which is not a date. {advice}")
    return times.dt.tz_convert(None)


def _year_first(written: pd.Series) -> pd.Series:
    """Rewrite 25/04/2015 and 04/25/2015 as 2015-04-25, where the rows settle which it is."""
    affected = written.str.match(YEAR_LAST)
    if not affected.any():
        return written
    first, second = (
        written[affected].str.replace(YEAR_LAST + ".*", part, regex=True).astype(int)
        for part in (r"\1", r"\2")
    )
    day_first, month_first = first > 12, second > 12
    if day_first.any() and month_first.any():
        raise DataError(
            f"Column {written.name!r} has the day first in {rows(day_first)} and the month "
            f"first in {rows(month_first)}. Write all its dates one way."
        )
    if not day_first.any() and not month_first.any():
        refuse(
            written[affected],
            first != second,
            "and no row shows whether the day or the month comes first. Convert it with "
            "pandas.to_datetime(..., dayfirst=True) or dayfirst=False.",
        )
    order = r"\3-\2-\1" if day_first.any() else r"\3-\1-\2"
    return written.str.replace(YEAR_LAST, order, regex=True)


def decimal_years(times: pd.Series) -> pd.Series:
    """Times as years with a fraction: noon on 2 July 2015 is 2015.5."""
    elapsed = times.dt.day_of_year - 1 + (times - times.dt.normalize()) / pd.Timedelta(days=1)
    return (times.dt.year + elapsed / (365 + times.dt.is_leap_year)).rename(times.name)


def calendar_day(day: float, year: int = 2001) -> str:
    """'3 May', for a day counted from 1 January of `year`. It may run past 365."""
    date = datetime.date(year, 1, 1) + datetime.timedelta(days=round(day) - 1)
    return f"{date.day} {date:%b}"

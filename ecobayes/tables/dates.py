"""Read dates as people write them, without guessing."""

import datetime
import re

import pandas as pd

from ecobayes.messages import DataError
from ecobayes.tables import date_numbers
from ecobayes.tables.values import numbers, refuse, rows, text

YEAR_LAST = r"^(\d{1,2})[/.\-] ?(\d{1,2})[/.\-] ?(\d{4})\b"
CLOCK = r"(\d:\d\d(?::\d\d)?(?:\.\d+)?(?: ?[AaPp][Mm])?)"
UTC_OFFSET = CLOCK + r" ?(?:Z|UTC|GMT|[+\-]\d\d(?::?\d\d)?)$"
NAMED_OFFSET = r"\(?(?:UTC|GMT) ?([+\-−]) ?(\d\d?)(?::?(\d\d))?\b\)?"
ZONE_NAME = CLOCK + r" (?:[A-Z]{1,4}T)$"
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
MONTH_NAME = "(?i)" + "|".join(MONTHS)
DAY, MONTH, GAP = r"\d\d?(?:st|nd|rd|th)?", rf"(?:{'|'.join(MONTHS)})[a-z]*", r"[ ./\-]*"
YEARLESS = rf"(?i)(?:{DAY}{GAP}{MONTH}|{MONTH}{GAP}{DAY}|\d\d?[/\-]\d\d?|\d\d?\.\d\d?\.)\.?"
WORDED = rf"(?i)(?:{DAY}{GAP}{MONTH}{GAP}|{MONTH}{GAP}{DAY}[ ,./\-]+)(?:\d\d){{1,2}}"
SEASON = r"^(\d{4}) ?[/\-–—_] ?(\d{4}|\d\d?)$"
ADVICE = "Write dates as 2015-04-25, or convert them with pandas.to_datetime(..., format=)."


def is_dates(column: pd.Series, years: pd.Series | None = None, *, expected: bool = False) -> bool:
    """Whether most of the column is dates, as objects, text or numbers.

    Numbers such as 42119 or 425 count if the column's name says 'date', if dates are `expected`
    there, or if their pattern or their agreement with `years` leaves no doubt.
    """
    if (stored := date_numbers.as_numbers(column)) is not None:
        expected = expected or date_numbers.says_date(column)
        return bool(
            date_numbers.run_together(stored, expected)
            or date_numbers.months_and_days(stored, expected)
            or (expected and date_numbers.short(stored))
            or date_numbers.elapsed(stored, None if years is None else read_years(years), expected)
        )
    if pd.api.types.is_numeric_dtype(column):
        return False
    sample = text(column.dropna().head(1000)).dropna()
    found = sample.str.match(r"\d{1,4}[/.\-] ?\d{1,2}[/.\-] ?\d{1,4}")
    found |= sample.str.contains(MONTH_NAME) & sample.str.contains(r"\d")
    if expected or date_numbers.says_date(column):
        found |= sample.str.fullmatch(YEARLESS)
    return bool(found.mean() > 0.5)


def dates(column: pd.Series, years: pd.Series | None = None, *, utc: bool = False) -> pd.Series:
    """The column as times with no zone. The raw column `years` completes '25-Apr' or 425.

    Zoned times keep their own clock, so that a date stays on its day; `utc` converts them.
    """
    if isinstance(column.dtype, pd.DatetimeTZDtype):
        column = column.dt.tz_convert(None) if utc else column.dt.tz_localize(None)
        return column.astype("datetime64[us]")
    if pd.api.types.is_datetime64_any_dtype(column):
        times = column.astype("datetime64[us]")
    elif (stored := date_numbers.as_numbers(column)) is not None:
        times = _from_numbers(stored, years)
        zero = stored.isna() & text(column).notna()
        refuse(column, zero, "which is not a date. If it means missing, pass missing=[0].")
    elif (written := text(column)).dropna().head(1000).str.fullmatch(YEARLESS).mean() > 0.5:
        times = _from_yearless(written, years)
    else:
        written = _with_plain_offsets(written)
        times = _from_text(column, written, utc)
        if (
            written.dropna()
            .head(1000)
            .str.replace(UTC_OFFSET, "@", regex=True)
            .str.endswith("@")
            .any()
        ):
            return times
    if utc and (zone := re.search(NAMED_OFFSET, str(column.name))):  # 'Date Time, GMT-07:00'
        ahead = pd.Timedelta(hours=int(zone[2]), minutes=int(zone[3] or 0))
        return times - ahead if zone[1] == "+" else times + ahead
    return times


def _with_plain_offsets(written: pd.Series) -> pd.Series:
    """'GMT-7' as '-07:00'. Left alone, it is read as POSIX does, with the other sign."""
    if not written.str.contains(r"(?:UTC|GMT) ?[+\-−]").any():
        return written
    return written.str.replace(
        NAMED_OFFSET, lambda m: f"{m[1].replace('−', '-')}{m[2]:0>2}:{m[3] or '00'}", regex=True
    )


def _from_text(column: pd.Series, written: pd.Series, utc: bool) -> pd.Series:
    written = _year_first(written)
    local = written.str.replace(UTC_OFFSET, r"\1", regex=True)
    unzoned = local.str.replace(ZONE_NAME, r"\1", regex=True)
    if utc:
        cause = "and such a zone's name means different times in different countries. "
        refuse(column, written.notna() & (unzoned != local), cause + "Write it as -07:00 or UTC-7.")
    else:
        written = unzoned
    numeric = written.str.match(r"\d{4}([/.\-])\d{1,2}[/.\-]\d{1,2}|\d{8}(?:\b|T)")
    worded = ~numeric & written.str.contains(MONTH_NAME) & written.str.contains(r"(?:^|\D)\d{4}\b")
    # Without this, 'May 2015' would be read as the first of the month.
    worded &= written.str.contains(r"(?:^|[^\d:])\d{1,2}(?:[^\d:]|$)")
    refuse(
        column,
        written.notna() & ~numeric & ~worded,
        f"which is not a date with a day, a month and a four-digit year. {ADVICE}",
    )
    times = pd.to_datetime(written, format="ISO8601", errors="coerce", utc=True).dt.as_unit("us")
    if (rest := times.isna() & written.notna()).any():
        spelt = pd.to_datetime(written[rest], format="mixed", errors="coerce", utc=True)
        times[rest] = spelt.dt.as_unit("us")
    refuse(column, times.isna() & written.notna(), f"which is not a date. {ADVICE}")
    return times.dt.tz_convert(None)


def _from_numbers(stored: pd.Series, years: pd.Series | None) -> pd.Series:
    if pairs := date_numbers.months_and_days(stored, expected=True):
        return _in_years(stored, pairs, years)
    readings = date_numbers.run_together(stored, expected=True) or date_numbers.elapsed(
        stored, None if years is None else read_years(years), expected=True
    )
    if not readings:
        refuse(stored, stored.notna(), f"which is not a date. {ADVICE}")
    times, other = readings[0], readings[-1]
    refuse(stored, stored.notna() & times.isna(), f"which is not a date. {ADVICE}")
    if (differ := stored.notna() & (times != other)).any():
        either = " or ".join(str(reading[differ].iloc[0])[:10] for reading in (times, other))
        refuse(stored, differ, f"which could be {either}. {ADVICE}")
    return times.rename(stored.name)


def _from_yearless(written: pd.Series, years: pd.Series | None) -> pd.Series:
    odd = written.notna() & ~written.str.fullmatch(YEARLESS)
    refuse(written, odd, f"which is not a day and a month like its other rows. {ADVICE}")
    first, second = (
        part for _, part in written.str.extract(r"(\d+)\D*(\d+)?").astype(float).items()
    )
    names = written.str.lower().str.extract(f"({'|'.join(MONTHS)})")[0]
    named = names.map({name: i + 1.0 for i, name in enumerate(MONTHS)}).astype(float)
    pairs = [
        (named.fillna(second), first),
        (named.fillna(first), second.fillna(first)),
    ]
    return _in_years(written, [p for p in pairs if date_numbers.possible(*p)] or pairs[:1], years)


def _in_years(
    column: pd.Series, pairs: list[tuple[pd.Series, pd.Series]], years: pd.Series | None
) -> pd.Series:
    """Dates from the possible readings of a column as months and days."""
    if years is None:
        raise DataError(
            f"Column {column.name!r} holds days and months, such as {column.dropna().iloc[0]}, but "
            f"no year. {ADVICE}"
        )
    month, day = pairs[0]
    cause = "and no row shows whether the day or the month comes first. "
    refuse(column, column.notna() & (month != pairs[-1][0]), cause + ADVICE)
    # The season 1998/99 runs from July 1998 to June 1999.
    year = read_years(years) // 1 + (month < 7) * is_seasons(years)
    digits = (10_000 * year + 100 * month + day).astype("Int64").astype("str").str.zfill(8)
    times = pd.to_datetime(digits, format="%Y%m%d", errors="coerce").dt.as_unit("us")
    refuse(column, digits.notna() & times.isna(), f"which is not a date in its {years.name!r}.")
    return times.rename(column.name)


def is_seasons(column: pd.Series) -> bool:
    """Whether most of the column is pairs of years, such as 1998/99, 1998-99 or 1998-1999."""
    return column.dtype.kind == "O" and bool(
        _seasons(column.drop_duplicates()).notna().mean() > 0.5
    )


def _seasons(column: pd.Series) -> pd.Series:
    first, second = (part for _, part in text(column).str.extract(SEASON).items())
    start = first.astype(float)
    follows = second.astype(float) == (start + 1) % 10.0 ** second.str.len()
    return start.where(follows).rename(column.name)[text(column).notna()]


def read_years(column: pd.Series) -> pd.Series:
    """The column as numbers. A season such as 1998/99 is the year in which it starts."""
    if not is_seasons(column):
        return numbers(column)
    starts = _seasons(column)
    refuse(column[starts.index], starts.isna(), "which is not two years in a row, as 1998/99 is.")
    return starts.reindex(column.index)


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


def days_since_1970(column: pd.Series) -> pd.Series:
    """A raw column of dates as the numbers that R keeps them as."""
    return (dates(column) - pd.Timestamp("1970-01-01")) / pd.Timedelta(days=1)


def calendar_day(day: float, year: int = 2001) -> str:
    """'3 May', for a day counted from 1 January of `year`. It may run past 365."""
    date = datetime.date(year, 1, 1) + datetime.timedelta(days=round(day) - 1)
    return f"{date.day} {date:%b}"

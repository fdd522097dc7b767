"""Recognise dates that are stored as numbers: 42119, 20150425, 425 or 25.04."""

import re

import numpy as np
import pandas as pd

from ecobayes.tables import values

NAMES_A_DAY = r"(?i)date|datum|fecha"
SAYS_DATE = rf"{NAMES_A_DAY}|time.?stamp|mmdd|ddmm|^(day|time)$"
ORIGINS = ("1899-12-30", "1904-01-01", "1970-01-01")  # of spreadsheets, old Macs' ones, and R
FORMATS = {
    7: ("%d%m%Y", "%m%d%Y", "%Y%j"),
    8: ("%Y%m%d", "%d%m%Y", "%m%d%Y"),
    12: ("%Y%m%d%H%M",),
    14: ("%Y%m%d%H%M%S",),
}
LONGEST = np.array([0, 31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31, 0])


def as_numbers(column: pd.Series) -> pd.Series | None:
    """The column's numbers, if it holds nothing else. A spreadsheet's 0 for no date is NaN."""
    if column.dtype.kind in "bMm":
        return None
    if column.dtype.kind not in "iuf":
        if not values.text(column.dropna().head(20)).dropna().str.fullmatch(r"[\d.]+").all():
            return None
        column = values.text(column)
    numbers = pd.to_numeric(column, errors="coerce").astype(float)
    usable = (
        np.isfinite(numbers).sum() == column.count() and numbers.min() >= 0 and numbers.max() > 0
    )
    return numbers.mask(numbers == 0) if usable else None


def says_date(column: pd.Series) -> bool:
    return bool(re.search(SAYS_DATE, str(column.name)))


def elapsed(numbers: pd.Series, years: pd.Series | None, expected: bool) -> list[pd.Series]:
    """Each reading as days or seconds since an origin. A column of years shows which is right."""
    low, high = numbers.min(), numbers.max()
    for unit, size in (("s", 1), ("ms", 1000)):
        if expected and 1e8 * size < low and high < 4e9 * size:
            return [pd.to_datetime(numbers, unit=unit).dt.as_unit("us")]
    if high > 80_000 or numbers.median() < 3000:
        return []
    seconds = pd.to_timedelta((numbers * 86_400).round(), unit="s")
    readings = [(pd.Timestamp(origin) + seconds).dt.as_unit("us") for origin in ORIGINS]
    if years is not None and (expected or years.nunique() > 3):
        agreed = [(r.dt.year - years).dropna().between(-1, 1).mean() > 0.9 for r in readings]
        if any(agreed):
            return [readings[agreed.index(True)]]
    if not expected:
        return []
    # Up to here, a number is as likely to be one of R's dates as a spreadsheet's from before 1968.
    return readings[:1] if high > 25_000 else readings[::2]


def run_together(numbers: pd.Series, expected: bool) -> list[pd.Series]:
    """Each reading as the digits of a year, a month and a day."""
    width = len(f"{numbers.max():.0f}")
    if width not in FORMATS or numbers.min() < 1e6 or (numbers % 1 > 0).any():
        return []
    if not expected and numbers.nunique() < 5:
        return []
    readings = []
    for spelling in FORMATS[width] if expected else FORMATS[width][: int(width > 7)]:
        digits = numbers.astype("Int64").astype("str")
        digits = digits if spelling == "%Y%j" else digits.str.zfill(8)
        times = pd.to_datetime(digits, format=spelling, errors="coerce").dt.as_unit("us")
        times = times.where(times.dt.year.between(1600, 2100))
        # A mistyped date among good ones is refused later, by its row.
        if times.count() >= 0.9 * numbers.count():
            readings.append(times)
    most = max((times.count() for times in readings), default=0)
    return [times for times in readings if times.count() == most]


def short(numbers: pd.Series) -> bool:
    """Whether they could be dates of six digits, such as 150425 or 201504, which are ambiguous."""
    if not 1e5 <= numbers.max() < 1e6 or (numbers % 1 > 0).any():
        return False
    digits = numbers.dropna().astype(int).astype("str").str.zfill(6)
    return any(
        pd.to_datetime(digits, format=spelling, errors="coerce").notna().mean() >= 0.9
        for spelling in ("%y%m%d", "%d%m%y", "%m%d%y", "%Y%m")
    )


def is_serial(column: pd.Series) -> bool:
    """Whether a column that is named as a date holds days since an origin, over a year or more."""
    numbers = as_numbers(column) if re.search(NAMES_A_DAY, str(column.name)) else None
    if numbers is None or numbers.max() - numbers.min() <= 366:
        return False
    return bool(elapsed(numbers, None, expected=True))


def months_and_days(numbers: pd.Series, expected: bool) -> list[tuple[pd.Series, pd.Series]]:
    """Each reading of 425, 2504, 4.25 or 25.04 as a month and a day."""
    whole = not (numbers % 1 > 0).any()
    digits = numbers if whole else (numbers * 100).round(3)
    # Whole numbers up to 366 are days of the year.
    if digits.max() > 3112 or (digits % 1 > 0).any() or (whole and digits.max() <= 366):
        return []
    first, second = digits // 100, digits % 100
    # With no hint in the name, it takes many values, spread as days are, to rule out chance.
    if not expected and (digits.nunique() < 10 or first.nunique() < 2):
        return []
    return [
        (month, day)
        for month, day in ((first, second), (second, first))
        if possible(month, day) and (expected or day.max() - day.min() > 12)
    ]


def possible(month: pd.Series, day: pd.Series) -> bool:
    month, day = month.dropna(), day.dropna()
    return bool(((day >= 1) & (day <= LONGEST[month.clip(0, 13).astype(int)])).all())

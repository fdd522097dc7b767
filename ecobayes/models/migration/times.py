"""The time of each fix, however the collar's maker splits or writes it."""

import numpy as np
import pandas as pd

from ecobayes.tables import columns, values
from ecobayes.tables.dates import dates

TIME = (
    "timestamp",
    "(utc|gmt)(datetime|timestamp)|(datetime|timestamp|acqtime)(utc|gmt)",
    "(gps|fix)?(datetime|timestamp)|(acquisition|acq|fix)time",
    "(utc|gmt)(date|time)|(date|time)(utc|gmt)",
    "(fix|gps|event|local)?(date|time)|t",
    "gpsfixtime|lmt(date|time)|datetime(local|lmt)",
)
CLOCK = r"\d{1,2}:\d\d(:\d\d(\.\d+)?)?( ?[AaPp][Mm])?( ?(Z|UTC|GMT)? ?([+\-−][\d:]+)?)"
SHORT = r"(\d\d?)[/.\-](\d\d?)[/.\-](\d\d|\d{4})( .*)?"
ORDERS = (["day", "month", "year"], ["month", "day", "year"], ["year", "month", "day"])


def read_times(table: pd.DataFrame, time: str | None) -> pd.Series:
    """One column of times, or dates joined to a column of clock times or of hours."""

    def part(pattern: str) -> pd.Series | None:
        return next((table[name] for name in columns.matching(table, [pattern])), None)

    found = columns.matching(table, TIME) if time is None else []
    clocks = {name: clock for name in found if (clock := _clock(table[name])) is not None}
    year, month, day, julian = map(
        part, ("year", "month", "day", "julian(day|date)?|doy|dayofyear")
    )
    if len(found) == 2 and len(clocks) == 1:
        ((name, clock),), (date,) = clocks.items(), set(found) - set(clocks)
        return (dates(_with_century(table[date]), year).dt.normalize() + clock).rename(
            f"{date} + {name}"
        )
    if time is None and not found and year is not None and julian is not None:
        days = pd.to_timedelta(values.counts(julian) - 1, unit="D")
        times = (_new_year(year) + days).rename(f"{year.name} + {julian.name}")
    elif time is None and not found and year is not None and month is not None and day is not None:
        parts = {"year": _new_year(year).dt.year, "month": month, "day": day}
        times = pd.to_datetime(pd.DataFrame(parts), errors="coerce")
        times = times.rename(f"{year.name} + {month.name} + {day.name}")
    else:
        column = table[columns.required_column(table, "time", time, TIME)]
        times = dates(_with_century(column), year, utc=True)
    if time is None and (times.dropna() == times.dropna().dt.normalize()).all():
        for unit, column in (("h", part("hour")), ("min", part("minute"))):
            if column is not None:
                later = pd.to_timedelta(values.numbers(column).fillna(0), unit=unit)
                times = (times + later).rename(f"{times.name} + {column.name}")
    return times.astype("datetime64[us]")


def _with_century(column: pd.Series) -> pd.Series:
    """Dates such as 13/01/05, in the one order of their parts that gives runs of days."""
    if column.dtype.kind != "O" or not values.text(column.head(100)).str.fullmatch(SHORT).any():
        return column
    written = values.text(column)
    if not written.str.fullmatch(SHORT.replace(r"|\d{4}", "")).any():
        return column
    parts = written.str.extract(f"^{SHORT}$")
    numbers, readings = parts[[0, 1, 2]].astype(float), []
    for order in ORDERS:
        named = numbers.set_axis(order, axis=1)
        named["year"] += np.select([named["year"] < 70, named["year"] < 100], [2000, 1900])
        distinct = pd.to_datetime(named.dropna().drop_duplicates(), errors="coerce")
        if distinct.notna().all():
            readings.append((distinct.sort_values().diff().dt.days.mean(), named))
    readings.sort(key=lambda reading: reading[0])
    first, second = [*(gap for gap, _ in readings), np.inf, np.inf][:2]
    if not 2 * first < second or parts[0].count() < written.count():
        return column
    day = pd.to_datetime(readings[0][1], errors="coerce").dt.strftime("%Y-%m-%d")
    return (day + parts[3].fillna("")).rename(column.name)


def _new_year(column: pd.Series) -> pd.Series:
    """A collar's two-digit year is of this century."""
    years = values.counts(column)
    years += 2000 * (years < 100)
    return pd.to_datetime(years.astype("Int64").astype("str"), format="%Y", errors="coerce")


def _clock(column: pd.Series) -> pd.Series | None:
    """The time since midnight in UTC, if the column holds times of day."""
    if column.dtype.kind == "m":
        return column.fillna(pd.Timedelta(0))
    if column.dtype.kind in "iuf":
        number, top = column.astype(float).fillna(0), column.max()
        if "time" not in columns.plain(column.name) or top >= 240_000 or column.min() < 0:
            return None
        if top <= 24:  # a spreadsheet's share of a day, or hours
            return pd.to_timedelta(number * (24 if top < 1 else 1), unit="h").dt.round("s")
        number *= 100 if top < 2400 else 1  # 1430 and 143000 are 14:30
        hours, minutes, seconds = number // 10_000, number // 100 % 100, number % 100
        digits = max(minutes.max(), seconds.max()) < 60
        return pd.to_timedelta(
            3600 * hours + 60 * minutes + seconds if digits else number, unit="s"
        )
    if not values.text(column.dropna().head(100)).dropna().str.fullmatch(CLOCK).all():
        return None
    codes, written = pd.factorize(values.text(column).fillna("0:00"))
    times = dates(pd.Series("2001-01-01 " + written, name=column.name), utc=True)
    return pd.Series((times - pd.Timestamp("2001-01-01")).to_numpy()[codes], column.index)

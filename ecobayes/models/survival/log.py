"""Read a log, which has a row for each capture, as histories."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ecobayes.messages import DataError, Note, choose, count
from ecobayes.models.detection import calendar, numbered
from ecobayes.models.survival import captures
from ecobayes.models.survival.captures import Captures
from ecobayes.tables import dates, values
from ecobayes.tables.columns import has, matching, named_column, required_column

ANIMAL = ("(animal|individual|ring|band|tag|pit|pittag|mark|bird)(id|no|number|code)?", "id")
TIME = ("(capture)?date|datetime|timestamp", "year|occasion|session|time")
CAUGHT = ("caught|captured?|seen|detected|detection|observed|present|encounter(ed)?",)
DAYS = {"year": 365.25, "month": 365.25 / 12, "week": 7.0, "day": 1.0}
NUMBER_THEM = "Use dates; or number the occasions 1, 2, 3, and give intervals=."
LONGEST_PAUSE = 2  # days without a capture, within one trapping session


def read(
    table: pd.DataFrame,
    response: str,
    names: Sequence[str],
    animal: str | None,
    time: str | None,
    occasion: str | None,
    released: Any,
) -> Captures:
    """`names` are the formulas' columns. Any `response` says which rows are captures."""
    columns = {"animal": required_column(table, "animal", animal, ANIMAL, grouping=True)}
    columns["time"] = required_column(table, "time", time, TIME, taken=[columns["animal"]])
    when = _when(table[columns["time"]], occasion)
    read = {columns["animal"]: values.labels(table[columns["animal"]]), columns["time"]: when}
    response = response or _flag(table, names)
    if response:
        columns["captures"] = source = named_column(table, response, "the captures")
        read[source] = numbered.detections(table[source])
    rows, notes = values.complete_rows(pd.DataFrame(read))
    rows = rows.sort_values(columns["time"], kind="stable")
    table, when = table.loc[rows.index], rows[columns["time"]]
    when, labels, unit, said = _occasions(when, occasion)
    at, times = pd.factorize(when, sort=True)
    code, rings = values.encode(rows[columns["animal"]])
    captures.limit(len(rings), len(times))
    held = rows[columns["captures"]].to_numpy() == 1 if response else np.ones(len(rows), bool)
    caught = np.zeros((len(rings), len(times)), np.int8)
    caught[code[held], at[held]] = 1

    if not response and caught.shape[1] > 2 and (np.diff(caught) >= 0).all():
        raise DataError(
            "Every animal has a row on every occasion from its first, so these rows are not all "
            "captures. Name the column of 0 and 1 in the formula, as in 'caught ~ 1'."
        )

    freed, named = captures.was_released(table, released)
    last = pd.Series(at * held).groupby(code).transform("max").to_numpy()
    early = pd.Series(~freed & held & (at < last), table.index)
    values.refuse(rows[columns["animal"]], early, "which was not released, yet is caught later.")
    kept = ~np.isin(np.arange(len(rings)), code[held & ~freed])

    firsts = np.unique(code, return_index=True)[1]
    animals, by_occasion = {"animal": rows[columns["animal"]].iloc[firsts]}, {}
    for name in names:
        if name == "time" or not has(table, name):
            continue
        column = table[named_column(table, name, "the formula")]
        column = column.mask(values.text(column).isna())
        varies = column.groupby(code).nunique() > 1
        if varies.any() and (column.groupby(at).nunique() <= 1).all():
            by_occasion[name] = _first(column, at)
            continue
        animals[name] = _first(column, code, np.argsort(~held, kind="stable")).set_axis(
            table.index[firsts]
        )
        if varies.any():
            detail = (
                f"{name!r} changes between the captures of {count(varies.sum(), 'animal')} (first: "
                f"{rings[int(varies.idxmax())]!r}). Each keeps its value at marking for life."
            )
            notes.append(Note("changing covariate", values.is_numeric(column), detail))
    frame = numbered.together(
        [numbered.renamed(c, k) for k, c in animals.items()], table.index[firsts]
    )
    return Captures(
        caught,
        kept,
        frame,
        labels,
        np.asarray(times, float),
        unit,
        columns | named,
        notes + said,
        by_occasion,
    )


def _flag(table: pd.DataFrame, names: Sequence[str]) -> str:
    """A column that says which rows are captures, in a table with a row for every occasion."""
    flags = [c for c in matching(table, CAUGHT) if not any(has(table[[c]], name) for name in names)]
    return next((column for column in flags if table[column].nunique() == 2), "")


def _first(column: pd.Series, groups: np.ndarray, order: Any = slice(None)) -> pd.Series:
    """Each group's first value that is not missing."""
    found = column.iloc[order].groupby(groups[order]).first()
    found.attrs = column.attrs
    return found


def _when(column: pd.Series, occasion: str | None) -> pd.Series:
    """As times, or as numbers if the column counts years or sessions."""
    if dates.is_seasons(column):
        return dates.read_years(column)
    years = values.is_numeric(column) and values.numbers(column).dropna().between(1800, 2200).all()
    months = values.text(column).dropna().str.fullmatch(r"(19|20)\d\d(0[1-9]|1[0-2])(\.0)?").all()
    if not years and not months and dates.is_dates(column):
        return dates.dates(column).dt.normalize()
    if occasion is not None:
        raise ValueError(f"occasion= pools dates, and column {column.name!r} holds none.")
    if isinstance(column.dtype, pd.CategoricalDtype):
        column = column.astype(object)
    if not values.is_numeric(column):
        cause = "but time= takes dates, years or the numbers of the occasions."
        values.refuse(column, values.text(column).notna(), cause)
    return values.numbers(column)


def _numbered(when: pd.Series) -> tuple[pd.Series, list[Any], str, list[Note]]:
    labels, (year, month) = list(map(values.label, when.unique())), divmod(when, 100)
    if year.between(1800, 2200).all() and month.isin(range(1, 13)).all():
        months = 12 * year + month
        unit = "year" if np.median(np.diff(months.unique())) > 3 else "month"
        note = Note("occasions", True, f"{when.name!r} is read as a year and a month.")
        return months / (12 if unit == "year" else 1), labels, unit, [note]
    if when.between(1800, 2200).all():
        return when, labels, "year", []
    coded = when.astype("str").str.match(r"(19|20)\d{3}")
    cause = "which seems to be a year run together with a number, and is no measure of time. "
    values.refuse(when, coded & coded.all(), cause + NUMBER_THEM)
    return when, labels, "unit of time", []


def _occasions(when: pd.Series, asked: str | None) -> tuple[pd.Series, list[Any], str, list[Note]]:
    """The time of each capture's occasion; the occasions' labels; the unit of time; and notes."""
    if not pd.api.types.is_datetime64_any_dtype(when):
        return _numbered(when)
    start, off_season = calendar.off_season(when)
    days, years = (when - when.min()).dt.days, calendar.field_year(when, start)
    session = (days.diff() > LONGEST_PAUSE + 1).cumsum()
    lengths = days.groupby(session).agg(np.ptp) + 1
    in_sessions = 3 <= len(lengths) <= captures.MOST_OCCASIONS and lengths.max() <= 14
    yearly = years.nunique() >= 3 and (off_season >= calendar.LEAST_OFF_SEASON or not in_sessions)
    if asked is None and not yearly and in_sessions:
        middle = days.groupby(session).transform(lambda run: (run.min() + run.max()) / 2)
        usual = np.median(np.diff(middle.unique()))
        unit = min(DAYS, key=lambda name: abs(np.log(usual / DAYS[name])))
        labels = when.groupby(session).min().dt.strftime("%Y-%m-%d").tolist()
        detail = (
            f"Each run of days with captures is one occasion: {len(labels)} in all, the first from "
            f"{labels[0]}. To pool dates otherwise, pass occasion='year', 'month', 'week' or 'day'."
        )
        return middle / DAYS[unit], labels, unit, [Note("occasions", True, detail)]
    unit = choose("occasion", asked or ("year" if yearly else "day"), DAYS)
    if asked is None and not yearly and days.nunique() > captures.MOST_OCCASIONS:
        raise DataError(
            f"Column {when.name!r} has {days.nunique()} dates, with no clear sessions. Pool them "
            "with occasion='month' or 'week', or give time= a column that numbers the occasions."
        )
    if unit == "year":
        short = off_season >= calendar.LEAST_OFF_SEASON
        detail = f"The captures of each year, from {dates.calendar_day(start)}, are one occasion."
        if not short:
            detail += (
                " They run through most of the year, whereas the model takes an occasion to be "
                "brief. Consider keeping one season's captures, or occasion='month'."
            )
        return years, years.unique().tolist(), unit, [Note("occasions", short, detail)]
    periods = when.dt.to_period(unit[0].upper())
    labels = periods.dt.start_time.dt.strftime("%Y-%m" if unit == "month" else "%Y-%m-%d")
    note = Note("occasions", True, f"The captures of each {unit} are one occasion.")
    return periods.astype("int64"), labels.unique().tolist(), unit, [note]

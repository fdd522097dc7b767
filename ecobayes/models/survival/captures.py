"""Read capture histories: as strings, or as a column for each occasion."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from ecobayes.maths import Array
from ecobayes.messages import DataError, Note, count, listing, within_limit
from ecobayes.models.detection import numbered, strings
from ecobayes.models.detection.records import NOT_MADE
from ecobayes.tables import values
from ecobayes.tables.columns import matching, named_column, optional_column

HISTORY = ("ch|eh|(capture|encounter)?histor(y|ies)",)
COUNT = ("freq(uency)?", "counts?|n|nanimals")
MOST_OCCASIONS = 100
MOST_VALUES = 2_000_000  # animals times occasions


@dataclass(frozen=True)
class Captures:
    caught: Array  # (animal, occasion): 1, 0 or NOT_MADE
    released: Array  # by animal: whether it was, after its last capture
    animals: pd.DataFrame  # raw, with the user's row labels
    labels: list[Any]  # of the occasions
    times: Array
    unit: str  # of time
    columns: dict[str, str]
    notes: list[Note]
    by_occasion: dict[str, pd.Series] = field(default_factory=dict)  # raw covariates


def limit(animals: int, occasions: int) -> None:
    within_limit(occasions, MOST_OCCASIONS, "occasions", "Pool them into longer ones.")
    within_limit(animals * occasions, MOST_VALUES, "animals times occasions", "Fit them in parts.")


def occasion_columns(table: pd.DataFrame, response: str) -> dict[numbered.Number, str]:
    """Those that the response names. With no response, those named by a number, such as a year."""
    if response:
        return numbered.find(table, response)
    return numbered.find(table, "") or numbered.find(table, "X")  # as R renames them


def read(
    table: pd.DataFrame, response: str, names: Collection[str], counts: Any, released: Any
) -> Captures:
    """`names` are the columns that the formulas read."""
    unit, notes = "interval", []
    if columns := occasion_columns(table, response):
        numbers = [int(number[0]) for number in columns]
        if len(set(numbers)) < len(numbers):
            raise DataError(
                f"Columns {numbered.span(list(columns.values()))} hold several visits in an "
                "occasion. Merge them into one column for each, with 1 if it was caught at any."
            )
        if all(len(n[0]) == 2 for n in columns) and np.ptp(numbers) > 50:  # 99, 00, 01
            numbers = [n + (1900 if n > 50 else 2000) for n in numbers]
        labels, sources = map(
            list, zip(*sorted(zip(numbers, columns.values(), strict=True)), strict=True)
        )
        limit(len(table), len(labels))
        if max(labels) > 9999:
            raise DataError(
                f"Columns {numbered.span(sources)} seem to be named by their dates. Number them "
                "1, 2, 3 or by year, and give any uneven steps in intervals=."
            )
        stacked = numbered.detections(numbered.stack(table, sources, response or "the occasions"))
        caught = stacked.fillna(NOT_MADE).to_numpy(np.int8).reshape(len(sources), -1).T
        if not (caught == 0).any():
            raise DataError(
                f"Columns {numbered.span(sources)} list captures alone. Supply a 0 wherever an "
                "animal was not caught: an empty cell means that nobody looked for it."
            )
        source, unit = numbered.span(sources), "year" if min(labels) > 1800 else unit
        notes.append(Note("columns", True, f"Occasions: {source}."))
    else:
        source = (
            named_column(table, response, "the histories")
            if response
            else matching(table, HISTORY)[0]
        )
        table, notes = _with_history(table, source)
        caught, padded = strings.read(table[source])
        limit(*caught.shape)
        labels, notes = list(range(1, caught.shape[1] + 1)), notes + padded
    kept, said = was_released(table, released)
    found = Captures(
        caught,
        kept,
        table,
        labels,
        np.array(labels, float),
        unit,
        said | {"histories": source},
        notes,
    )
    return _counted(found, counts, [*names, source])


def _with_history(table: pd.DataFrame, source: str) -> tuple[pd.DataFrame, list[Note]]:
    complete, notes = values.complete_rows(values.text(table[source]).to_frame())
    return table.loc[complete.index], notes


def was_released(table: pd.DataFrame, given: Any) -> tuple[Array, dict[str, str]]:
    """For each row; and the column that says so. An empty cell means that it was."""
    if (source := optional_column(table, "released", given, ["released"])) is None:
        return np.ones(len(table), bool), {}
    if (
        given is None
        and not values.text(table[source])
        .dropna()
        .str.lower()
        .isin([*numbered.WORDS, "0", "1", "0.0", "1.0"])
        .all()
    ):
        return np.ones(len(table), bool), {}  # such as the date of release
    return (numbered.detections(table[source]) != 0).to_numpy(), {"released": source}


def _counted(found: Captures, given: Any, taken: Sequence[str]) -> Captures:
    """A row for each animal. As in MARK, a negative count is of animals not released."""
    table = found.animals
    if (source := optional_column(table, "count", given, COUNT, taken=taken)) is None:
        return found
    number = values.numbers(table[source], codes=())
    if given is None and (number == (found.caught == 1).sum(axis=1)).all():
        return found  # it counts each animal's captures
    values.refuse(number, number % 1 != 0, "but a count of animals is a whole number.")
    limit(int(number.abs().sum()), found.caught.shape[1])
    rows = np.arange(len(table)).repeat(number.abs().astype(int))
    detail = f"{source!r} counts the animals with each history: {len(rows):,} in all."
    return replace(
        found,
        caught=found.caught[rows],
        released=(found.released & (number > 0).to_numpy())[rows],
        animals=table.iloc[rows],
        columns=found.columns | {"count": source},
        notes=[*found.notes, Note("counts", True, detail)],
    )


def with_intervals(found: Captures, intervals: Any) -> Captures:
    """With the user's times between occasions."""
    try:
        steps = np.atleast_1d(np.asarray(intervals, float))
    except TypeError, ValueError:
        steps = np.array([np.nan])
    if steps.ndim > 1 or not (np.isfinite(steps) & (steps > 0)).all():
        raise ValueError(f"intervals={intervals!r} must list times above zero, such as [1, 1, 2].")
    if len(steps) != (wanted := len(found.labels) - 1):
        raise DataError(
            f"intervals= has {count(len(steps), 'value')}, but the {wanted + 1} occasions "
            f"({listing(found.labels)}) have {wanted} between them."
        )
    return replace(found, times=np.r_[0, steps.cumsum()], unit="unit of time")

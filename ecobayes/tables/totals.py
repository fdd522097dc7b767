"""Find the rows of a spreadsheet that only add up, or describe, its other rows."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ecobayes.messages import Note
from ecobayes.tables import values

TOTAL = r"(.*\W)?(grand|sub)?total(s|e|es|t)?(\W.*)?|sum(me|ma)?|somme|suma|gesamt|totaal"
SUMMARY = rf"({TOTAL}|all( \w+)?|overall|combined|pooled|mean|average)\W*"
STATISTICS = {
    "median": pd.DataFrame.median,
    r"s\.?d|st(andar)?d?\W*(dev(iation)?)?": pd.DataFrame.std,
    r"s\.?e\.?m?|st(andar)?d?\W*err(or)?": pd.DataFrame.sem,
    "var(iance)?": pd.DataFrame.var,
    "min(imum)?": pd.DataFrame.min,
    "max(imum)?": pd.DataFrame.max,
    "n|count": pd.DataFrame.count,
}
MOST_CHECKED = 30

type Mask = NDArray[np.bool_]


def without_totals(table: pd.DataFrame) -> tuple[pd.DataFrame, list[Note]]:
    """The table without such rows, and a note on them.

    The word alone is not enough, since 'total' may be a treatment: the numbers must agree.
    """
    words = table.select_dtypes(["object", "str", "category"])
    labels = [column for _, column in words.items()]
    if table.index.dtype.kind == "O":
        labels.insert(0, table.index.to_series())
    footer = np.zeros(len(table), bool)
    for column in labels:
        footer |= _footer(table, column)
    found, notes = _totals(table[~footer], [column[~footer] for column in labels])
    footer[~footer] = found
    if not footer.any():
        return table, notes
    where = values.rows(pd.Series(footer, index=table.index))
    detail = f"Left out {where} holding the total or mean of other rows, or the like."
    return table[~footer], [Note("totals", True, detail)]


def _totals(table: pd.DataFrame, labels: list[pd.Series]) -> tuple[Mask, list[Note]]:
    found, notes = np.zeros(len(table), bool), []
    for position, column in enumerate(labels):
        if not (named := _says(column, SUMMARY)).any():
            continue
        if _add_up(table, named, column):
            found |= named
        elif position == 0 and (lone := _says(column, TOTAL)).sum() == 1:
            detail = (
                f"Row {table.index[lone][0]} is labelled {column[lone].iloc[0]!r}, but is not the "
                "sum of the others, so it is in the fit. If it is a total, leave it out."
            )
            notes.append(Note("totals", False, detail))
    if not found.any() and _ends_in_sums(table):
        found[-1] = True
    return found, notes


def _footer(table: pd.DataFrame, labels: pd.Series) -> Mask:
    """The last rows, if they are labelled as statistics such as the SD and hold just that."""
    last = labels.tail(MOST_CHECKED)
    kinds = {pattern: _says(last, rf"({pattern})\W*") for pattern in STATISTICS}
    statistic, found = np.any(list(kinds.values()), axis=0), np.zeros(len(table), bool)
    block = np.logical_and.accumulate((statistic | _says(last, SUMMARY))[::-1])[::-1]
    if block.sum() < 2:  # one row may be an animal called Max
        return found
    numbers = pd.DataFrame(_numbers(table))
    body, rows = numbers[: -block.sum()], numbers[-len(last) :].to_numpy()
    agreed = [
        np.isclose(row, STATISTICS[pattern](body), rtol=0.1)[np.isfinite(row)].mean() >= 0.5
        for pattern, named in kinds.items()
        for row in rows[named & block & np.isfinite(rows).any(axis=1)]
    ]
    found[-len(last) :] = statistic & block & (2 * sum(agreed) > len(agreed))
    return found


def _numbers(table: pd.DataFrame) -> np.ndarray:
    numbers = table.select_dtypes("number", "timedelta").astype(float).to_numpy()
    spelt = table.select_dtypes(["object", "str"]).apply(pd.to_numeric, errors="coerce")
    return np.column_stack([numbers, spelt.to_numpy(float)])


def _says(column: pd.Series, pattern: str) -> Mask:
    seen = column.drop_duplicates()
    matches = seen.astype("str").str.strip().str.fullmatch(pattern, case=False)
    return column.isin(seen[matches]).to_numpy() if matches.any() else np.zeros(len(column), bool)


def _add_up(table: pd.DataFrame, named: Mask, labels: pd.Series) -> bool:
    """Whether nearly all the `named` rows summarise some of the rest."""
    numbers, agreed = _numbers(table), []
    for row in np.flatnonzero(named)[-MOST_CHECKED:]:
        summed = _says(labels.iloc[[row]], TOTAL)[0]
        parts = (numbers[part & ~named] for part in _parts(table, named, row))
        agreed.append(any(_summarises(numbers[row], part, not summed) for part in parts))
    return bool(np.mean(agreed) >= 0.8)


def _parts(table: pd.DataFrame, named: Mask, row: int) -> Iterator[Mask]:
    """What a row might total: everything, the rows since the last total, or its own group."""
    yield ~named
    if named.sum() == 1:  # among so many parts, one would match a lone row by chance
        return
    yield np.cumsum(named) == named[:row].sum()
    for _, column in table.items():
        if pd.api.types.is_scalar(cell := column.iloc[row]) and pd.notna(cell):
            yield column.isin([cell]).to_numpy()


def _summarises(row: np.ndarray, part: np.ndarray, or_mean: bool) -> bool:
    if len(part) < 2:
        return False
    sums, known = np.nansum(part, axis=0), np.isfinite(part).sum(axis=0)
    low, high = np.fmin.reduce(part), np.fmax.reduce(part)
    # A sum lies beyond its parts, whereas a year, a ratio or a mean beside it does not.
    beyond = (row > high) | (row < low)
    if beyond.any():
        return bool(np.isclose(row, sums, rtol=1e-3)[beyond].mean() >= 0.5)
    close = np.abs(row - sums / np.maximum(known, 1)) <= 0.02 * (high - low)
    checked = (high > low) & np.isfinite(row)
    return bool(or_mean and checked.any() and close[checked].all())


def _ends_in_sums(table: pd.DataFrame) -> bool:
    """Whether the last row, whatever its label, holds only the sums of two columns or more."""
    if len(table) < 5:
        return False
    numbers = table.select_dtypes("number", "timedelta")
    last, sums = numbers.iloc[-1].astype(float), numbers.iloc[:-1].sum().astype(float)
    summed = (last > numbers.iloc[:-1].max().astype(float)).sum() >= 2
    return bool(summed and np.allclose(last.dropna(), sums[last.notna()]))

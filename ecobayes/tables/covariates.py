"""Turn numeric and categorical columns into a centred matrix, the same way at every use."""

from collections.abc import Collection, Sequence
from typing import NotRequired, TypedDict

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ecobayes.messages import DataError, listing
from ecobayes.tables import date_numbers, missing, values
from ecobayes.tables.columns import named_column
from ecobayes.tables.values import Label

MOST_LEVELS = 200
CONTRASTS = "ecobayes.contrasts"  # in `attrs`: the names of R's factors that have their own


class Covariate(TypedDict):
    """How one column is coded. A categorical's first level is its baseline."""

    column: str
    centres: list[float]
    levels: NotRequired[list[Label]]


def read(column: pd.Series) -> pd.Series:
    """A raw column as numbers if that is what it holds, or else as labels."""
    refuse_contrasts(column)
    if not values.is_numeric(column) or _is_padded(column):
        return values.labels(column)
    numbers = values.numbers(column)
    if (stored := date_numbers.as_numbers(numbers)) is not None:
        named = date_numbers.says_date(column)
        if date_numbers.run_together(stored, named) or (
            named and date_numbers.months_and_days(stored, named)
        ):
            values.refuse(
                numbers,
                numbers.notna(),
                "a date written as a number, which jumps at the end of each month. Use the day of "
                "the year, or the days since a start. If it is no date, rename the column.",
            )
    return numbers


def _is_padded(column: pd.Series) -> bool:
    """Whether the column is text such as '01', '02' and '10', which is a code and no amount."""
    if pd.api.types.is_numeric_dtype(column):
        return False
    written = values.text(column).dropna()
    return bool(written.str.fullmatch(r"0\d+").any() and written.str.fullmatch(r"\w+").all())


def refuse_contrasts(column: pd.Series) -> None:
    if column.name in column.attrs.get(CONTRASTS, ()):
        raise DataError(
            f"Factor {column.name!r} has contrasts of its own, but here each level is compared "
            "with the first. Remove them with contrasts(x) <- NULL, and choose the first level "
            "with relevel(); or add the contrasts' columns to the table as numbers."
        )


def learn(table: pd.DataFrame, columns: Sequence[str]) -> list[Covariate]:
    """Fix the coding of columns that went through `read` and have no missing values."""
    coding = []
    for name in columns:
        column = table[name]
        if column.nunique() < 2:
            raise DataError(f"Covariate {name!r} has one value, so it has no effect to estimate.")
        if isinstance(column.dtype, pd.CategoricalDtype):
            codes, levels = values.encode(column)
            if len(levels) > MOST_LEVELS:
                raise DataError(
                    f"Covariate {name!r} has {len(levels):,} levels; the limit is {MOST_LEVELS}. "
                    "Merge some, or use it as a group."
                )
            shares = np.bincount(codes)[1:] / len(codes)
            coding.append(Covariate(column=name, centres=shares.tolist(), levels=levels))
        else:
            # Sorted, so that the order of the rows cannot change the last digit.
            coding.append(Covariate(column=name, centres=[float(np.sort(column).mean())]))
    return coding


def names(coding: Sequence[Covariate]) -> list[str]:
    """One name for each column of `matrix`: 'elevation', 'habitat[forest]'."""
    return [
        name
        for c in coding
        for name in (
            [f"{c['column']}[{level}]" for level in c["levels"][1:]]
            if "levels" in c
            else [c["column"]]
        )
    ]


def baselines(coding: Sequence[Covariate]) -> list[Label | None]:
    """The level that each column of `matrix` is compared with; None for a number."""
    return [c["levels"][0] if "levels" in c else None for c in coding for _ in c["centres"]]


def matrix(table: pd.DataFrame, coding: Sequence[Covariate]) -> NDArray[np.float64]:
    """Rows by centred covariates, from raw or read columns. Missing values give NaN."""
    blocks = [np.empty((len(table), 0))]
    for covariate in coding:
        column = table[named_column(table, covariate["column"], "a covariate")]
        if "levels" in covariate:
            levels = covariate["levels"]
            codes, _ = values.look_up(column, levels)
            unseen = pd.Series(codes >= len(levels), index=column.index)
            values.refuse(
                column, unseen, f"which the fit has not seen. It knows {listing(levels)}."
            )
            block = np.where(
                codes[:, None] < 0, np.nan, codes[:, None] == np.arange(1, len(levels))
            )
        else:
            block = values.numbers(column, codes=missing.NEGATIVE_CODES).to_numpy()[:, None]
        blocks.append(block - covariate["centres"])
    return np.hstack(blocks)


def refuse_collinear(columns: NDArray[np.float64], labels: Sequence[str]) -> None:
    """Refuse a column that is constant, or a sum of multiples of those before it."""
    centred = columns - columns.mean(axis=0)
    lengths = np.linalg.norm(centred, axis=0)
    for name, length, size in zip(labels, lengths, np.linalg.norm(columns, axis=0), strict=True):
        if length <= 1e-12 * size:
            raise DataError(f"{name!r} is constant, so it has no effect to estimate.")
    if len(columns) <= len(labels):
        raise DataError(f"Too few rows ({len(columns)}) to estimate {listing(labels)}.")
    triangle = np.linalg.qr(centred / lengths, mode="r")
    if (dependent := np.abs(np.diag(triangle)) < 1e-7).any():
        j = int(dependent.argmax())
        weights = np.linalg.solve(triangle[:j, :j], triangle[:j, j])
        others = [labels[i] for i in range(j) if abs(weights[i]) > 1e-5]
        raise DataError(
            f"{labels[j]!r} is collinear with {listing(others)}, so their effects cannot be told "
            "apart. Leave one out."
        )


def refuse_reserved(labels: Sequence[str], reserved: Collection[str]) -> None:
    """Refuse a covariate whose name the model's own results use."""
    for name in labels:
        if name in reserved or name in ("chain", "draw"):
            raise DataError(f"The model uses the name {name!r} itself. Rename that column.")

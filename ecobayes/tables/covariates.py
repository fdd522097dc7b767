"""Turn numeric and categorical columns into a centred matrix, the same way at every use."""

from collections.abc import Collection, Sequence
from typing import NotRequired, TypedDict

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ecobayes.messages import DataError, listing
from ecobayes.tables import values
from ecobayes.tables.columns import named_column
from ecobayes.tables.values import Label

MOST_LEVELS = 200


class Covariate(TypedDict):
    """How one column is coded. A categorical's first level is its baseline."""

    column: str
    centres: list[float]
    levels: NotRequired[list[Label]]


def read(column: pd.Series) -> pd.Series:
    """A raw column as numbers if that is what it holds, or else as labels."""
    return values.numbers(column) if values.is_numeric(column) else values.labels(column)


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
            block = values.numbers(column).to_numpy()[:, None]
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

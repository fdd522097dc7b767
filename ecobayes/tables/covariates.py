"""Code numbers and factors as columns, the same way at every use.

Formulas build their terms from `levels`, `coded` and `name`. A model that takes a list of
covariates uses `learn` and `matrix`, which centre the same columns.
"""

from collections.abc import Collection, Sequence
from typing import NotRequired, TypedDict

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ecobayes.messages import DataError, listing
from ecobayes.r.frames import CONTRASTS
from ecobayes.tables import date_numbers, missing, values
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
    refuse_contrasts(column)
    if column.dtype.kind == "m":
        raise DataError(
            f"Column {column.name!r} holds durations. Make them numbers in the unit that you want, "
            "by dividing by pandas.Timedelta(days=1) or with as.numeric() in R."
        )
    if not values.is_numeric(column) or _is_padded(column):
        return values.labels(column)
    numbers = values.numbers(column)
    if (stored := date_numbers.as_numbers(numbers)) is not None:
        named = date_numbers.says_date(column)
        if date_numbers.run_together(stored, named) or (
            named and (date_numbers.months_and_days(stored, named) or date_numbers.short(stored))
        ):
            values.refuse(
                numbers,
                numbers.notna(),
                "a date written as a number, which jumps at the end of each month. Use the day of "
                "the year, or the days since a start. If it is no date, rename the column.",
            )
    return numbers


def _is_padded(column: pd.Series) -> bool:
    """Whether the column is text such as '01' and '10', or '1E2', which is a code and no amount."""
    if pd.api.types.is_numeric_dtype(column):
        return False
    written = values.text(column).dropna()
    padded = written.str.fullmatch(r"0\d+").any() and written.str.fullmatch(r"\w+").all()
    return bool(padded or written.str.fullmatch(r"\d+E\d+").all())


def refuse_contrasts(column: pd.Series) -> None:
    if column.name in column.attrs.get(CONTRASTS, ()):
        raise DataError(
            f"Factor {column.name!r} has contrasts of its own, but here each level is compared "
            "with the first. Remove them with contrasts(x) <- NULL, and choose the first level "
            "with relevel(); or add the contrasts' columns to the table as numbers."
        )


def levels(column: pd.Series) -> list[Label]:
    """The levels of a factor that went through `read`. The first is its baseline."""
    found = values.encode(column)[1]
    _refuse_constant(column)
    if len(found) > MOST_LEVELS:
        raise DataError(
            f"{column.name!r} has {len(found):,} levels ({listing(found, 3)}); the limit is "
            f"{MOST_LEVELS}. Make it a number, merge some levels, or use it as a group."
        )
    return found


def _refuse_constant(column: pd.Series) -> None:
    if column.nunique() < 2:
        raise DataError(
            f"{column.name!r} is constant: with one value, it has no effect to estimate."
        )


def coded(
    column: pd.Series, levels: Sequence[Label] | None, baseline: bool = False
) -> dict[Label | None, NDArray[np.float64]]:
    """A number, under the key None; or 0 and 1 for each level. Missing values give NaN."""
    if levels is None:
        return {None: values.numbers(column, codes=()).to_numpy()}
    codes, _ = values.look_up(column, levels)
    unseen = pd.Series(codes >= len(levels), index=column.index)
    values.refuse(column, unseen, f"which the fit has not seen. It knows {listing(levels)}.")
    kept = list(enumerate(levels))[0 if baseline else 1 :]
    return {level: np.where(codes < 0, np.nan, codes == code) for code, level in kept}


def name(column: str, level: Label | None) -> str:
    """'elevation', 'habitat[forest]'."""
    return column if level is None else f"{column}[{level}]"


def learn(table: pd.DataFrame, columns: Sequence[str]) -> list[Covariate]:
    """Fix the coding of columns that went through `read` and have no missing values."""
    coding = []
    for source in columns:
        covariate = Covariate(column=source, centres=[])
        _refuse_constant(table[source])
        if isinstance(table[source].dtype, pd.CategoricalDtype):
            covariate["levels"] = levels(table[source])
        parts = coded(table[source], covariate.get("levels")).values()
        # Sorted, so that the order of the rows cannot change the last digit.
        covariate["centres"] = [float(np.sort(part).mean()) for part in parts]
        coding.append(covariate)
    return coding


def names(coding: Sequence[Covariate]) -> list[str]:
    """One name for each column of `matrix`."""
    return [
        name(c["column"], level)
        for c in coding
        for level in (c["levels"][1:] if "levels" in c else [None])
    ]


def baselines(coding: Sequence[Covariate]) -> list[Label | None]:
    """The level that each column of `matrix` is compared with; None for a number."""
    return [c["levels"][0] if "levels" in c else None for c in coding for _ in c["centres"]]


def matrix(table: pd.DataFrame, coding: Sequence[Covariate]) -> NDArray[np.float64]:
    """Rows by centred covariates, from raw or read columns. Missing values give NaN."""
    blocks = [np.empty((len(table), 0))]
    for covariate in coding:
        column = table[named_column(table, covariate["column"], "a covariate")]
        if "levels" not in covariate:
            column = values.numbers(column, codes=missing.NEGATIVE_CODES)
        parts = coded(column, covariate.get("levels")).values()
        blocks.append(np.column_stack(list(parts)) - covariate["centres"])
    return np.hstack(blocks)


def refuse_collinear(columns: NDArray[np.float64], labels: Sequence[str]) -> None:
    """Refuse a column that is constant, or a sum of multiples of those before it."""
    centred = columns - columns.mean(axis=0)
    lengths = np.linalg.norm(centred, axis=0)
    for label, length, size in zip(labels, lengths, np.linalg.norm(columns, axis=0), strict=True):
        if length <= 1e-12 * size:
            raise DataError(f"{label!r} is constant, so it has no effect to estimate.")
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
    for label in labels:
        if label in reserved or label in ("chain", "draw"):
            raise DataError(f"The model uses the name {label!r} itself. Rename that column.")

"""Errors, warnings and notes, and the phrases they share."""

import os
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

PACKAGE = f"{Path(__file__).parent}{os.sep}"


class DataError(ValueError):
    """The table cannot be used as it stands. The message names the column, rows and cause.

    >>> try:
    ...     ecobayes.changepoint("bloom.csv")
    ... except ecobayes.DataError as error:
    ...     print(error)
    """


class FitWarning(UserWarning):
    """A result needs care, for example because the sampler did not converge.

    >>> warnings.simplefilter("error", ecobayes.FitWarning)
    """


@dataclass(frozen=True)
class Note:
    """One row of `fit.check()`. Every print of the fit repeats those that are not ok."""

    check: str
    ok: bool
    detail: str


def warn(message: str) -> None:
    """A `FitWarning` that points at the user's own line."""
    warnings.warn(message, FitWarning, skip_file_prefixes=(PACKAGE,))


def count(n: float, noun: str) -> str:
    """'1 row', '1,200 rows'."""
    return f"{int(n):,} {noun}{'' if n == 1 else 's'}"


def listing(items: Iterable[object], most: int = 8) -> str:
    """The first few items, quoted if they are text."""
    shown = [repr(str(item)) if isinstance(item, str) else str(item) for item in items]
    rest = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest


def choose[T](argument: str, value: T, choices: Iterable[T]) -> T:
    """`value`, if it is one of `choices`."""
    valid = list(choices)
    if value not in valid:
        raise ValueError(f"{argument}={value!r} is not known. Choose from {listing(valid, 40)}.")
    return value


def within_limit(size: int, most: int, what: str, advice: str) -> None:
    if size > most:
        raise DataError(f"There are {size:,} {what}; the limit is {most:,}. {advice}")


def whole_number(argument: str, value: float, least: int) -> int:
    """`value` as an int. R passes 1000 as a float."""
    if isinstance(value, str) or not least <= value < 2**63 or value != int(value):
        raise ValueError(f"{argument}={value!r} must be a whole number, {least} or more.")
    return int(value)

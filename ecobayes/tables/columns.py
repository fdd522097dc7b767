"""Take a user's table and find its columns."""

import os
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import pandas as pd

from ecobayes.messages import DataError, listing
from ecobayes.r.reticulate import with_zones

# Names are regular expressions, matched to `plain(column)`. Earlier ones outrank later ones.
LATITUDE = ("locationlat|decimallatitude|latitude", "lat")
LONGITUDE = ("locationlong|decimallongitude|longitude", "long?|lng")


def plain(name: object) -> str:
    """A column name without its case, spaces, dots, dashes and underscores."""
    return re.sub(r"[\s._\-\ufeff]+", "", str(name).casefold())


def has(table: pd.DataFrame, name: object) -> bool:
    return plain(name) in map(plain, table.columns)


def as_table(data: Any, *, keep_rows: bool = False) -> pd.DataFrame:
    """A copy with text column names, unique row labels and, by default, no blank rows."""
    if isinstance(data, str | os.PathLike):
        raise DataError(
            f"Pass a table, not a path. Read the file first: pandas.read_csv({str(data)!r})."
        )
    if not isinstance(data, pd.DataFrame | Mapping):
        raise DataError(f"Pass a pandas DataFrame, not a {type(data).__name__}.")
    table = (pd.DataFrame(data) if isinstance(data, Mapping) else data).rename(columns=str)
    table = with_zones(table)
    _refuse_misread(table)
    named = [name for name in table.index.names if name is not None and name not in table.columns]
    if named:
        table = table.reset_index(named)
    if not table.index.is_unique or table.index.nlevels > 1:
        table = table.reset_index(drop=True)
    if keep_rows:
        return table
    table = table.dropna(how="all")
    if table.empty:
        raise DataError("The table has no rows.")
    return table


def _refuse_misread(table: pd.DataFrame) -> None:
    names = list(table.columns)
    unnamed = [name for name in names if name.startswith("Unnamed: ")]
    top = table.head(20)
    for separator, word in ((";", "semicolons"), ("\t", "tabs"), ("|", "bars")):
        if len(names) == 1 and (
            separator in names[0] or sum(separator in str(row) for row in top.iloc[:, 0]) > 1
        ):
            raise DataError(
                f"The table was read as one column, {names[0]!r}, because the file is separated "
                f"by {word}. Read it with pandas.read_csv(..., sep={separator!r}), adding "
                "decimal=',' if its numbers have commas and skiprows= if it has a title."
            )
    # A title leaves the other columns unnamed, or pushes them into the index.
    spilled = table.index.nlevels > 1 or not pd.api.types.is_numeric_dtype(table.index)
    if len(names) == 1 and spilled and not any(table.index.names):
        titled = not pd.api.types.is_numeric_dtype(table.iloc[:, 0])
    else:
        all_text = not any(map(pd.api.types.is_numeric_dtype, top.dropna(axis=1, how="all").dtypes))
        titled = all_text and len(unnamed) >= max(1, len(names) / 2)
    if titled:
        raise DataError(
            f"The header, {names[0]!r}, looks like a title or a blank line above the real column "
            "names. Read the file with pandas.read_csv(..., skiprows=n), where n is the number "
            "of lines above them."
        )


def named_column(table: pd.DataFrame, name: object, argument: str) -> str:
    """The column that the user named, whatever its case, spaces, dots or dashes."""
    exact = [column for column in table.columns if column == str(name)]
    found = exact or [column for column in table.columns if plain(column) == plain(name)]
    if len(found) > 1:
        raise DataError(f"{argument}={name!r} matches columns {listing(found)}. Rename one.")
    if not found:
        raise DataError(
            f"The table has no column {name!r} (for {argument}). "
            f"Its columns are {listing(table.columns, 40)}."
        )
    return str(found[0])


def named_columns(table: pd.DataFrame, names: Iterable[str] | None, argument: str) -> list[str]:
    """Like `named_column`, for one name or several."""
    wanted = [names] if isinstance(names, str) else [] if names is None else list(names)
    return list(dict.fromkeys(named_column(table, name, argument) for name in wanted))


def matching(table: pd.DataFrame, names: Sequence[str], taken: Collection[Any] = ()) -> list[str]:
    """The columns that match the highest-ranking pattern that any of them matches."""
    free = [column for column in table.columns if column not in taken]
    ranks = ([column for column in free if re.fullmatch(name, plain(column))] for name in names)
    return next(filter(None, ranks), [])


def optional_column(
    table: pd.DataFrame,
    argument: str,
    given: str | bool | None,
    names: Sequence[str],
    *,
    taken: Collection[Any] = (),
    grouping: bool = False,
) -> str | None:
    """The column given, or else the one recognised. `False` means none.

    A tie is an error, unless `grouping` is set and the columns group the rows alike.
    """
    if given is False:
        return None
    if given is not None:
        return named_column(table, given, argument)
    found = matching(table, names, taken)
    if not found:
        return None
    first = named_column(table, found[0], argument)
    if len(found) > 1 and not (grouping and _same_grouping(table[found])):
        raise DataError(
            f"Columns {listing(found)} could each be the {argument}. "
            f"Say which, for example {argument}={first!r}."
        )
    return first


def required_column(
    table: pd.DataFrame,
    argument: str,
    given: str | None,
    names: Sequence[str],
    *,
    taken: Collection[Any] = (),
    grouping: bool = False,
) -> str:
    """Like `optional_column`, but finding none is an error."""
    found = optional_column(table, argument, given, names, taken=taken, grouping=grouping)
    if found is None:
        raise DataError(
            f"No column is recognised as the {argument}. Name it with {argument}=. "
            f"The columns are {listing(table.columns, 40)}."
        )
    return found


def _same_grouping(columns: pd.DataFrame) -> bool:
    return bool((columns.nunique(dropna=False) == len(columns.drop_duplicates())).all())

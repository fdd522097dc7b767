"""Take a user's table and find its columns."""

import itertools
import os
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from numbers import Real
from typing import Any

import pandas as pd
import pyarrow as pa

from ecobayes.messages import DataError, listing
from ecobayes.r.frames import with_gaps
from ecobayes.tables import values
from ecobayes.tables.collation import alphabetical
from ecobayes.tables.missing import NAMED, Codes, Missing, blank, missing_codes

# Names are regular expressions, matched to a column's `spellings`. Earlier ones outrank later ones.
DEGREES = "(dd|deg|degrees|decimaldegrees|wgs84)?"
LATITUDE = ("locationlat|decimallatitude|latitude", "lat", f"(gps|fix)?lat(itude)?{DEGREES}n?")
LONGITUDE = (
    "locationlong|decimallongitude|longitude",
    "long?|lng",
    f"(gps|fix)?(long?|longitude){DEGREES}e?",
)


def plain(name: object) -> str:
    """A column name without its case, spaces, dots, dashes and underscores."""
    return re.sub(r"[\s._\-\ufeff]+", "", str(name).casefold())


def spellings(name: object) -> tuple[str, str, str]:
    """'Date & Time [GMT]' as 'date&time[gmt]', 'datetimegmt' and 'datetime'."""
    written = str(name).replace("%", " percent")
    # 'Hatched (%)' is no count, and 'Latitude (error)' no place.
    is_derived = re.search(r"(?i)\b(percent|error|se|sd|log)\b", written)
    bare = written if is_derived else re.sub(r"\[.*?\]|\(.*?\)|,.*", "", written)
    return plain(name), re.sub(r"[\Wº]", "", plain(written)), re.sub(r"[\Wº]", "", plain(bare))


def has(table: pd.DataFrame, name: object) -> bool:
    return plain(name) in map(plain, table.columns)


def as_frame(data: Any) -> pd.DataFrame:
    """Any kind of table as a DataFrame, with the same rows and row labels."""
    if isinstance(data, str | os.PathLike):
        raise DataError(
            f"Pass a table, not a path. Read the file first: pandas.read_csv({str(data)!r})."
        )
    if isinstance(data, pd.DataFrame):
        return data
    if isinstance(data, Mapping):
        one_row = data and all(map(pd.api.types.is_scalar, data.values()))
        return pd.DataFrame([data] if one_row else data)
    if isinstance(data, pd.Series) or not hasattr(data, "__arrow_c_stream__"):
        raise DataError(f"Pass a pandas, polars or pyarrow table, not a {type(data).__name__}.")
    arrow = pa.table(data)
    table = arrow.to_pandas()
    if arrow.schema.pandas_metadata is None:
        # These categories are in the order of the rows, which must not choose a baseline.
        for name, column in table.select_dtypes("category").items():
            if not column.cat.ordered:
                order = sorted(column.cat.categories, key=lambda level: alphabetical(str(level)))
                table[name] = column.cat.reorder_categories(order)
    return table


def as_table(data: Any, *, missing: Missing = None, keep_rows: bool = False) -> pd.DataFrame:
    """A copy with text column names, unique row labels and NaN for the `missing` codes.

    Blank rows go, unless `keep_rows` is set for a table to predict.
    """
    table = as_frame(data)
    table = with_gaps(table.set_axis([_header(name) for name in table.columns], axis=1))
    _refuse_misread(table)
    labels = table.index
    named = [name for name in labels.names if name is not None and name not in table.columns]
    if named:
        table = table.reset_index(named).rename(columns=str)
    usable = labels.is_unique and labels.nlevels == 1 and not labels.hasnans
    table = table.set_axis(labels.rename(None) if usable else pd.RangeIndex(len(table)))
    for position, dtype in enumerate(table.dtypes):
        if isinstance(dtype, pd.ArrowDtype):
            column = pa.array(table.iloc[:, position]).to_pandas()
            table.isetitem(position, column.set_axis(table.index))
        column = table.iloc[:, position]
        if column.dtype == object and pd.api.types.infer_dtype(column) == "boolean":  # with a gap
            table.isetitem(position, column.astype("boolean"))
    _blank_codes(table, missing_codes(missing), keep_rows)
    if keep_rows:
        return table
    table = table.dropna(how="all")
    if table.empty:
        raise DataError("The table has no rows.")
    return table


def _header(name: object) -> str:
    """A header of several rows as one name: ('mass', 'mean') is 'mass_mean'."""
    if not isinstance(name, tuple):
        return str(name)
    return "_".join(str(p) for p in name if str(p) and not str(p).startswith("Unnamed: "))


def _blank_codes(table: pd.DataFrame, codes: Codes, may_lack: bool) -> None:
    if codes is None:
        return
    if isinstance(codes, dict):
        by_column = {
            named_column(table, name, "missing"): listed
            for name, listed in codes.items()
            if has(table, name) or not may_lack
        }
    else:
        by_column = dict.fromkeys(table.columns, codes)
    for position, name in enumerate(table.columns):
        if by_column.get(name):
            table.isetitem(position, blank(table.iloc[:, position], by_column[name]))
    table.attrs[NAMED] = by_column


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
    if pd.api.types.is_list_like(name) and not isinstance(name, tuple):
        raise DataError(f"{argument}= takes the name of a column, not its values.")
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


def with_trials(table: pd.DataFrame, trials: Any) -> tuple[pd.DataFrame, Any]:
    """One number of trials for every row, as a column and its name. Anything else is unchanged."""
    if not isinstance(trials, Real) or isinstance(trials, bool):
        return table, trials
    return table.assign(**{(name := f"{float(trials):g} trials"): trials}), name


def named_columns(table: pd.DataFrame, names: Iterable[str] | None, argument: str) -> list[str]:
    """Like `named_column`, for one name or several."""
    wanted = [names] if isinstance(names, str) else [] if names is None else list(names)
    return list(dict.fromkeys(named_column(table, name, argument) for name in wanted))


def matching(table: pd.DataFrame, names: Sequence[str], taken: Collection[Any] = ()) -> list[str]:
    """The columns that match the highest-ranking pattern that any matches. Empty ones never do."""
    free = [(i, spellings(c)) for i, c in enumerate(table.columns) if c not in taken]
    for name, form in itertools.product(names, range(3)):
        found = [i for i, spelt in free if re.fullmatch(name, spelt[form])]
        if filled := [table.columns[i] for i in found if not _is_empty(table.iloc[:, i])]:
            return filled
    return []


def _is_empty(column: pd.Series) -> bool:
    known = column.dropna()
    return len(column) > 0 and all(
        values.text(part).isna().all() for part in (known.head(20), known)
    )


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
        if empty := matching(table.head(0), names, taken):
            raise DataError(f"Column {empty[0]!r} is empty. Name the {argument} with {argument}=.")
        raise DataError(
            f"No column is recognised as the {argument}. Name it with {argument}=. "
            f"The columns are {listing(table.columns, 40)}."
        )
    return found


def _same_grouping(columns: pd.DataFrame) -> bool:
    return bool((columns.nunique(dropna=False) == len(columns.drop_duplicates())).all())

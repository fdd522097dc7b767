"""Read a table of successes, and sum its rows into units."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ecobayes.messages import DataError, Note, count, listing
from ecobayes.tables import covariates, missing, proportions, values
from ecobayes.tables.columns import named_columns, optional_column, plain, required_column

SUCCESSES = (
    "(n|num|number)?success(es)?",
    "(n|num|number)?(hits|germ|germinated|survived|survivors|hatched|fledged|infected|positives?"
    "|detections|detected|occupied|present|incidence|cases|events)",
    "h|k|y|outcome",
)
TRIALS = (
    "(n|num|number)?trials",
    "(n|num|number)?(atbats|ab|attempts|tested|examined|sampled|samplesize|sown|eggs|visits)",
    "n|total|size",
)
FAILURES = ("(n|num|number)?failures",)
UNIT = (
    "unit(id)?",
    "(player|plate|nest|site|plot|herd|individual|animal|population|colony)id",
    "player|plate|nest|site|plot|herd|individual|animal|population|colony",
    "id",
    "name",
)
YES_OR_NO = {"yes": "1", "y": "1", "no": "0", "n": "0"}
# The columns of the units table.
RESULTS = ("unit", "successes", "trials", "raw", "mean", "sd", "lower", "median", "upper", "rank")
RESULTS += ("rank_lower", "rank_upper", "prob_above")  # type: ignore[assignment]


def find_columns(
    table: pd.DataFrame,
    successes: str | None,
    trials: str | bool | None,
    unit: str | bool | None,
    groups: Iterable[str] | None,
    covariate_names: Iterable[str] | None,
) -> dict[str, Any]:
    by = named_columns(table, groups, "groups")
    on = named_columns(table, covariate_names, "covariates")
    taken = [*by, *on, *named_columns(table, unit if isinstance(unit, str) else None, "unit")]
    given = named_columns(table, trials if isinstance(trials, str) else None, "trials")
    successes = required_column(table, "successes", successes, SUCCESSES, taken=taken + given)
    taken.append(successes)
    # A column that is named for the failures says more than one that may be the trials.
    failures = optional_column(table, "failures", None if trials is None else False, FAILURES)
    total = optional_column(table, "trials", False if failures else trials, TRIALS, taken=taken)
    label = optional_column(table, "unit", unit, UNIT, taken=[*taken, total], grouping=True)
    if trials is None and total and not re.fullmatch(f"{TRIALS[0]}|n", plain(total)):
        _refuse_guess(table, successes, total)
    counted = [successes, total or failures]
    if twice := [c for c in dict.fromkeys(on + by) if c in counted] + [total] * (
        total == successes
    ):
        raise DataError(f"Column {twice[0]!r} cannot have two roles.")
    if both := [column for column in on if column in by]:
        raise DataError(f"{listing(both)} cannot be both a group and a covariate.")
    covariates.refuse_reserved([column for column in by + on if column != label], RESULTS)
    found = {"successes": successes, "trials": total, "failures": failures, "unit": label}
    return found | {"groups": by, "covariates": on}


def _refuse_guess(table: pd.DataFrame, successes: str, total: str) -> None:
    """Beside outcomes of 0 and 1, 'size' or 'eggs' may describe each case and count no trials."""
    if (won := _successes(table[successes])).max() == 1 and not proportions.are_shares(won):
        raise DataError(
            f"Column {successes!r} is only 0 or 1, so {total!r} may not be its trials. Say "
            f"trials={total!r} if it is, or trials=False if each row is one trial."
        )


def _successes(column: pd.Series) -> pd.Series:
    if not values.is_numeric(column):
        column = values.text(column).str.lower().replace(YES_OR_NO)
    return values.numbers(column)


def keys(columns: Mapping[str, Any]) -> list[str]:
    """The columns that tell one unit from another."""
    named = [columns["unit"], *columns["groups"], *columns["covariates"]]
    return list(dict.fromkeys(name for name in named if name is not None))


def read(table: pd.DataFrame, columns: Mapping[str, Any]) -> tuple[pd.DataFrame, list[Note]]:
    """One row for each unit: its keys, and its successes and trials under the columns 0 and 1."""
    successes, other = columns["successes"], columns["trials"] or columns["failures"]
    cleaned = {successes: _successes(table[successes])}
    if other:
        cleaned[other] = values.counts(table[other])
    for name in keys(columns):
        reader = covariates.read if name in columns["covariates"] else values.labels
        cleaned[name] = reader(table[name])
    rows, notes = values.complete_rows(pd.DataFrame(cleaned))
    won = rows[successes]
    if columns["trials"]:
        notes += [proportions.note(successes)] if proportions.are_shares(won) else []
        won = proportions.successes(won, rows[other])
    elif proportions.are_shares(won):
        values.refuse(won, won % 1 > 0, "a proportion. Name its column of trials with trials=.")
    won = values.counts(won, codes=())
    if other is None:
        cause = "but with no column of trials each row is 0 or 1. Name that column with trials=."
        values.refuse(won, won > 1, cause)
    tried = 0 * won + 1 if other is None else rows[other] + won * bool(columns["failures"])
    values.refuse(won, won > tried, f"which is more than the trials in {other!r}.")
    if not tried.any():
        raise DataError(f"Column {other!r} holds no trials at all.")
    units = pd.concat([rows[keys(columns)], pd.DataFrame({0: won, 1: tried})], axis=1)
    if columns["unit"] is None:
        return units, notes
    units = units.groupby(keys(columns), observed=True, as_index=False).sum()
    if len(units) < len(rows):
        detail = f"Summed {count(len(rows), 'row')} into {count(len(units), 'unit')}, by "
        notes.append(Note("summed rows", True, f"{detail}{listing(keys(columns))}."))
    return units, notes


def pack(units: pd.DataFrame, columns: Mapping[str, Any]) -> tuple[xr.Dataset, dict[str, Any]]:
    """The units as numeric arrays, and the levels of their labelled keys."""
    arrays, levels = values.pack(units[keys(columns)], "key")
    arrays = {"successes": units[0], "trials": units[1]} | arrays
    if columns["unit"] is None:
        arrays["row_label"] = values.row_labels(units.index)
    return xr.Dataset({name: ("unit", np.asarray(a)) for name, a in arrays.items()}), levels


def unpack_keys(data: xr.Dataset, spec: Mapping[str, Any]) -> pd.DataFrame:
    table = values.unpack(data, "key", keys(spec["columns"]), spec["levels"])
    return missing.none_left(pd.DataFrame(table, index=range(data.sizes["unit"])))

"""Turn a row for each site, with numbered columns, into a row for each visit."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ecobayes.messages import DataError, Note, count, listing, whole_number
from ecobayes.models.detection import numbered, strings
from ecobayes.models.detection.numbered import Number
from ecobayes.models.detection.records import NOT_MADE
from ecobayes.tables import values
from ecobayes.tables.columns import has, matching, named_column


def from_strings(table: pd.DataFrame, response: str) -> tuple[pd.DataFrame, list[Note]]:
    """The table, with a response such as '0101' as numbered columns, and a row for each site."""
    if not response or not has(table, response):
        return table, []
    column = table[named_column(table, response, "the detections")]
    if not strings.are_histories(column):
        return table, []
    seen, notes = strings.read(column[known := values.text(column).notna()])
    names = [f"{response}{i + 1}" for i in range(seen.shape[1])]
    visits = pd.DataFrame(np.where(seen == NOT_MADE, np.nan, seen), column.index[known], names)
    table = table.drop(columns=[column.name, *names], errors="ignore").assign(
        **dict(visits.items())
    )
    for source in matching(table, ["freq(uency)?"])[:1]:
        rows = np.arange(len(table)).repeat(values.counts(table[source]).fillna(1).astype(int))
        if len(rows) != len(table):
            table = table.iloc[rows].reset_index(drop=True)
            notes.append(Note("counts", True, f"{source!r} counts the sites with each history."))
    return table, notes


def seasons(columns: Mapping[Number, str], season: Any) -> list[Any] | None:
    """Each column's season: from a number of seasons, their labels, or the columns' own numbers."""
    spelt = _from_numbers(list(columns))
    if season is None or season is True or isinstance(season, str):
        if spelt is None and all(re.fullmatch(r"(19|20)\d\d", "".join(n)) for n in columns):
            raise DataError(
                f"Columns {numbered.span(list(columns.values()))} seem to be years, and occupancy "
                "may change between years. It takes repeat visits within each, named like "
                "det_2019_1 and det_2019_2. To treat the years as visits, pass season=False."
            )
        return spelt
    if season is False:
        return None
    is_list = pd.api.types.is_list_like(season)
    labels = list(season) if is_list else list(range(1, whole_number("season", season, 1) + 1))
    labels = [int(x) if isinstance(x, float) and x.is_integer() else x for x in labels]
    if spelt and len(order := sorted(set(spelt))) == len(labels):
        return [labels[order.index(each)] for each in spelt] if is_list else spelt
    if not labels or len(columns) % len(labels):
        raise DataError(
            f"The {len(columns)} columns {numbered.span(list(columns.values()))} do not divide "
            f"into {count(len(labels), 'season')}. Give season= as a list, with each column's."
        )
    return [label for label in labels for _ in range(len(columns) // len(labels))]


def _from_numbers(numbers: Sequence[Number]) -> list[int] | None:
    """The seasons in det_1999_1, det1.1 or det991, where the visits start again in each."""
    if all(len(number) == 2 for number in numbers):
        firsts, seconds = zip(*numbers, strict=True)
        found = seconds if max(map(len, seconds)) == 4 > max(map(len, firsts)) else firsts
    else:
        for digits in (2, 1):
            found = tuple(number[0][:-digits] for number in numbers)
            visit = pd.Series([int(number[0][-digits:]) for number in numbers]).groupby(list(found))
            restarts = (visit.min() == 1).all() and (visit.max() == visit.size()).all()
            if all(found) and restarts and 1 < len(set(found)) < len(found):
                break
        else:
            return None
    years = [int(each) for each in found]
    if {len(each) for each in found} == {2} and max(years) - min(years) > 50:  # 99, 00, 01
        years = [year + (1900 if year > 50 else 2000) for year in years]
    return years if len(set(years)) > 1 else None


def lengthen(
    table: pd.DataFrame,
    response: str,
    columns: Mapping[Number, str],
    season: Sequence[Any] | None,
    names: Sequence[str],
) -> tuple[dict[str, pd.Series], Note]:
    """The response and those of `names` that the table has, by visit; and how they were matched."""
    found = {response: numbered.stack(table, list(columns.values()), response)}
    said = [f"Visits: {numbered.span(list(columns.values()))}."]
    if season is not None:
        by_season = pd.Series(list(columns.values())).groupby(list(season), sort=False).agg(list)
        shown = [f"{label} is {numbered.span(visits)}" for label, visits in by_season.items()]
        shown = shown if len(shown) < 4 else [*shown[:2], "…", shown[-1]]
        said = [f"Visits in {count(len(by_season), 'season')}: {'; '.join(shown)}."]
    for name in names:
        if numbers := numbered.find(table, name):
            matched, how = _match(name, numbers, columns, season)
            said.append(
                f"{name}: {numbered.span(list(dict.fromkeys(filter(None, matched))))}, {how}."
            )
        elif has(table, name):
            matched = [named_column(table, name, "the formula")] * len(columns)
        else:
            continue
        found[name] = numbered.stack(table, matched, name)
    return found, Note("columns", True, " ".join(said))


def _match(
    name: str,
    numbers: Mapping[Number, str],
    visits: Mapping[Number, str],
    season: Sequence[Any] | None,
) -> tuple[list[str | None], str]:
    """The covariate's column for each visit."""
    by_number = {tuple(map(int, number)): column for number, column in numbers.items()}
    wanted = [tuple(map(int, number)) for number in visits]
    if all(number in by_number for number in wanted):
        return [by_number[number] for number in wanted], "matched to the visits by number"
    if len(numbers) == len(visits):
        return list(numbers.values()), "matched to the visits in the table's order"
    order = list(dict.fromkeys(season or ()))
    if season and len(numbers) in (len(order), len(order) - 1):
        listed: list[str | None] = [*numbers.values(), None]
        # Labels such as 1999 name a season outright, as do 99 and 00.
        ends = {str(number[0])[-2:].zfill(2): column for number, column in numbers.items()}
        named = [ends.get(str(label)[-2:].zfill(2)) for label in order]
        if len(set(filter(None, named))) == len(numbers) and all(named[:-1]):
            listed = named
        return [listed[order.index(label)] for label in season], "one for each season"
    each = f", or for each of the {len(order)} seasons" if season else ""
    raise DataError(
        f"{name!r} has {count(len(numbers), 'column')} ({listing(numbers.values())}), but needs "
        f"one for each of the {len(visits)} visits{each}."
    )


def by_column(table: pd.DataFrame, labels: Sequence[Any], name: str) -> pd.Series:
    """A label for each column, at the rows that `lengthen` gives."""
    column = pd.Categorical(labels, list(dict.fromkeys(labels)))
    rows = np.tile(table.index, len(labels))
    return pd.Series(column.repeat(len(table)), index=rows, name=name)

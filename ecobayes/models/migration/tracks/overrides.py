"""Statuses that the user sets, in place of those that the tracks show."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from ecobayes.messages import DataError, listing
from ecobayes.models.migration.tracks import seasons
from ecobayes.models.migration.tracks.status import MIGRANT, RESIDENT, STATUSES, Track
from ecobayes.tables import columns, values
from ecobayes.tables.values import Label

SPELLINGS = {name: name for name in STATUSES}
SPELLINGS |= {"1": MIGRANT, "true": MIGRANT, "0": RESIDENT, "false": RESIDENT}

type Key = tuple[Any, ...]  # (animal,), (animal, year), or that with a herd before or season after


@dataclass(frozen=True)
class Overrides:
    """Statuses by key; or, from a column, the dates and statuses of each herd and animal."""

    by_key: Mapping[Key, str]
    by_date: Mapping[Any, pd.DataFrame]

    @classmethod
    def read(cls, status: Any, table: pd.DataFrame, fixes: pd.DataFrame) -> Self:
        if status is None:
            return cls({}, {})
        if isinstance(status, str):
            words = _spelt(table[columns.named_column(table, status, "status")]).loc[fixes.index]
            dated = fixes[["herd", "animal"]].assign(
                date=fixes["time"].dt.normalize(), status=words
            )
            labelled = dated.dropna().drop_duplicates().groupby(["herd", "animal"], observed=True)
            return cls({}, dict(iter(labelled)))
        if isinstance(status, pd.DataFrame):
            rows = columns.as_table(status)
            by = ["animal"]
            if columns.matching(rows, ["year"]):
                by = [*columns.matching(rows, ["herd"]), "animal", "year"]
                by += columns.matching(rows, ["season"])
            keys = list(rows[columns.named_columns(rows, by, "status=")].itertuples(False, None))
            words = _spelt(rows[columns.named_column(rows, "status", "status=")])
        elif isinstance(status, Mapping):
            keys = [key if isinstance(key, tuple) else (key,) for key in status]
            words = _spelt(pd.Series(list(status.values()), name="status=", dtype=object))
        else:
            raise ValueError("status= takes a column's name, a dict by animal, or a table.")
        found: dict[Key, str] = {}
        for key, word in zip(keys, words, strict=True):
            if not pd.isna(word) and found.setdefault(tuple(map(values.label, key)), word) != word:
                raise DataError(f"status= gives two statuses for {listing(key)}. Keep one.")
        return cls(found, {})

    def apply(self, tracks: Sequence[Track], season: str | None) -> None:
        for track in tracks:
            for key in _keys(track.herd, track.animal, track.year, season):
                track.given = self.by_key.get(key, track.given)
            if (rows := self.by_date.get((track.herd, track.animal))) is not None:
                day = seasons.day_of_year(rows["date"].to_numpy("datetime64[D]"), track.year)
                words = rows["status"][np.isin(day, track.day)].unique().tolist()
                if len(words) > 1:
                    raise DataError(
                        f"The status column calls {track.animal!r} both {' and '.join(words)} in "
                        f"the season of {track.year}. Keep one."
                    )
                track.given = words[0] if words else None

    def refuse_unknown(
        self, days: pd.DataFrame, names: Sequence[str | None], tracks: Sequence[Track]
    ) -> None:
        if not self.by_key:
            return
        tracked = days[["herd", "animal"]].assign(year=days["date"].dt.year).drop_duplicates()
        years = [*tracked.itertuples(False, None), *((t.herd, t.animal, t.year) for t in tracks)]
        known = {
            key
            for (herd, animal, year), name in itertools.product(years, names)
            for key in _keys(herd, animal, year, name)
        }
        if absent := [key[0] if len(key) == 1 else key for key in self.by_key if key not in known]:
            raise DataError(
                f"status= names {listing(absent)}, but no such animal or year is tracked."
            )


def _keys(herd: Label, animal: Label, year: int, season: str | None) -> list[Key]:
    """From the most general."""
    keys: list[Key] = [(animal,), (animal, year), (herd, animal, year)]
    keys += [(*key, season) for key in keys[1:] if season]
    return [tuple(map(values.label, key)) for key in keys]


def _spelt(words: pd.Series) -> pd.Series:
    written = values.text(words).str.lower().str.removesuffix(".0")
    written = written.mask(written == str(values.R_INTEGER_NA))
    cause = f"which is not a status. Use {listing(STATUSES)}, or 1 and 0 for the first two."
    values.refuse(words, written.notna() & ~written.isin(list(SPELLINGS)), cause)
    return written.map(SPELLINGS)

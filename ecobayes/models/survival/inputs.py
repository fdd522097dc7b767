"""Lay captures out by animal and occasion, and find each formula's rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ecobayes.formula.expressions import CONSTANTS
from ecobayes.maths import Array
from ecobayes.messages import DataError, Note, count, listing
from ecobayes.models.detection import numbered, parts
from ecobayes.models.detection.records import NOT_MADE
from ecobayes.models.survival.captures import Captures
from ecobayes.tables import values
from ecobayes.tables.columns import has, matching, named_column

TELLING_CATCH = 5  # so many on either side make a catch of none implausible
LEAST_STEP = 1 / 30
AGES = ("age", "since_marking")


@dataclass(frozen=True)
class Grid:
    """The animals that could be caught again, at every occasion, with a survey or not."""

    captures: Captures
    animals: Array  # their rows in `captures`
    caught: Array
    first: Array
    end: Array  # the last occasion at which each could be caught
    times: Array
    listed: Array  # each occasion's column in `captures`, or -1

    @property
    def surveyed(self) -> Array:
        return (self.caught != NOT_MADE).any(axis=0)

    @property
    def labels(self) -> list[Any]:
        """An occasion with no survey takes the label before it, and so shares its `time`."""
        latest = np.maximum.accumulate(np.where(self.surveyed, self.listed, 0))
        return [self.captures.labels[i] for i in latest]

    def rows(self, part: str) -> tuple[Array, Array]:
        """The animal and occasion of each row. Survival's occasion is the start of its interval."""
        occasion, first, end = np.arange(len(self.times)), self.first[:, None], self.end[:, None]
        if part == "survival":
            return np.nonzero((first <= occasion) & (occasion < end))  # type: ignore[return-value]
        return np.nonzero((first < occasion) & (occasion <= end) & (self.caught != NOT_MADE))


def grid(found: Captures) -> tuple[Grid, list[Note]]:
    caught, notes = _without_false_zeros(found)
    marked, surveyed = (caught == 1).any(axis=1), (caught != NOT_MADE).any(axis=0)
    if not marked.all():
        where = values.rows(pd.Series(~marked, found.animals.index))
        notes.append(Note("histories", True, f"Left out {where} with no capture."))
    start = int((caught == 1).any(axis=0).argmax())
    kept = np.flatnonzero(surveyed & (np.arange(len(surveyed)) >= start))
    if len(kept) < 3:
        raise DataError(
            f"There are captures on {count(len(kept), 'occasion')}. It takes three to tell "
            "survival from recapture; with two, ecobayes.rates gives the share that came back. If "
            "each row is a capture, name its columns with animal= and time=."
        )
    listed = np.arange(kept[0], kept[-1] + 1)
    times = found.times[listed] - found.times[listed[0]]
    steps = np.diff(times)
    if np.median(steps) < LEAST_STEP:
        raise DataError(
            f"The occasions are only about {np.median(steps):.2g} apart, so hardly an animal would "
            "survive one whole unit of time. Give the times in a shorter unit, such as weeks."
        )
    if steps.min() == 1 and not (steps % 1).any() and times[-1] < 3 * len(times):
        # A gap gets occasions of its own, so that animals grow older within it.
        every = np.full(int(times[-1]) + 1, -1)
        every[times.astype(int)] = listed
        listed, times = every, np.arange(len(every), dtype=float)
    caught = np.where(listed < 0, NOT_MADE, caught[:, listed]).astype(np.int8)
    first = (caught == 1).argmax(axis=1)
    last = caught.shape[1] - 1 - (caught == 1)[:, ::-1].argmax(axis=1)
    end = np.where(found.released, caught.shape[1] - 1, last)
    if not (marked & (last > first)).any():
        raise DataError("No animal was caught twice, so the data say nothing about survival.")
    if lost := (marked & ~found.released).sum():
        detail = f"{count(lost, 'animal')} not released: each is followed to its last capture."
        notes.append(Note("not released", True, detail))
    if np.ptp(gaps := np.diff(found.times[kept])) > 1e-9:
        between = listing([float(f"{gap:.3g}") if gap % 1 else int(gap) for gap in gaps], 12)
        detail = f"The times between surveys are {between}. Survival is for each {found.unit}."
        notes.append(Note("intervals", True, detail))
    useful = np.flatnonzero(marked & (first < end))
    return Grid(found, useful, caught[useful], first[useful], end[useful], times, listed), notes


def _without_false_zeros(found: Captures) -> tuple[Array, list[Note]]:
    """Histories are often filled with zeros for an occasion that had no survey."""
    caught, notes = found.caught.copy(), []
    catch = pd.Series((caught == 1).sum(axis=0)).replace(0, np.nan)
    before, after = catch.ffill(), catch.bfill().fillna(catch.ffill() / 2)
    for i in np.flatnonzero(catch.isna() & before.notna() & (caught == 0).any(axis=0)):
        lead = f"Nothing was caught on occasion {found.labels[i]}"
        if min(before[i], after[i]) >= TELLING_CATCH:
            caught[:, i] = NOT_MADE
            notes.append(Note("no survey", False, f"{lead}, so it is taken to have had no survey."))
        else:
            detail = f"{lead}. If it had no survey, write '.' or leave it empty in place of 0."
            notes.append(Note("no survey", False, detail))
    return caught, notes


def covariates(
    laid: Grid, part: str, names: Sequence[str], occasions: pd.DataFrame | None
) -> tuple[dict[str, pd.Series], list[str], list[Note]]:
    """Raw columns at the part's rows; and which of them belong to the animal."""
    animal, occasion = laid.rows(part)
    table, row = laid.captures.animals, laid.animals[animal]
    index, found, of_animals, notes = table.index[row], {}, [], []
    labels = pd.Categorical(laid.labels, list(dict.fromkeys(laid.labels)))
    age = (laid.times[occasion] - laid.times[laid.first[animal]]).round(9)
    supplied = dict.fromkeys(AGES, age) | {"Time": laid.times[occasion], "animal": 1 + row}
    supplied |= {"cohort": labels[laid.first[animal]]}
    for name in names:
        if name == "time":
            found[name] = pd.Series(labels[occasion], index, name=name)
        elif occasions is not None and has(occasions, name):
            column = occasions[named_column(occasions, name, "the formula")]
            dated = matching(occasions, ["time|occasion|year|session"])
            given = list(map(values.label, occasions[dated[0]])) if dated else [None] * len(column)
            found[name] = _at(column, _matched(laid, part, given, name)[occasion], index)
        elif name in laid.captures.by_occasion:
            places = _matched(laid, part, laid.captures.labels, name)
            found[name] = _at(laid.captures.by_occasion[name], places[occasion], index)
        elif columns := numbered.find(table, name):
            places = _matched(laid, part, [int(number[0]) for number in columns], name)
            sources = list(columns.values())
            stacked = numbered.stack(table, sources, name)
            found[name] = _at(stacked, places[occasion] * len(table) + row, index)
            used = np.unique(occasion)
            ends = [f"{sources[places[t]]} at {laid.labels[t]}" for t in used[[0, -1]]]
            where = "the start of each interval" if part == "survival" else "each recapture"
            notes.append(Note("columns", True, f"{name}, for {where}: {' … '.join(ends)}."))
        elif name in supplied and name not in table and not (name == "age" and has(table, name)):
            found[name] = pd.Series(supplied[name], index, name=name)
        elif name not in CONSTANTS:
            found[name] = table[named_column(table, name, "the formula")].iloc[row]
            of_animals.append(name)
    if "age" in of_animals and "since_marking" not in names:
        detail = (
            "'age' is the table's own column, so each animal keeps that age for life. For age that "
            "advances, use since_marking, as in I(age == 'juvenile' & since_marking == 0)."
        )
        notes.append(Note("age", False, detail))
    return found, of_animals, notes


def _at(column: pd.Series, places: Array, index: pd.Index) -> pd.Series:
    return column.iloc[places].set_axis(index)


def _matched(laid: Grid, part: str, given: Sequence[Any], name: str) -> Array:
    """For each occasion, its place among a covariate's values, whose labels are `given`."""
    labels, surveyed = laid.captures.labels, laid.surveyed
    needed = laid.listed[surveyed][slice(-1) if part == "survival" else slice(1, None)]
    if all(labels[i] in given for i in needed):
        wanted = [labels[i] if i >= 0 else None for i in laid.listed]
        if laid.captures.unit == "year":  # a year with no survey may have a value too
            wanted = (labels[laid.listed[0]] + laid.times).tolist()
        places = np.array([given.index(x) if x in given and x is not None else -1 for x in wanted])
    elif len(given) == len(labels):
        places = laid.listed
    elif len(given) == len(labels) - 1:
        places = np.minimum(laid.listed - (part == "detection"), len(given) - 1)
    elif len(given) in (len(surveyed), len(surveyed) - 1):
        later = part == "detection" and len(given) < len(surveyed)
        places = np.minimum(np.arange(len(surveyed)) - later, len(given) - 1)
    else:
        raise DataError(
            f"{name!r} has {count(len(given), 'value')}, but needs one for each of the "
            f"{len(labels)} occasions ({listing(labels)}), or for each interval between them."
        )
    return pd.Series(places).where(places >= 0).ffill().fillna(0).to_numpy(int)


def complete(
    laid: Grid, cleaned: dict[str, pd.DataFrame], of_animals: Sequence[str]
) -> tuple[Array, list[Note]]:
    """Which animals have their covariates."""
    lacking: dict[str, Array] = {}
    for part, rows in cleaned.items():
        animal, occasion = laid.rows(part)
        for name, column in rows.items():
            if (gaps := column.isna().to_numpy()).any() and name not in of_animals:
                raise DataError(
                    f"{name!r} is missing at occasion {laid.labels[occasion[gaps][0]]} (first: row "
                    f"{rows.index[gaps][0]}). A covariate that changes needs a value at every "
                    "occasion, whether or not the animal was caught. For a measurement, such as "
                    "mass, use its value at marking."
                )
            if gaps.any():
                lacking[str(name)] = np.isin(np.arange(len(laid.first)), animal[gaps])
    if not lacking:
        return np.ones(len(laid.first), bool), []
    kept = ~np.logical_or.reduce(list(lacking.values()))
    index = laid.captures.animals.index[laid.animals]
    causes = ", ".join(f"{k!r} in {values.rows(pd.Series(v, index))}" for k, v in lacking.items())
    again = (laid.caught == 1).sum(axis=1) > 1
    if not again[kept].any():
        raise DataError(f"No animal that was caught again has all its values. Missing: {causes}.")
    detail = f"Left out {(~kept).sum():,} of {count(len(kept), 'animal')}. Missing: {causes}."
    if biased := parts.differ(again, kept):
        detail += (
            f" {again[~kept].mean():.0%} of them were caught again, against "
            f"{again[kept].mean():.0%} of the rest. A covariate that is learnt on recapture, as "
            "sex often is, biases survival: use only what was known at marking, with a level for "
            "'unknown'."
        )
    return kept, [Note("missing values", not biased, detail)]

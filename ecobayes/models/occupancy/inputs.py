"""Lay visits out by site, species and season, and find each formula's rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ecobayes.formula.expressions import is_factor
from ecobayes.maths import Array
from ecobayes.messages import DataError, Note, count, listing, within_limit
from ecobayes.models.detection import parts
from ecobayes.models.detection.records import NOT_MADE
from ecobayes.models.occupancy.visits import Visits
from ecobayes.tables import values

MOST_SEASONS = 100
MOST_VALUES = 4_000_000  # sites times species times seasons times the most visits in a season
KEYS = ("site", "species", "season")


@dataclass(frozen=True)
class Grid:
    """A unit is one species at one site."""

    labels: dict[str, list[Any]]  # of each of KEYS
    codes: pd.DataFrame  # for each visit: KEYS, and its place among its unit's visits that season
    seen: Array  # (unit, season, visit)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(len(self.labels[key]) for key in KEYS)

    @property
    def places(self) -> Array:
        return np.ravel_multi_index(
            tuple(self.codes.to_numpy().T), (*self.shape, self.seen.shape[2])
        )


def usable(
    visits: Visits, cleaned: pd.DataFrame, of_sites: Sequence[str]
) -> tuple[Array, list[Note]]:
    """Which rows belong to a site that was visited and has its covariates."""
    keys = [key for key in (visits.site, visits.season, visits.species) if key is not None]
    made, notes = visits.seen.notna().to_numpy(), []
    kept = np.logical_and.reduce([key.notna().to_numpy() for key in keys])
    _refuse_detections_alone(visits, kept)
    for key in keys:
        cause = "so these visits belong nowhere. Fill it in on every row."
        if (blank := key.isna() & made).any():
            raise DataError(f"Column {key.name!r} is empty in {values.rows(blank)}, {cause}")
    site = visits.site.array
    needs = {"no visit was made": made}
    needs |= {f"{name!r} is missing": cleaned[name].notna().to_numpy() for name in of_sites}
    detected = (visits.seen == 1).groupby(site, observed=True).any()
    for reason, known in needs.items():
        has = pd.Series(known[kept]).groupby(site[kept], observed=True).any()
        if not len(lost := has.index[~has]):
            continue
        if len(lost) == len(has):
            raise DataError(f"No site can be used: {reason} at all of them.")
        if known is not made:
            _refuse_losing_empty(detected[has.index].to_numpy(), ~has.to_numpy(), has.index, reason)
        detail = f"Left out {count(len(lost), 'site')} ({listing(lost)}), where {reason}."
        notes.append(Note("sites left out", known is made, detail))
        kept &= ~site.isin(lost)
    return kept, notes


def _refuse_losing_empty(detected: Array, lost: Array, sites: Any, reason: str) -> None:
    """Covariates are often written down only where the species was found."""
    if not detected[lost].any() and (~detected[~lost]).mean() ** lost.sum() < 0.01:
        raise DataError(
            f"{reason} only at sites where nothing was seen ({listing(sites[lost])}). Leaving them "
            "out would overstate occupancy. Supply it for every site that was surveyed."
        )


def _refuse_detections_alone(visits: Visits, labelled: Array) -> None:
    seen, supply = visits.seen, "a 0 for each visit at which it was looked for and not seen"
    if not (seen == 1).any():
        raise DataError(f"Column {seen.name!r} holds no detection, so there is nothing to fit.")
    alone = not (seen[labelled] == 0).any()
    if visits.species is not None and not alone:
        # Zeros may stand only on rows such as 'none', or at sites where the species was seen.
        keys = [visits.site.array, visits.species.array]
        detected = seen.groupby(keys, observed=True).max().unstack()
        detected = detected.loc[:, (detected == 1).any()]
        alone = not (detected == 0).any(axis=None) and detected.isna().any(axis=None)
    if alone:
        each = " Every species needs a row for every visit." * (visits.species is not None)
        raise DataError(
            f"The table lists detections alone. Supply {supply}, including at the sites where it "
            f"never was.{each} An empty cell, or a row that is not there, means a visit not made."
        )


def grid(visits: Visits, kept: Array) -> tuple[Grid, list[Note]]:
    labels: dict[str, list[Any]] = {}
    codes = pd.DataFrame(index=range(kept.sum()))
    for key in KEYS:
        column = getattr(visits, key)
        codes[key], labels[key] = (0, [None]) if column is None else values.encode(column[kept])
    notes: list[Note] = []
    if visits.season is not None:
        places, labels["season"], notes = _seasons(labels["season"], str(visits.season.name))
        codes["season"] = places[codes["season"]]
    if visits.species is not None and len(labels["species"]) < 2:
        raise DataError(f"Column {visits.species.name!r} has one species. Leave species= out.")
    order = pd.Series(
        0 if visits.order is None else visits.order.cat.codes.to_numpy()[kept], codes.index
    )
    codes["visit"] = (
        codes.loc[order.sort_values(kind="stable").index].groupby(list(KEYS)).cumcount()
    )
    sites, species, seasons = (len(labels[key]) for key in KEYS)
    shape = (sites * species, seasons, int(codes["visit"].max()) + 1)
    what = "sites times species times seasons times the most visits in a season"
    within_limit(int(np.prod(shape)), MOST_VALUES, what, "Pool days into weeks, or fit a part.")
    if sites < 2:
        raise DataError("There is one site, and occupancy is a share of sites. Check site=.")
    laid = Grid(labels, codes, np.full(shape, NOT_MADE, np.int8))
    laid.seen.flat[laid.places] = visits.seen[kept].fillna(NOT_MADE)
    if (
        visits.order is not None
        and (again := codes[list(KEYS)].assign(order=order).duplicated()).any()
    ):
        where = values.rows(again.set_axis(visits.seen.index[kept]))
        detail = (
            f"The same site and {visits.order.name!r} come again in {where}, and each counts as a "
            "visit of its own. Remove any copies, and make sure that no two sites share a name."
        )
        notes.append(Note("repeated visits", False, detail))
    return laid, notes + _unsearched(laid)


def _seasons(levels: list[Any], name: str) -> tuple[Array, list[Any], list[Note]]:
    """Each level's place among the seasons, which include any between that had no survey."""
    within_limit(len(levels), MOST_SEASONS, "seasons", "Give season= a column such as the year.")
    if len(levels) < 2:
        raise DataError(f"There is one season in {name!r}. Leave season= out.")
    numbers: list[Any] = list(map(values.label, levels))
    if not all(isinstance(number, int) for number in numbers):
        detail = (
            f"Seasons are taken in the order {listing(levels, 12)}, evenly spaced. For another "
            "order, number them, or make the column categorical (a factor)."
        )
        return np.arange(len(levels)), levels, [Note("seasons", True, detail)]
    step = int(np.gcd.reduce(np.diff(numbers)))
    every = range(min(numbers), max(numbers) + 1, step)
    if len(every) > MOST_SEASONS:
        raise DataError(
            f"The seasons {listing(numbers)} are not a few even steps apart. Number them 1, 2, 3, "
            "skipping a number for any season with no survey."
        )
    said = [f"Colonisation and extinction are for a step of {step} in {name!r}."] * (step > 1)
    if gaps := [number for number in every if number not in numbers]:
        said.append(f"There was no survey in {listing(gaps)}; occupancy still changes then.")
    places = (np.array(numbers) - every[0]) // step
    return places, list(every), [Note("seasons", True, detail) for detail in said]


def _unsearched(laid: Grid) -> list[Note]:
    made = (laid.seen != NOT_MADE).sum(axis=2).reshape(laid.shape)
    if not (fewer := (made < made.max(axis=1, keepdims=True)).any(axis=(0, 2))).any():
        return []
    species = [name for name, short in zip(laid.labels["species"], fewer, strict=True) if short]
    detail = (
        f"At some visits there is no record of {listing(species)}, though there is of other "
        "species. It is taken that nobody looked for them. If somebody did, supply the zeros."
    )
    return [Note("missing zeros", False, detail)]


def by_unit(
    laid: Grid, cleaned: pd.DataFrame, columns: Sequence[str], seasons: int
) -> tuple[pd.DataFrame, list[Note]]:
    """The columns for every unit, in each of its first `seasons`."""
    every = pd.MultiIndex.from_product([*map(range, laid.shape[:2]), range(seasons)], names=KEYS)
    rows, notes = every.to_frame(index=False), []
    found = pd.DataFrame(index=rows.index)
    for name in columns:
        keys = belongs_to(laid, cleaned[name])
        known = cleaned[name].reset_index(drop=True).groupby([laid.codes[k] for k in keys]).first()
        if keys == ["season"] and known.tolist() == [laid.labels["season"][i] for i in known.index]:
            # The season itself. As a factor, one with no survey shares the level before it.
            carried = known.reindex(range(laid.shape[2])).ffill()
            known = carried if is_factor(known) else pd.Series(laid.labels["season"], dtype=float)
        found[name] = known.reindex(rows.set_index(keys).index).array
        if (gaps := found[name].isna()).any() and len(keys) > 1:
            by_key = known.groupby(level=keys[0])
            filled = known.reindex(
                pd.MultiIndex.from_product([by_key.groups, range(laid.shape[2])])
            )
            filled = filled.groupby(level=0).ffill().groupby(level=0).bfill()
            found[name] = filled.reindex(rows.set_index(keys).index).array
            times = len(rows.loc[gaps, keys].drop_duplicates())
            detail = (
                f"{name!r} changes between seasons, and is missing {count(times, 'time')}. Each "
                f"takes that {keys[0]}'s value in the season before, or else its first."
            )
            notes.append(Note("missing values", False, detail))
        if (gaps := found[name].isna()).any():
            lacking = [laid.labels[keys[0]][i] for i in rows.loc[gaps, keys[0]].unique()]
            raise DataError(
                f"{name!r} is missing for the {keys[0]} {listing(lacking)}. Supply it, if need be "
                "on a row whose detections are empty."
            )
    return found, notes


def belongs_to(laid: Grid, column: pd.Series) -> list[str]:
    """The fewest of KEYS that determine a column."""
    codes, plain = laid.codes, column.reset_index(drop=True)
    for keys in (["site"], ["species"], ["season"], ["site", "season"], ["species", "season"]):
        if (plain.groupby([codes[key] for key in keys]).nunique() <= 1).all():
            return keys
    by_site = plain.groupby([codes["site"], codes["season"]])
    varies = by_site.transform("nunique") > 1
    first = codes[varies].iloc[0]
    rows = plain[(codes["site"] == first["site"]) & (codes["season"] == first["season"])]
    held = rows.dropna().unique().tolist()
    raise DataError(
        f"{column.name!r} varies among the rows of {count(codes['site'][varies].nunique(), 'site')}"
        f": site {laid.labels['site'][first['site']]!r} has {listing(held)}. "
        "Occupancy is the same at every visit in a season, so supply one value for each site, "
        "such as its mean. If it describes the visit, move it to detection=."
    )


def by_visit(
    laid: Grid, cleaned: pd.DataFrame, columns: Sequence[str], of_sites: Sequence[str]
) -> tuple[pd.DataFrame, Array, list[Note]]:
    """The columns at the visits that were made and have them all, and those visits' places."""
    rows, seen = cleaned[list(columns)].copy(), laid.seen.flat[laid.places]
    for name in set(columns) & set(of_sites):  # it may stand on the first of a site's rows alone
        keys = [laid.codes[key].to_numpy() for key in belongs_to(laid, rows[name])]
        rows[name] = rows[name].groupby(keys).transform("first")
    made, notes = seen != NOT_MADE, []
    lacking = rows[made].isna()
    complete, detected = ~lacking.any(axis=1).to_numpy(), seen[made] == 1
    if not complete.all():
        causes = ", ".join(
            f"{n!r} in {values.rows(gaps)}" for n, gaps in lacking.items() if gaps.any()
        )
        if detected[complete].all() or not detected[complete].any():
            raise DataError(
                f"Detection needs its covariates at every visit, whether or not anything was seen. "
                f"Missing: {causes}."
            )
        used = laid.codes["site"][made][complete]
        sites, where = pd.Index(laid.labels["site"]), np.arange(laid.shape[0])
        anything = (laid.seen == 1).reshape(len(sites), -1).any(axis=1)
        reason = f"{listing(lacking.columns[lacking.any()])} is missing at every visit"
        _refuse_losing_empty(anything, ~np.isin(where, used), sites, reason)
        detail = (
            f"Left out {(~complete).sum():,} of {count(made.sum(), 'visit')}. Missing: {causes}."
        )
        uneven = (~complete).mean() > 0.05 and parts.differ(detected, complete)
        if uneven:
            detail += (
                f" {detected[~complete].mean():.0%} of them have a detection, against "
                f"{detected[complete].mean():.0%} of the rest, so this may bias the estimates."
            )
        notes.append(Note("missing values", not uneven, detail))
    order = np.argsort(laid.places[made][complete])
    return rows[made][complete].iloc[order], laid.places[made][complete][order], notes

"""Draws of every parameter and effect, and the curves and trends that they give."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ecobayes.maths import Array
from ecobayes.models.changepoint import effects, shapes
from ecobayes.models.changepoint.records import Records, Rows, means_by, within
from ecobayes.names import shown
from ecobayes.results.summaries import pooled
from ecobayes.terms.term import AtRows

TREND_TIMES = 200


@dataclass(frozen=True)
class Draws:
    """Parameters as (sample,) arrays and effects as (sample, level) arrays."""

    records: Records
    values: Mapping[str, Array]

    @classmethod
    def of(cls, fit: Any, records: Records) -> Self:
        groups = [fit[name] for name in ("posterior", "group_effects") if name in fit]
        names = [shown(name) for group in groups for name in group.data_vars]
        values = {name: pooled(fit, name) for name in names}
        if records.site_breaks:
            values["site_shift"] = values["site_changepoint"] - values["changepoint"][:, None]
        return cls(records, values)

    def __getitem__(self, name: str) -> Array:
        return self.values[name]

    def __len__(self) -> int:
        return len(self["baseline"])

    def take(self, samples: Any) -> Self:
        return replace(self, values={name: value[samples] for name, value in self.values.items()})

    def thinned(self, most: int) -> Self:
        return self.take(slice(None, None, -(-len(self) // most)))

    def effect(self, name: str, codes: Array) -> Any:
        """(sample, row) effects of known levels. Zero for code -1, or with no such effect."""
        if name not in self.values or (codes < 0).all():
            return 0.0
        return self[name].take(codes, axis=1) * (codes >= 0)

    def combined(self, names: list[str], coded: Array) -> Any:
        return np.column_stack([self[name] for name in names]) @ coded.T if names else 0.0

    def level(self, rows: Rows) -> Array:
        """The baseline at each row's covariates, site and group."""
        level = self.combined(self.records.fixed_names, rows.fixed)
        for name in self.records.spec["site_covariates"]:
            column = rows.fixed[:, self.records.fixed_names.index(name)]
            level += self.effect(f"site_effect:{name}", rows.site) * column
        return (
            level
            + self.effect("site_baseline", rows.site)
            + self.effect("group_baseline", rows.group)
        )

    def linear(self, rows: Rows, rng: np.random.Generator | None = None) -> AtRows:
        """The linear predictor at any part of the rows. Each new site or year is drawn once."""
        records, rng = self.records, rng or np.random.default_rng(0)
        terms = effects.terms(records, rows).items()
        drawn = {name: t.draws(self.__getitem__, rng) for name, t in terms if (t.codes >= 0).any()}

        def at(part: Any) -> Array:
            here, effect = rows[part], {name: term(part) for name, term in drawn.items()}
            # The margin keeps a site's step at its date, whatever the rounding of this sum.
            shift = effect.pop("site_shift", 1e-9) - 1e-9
            breaks = [self[name][:, None] + shift for name in records.breaks]
            columns = shapes.basis(records.shape, here.time, breaks, records.first)
            mean = self.combined(records.fixed_names, here.fixed) + here.offset
            for name, column in zip(records.coefficients, columns, strict=True):
                mean += self[name][:, None] * column
            followed = columns[-1] if records.covariates_follow else here.time - records.first
            mean += self.combined(records.slope_names, here.slope_covariates) * followed
            if records.sites_follow and "site_trend" in effect:
                effect["site_trend"] *= columns[-1]
            return sum(effect.values(), mean)

        return at

    def at(self, rows: Rows) -> Array:
        """The (sample, row) linear predictor."""
        return self.linear(rows)(slice(None))

    def columns(self) -> dict[str, Array]:
        """The single parameters, ready to broadcast against rows."""
        return {name: value[:, None] for name, value in self.values.items() if value.ndim == 1}

    def headline(self) -> Array:
        """By (sample, group, value), with the mean of any groups first: the whole trend, that at
        constant covariates, and the level at the record's start and end.

        A group's trend is over the times at which it was recorded.
        """
        records = self.records
        groups = np.arange(records.groups) if records.groups else np.array([-1])
        first, last = (
            records.typical(np.full(len(groups), time), -1, groups)
            for time in (records.first, records.last)
        )
        still = np.hstack(
            [self.trends(first[[j]], records.times_of(g)) for j, g in enumerate(groups)]
        )
        whole = still + self.through_covariates(first)
        found = np.stack([whole, still, self.at(first), self.at(last)], axis=-1)
        return np.hstack([found.mean(axis=1, keepdims=True), found]) if records.groups else found

    def among_sites(self, group: int) -> Array:
        """By sample, the mean baseline of a group's sites, or for -1 of all the fitted sites."""
        sites = np.unique(self.records.site[(self.records.group == group) | (group < 0)])
        return np.mean(np.zeros((len(self), 1)) + self.effect("site_baseline", sites), axis=1)

    def curve(self, times: Array, group: int) -> Array:
        """The (sample, time) trend at the level of the fitted sites, which is far better known
        than that of all sites."""
        return self.at(self.records.typical(times, -1, group)) + self.among_sites(group)[:, None]

    def trends(self, rows: Rows, times: Array) -> Array:
        """By (sample, row), the least-squares slope over these times of each row's curve, with
        its covariates held still."""
        records = self.records
        if len(times) > TREND_TIMES:
            times = np.quantile(times, (np.arange(TREND_TIMES) + 0.5) / TREND_TIMES)
        centred = times - times.mean()

        def slopes(shift: Any) -> list[Array]:
            breaks = [(self[name] + shift)[:, None] for name in records.breaks]
            columns = shapes.basis(records.shape, times, breaks, records.first)
            return [np.broadcast_to(c @ centred / (centred @ centred), len(self)) for c in columns]

        if np.ndim(shifts := self.effect("site_shift", rows.site)):
            gains = np.stack([slopes(shift - 1e-9) for shift in shifts.T], axis=-1)
        else:
            gains = np.reshape(slopes(0.0), (-1, len(self), 1))
        trends = np.zeros((len(self), len(rows.time))) + self.effect("group_trend", rows.group)
        for name, gain in zip(records.coefficients, gains, strict=True):
            trends += self[name][:, None] * gain
        shifted = self.combined(records.slope_names, rows.slope_covariates)
        trends += shifted * (gains[-1] if records.covariates_follow else 1)
        by_site = self.effect("site_trend", rows.site)
        return trends + by_site * (gains[-1] if records.sites_follow else 1)

    def through_covariates(self, rows: Rows) -> Any:
        """The part of each row's trend that comes with the drift of numeric covariates."""
        total: Any = 0.0
        for name, by_group in drift(self.records).items():
            by_site = self.effect(f"site_effect:{name}", rows.site)
            total = total + (self[name][:, None] + by_site) * by_group[rows.group]
        return total


def drift(records: Records) -> dict[str, Array]:
    """How fast each numeric covariate changes within sites: in each group, then over all."""
    numeric = [c["column"] for c in records.spec["covariates"] if "levels" not in c]
    if not numeric or records.spec["gradient"] or records.spec.get("format") == 1:
        return {}
    time, found = within(records.series, records.time), {}
    squares = np.r_[means_by(records.group, time**2), np.mean(time**2)]
    for name in numeric:
        column = records.fixed[:, records.fixed_names.index(name)]
        change = within(records.series, column)
        if change.std() > 1e-6 * column.std():
            products = np.r_[means_by(records.group, time * change), np.mean(time * change)]
            found[name] = products / np.maximum(squares, 1e-300)
    return found

"""Named draws of every parameter and effect, and the linear predictor that they give."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np

from ecobayes.maths import Array, Tensor, maths
from ecobayes.models.changepoint import mean
from ecobayes.models.changepoint.records import Records
from ecobayes.results.summaries import pooled, shown

EFFECTS = {
    "site_baseline": "site",
    "site_trend": "site",
    "site_changepoint": "site",
    "year_effect": "year",
}


def named(records: Records, results: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """The graph's results under the names that users see, in the user's units."""
    effects, names = results["effects"], records.trend_names(records.shape) + records.fixed_names
    values = {name: effects[..., j] for j, name in enumerate(names) if name}
    values["baseline"] = values["baseline"] + records.offset
    if records.has_break:
        values["changepoint"] = _reported(records, results["break"])
    if records.year_effect:
        values["year_effect"] = effects[..., len(names) : len(names) + len(records.years)]
    if records.network:
        values["site_baseline"] = effects[..., -2 * records.sites : -records.sites]
        values["site_trend"] = effects[..., -records.sites :]
        values[records.site_trend_sd] = results["site_trend_sd"]
    if "site_shift" in results:
        breaks = results["break"][..., None] + results["site_shift"]
        values["site_changepoint"] = _reported(records, breaks)
    return dict(results) | values


def _reported(records: Records, breaks: Tensor) -> Tensor:
    """A step is dated by the first time that is mostly at the new level."""
    if records.shape != "step":
        return breaks
    m, times = maths(breaks), np.r_[records.times, 2 * records.times[-1] - records.times[-2]]
    return m.take(times, m.searchsorted((times[:-1] + times[1:]) / 2, breaks))


@dataclass(frozen=True)
class Rows:
    """Where to evaluate the model. A site or year of -1 is the average one."""

    time: Array
    site: Array
    year: Array
    fixed: Array
    slope_covariates: Array

    def __getitem__(self, part: Any) -> Self:
        return replace(self, **{f.name: getattr(self, f.name)[part] for f in fields(self)})


def own_rows(records: Records) -> Rows:
    return Rows(records.time, records.site, records.year, records.fixed, records.slope_covariates)


def trend_rows(records: Records, time: Array, site: Array | int = -1) -> Rows:
    """Sites in an average year, each at its own mean covariates."""
    site = np.broadcast_to(site, time.shape)
    fixed, slopes = (
        np.vstack([records.site_means(coded), np.eye(1, coded.shape[1]) * has_baseline])[site]
        for coded, has_baseline in ((records.fixed, 1), (records.slope_covariates, 0))
    )
    return Rows(time, site, np.full(time.shape, -1), fixed, slopes)


@dataclass(frozen=True)
class Draws:
    """Parameters as (sample,) arrays and effects as (sample, group) arrays."""

    records: Records
    values: Mapping[str, Array]

    @classmethod
    def of(cls, fit: Mapping[str, Any], records: Records) -> Self:
        groups = [fit[name] for name in ("posterior", "group_effects") if name in fit]
        names = [shown(name) for group in groups for name in group.data_vars]
        return cls(records, {name: pooled(fit, name) for name in names})

    def __getitem__(self, name: str) -> Array:
        return self.values[name]

    def __len__(self) -> int:
        return len(self["baseline"])

    def thinned(self, most: int) -> Self:
        step = -(-len(self) // most)
        return replace(self, values={name: value[::step] for name, value in self.values.items()})

    def family_parameters(self) -> dict[str, Array]:
        return {name: self[name][:, None] for name in self.records.family.parameters}

    def effect(self, name: str, codes: Array, average: Any = 0.0) -> Any:
        """(sample, row) effects of the groups given."""
        if name not in self.values or (codes < 0).all():
            return average
        taken = self[name].take(codes, axis=1)
        return np.where(codes < 0, average, taken) if (codes < 0).any() else taken

    def coefficients(self, rows: Rows) -> list[Array]:
        """The shape's coefficients in each row, as slope covariates shift them."""
        values = [self[name][:, None] for name in mean.SHAPES[self.records.shape]]
        if self.records.slope_names:
            values[-1] = values[-1] + self._sum(self.records.slope_names, rows.slope_covariates)
        return values

    def level(self, rows: Rows) -> Array:
        fixed = self._sum(self.records.fixed_names, rows.fixed)
        return fixed + self.effect("site_baseline", rows.site)

    def at(self, rows: Rows) -> Array:
        """The (sample, row) linear predictor."""
        records = self.records
        origin = self["changepoint"][:, None] if records.has_break else records.first
        change = mean.trend(
            records.shape,
            rows.time,
            self.effect("site_changepoint", rows.site, origin),
            self.coefficients(rows),
            site_trend=self.effect("site_trend", rows.site),
            site_origin=None if records.after_break else records.first,
        )
        return self.level(rows) + change + self.effect("year_effect", rows.year)

    def _sum(self, names: list[str], coded: Array) -> Array:
        return np.column_stack([self[name] for name in names]) @ coded.T

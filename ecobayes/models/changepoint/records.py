"""The cleaned data and options, as the rest of the model reads them."""

import copy
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import xarray as xr

from ecobayes.families.likelihoods import FAMILIES
from ecobayes.maths import Array, Tensor, maths
from ecobayes.models.changepoint import autoregression
from ecobayes.models.changepoint.shapes import BREAKS, COEFFICIENTS
from ecobayes.tables import covariates


@dataclass(frozen=True)
class Rows:
    """Where to evaluate the model. A site or group of -1 is the average one."""

    time: Array
    site: Array
    group: Array
    in_its_year: Array  # or else in an average year
    fixed: Array  # ones, then the covariates less their means
    slope_covariates: Array
    offset: Array  # the log of any exposure

    def __getitem__(self, part: Any) -> Self:
        return replace(self, **{f.name: getattr(self, f.name)[part] for f in fields(self)})


class Records:
    """The observations, sorted by site, group and time."""

    def __init__(self, data: xr.Dataset, spec: Mapping[str, Any]) -> None:
        self.spec = spec
        self.response: Array = data["response"].values
        self.time: Array = data["time"].values
        self.site: Array = data["site_code"].values
        self.group: Array = data["group_code"].values
        self.censored = "after" in data  # the response is known only to lie between two ends
        self.ends = [data[end].values for end in ("after", "until") if self.censored]
        self.offset: Array = data["offset"].values if "offset" in data else 0 * self.time
        self.per_exposure = self.response / np.exp(self.offset)
        self.shape: str = spec["shape"]
        self.family = FAMILIES[spec["family"]]
        self.gaussian = spec["family"] == "gaussian" and not self.censored
        self.year_effect: bool = spec["year_effect"]
        self.autocorrelated: bool = spec["autocorrelated"]
        self.sites, self.groups = max(1, len(spec["sites"])), len(spec["groups"])
        self.network = self.sites > 1
        self.site_trends: bool = self.network and spec["site_trends"] is not None
        self.after_break = self.network and spec["site_trends"] == "after_break"
        self.in_years: bool = spec["in_years"]
        self.site_breaks: bool = spec["site_changepoints"]
        self.fixed_names = ["baseline", *covariates.names(spec["covariates"])]
        self.slope_names = [f"slope:{n}" for n in covariates.names(spec["slope_covariates"])]
        self.covariates_follow = bool(self.slope_names and self.breaks)  # the shape, or a line
        self.fixed, self.slope_covariates = np.hsplit(data["coded"].values, [len(self.fixed_names)])
        self.times, self.moment = np.unique(self.time, return_inverse=True)
        self.years, self.year = np.unique(np.floor(self.time).astype(int), return_inverse=True)
        self.first, self.last = float(self.times[0]), float(self.times[-1])

    def plain(self, shape: str | None = None) -> Self:
        """With one break for all sites, and straight site trends. Given a shape, as the shapes are
        weighed: slope covariates then act on a line."""
        other = copy.copy(self)
        other.site_breaks = other.after_break = False
        if shape:
            other.shape, other.covariates_follow = shape, False
        return other

    @property
    def coefficients(self) -> list[str]:
        return list(COEFFICIENTS[self.shape])

    @property
    def breaks(self) -> tuple[str, ...]:
        return BREAKS[self.shape]

    @property
    def sites_follow(self) -> bool:
        """Whether each site's own trend follows the shape, and not a line."""
        return self.after_break and bool(self.breaks)

    @property
    def site_trend_sd(self) -> str:
        return "step_sd" if self.after_break and self.shape == "step" else "slope_sd"

    @cached_property
    def series(self) -> Array:
        """Each row's combination of site and group."""
        return np.unique(self.site * max(1, self.groups) + self.group, return_inverse=True)[1]

    @property
    def rows(self) -> Rows:
        every = np.ones(len(self.time), bool)
        return Rows(
            self.time, self.site, self.group, every, self.fixed, self.slope_covariates, self.offset
        )

    def times_of(self, group: int | np.integer) -> Array:
        """A group's distinct times; or all of them, for -1 or a group that has only one."""
        times = np.unique(self.time[self.group == group])
        return times if len(times) > 1 else self.times

    @property
    def position(self) -> Array:
        """Each row's place in an AR(1), in whole steps. Different series lie far apart."""
        return autoregression.position(self.times)[self.moment] + autoregression.APART * self.series

    @property
    def floor(self) -> float:
        """What no expected value can lie below, though a straight line may run there."""
        return 0.0 if ((self.response >= 0) & (self.response % 1 == 0)).all() else -np.inf

    def typical(self, time: Array, site: Array | int = -1, group: Array | int = -1) -> Rows:
        """Rows in an average year, at the mean covariates of their site, or else of their group.

        A site that lies in one group is taken to be in it.
        """
        site, group = np.broadcast_to(site, time.shape), np.broadcast_to(group, time.shape)
        of_site, of_group = self._means
        means = np.where(site[:, None] >= 0, of_site[site], of_group[group])
        group = np.where(group < 0, self._only_group[site], group)
        coded = np.hsplit(means, [len(self.fixed_names)])
        return Rows(time, site, group, np.zeros(time.shape, bool), coded[0], coded[1], 0 * time)

    @cached_property
    def _means(self) -> list[Array]:
        coded = np.hstack([self.fixed, self.slope_covariates])
        average = np.eye(1, coded.shape[1])
        return [np.vstack([means_by(codes, coded), average]) for codes in (self.site, self.group)]

    @cached_property
    def _only_group(self) -> Array:
        ends = np.searchsorted(self.site, np.arange(self.sites + 1))
        first, last = self.group[ends[:-1]], self.group[ends[1:] - 1]
        return np.r_[np.where(first == last, first, -1), -1]

    @property
    def summed(self) -> bool:
        """Whether the break can be summed over. If not, NUTS moves it."""
        return self.gaussian and not (self.sites_follow or self.site_breaks)

    @property
    def rise(self) -> Array | None:
        """A step that NUTS moves needs a gradient, so it climbs over one time step. By row."""
        return None if self.summed else np.diff(self._and_next)[self.moment]

    def dated(self, time: Tensor, step: Tensor) -> Tensor:
        """A step is dated by the first observed time that is mostly at the new level."""
        if self.shape != "step":
            return time
        m, times = maths(time, step), self._and_next
        if self.family.counts:  # halfway in the square root of the count, and not in its logarithm
            halfway = (m.softplus(step / 2) - np.log(2)) / (step / 2 + 1e-300)
            time = time + (m.clip(halfway, 0.01, 0.99) - 0.5) * np.diff(times).min()
        limits = self.times if self.summed else (times[:-1] + times[1:]) / 2
        return m.take(times, m.searchsorted(limits, time))

    @property
    def _and_next(self) -> Array:
        return np.r_[self.times, 2 * self.last - self.times[-2]]


def means_by(codes: Array, values: Array) -> Array:
    """The mean of a (row, ...) array for each code."""
    counts = np.bincount(codes)
    sums = [np.bincount(codes, column) for column in values.reshape(len(codes), -1).T]
    return (np.reshape(sums, (-1, len(counts))) / counts).T.reshape(len(counts), *values.shape[1:])


def within(codes: Array, values: Array) -> Array:
    """A (row, ...) array less its mean for each code."""
    return values - means_by(codes, values)[codes]


def far_out(values: Array) -> tuple[float, float]:
    """Tukey's outer fences: three interquartile ranges beyond the quartiles."""
    lower, upper = np.quantile(values, [0.25, 0.75])
    return lower - 3 * (upper - lower), upper + 3 * (upper - lower)

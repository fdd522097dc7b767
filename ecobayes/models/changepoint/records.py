"""The cleaned data and options, as the rest of the model reads them."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
import xarray as xr

from ecobayes.families.likelihoods import FAMILIES
from ecobayes.maths import Array
from ecobayes.models.changepoint.mean import BREAKLESS, SHAPES
from ecobayes.tables import covariates


class Records:
    """One row for each site and time, sorted by both."""

    def __init__(self, data: xr.Dataset, spec: Mapping[str, Any]) -> None:
        self.spec = spec
        self.response: Array = data["response"].values
        self.time: Array = data["time"].values
        self.site: Array = data["site_code"].values
        coded = data["coded"].values  # ones, baseline covariates, slope covariates
        self.shape: str = spec["shape"]
        self.family = FAMILIES[spec["family"]]
        self.year_effect: bool = spec["year_effect"]
        self.sites = max(1, len(spec["sites"]))
        self.network = self.sites > 1
        self.after_break = self.network and spec["site_trends"] == "after_break"
        self.has_break = self.shape not in BREAKLESS
        self.fixed_names = ["baseline", *covariates.names(spec["covariates"])]
        self.slope_names = [f"slope:{n}" for n in covariates.names(spec["slope_covariates"])]
        self.fixed, self.slope_covariates = np.hsplit(coded, [len(self.fixed_names)])
        self.trend_columns = max(1, len(SHAPES[self.shape])) + len(self.slope_names)
        self.times = np.unique(self.time)
        self.years, self.year = np.unique(np.floor(self.time).astype(int), return_inverse=True)
        self.first = float(self.times[0])
        self.offset, self.spread = float(self.linked.mean()), float(self.linked.std(ddof=1))

    @cached_property
    def linked(self) -> Array:
        """The response, roughly on the scale of the linear predictor."""
        if self.family.counts:
            return np.log(self.response + 0.5)
        lower, upper = far_out(self.response)
        if self.spec["family"] == "student_t" and upper > lower:
            return np.clip(self.response, lower, upper)
        return self.response

    @property
    def site_trend_sd(self) -> str:
        """The name that users see for the SD of the sites' own trends."""
        return "step_sd" if self.after_break and self.shape == "step" else "slope_sd"

    def trend_names(self, shape: str) -> list[str]:
        """The coefficient of each trend column under `shape`; empty where it has none."""
        names = [*SHAPES[shape], *self.slope_names] if SHAPES[shape] else []
        return [""] * (self.trend_columns - len(names)) + names

    def site_means(self, values: Array) -> Array:
        """The mean over each site's rows of a (row, ...) array."""
        firsts = np.searchsorted(self.site, np.arange(self.sites))
        return (np.add.reduceat(values, firsts).T / np.bincount(self.site)).T


def far_out(values: Array) -> tuple[float, float]:
    """Tukey's outer fences: three interquartile ranges beyond the quartiles."""
    lower, upper = np.quantile(values, [0.25, 0.75])
    return lower - 3 * (upper - lower), upper + 3 * (upper - lower)

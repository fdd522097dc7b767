"""The effects of sites, groups and years, as terms."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ecobayes.maths import Array
from ecobayes.models.changepoint import autoregression
from ecobayes.models.changepoint.records import Records, Rows
from ecobayes.terms.group import Grouping
from ecobayes.terms.serial import Serial


def terms(records: Records, rows: Rows) -> dict[str, Grouping]:
    """Each effect at these rows, by name.

    A `site_trend` that follows the shape has yet to be multiplied by it. A `site_shift` moves the
    site's break, and all the others add to the mean.
    """
    spec, ones, elapsed = records.spec, np.ones(len(rows.time)), rows.time - records.first
    found: dict[str, Grouping] = {}

    def add(effect: str, sd: str, dim: str, values: Array) -> None:
        levels, codes = spec[f"{dim}s"], getattr(rows, dim)
        aliases = {"effect": [effect], "sd": [sd], "dim": [dim]}
        found[effect] = Grouping(dim, levels, codes, [effect], values[:, None], [0], aliases)

    def add_yearly(effect: str, sd: str, values: Array, *classes: Any) -> None:
        levels, codes, steps = _years(records, rows, *classes)
        dim = effect.replace("_effect", "", 1) if classes else "year"
        aliases = {"effect": [effect], "sd": [sd], "dim": [dim]}
        serial: dict[str, Any] = {"steps": steps, "autocorrelation": "year_autocorrelation"}
        found[effect] = Serial(
            dim, levels, codes, [effect], values[:, None], [0], aliases, **serial
        )

    if records.network:
        add("site_baseline", "baseline_sd", "site", ones)
    if records.site_trends:
        add("site_trend", records.site_trend_sd, "site", ones if records.sites_follow else elapsed)
    for name in spec["site_covariates"]:
        column = rows.fixed[:, records.fixed_names.index(name)]
        add(f"site_effect:{name}", f"site_sd:{name}", "site", column)
    if records.site_breaks:
        add("site_shift", "changepoint_sd", "site", ones)
    if records.groups:
        add("group_baseline", "group_baseline_sd", "group", ones)
        add("group_trend", "group_slope_sd", "group", elapsed)
    if records.year_effect:
        add_yearly("year_effect", "year_sd", ones)
    if records.year_effect and records.groups and not records.autocorrelated:
        classes = spec["groups"], records.group, rows.group
        add_yearly("group_year_effect", "group_year_sd", ones, *classes)
    for covariate, part in zip(spec["slope_covariates"], places(records), strict=True):
        name, column = covariate["column"], rows.slope_covariates[:, part]
        if name in spec["yearly_covariates"] and "levels" in covariate:
            seen, wanted = (
                level(c, covariate) for c in (records.slope_covariates[:, part], column)
            )
            add_yearly(
                f"year_effect:{name}", f"year_sd:{name}", ones, covariate["levels"], seen, wanted
            )
        elif name in spec["yearly_covariates"]:
            add_yearly(f"year_effect:{name}", f"year_sd:{name}", column[:, 0])
    return found


def places(records: Records, kind: str = "slope_covariates") -> list[slice]:
    """Each covariate's columns among the coded ones."""
    ends = np.cumsum([0, *(len(covariate["centres"]) for covariate in records.spec[kind])])
    return list(map(slice, ends[:-1], ends[1:], strict=True))


def level(coded: Array, covariate: Any) -> Array:
    """The level that each row of a categorical's centred columns stands for; -1 for a mixture."""
    shares = coded + covariate["centres"]
    shares = np.column_stack([1 - shares.sum(axis=1), shares])
    return np.where(shares.max(axis=1) > 1 - 1e-9, shares.argmax(axis=1), -1)


def _years(
    records: Records, rows: Rows, labels: Sequence[Any] = (), seen: Any = 0, wanted: Any = 0
) -> tuple[Any, Array, Array]:
    """The levels, the rows' codes and the steps of the years; or of each class in each year."""
    count = len(records.years)
    known = np.unique(seen * count + records.year)
    classes, years = np.divmod(known, count)
    steps = np.diff(autoregression.position(records.years)[years] + autoregression.APART * classes)
    keys = pd.Index(records.years[years] + 1j * classes)
    asked = np.floor(np.nan_to_num(rows.time, nan=records.first)) + 1j * wanted
    used = rows.in_its_year & (np.asarray(wanted) >= 0)
    codes = np.where(used, keys.append(pd.Index(asked[used])).unique().get_indexer(asked), -1)
    if not len(labels):
        return records.years, codes, steps
    names = [f"{labels[c]} {records.years[y]}" for c, y in zip(classes, years, strict=True)]
    return names, codes, steps

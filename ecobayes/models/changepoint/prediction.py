"""Predictions for new rows, and the groups that ArviZ's predictive checks need."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import xarray as xr

from ecobayes.maths import Array
from ecobayes.models.changepoint import autoregression, inputs
from ecobayes.models.changepoint.draws import Draws, Rows, own_rows, trend_rows
from ecobayes.models.changepoint.records import Records
from ecobayes.priors import Prior
from ecobayes.results import predictive, summaries
from ecobayes.tables import columns, covariates, values
from ecobayes.terms import effects
from ecobayes.terms.group import announce_new

if TYPE_CHECKING:
    from ecobayes.results.fit import Fit

COLUMNS = ["mean", "sd", "lower", "upper"]


def predict(
    draws: Draws, table: pd.DataFrame | None, prob: float, noise: bool, rng: np.random.Generator
) -> pd.DataFrame:
    records = draws.records
    rows = own_rows(records)
    if table is not None:
        draws, rows = _for_table(draws, table, noise, rng)

    def block(part: slice) -> Array:
        eta = draws.at(rows[part])
        if noise:
            return records.family.draw(rng, eta, **draws.family_parameters())
        return records.family.mean(eta)

    result = summaries.intervals_in_blocks(block, len(rows.time), len(draws), prob)[COLUMNS]
    if table is None:
        if records.network:
            result.insert(0, "site", pd.Series(records.spec["sites"]).to_numpy()[records.site])
        result.insert(int(records.network), "time", records.time)
    return result


def _for_table(
    draws: Draws, table: pd.DataFrame, noise: bool, rng: np.random.Generator
) -> tuple[Draws, Rows]:
    """The table's rows, and the draws extended to the sites and years that it adds."""
    records, spec = draws.records, draws.records.spec
    name = spec["columns"]["time"]
    if name == spec["columns"]["response"] or not columns.has(table, name):
        name = (
            columns.required_column(table, "time", None, inputs.TIME)
            if columns.matching(table, inputs.TIME)
            else name
        )
    time = inputs.read_time(table[columns.named_column(table, name, "the time")]).to_numpy()
    site = np.full(len(table), -1 if records.network else 0)
    new_sites: list[values.Label] = []
    if records.network and columns.has(table, spec["columns"]["site"]):
        name = columns.named_column(table, spec["columns"]["site"], "the site")
        site, new_sites = values.look_up(table[name], spec["sites"])
        announce_new(name, new_sites)

    # A covariate left out takes the site's mean, or for an unknown site the overall mean.
    rows = trend_rows(records, time, np.where(site < records.sites, site, -1))
    for coded, coding in (
        (rows.fixed[:, 1:], spec["covariates"]),
        (rows.slope_covariates, spec["slope_covariates"]),
    ):
        ends = np.cumsum([len(covariate["centres"]) for covariate in coding])
        for covariate, end in zip(coding, ends, strict=True):
            if columns.has(table, covariate["column"]):
                coded[:, end - len(covariate["centres"]) : end] = covariates.matrix(
                    table, [covariate]
                )

    calendar = np.floor(np.nan_to_num(time, nan=records.years[0]))
    years = pd.Index(np.r_[records.years, np.setdiff1d(calendar, records.years)])
    year = np.where((site >= 0) | noise, years.get_indexer(calendar), -1)
    extended = _extended(draws, len(new_sites), len(years) - len(records.years), rng)
    return extended, replace(rows, site=site, year=year)


def _extended(draws: Draws, sites: int, years: int, rng: np.random.Generator) -> Draws:
    """The draws with further sites and years, taken from their populations."""
    spreads = {
        "site_baseline": ("baseline_sd", sites),
        "site_trend": (draws.records.site_trend_sd, sites),
        "site_changepoint": ("changepoint_sd", sites),
        "year_effect": ("year_sd", years),
    }
    added = {}
    for name, (sd, new) in spreads.items():
        if sd in draws.values and new:
            centre = draws["changepoint"][:, None] if name == "site_changepoint" else 0.0
            known = draws.values.get(name, np.empty((len(draws), 0))) - centre
            added[name] = centre + effects.with_new_groups(known, draws[sd], new, rng)
    return replace(draws, values={**draws.values, **added})


def _replicate(draws: Draws, eta: Array, rng: np.random.Generator) -> Array:
    if "autocorrelation" not in draws.values:
        return draws.records.family.draw(rng, eta, **draws.family_parameters())
    steps = autoregression.gaps(draws.records.time)
    return eta + draws["sigma"][:, None] * autoregression.draw(rng, draws["autocorrelation"], steps)


def _log_likelihood(draws: Draws, eta: Array) -> Array:
    """Of each record given all the others, as leave-one-out needs."""
    records, parameters = draws.records, draws.family_parameters()
    if "autocorrelation" in draws.values:
        steps = autoregression.gaps(records.time)
        residuals = records.response - eta
        shift, scale = autoregression.given_the_rest(residuals, draws["autocorrelation"], steps)
        eta, parameters = eta + shift, {"sigma": parameters["sigma"] * scale}
    return records.family.logp(records.response, eta, **parameters)


def groups(
    records: Records, priors: Mapping[str, Prior], fit: "Fit", rng: np.random.Generator
) -> dict[str, xr.Dataset]:
    predictive.refuse_large(fit, len(records.time))
    draws = Draws.of(fit, records)
    eta = draws.at(own_rows(records))
    name = predictive.observed_name(records.spec["columns"]["response"], priors)
    logs, replicated = _log_likelihood(draws, eta), _replicate(draws, eta, rng)
    return predictive.by_row(fit, name, records.response, logs, replicated)

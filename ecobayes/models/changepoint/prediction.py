"""Predictions for new rows, and the groups that ArviZ's predictive checks need."""

from dataclasses import replace

import numpy as np
import pandas as pd
import xarray as xr

from ecobayes.maths import Array
from ecobayes.models.changepoint import effects, inputs, roles
from ecobayes.models.changepoint.averaging import Average
from ecobayes.models.changepoint.draws import Draws
from ecobayes.models.changepoint.noise import Noise
from ecobayes.models.changepoint.records import Records, Rows
from ecobayes.results import predictive, summaries
from ecobayes.tables import columns, covariates, values
from ecobayes.terms.group import announce_new

COLUMNS = ["mean", "sd", "lower", "upper"]


def predict(
    records: Records,
    fit: xr.DataTree,
    data: xr.Dataset,
    table: pd.DataFrame | None,
    prob: float,
    noise: bool,
    rng: np.random.Generator,
) -> pd.DataFrame:
    rows, average = (
        records.rows if table is None else _rows(records, table, noise),
        Average.for_curves(fit, records),
    )
    linears = [draws.linear(rows, rng) for draws in average.parts]
    arguments = {n: average.each(Draws.__getitem__, n)[:, None] for n in records.family.parameters}

    def block(part: slice) -> Array:
        eta = np.vstack([linear(part) for linear in linears])
        return records.family.draw(rng, eta, **arguments) if noise else records.family.mean(eta)

    result = summaries.intervals_in_blocks(block, len(rows.time), len(average), prob)[COLUMNS]
    if table is not None:
        return result
    result.insert(0, "time", records.time)
    for role, codes in (("group", records.group), ("site", records.site)):
        if len(labels := records.spec[f"{role}s"]) > 1:
            result.insert(0, role, pd.Series(labels).to_numpy()[codes])
    return result.iloc[data["record"].values].set_axis(data["row_label"].values)


def _rows(records: Records, table: pd.DataFrame, noise: bool) -> Rows:
    spec = records.spec
    name = spec["columns"]["time"]
    unnamed = name == spec["columns"]["response"] or not columns.has(table, name)
    if unnamed and records.in_years and columns.matching(table, roles.TIME):
        name = columns.required_column(table, "time", None, roles.TIME)
    column = table[columns.named_column(table, name, "the time")]
    time, codes = inputs.read_time(column, records.in_years).to_numpy(), []
    for role, labels in (("site", spec["sites"]), ("by", spec["groups"])):
        codes.append(np.full(len(table), -1))
        if len(labels) > 1 and columns.has(table, spec["columns"][role]):
            name = columns.named_column(table, spec["columns"][role], role)
            codes[-1], new = values.look_up(table[name], labels)
            announce_new(name, new)
    site, group = codes

    # A covariate left out takes the site's mean, or for an unknown site the overall mean.
    known = np.where(site < records.sites, site, -1), np.where(group < records.groups, group, -1)
    rows = records.typical(time, *known)
    for coded, kind in (
        (rows.fixed[:, 1:], "covariates"),
        (rows.slope_covariates, "slope_covariates"),
    ):
        for covariate, part in zip(spec[kind], effects.places(records, kind), strict=True):
            if columns.has(table, covariate["column"]):
                coded[:, part] = covariates.matrix(table, [covariate])
    if (exposure := spec["columns"]["exposure"]) and columns.has(table, exposure):
        effort = inputs.read_exposure(table[columns.named_column(table, exposure, "exposure")])
        rows = replace(rows, offset=np.log(effort.to_numpy()))
    alone = not records.network and len(records.years) < len(records.time) and not records.groups
    in_its_year = (site >= 0) | noise | alone
    return replace(
        rows, site=site, group=np.where(group < 0, rows.group, group), in_its_year=in_its_year
    )


def groups(
    records: Records, name: str, fit: xr.DataTree, rng: np.random.Generator
) -> dict[str, xr.Dataset]:
    predictive.refuse_large(fit, len(records.time))
    draws, noise = Draws.of(fit, records), Noise.of(records)
    eta, parameters = draws.at(records.rows), draws.columns()
    logs, replicated = noise.given_the_rest(eta, parameters), noise.draw(eta, parameters, rng)
    return predictive.by_row(fit, name, records.response, logs, replicated)

"""Timing of herd-years seen or not, and the groups that ArviZ's checks need."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import xarray as xr

from ecobayes.maths import Array
from ecobayes.messages import DataError, warn, within_limit
from ecobayes.models.migration import inputs, layout, results, second_stage, timing
from ecobayes.models.migration.inputs import YEAR
from ecobayes.models.migration.timing import DATES, QUANTITIES, SHIFTED
from ecobayes.results import summaries
from ecobayes.results.summaries import SAMPLE, pooled
from ecobayes.tables import columns, covariates, values
from ecobayes.terms import effects
from ecobayes.terms.group import announce_new

if TYPE_CHECKING:
    from ecobayes.models.model import Model
    from ecobayes.results.fit import Fit

PRIOR_DRAWS = 1000
MOST_ROWS = 2_000  # distinct herd-years in one call


def predict(
    fit: "Fit", table: pd.DataFrame | None, prob: float, noise: bool, rng: np.random.Generator
) -> pd.DataFrame:
    """Mean dates of each row's herd-year; with `noise`, the dates of one new animal in it."""
    model = fit.model
    counts = results.census(results.tracks_of(fit))
    asked = counts[["herd", "year"]] if table is None else _rows(model, table)
    keys = pd.MultiIndex.from_frame(asked.astype(object))
    seen = counts.astype({"herd": object}).set_index(["herd", "year"]).reindex(keys)
    group = seen["group"].fillna(-1).to_numpy(int)
    matrix = _covariates(model, table, asked, group)
    levels = layout.levels(model.data, model.spec)

    able = group >= 0
    if levels and table is not None:
        # A level with one value in the data cannot say how another would differ.
        dated = counts[counts["group"] >= 0]
        able = asked.notna().all(axis=1).to_numpy() & ~(
            (group < 0) & (seen["residents"] > 0).to_numpy()
        )
        for name in {"herd", "year"} - set(levels):
            able &= asked[name].isin(dated[name]).to_numpy()
    able = able & ~np.isnan(matrix).any(axis=1)
    if table is not None and not able.all():
        warn(
            f"No dates can be given for {values.rows(pd.Series(~able, table.index))}. Either a "
            "value is missing, or that herd-year had only residents, or it is new and the fit "
            "pools too few herds or years to say how they vary."
        )
    names = [f"{date}_{part}" for date in DATES for part in ("mean", "sd", "lower", "upper")]
    result = asked.reset_index(drop=True).reindex(columns=["herd", "year", *names])
    if not able.any():
        return result
    cases = asked[able].reset_index(drop=True).join(pd.DataFrame(matrix[able]))
    case = cases.groupby(list(cases), sort=False).ngroup().to_numpy()
    first = np.flatnonzero(able)[np.unique(case, return_index=True)[1]]
    within_limit(len(first), MOST_ROWS, "different rows", "Predict them in parts.")
    if levels:
        for level in sorted(set(levels) - {"herd_year"}):
            announce_new(level, values.look_up(asked[level][able], levels[level][1])[1])
        draws = _pooled_timing(fit, asked.iloc[first], matrix[first], rng)
    else:
        draws = {name: own[:, group[first]] for name, own in results.timing_draws(fit).items()}
    draws |= timing.draw_animals(draws, rng) if noise else timing.derived(draws)
    found = [summaries.intervals(draws[date], prob).drop(columns="median") for date in DATES]
    result.loc[able, names] = np.hstack(found)[case]
    if not levels:
        for date in DATES:
            unseen = ~results.known(seen, date)
            result.loc[unseen, [name for name in names if name.startswith(date)]] = np.nan
    return result


def _rows(model: "Model", table: pd.DataFrame) -> pd.DataFrame:
    """The herd and year of each row. Either may be left out if the fit has only one."""
    herds, years = model.spec["herds"], np.unique(model.data["track_year"]).tolist()
    rows = pd.DataFrame({"herd": herds[0], "year": years[0]}, index=table.index)
    if columns.matching(table, [YEAR]) or len(years) > 1:
        whole = values.counts(table[columns.named_column(table, YEAR, "the year")])
        rows["year"] = whole if whole.hasnans else whole.astype(int)
    own = model.spec["columns"].get("herd")
    name = (
        own if own in table.columns else columns.optional_column(table, "herd", None, inputs.HERD)
    )
    if name is None and len(herds) > 1:
        name = columns.named_column(table, "herd", "the herd")
    if name is not None and (own or len(herds) > 1):
        codes, new = values.look_up(table[name], herds)
        rows["herd"] = np.array([*herds, *new, None], dtype=object)[codes]
    return rows


def _covariates(
    model: "Model", table: pd.DataFrame | None, asked: pd.DataFrame, group: Array
) -> Array:
    """Covariates as given. A herd-year that the fit has seen needs none."""
    coding, fitted = model.spec["covariates"], model.data["covariates"].values
    own = np.vstack([fitted, np.full(fitted.shape[1], np.nan)])[group]
    if table is None:
        return own
    plain = set(map(columns.plain, table.columns)) - {YEAR}
    if (group >= 0).all() and not any(columns.plain(c["column"]) in plain for c in coding):
        return own
    return covariates.matrix(table.assign(**{YEAR: asked["year"]}), coding)


def _baseline(model: "Model", draws: Callable[[str], Array], matrix: Array) -> Array:
    labels = covariates.names(model.spec["covariates"])
    slopes = [[draws(f"{quantity}:{label}") for label in labels] for quantity in SHIFTED]
    return timing.baseline([draws(f"mean_{quantity}") for quantity in QUANTITIES], slopes, matrix)


def _sds(level: str, draws: Callable[[str], Array]) -> Array:
    """(sample, quantity) SDs of one level's effects."""
    estimated = [draws(f"{level}_sd:{quantity}") for quantity in SHIFTED]
    return np.column_stack(np.broadcast_arrays(*estimated, *[timing.SPREAD_SDS[level]] * 2))


def _pooled_timing(
    fit: "Fit", rows: pd.DataFrame, matrix: Array, rng: np.random.Generator
) -> dict[str, Array]:
    model = fit.model
    linked = _baseline(model, partial(pooled, fit), matrix)
    for level, (_, labels) in layout.levels(model.data, model.spec).items():
        asked = (
            pd.Series(layout.names(rows.astype({"year": int})))
            if level == "herd_year"
            else rows[level]
        )
        codes, new = values.look_up(asked, labels)
        known = pooled(fit, f"{level}_effect")
        for i, sd in enumerate(_sds(level, partial(pooled, fit)).T):
            linked[..., i] += effects.with_new_groups(known[..., i], sd, len(new), rng)[:, codes]
    return timing.natural(linked)


def _prior(model: "Model", rng: np.random.Generator) -> tuple[dict[str, Array], dict[str, Array]]:
    """Draws of the shared parameters, and of each herd-year's timing."""
    levels = layout.levels(model.data, model.spec)
    if not levels:
        shape = (PRIOR_DRAWS, model.data.sizes["group"])
        return {}, {name: prior.draw(rng, shape) for name, prior in model.priors.items()}
    shared = {name: prior.draw(rng, PRIOR_DRAWS) for name, prior in model.priors.items()}
    linked = _baseline(model, shared.__getitem__, model.data["covariates"].values)
    for level, (codes, labels) in levels.items():
        sd = _sds(level, shared.__getitem__)
        linked += sd[:, None] * rng.standard_normal((len(sd), len(labels), sd.shape[1]))[:, codes]
    return shared, timing.natural(linked)


def predictive(fit: "Fit", rng: np.random.Generator) -> dict[str, xr.Dataset]:
    """An observation is an animal-year. Its 'observed' dates are those of its track alone."""
    model, tracks = fit.model, results.tracks_of(fit)
    if not model.data.sizes["group"]:
        raise DataError("No migrants were found, so there are no dates to predict.")
    chains, draws = fit["posterior"].sizes["chain"], results.timing_draws(fit)
    each_track = {
        track: np.log(tracks["stay"][track] + likelihood.sum(axis=1) + timing.LEAST_LIKELIHOOD)
        for track, _, likelihood in second_stage.cell_likelihoods(model.data, draws)
        if tracks["group"][track] >= 0
    }
    whole = tracks[(tracks["group"] >= 0) & tracks["departure"].notna() & tracks["arrival"].notna()]
    observed = {"departure": whole["departure"], "duration": whole["arrival"] - whole["departure"]}

    def group(arrays: Mapping[str, Array], chains: int, dim: str) -> xr.Dataset:
        return xr.Dataset({
            name: ((*SAMPLE, dim), a.reshape(chains, len(a) // chains, a.shape[1]))
            for name, a in arrays.items()
        })  # fmt: skip

    def animals(source: Mapping[str, Array], chains: int) -> xr.Dataset:
        dates = timing.draw_animals({q: source[q][:, whole["group"]] for q in QUANTITIES}, rng)
        return group({name: dates[name] for name in observed}, chains, "migrant").assign_coords(
            migrant=whole.index
        )

    shared, prior = _prior(model, rng)
    herd_years = group(prior | timing.derived(prior), 1, "herd_year").assign_coords(
        herd_year=fit["posterior"]["herd_year"].values
    )
    pointwise = group({"dates": np.column_stack(list(each_track.values()))}, chains, "track")
    return {
        "observed_data": xr.Dataset(
            {name: ("migrant", days.to_numpy()) for name, days in observed.items()},
            {"migrant": whole.index},
        ),
        "log_likelihood": pointwise.assign_coords(track=list(each_track)),
        "posterior_predictive": animals(draws, chains),
        "prior": herd_years.merge(summaries.scalars({k: v[None] for k, v in shared.items()})),
        "prior_predictive": animals(prior, 1),
    }

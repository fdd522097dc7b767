"""Timing of herd-years seen or not, and the groups that ArviZ's checks need."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import xarray as xr

from ecobayes.maths import Array
from ecobayes.messages import DataError, listing, warn, within_limit
from ecobayes.models.migration import bins, draws, inputs, predictors, tables
from ecobayes.models.migration.inputs import YEAR
from ecobayes.models.migration.predictors import Rows, Season
from ecobayes.models.migration.records import Records, keys, spans
from ecobayes.models.migration.timing import DATES
from ecobayes.names import SAMPLE
from ecobayes.results import summaries
from ecobayes.results.fit import Fit
from ecobayes.results.predictive import from_prior, refuse_large
from ecobayes.tables import columns, covariates, values
from ecobayes.terms.group import announce_new

MOST_ROWS = 2_000  # distinct herd-years in one call
COLUMNS = [f"{date}_{part}" for date in DATES for part in ("mean", "sd", "lower", "upper")]


def predict(
    model: Records,
    fit: Fit,
    table: pd.DataFrame | None,
    prob: float,
    noise: bool,
    rng: np.random.Generator,
) -> pd.DataFrame:
    """Mean dates of each row's herd-year; with `noise`, the dates of one new animal in it."""
    counts, by = tables.census(model), ["herd", "year", "season_code"]
    asked = (counts if table is None else _rows(model, table))[[*by, "season"]]
    wanted = pd.MultiIndex.from_frame(asked[by].astype(object))
    seen = counts.astype({"herd": object}).set_index(by).reindex(wanted)
    group = seen["group"].fillna(-1).to_numpy(int)
    matrix = _covariates(model, table, asked, group)
    result = asked[model.labels].reset_index(drop=True).reindex(columns=[*model.labels, *COLUMNS])
    answered = np.zeros(len(asked), bool)
    for season in predictors.dated(model):
        able = group >= 0
        if season.levels and table is not None:
            only_residents = (group < 0) & (seen["residents"] > 0).to_numpy()
            able = asked[by].notna().all(axis=1).to_numpy() & ~only_residents
            # A level with one value in the data cannot say how another would differ.
            for name in {"herd", "year"} - set(season.levels):
                able &= asked[name].isin(season.herd_years[name]).to_numpy()
        able = able & (asked["season_code"] == season.code).to_numpy()
        able &= ~np.isnan(matrix).any(axis=1)
        if able.any():
            rows = Rows(keys(asked[able]), matrix[able])
            result.loc[able, COLUMNS] = _intervals(season, fit, rows, prob, noise, rng)
        for date in () if season.levels else DATES:
            unseen = able & ~tables.known(seen, date)
            result.loc[unseen, [name for name in COLUMNS if name.startswith(date)]] = np.nan
        answered |= able
    if table is not None and not answered.all():
        warn(
            f"No dates can be given for {values.rows(pd.Series(~answered, table.index))}. Either a "
            "value is missing, or that herd-year had only residents, or it is new and the fit "
            "pools too few herds or years to say how they vary."
        )
    return result


def _intervals(
    season: Season, fit: Fit, rows: Rows, prob: float, noise: bool, rng: np.random.Generator
) -> Array:
    cases = pd.DataFrame(rows.covariates).assign(key=rows.keys["herd_year"].to_numpy())
    case = cases.groupby(list(cases), sort=False).ngroup().to_numpy()
    first = np.unique(case, return_index=True)[1]
    within_limit(len(first), MOST_ROWS, "different rows", "Predict them in parts.")
    labels = rows.keys.iloc[first].assign(animal="" if noise else None)
    for level in {"herd", "year"} & set(season.levels):
        announce_new(level, sorted(set(labels[level]) - set(season.levels[level])))
    timing = draws.timing(
        season, fit, Rows(labels, rows.covariates[first]), int(rng.integers(2**63))
    )
    duration = timing.duration_given(timing.departure)[0]
    means = dict(zip(DATES, (timing.departure, duration, timing.departure + duration), strict=True))
    dates = timing.draw(rng) if noise else means
    return np.hstack([summaries.intervals(dates[d], prob).drop(columns="median") for d in DATES])[
        case
    ]


def _rows(model: Records, table: pd.DataFrame) -> pd.DataFrame:
    """The herd, year and season of each row. Each may be left out if the fit has only one."""
    herds, seasons = model.spec["herds"], model.spec["seasons"]
    years = np.unique(model.data["track_year"]).tolist()
    rows = pd.DataFrame({"herd": herds[0], "year": years[0], "season_code": 0}, index=table.index)
    if columns.matching(table, [YEAR]) or len(years) > 1:
        whole = values.counts(table[columns.named_column(table, YEAR, "the year")])
        rows["year"] = whole if whole.hasnans else whole.astype(int)
    fitted = model.spec["columns"].get("herd")
    name = fitted if fitted in table else columns.optional_column(table, "herd", None, inputs.HERD)
    if name is None and len(herds) > 1:
        name = columns.named_column(table, "herd", "the herd")
    if name is not None and (fitted or len(herds) > 1):
        codes, new = values.look_up(table[name], herds)
        rows["herd"] = np.array([*herds, *new, None], dtype=object)[codes]
    if len(seasons) > 1:
        column = table[columns.named_column(table, "season", "the season")]
        rows["season_code"] = values.look_up(column, seasons)[0]
        unknown = rows["season_code"] >= len(seasons)
        values.refuse(column, unknown, f"but the seasons are {listing(seasons)}.")
    return rows.assign(season=np.array([*seasons, None], object)[rows["season_code"]])


def _covariates(
    model: Records, table: pd.DataFrame | None, asked: pd.DataFrame, group: Array
) -> Array:
    """Covariates as given. A herd-year that the fit has seen needs none."""
    coding = model.spec["covariates"]
    means = [season.herd_year_rows().covariates for season in predictors.dated(model)]
    fitted = np.vstack([*means, np.full(model.covariates.shape[1], np.nan)])[group]
    if table is None:
        return fitted
    plain = set(map(columns.plain, table.columns)) - {YEAR}
    if (group >= 0).all() and not any(columns.plain(c["column"]) in plain for c in coding):
        return fitted
    return covariates.matrix(table.assign(**{YEAR: asked["year"]}), coding)


def predictive(model: Records, fit: Fit, rng: np.random.Generator) -> dict[str, xr.Dataset]:
    """An observation is an animal-year. Its 'observed' dates are those of its track alone."""
    if not len(model.herd_years):
        raise DataError("No migrants were found, so there are no dates to predict.")
    tracks, normals = model.informative, model.normals
    refuse_large(fit, 10 * len(tracks))
    timing, logs = draws.of_tracks(model, fit), []
    for row, at in enumerate(spans(normals["track"], len(tracks))):
        each = bins.likelihoods({k: v[at] for k, v in normals.items()}, timing.take([row]))
        logs.append(np.log(normals["stay"][row] + each.sum(axis=1) + bins.LEAST_LIKELIHOOD))
    rows = np.flatnonzero(tracks["departure_seen"] & tracks["arrival_seen"])
    whole, chains = tracks.iloc[rows], fit["posterior"].sizes["chain"]
    observed = {"departure": whole["departure"], "duration": whole["arrival"] - whole["departure"]}

    def group(arrays: Mapping[str, Array], chains: int, dim: str, labels: pd.Index) -> xr.Dataset:
        shaped = {
            name: a.reshape(chains, len(a) // chains, len(labels)) for name, a in arrays.items()
        }
        return xr.Dataset({name: ((*SAMPLE, dim), a) for name, a in shaped.items()}, {dim: labels})

    replicated = timing.take(rows).draw(rng)
    prior = from_prior(model.to_pymc(), fit["posterior"].data_vars, rng)
    unseen = dict(
        zip(
            observed,
            prior["prior_predictive"]["dates"].values[0][:, rows].transpose(2, 0, 1),
            strict=True,
        )
    )
    migrants = "migrant", whole.index
    return {
        "observed_data": xr.Dataset(
            {name: ("migrant", days.to_numpy()) for name, days in observed.items()},
            {"migrant": whole.index},
        ),
        "log_likelihood": group({"dates": np.column_stack(logs)}, chains, "track", tracks.index),
        "posterior_predictive": group(
            {name: replicated[name] for name in observed}, chains, *migrants
        ),
        "prior": prior["prior"],
        "prior_predictive": group(unseen, 1, *migrants),
    }

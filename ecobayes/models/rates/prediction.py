"""Predictions of rates and of successes."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ecobayes.families.likelihoods import FAMILIES
from ecobayes.families.links import LINKS
from ecobayes.maths import Array
from ecobayes.messages import DataError, listing
from ecobayes.models.rates.records import Records
from ecobayes.models.rates.tables import UnitRates, affordable, matching
from ecobayes.results import predictive
from ecobayes.results.averaging import Averaged, AveragedPrediction
from ecobayes.results.fit import Fit
from ecobayes.results.prediction import Prediction
from ecobayes.results.summaries import lookup
from ecobayes.tables import values
from ecobayes.tables.columns import has, named_column
from ecobayes.terms.group import announce_new
from ecobayes.terms.predictor import Predictor

LEAST_DRAWS = 1000


def predict(
    model: Records,
    fit: Fit,
    table: pd.DataFrame | None,
    prob: float,
    noise: bool,
    rng: np.random.Generator,
    groups: str,
    scale: str,
    draws: bool,
) -> Any:
    predictive.prediction_options(groups, scale, noise)
    if groups != "given" and model.pooling == "none":
        raise ValueError(f"With pooling='none' there is no population, for groups={groups!r}.")
    at = None if table is None else _new_rows(model, table)
    index = model.index if table is None else table.index
    about = None if draws else max(LEAST_DRAWS, affordable(len(index)))
    rates, logit = UnitRates(model, fit, rng, about, at), LINKS["logit"].forward
    if (groups, scale, noise, draws) == ("given", "response", False, False):
        return rates.table(prob)[["mean", "sd", "lower", "upper"]].set_axis(index)
    trials = _future_trials(model, table) if noise and table is not None else rates.tried

    def of_units(rows: slice) -> Array:
        rate = rates.draw(rows)
        if noise:
            return FAMILIES["binomial"].draw(rng, logit(rate), trials[rows])
        return logit(rate) if scale == "link" else rate

    if groups == "given":
        return predictive.predicted(of_units, index, rates.samples, prob, draws)
    # The population's rate, whichever unit and group a row names.
    typical, some = replace(rates.predictor, terms=[rates.predictor.fixed]), lookup(fit, about)
    response = replace(model.response, y=np.zeros(len(index)), known={"trials": trials})
    plain = Prediction(typical, response, some, rng)
    terms = [p.groupings * (groups == "average") for p in (model.predictor, rates.predictor)]
    average = Averaged(terms[0], terms[1], np.ones(len(index), bool), "logit", some, rng)
    population = AveragedPrediction(plain, average, {})
    block = population.expected if scale == "response" else plain.linear
    block = partial(population.observations, rng) if noise else block
    return predictive.predicted(block, index, rates.samples, prob, draws, groups)


def _new_rows(model: Records, table: pd.DataFrame) -> tuple[Predictor, Array, Array]:
    """The predictor at rows to predict, and the successes and trials already seen for each."""
    columns = model.spec["columns"]
    unit = columns["unit"]
    if unit and not has(table, unit) and "unit" in table:  # as in the units table
        table = table.rename(columns={"unit": unit})
    given = [name for name in model.keys if has(table, name)]
    rows = pd.DataFrame(
        {name: table[named_column(table, name, "the prediction")] for name in given}, table.index
    )
    found = np.full(len(table), -1)
    if unit in given:
        found, matches = matching(model, rows)
        others = listing(name for name in model.keys if name not in given)
        cause = f"which is several units. Say which with {others}."
        values.refuse(rows[unit], pd.Series(matches > 1, rows.index), cause)
        if unit not in columns["groups"]:
            announce_new(unit, values.look_up(rows[unit], model.spec["levels"].get(unit, []))[1])
    for name in model.keys:
        if name not in given:
            if name in columns["covariates"] and model.pooling != "none" and (found < 0).any():
                raise DataError(f"The table has no column {name!r}, which a new unit needs.")
            rows[name] = model.keys[name].reindex(found).set_axis(rows.index)
    predictor, new = model.predictor_at(rows)
    for name, unseen in new.items():
        announce_new(name, unseen)
    seen = [
        counts[found] * (found >= 0) for counts in (model.response.y, model.data["trials"].values)
    ]
    return predictor, seen[0], seen[1]


def _future_trials(model: Records, table: pd.DataFrame) -> Array:
    for name in (model.spec["columns"]["trials"], "trials"):
        if name and has(table, name):
            return values.counts(table[named_column(table, name, "trials")], codes=()).to_numpy()
    raise DataError("noise=True predicts successes, so the table needs a column 'trials'.")

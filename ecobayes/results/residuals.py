"""Residuals by simulation, after DHARMa (Hartig) and Dunn and Smyth (1996)."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ecobayes.families.links import LINKS
from ecobayes.families.response import Response
from ecobayes.maths import Array
from ecobayes.results.averaging import Averaged, AveragedPrediction, by_row
from ecobayes.results.prediction import Prediction
from ecobayes.results.summaries import blocks, lookup
from ecobayes.terms.predictor import Predictor

SIMULATED_VALUES = 1_500_000
LEAST_DRAWS, MOST_DRAWS = 20, 1000


def table(
    predictor: Predictor,
    others: Mapping[str, Predictor],
    response: Response,
    fit: Any,
    rng: np.random.Generator,
) -> pd.DataFrame:
    """Each row is simulated in its own groups, but an effect that is its alone is drawn anew."""
    size = len(response.y)
    draws = lookup(fit, int(np.clip(SIMULATED_VALUES // size, LEAST_DRAWS, MOST_DRAWS)))
    alone = by_row(predictor) + [s for s in predictor.series if len(s.levels) == size]
    kept = [term for term in predictor.terms if not any(term is other for other in alone)]
    plain = Prediction(replace(predictor, terms=kept), response, draws, rng, others)
    average = Averaged(alone, alone, np.ones(size, bool), response.link, draws, rng)
    prediction, parts = AveragedPrediction(plain, average, {}), []
    for rows in blocks(size, len(plain)):
        y, (eta, arguments) = response.y[rows], prediction.scattered(rows)
        if alone:
            logs = _rough_logs(plain, rows, average.variance(rows))
        else:
            logs = response.family.logp(y, eta, **arguments)
        quantile = _quantiles(y, response.family.draw(rng, eta, **arguments), logs, rng)
        parts.append(np.column_stack([prediction.expected(rows).mean(axis=0), quantile]))
    fitted, quantile = np.vstack(parts).T
    with np.errstate(invalid="ignore"):
        residual = response.y / response.known.get("trials", 1) - fitted
    return pd.DataFrame({"fitted": fitted, "residual": residual, "quantile": quantile})


def _rough_logs(draws: Prediction, rows: slice, variance: Array) -> Array:
    """The log likelihood with an effect of this variance integrated out, as if it were normal."""
    response = draws.response.take(rows)
    seen = LINKS[response.link].forward(response.rough_means())
    information = response.family.information(
        response.family.relink(seen, response.link), **draws.arguments(rows)
    )
    total = variance + 1 / information.clip(1e-12)
    return -((seen - draws.linear(rows)) ** 2 / total + np.log(total)) / 2


def _quantiles(y: Array, simulated: Array, logs: Array, rng: np.random.Generator) -> Array:
    """The place of each observation among its simulations, with ties broken at random.

    A fit leans towards each row, which would crowd the places about a half. Weighing the draws by
    the inverse of the row's likelihood undoes that. Large weights are truncated.
    """
    weights = np.exp(logs.min(axis=0) - logs)
    weights = np.minimum(weights, weights.mean(axis=0) * np.sqrt(len(weights)))
    weights /= weights.mean(axis=0)
    below, tied = ((weights * rows).sum(axis=0) for rows in (simulated < y, simulated == y))
    return (below + rng.random(len(y)) * (tied + 1)) / (len(weights) + 1)

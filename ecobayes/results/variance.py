"""R² and the intraclass correlation, on the link's scale (Nakagawa, Johnson & Schielzeth 2017)."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ecobayes.families.likelihoods import beta_shapes
from ecobayes.families.response import Response
from ecobayes.maths import Array
from ecobayes.results.averaging import by_row, population_variance, slope_columns
from ecobayes.results.prediction import Prediction
from ecobayes.results.summaries import intervals, lookup
from ecobayes.terms.predictor import Predictor

DRAWS = 1000
MOST_ROWS = 10_000
LATENT_VARIANCES = {"logit": math.pi**2 / 3, "probit": 1.0, "cloglog": math.pi**2 / 6}


def table(
    predictor: Predictor, others: Mapping[str, Predictor], response: Response, fit: Any, prob: float
) -> pd.DataFrame:
    rng, size = fit.rng(), len(response.y)
    draws, rows = lookup(fit, DRAWS), rng.permutation(size)[:MOST_ROWS]
    linear = _steady(predictor).draws(draws, rng)(rows)
    if "zero_inflation" in others:  # the log of the share that is no extra zero
        linear -= np.logaddexp(0, _steady(others["zero_inflation"]).draws(draws, rng)(rows))
    explained = _over_rows(linear)
    random = {
        term.name: population_variance(term, draws, values[rows]).mean(axis=1)
        for term, values in zip(
            predictor.random, slope_columns(predictor.random, size), strict=True
        )
    }
    # A field much wider than the study area has an SD that says little of the area.
    random |= {field.name: _over_rows(field.draws(draws, rng)(rows)) for field in predictor.fields}
    parameters = Prediction(predictor, response, draws, rng, others).parameters(rows)
    noise = _noise(response, response.take(rows).arguments(parameters))
    noise = np.broadcast_to(noise, (len(explained), np.shape(noise)[-1])).mean(axis=1)
    if "se" not in response.known:  # otherwise the rows are studies, and these their differences
        noise = noise + sum(random.pop(grouping.name) for grouping in by_row(predictor))
    groups = sum(random.values(), np.zeros(len(noise)))
    shares = {
        "r2_marginal": explained / (explained + groups + noise),
        "r2_conditional": (explained + groups) / (explained + groups + noise),
        "icc": groups / (groups + noise) if random else groups * np.nan,
    }
    if len(random) > 1:
        shares |= {f"icc[{name}]": part / (groups + noise) for name, part in random.items()}
    result = intervals(np.column_stack(list(shares.values())), prob)
    return pd.concat([pd.DataFrame({"parameter": list(shares)}), result], axis=1)


def _steady(predictor: Predictor) -> Predictor:
    """Its coefficients and smooths alone."""
    return Predictor([predictor.fixed, *predictor.smooths], 0 * predictor.offset)


def _over_rows(draws: Array) -> Array:
    return (draws - draws[:, :1]).var(axis=1, ddof=1)


def _noise(response: Response, arguments: Mapping[str, Array]) -> Array:
    """The family's own variance on the link's scale, at the data's mean."""
    from scipy.special import logit, polygamma

    family, link = response.family, response.link
    mean = response.y.sum() / response.known.get("trials", np.ones(len(response.y))).sum()
    if family.support == "real":
        nu = arguments.get("nu", np.inf)
        with np.errstate(divide="ignore"):  # tails this heavy have no variance
            variance = arguments["sigma"] ** 2 / np.clip(1 - 2 / nu, 0, 1)
        return variance if link == "identity" else np.log1p(variance / mean**2)
    if link in LATENT_VARIANCES:
        variance = np.full(1, LATENT_VARIANCES[link] * (family.support == "successes"))
        if "concentration" in arguments:  # the variance of a beta's logit
            a, b = beta_shapes(logit(mean), arguments["concentration"].mean(1, keepdims=True))
            extra = polygamma(1, a) + polygamma(1, b)
            variance = variance + extra * LATENT_VARIANCES[link] / LATENT_VARIANCES["logit"]
        return variance
    if link == "inverse":
        return 1 / (mean**2 * arguments["shape"])
    # That of a lognormal with the family's coefficient of variation.
    present = 1 - np.mean(arguments.get("zero_inflation", [[0.0]]), axis=1, keepdims=True)
    if "sigma" in arguments:
        return arguments["sigma"] ** 2 - np.log(present)
    scatter = 1 / arguments.get(str(family.spread), np.inf) + family.counts * present / mean
    return np.log1p(scatter) - np.log(present)

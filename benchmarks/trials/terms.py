"""Regression's smooths, series, fields and further formulas.

A field is drawn from the exact Matérn process, so the low-rank basis is on trial too. A smooth is
drawn on the library's own basis, which tests/formula/test_terms.py holds to SciPy's splines.
"""

from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit

import ecobayes
from trials import observe

KINDS = [
    ("gaussian", "s(x) + (1 | site)"),
    ("gaussian", "x + ar1(time | site)"),
    ("poisson", "x + ar1(time | site)"),
    ("bernoulli", "s(x)"),
    ("poisson", "f + s(x, by=f)"),
    ("gaussian", "s(doy, bs='cc')"),
    ("gaussian", "x + spatial(longitude, latitude)"),
    ("poisson", "x + spatial(longitude, latitude)"),
    ("gaussian", "dispersion"),
    ("negative_binomial", "dispersion zero_inflation"),
    ("hurdle_gamma", "zero_inflation"),
    ("hurdle_lognormal", "dispersion zero_inflation"),
    ("ordered_beta", "dispersion"),
]
KM_PER_DEGREE = 111.195


def simulate(trial, kind):
    (family, terms), rng, draw = kind, trial.rng, trial.draw
    rows = trial.size(60, 400)
    site = np.sort(trial.uneven(trial.size(4, 20), rows))
    table = pd.DataFrame({"site": site, "x": rng.normal(size=rows), "f": np.arange(rows) % 2})
    table["f"] = np.where(table["f"], "b", "a")
    table["time"] = pd.Series(rng.choice([1, 1, 1, 2], rows)).groupby(site).cumsum()
    table["doy"] = rng.integers(1, 366, rows)
    table["longitude"], table["latitude"] = rng.uniform(0, [[1], [rng.uniform(0.3, 1)]], (2, rows))
    others = {name: "~ f" for name in ("dispersion", "zero_inflation") if name in terms}
    formula = "y ~ " + ("x + (1 | site)" if others else terms)
    predictor = ecobayes.regression(table.assign(y=rng.normal(size=rows)), formula).predictor

    def sd(name, scale):
        return draw(name, "student_t", 30, 0, scale, within=(0, np.inf))

    eta = np.full(rows, draw("Intercept", "normal", 0.5, 0.7))
    for name, column in zip(predictor.names[1:], predictor.design.T[1:], strict=True):
        eta += draw(name, "normal", 0, 0.5) * column
    if predictor.groupings:
        eta += sd("site_sd", 0.7) * rng.normal(size=site.max() + 1)[site]
    for smooth in predictor.smooths:
        if smooth.line:
            eta += draw(smooth.line.names[0], "normal", 0, 0.5) * smooth.line.design[:, 0]
        effects = sd(smooth.sd, 0.7) * rng.normal(size=smooth.values.shape[1])
        eta += smooth.values @ effects
        trial.truth["a curve"] = smooth.values[1] @ effects
        trial.draws["a curve"] = lambda fit, s=smooth: (
            fit["group_effects"][s.effect].values @ s.values[1]
        )
    if predictor.series:
        rho = draw("ar1(time | site)_autocorrelation", "uniform", -0.5, 0.95)
        lags = np.abs(np.subtract.outer(*[table["time"].to_numpy()] * 2))
        correlation = np.equal.outer(site, site) * rho**lags
        eta += sd("ar1(time | site)_sd", 0.7) * _normal(rng, correlation)
    if predictor.fields:
        points = KM_PER_DEGREE * (table["longitude"] + 1j * table["latitude"]).to_numpy()
        apart = np.abs(np.subtract.outer(points, points))
        apart *= np.sqrt(12) / draw("spatial_range", "lognormal", np.log(40), 0.4)
        field = sd("spatial_sd", 0.7) * _normal(rng, (1 + apart) * np.exp(-apart))
        eta += field - field.mean()

    def by_level(name, centre):
        first = draw(f"{name}:Intercept", "normal", centre, 0.5)
        return first + draw(f"{name}:f[b]", "normal", 0, 0.5) * (table["f"] == "b").to_numpy()

    given = {}
    if "dispersion" in others:
        centre = {"negative_binomial": 1.0, "ordered_beta": 2.5}.get(family, -0.5)
        given["spread"] = np.exp(by_level("dispersion", centre))
    table["y"] = observe(trial, family.removeprefix("hurdle_"), eta, **given)
    if "zero_inflation" in others:
        table["y"] *= rng.random(rows) >= expit(by_level("zero_inflation", -0.7))
    trial.build = partial(ecobayes.regression, table, formula, family=family, **others)
    trial.wrong = {"priors": {"s(x)_sd": 0, "ar1(time | site)_sd": 0}}


def _normal(rng, correlation):
    jittered = correlation + 1e-9 * np.eye(len(correlation))
    return np.linalg.cholesky(jittered) @ rng.normal(size=len(correlation))

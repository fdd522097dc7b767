"""Every shape, in series and networks; and other families, site trends and site breaks."""

from functools import partial

import numpy as np
import pandas as pd

import ecobayes
from trials import observe

SHAPES = ("hockey_stick", "two_slopes", "step", "linear", "constant")
# Network or not, and the options.
KINDS = [(network, {"shape": shape}) for shape in (*SHAPES, *SHAPES[:3]) for network in (0, 1)]
KINDS += [(1, {"site_trends": "after_break", "year_effect": year}) for year in (False, True)]
KINDS += [(0, {"family": "student_t"}), (0, {"family": "negative_binomial"})]
KINDS += [(1, {"family": family}) for family in ("poisson", "student_t", "negative_binomial")]
KINDS += [(1, {"site_changepoints": True}), (1, {"site_changepoints": True, "year_effect": False})]
FIRST = 1970


def autoregressive(rng, rho, length):
    series = rng.normal(size=length)
    for i in range(1, length):
        series[i] = rho * series[i - 1] + np.sqrt(1 - rho**2) * series[i]
    return series


def simulate(trial, kind, true_shape=None):
    (network, options), rng, draw = kind, trial.rng, trial.draw
    shape, family = options.get("shape", "hockey_stick"), options.get("family", "gaussian")
    span, sites = trial.size(12, 70), trial.size(3, 100 if family == "gaussian" else 25)
    seen = rng.random((sites, span)) < rng.uniform(rng.uniform(0.1, 0.9), 1, (sites, 1))
    seen = seen if network else rng.random((1, span)) < rng.uniform(0.75, 1)
    seen[:2, [0, -1]] = seen[:, span // 2] = True
    site, time = np.nonzero(seen)
    counts = family in ("poisson", "negative_binomial")
    unit = 0.3 if counts else 10 ** rng.uniform(-3, 3)

    eta = np.full(len(time), draw("baseline", "normal", 2.5 if counts else 20 * unit, 3 * unit))
    since = time
    if shape not in ("linear", "constant"):
        since = FIRST + time - draw("changepoint", "uniform", FIRST, FIRST + span - 1)
    if "site_changepoints" in options:
        shifts = draw("changepoint_sd", "half_normal", span / 8) * rng.normal(size=sites)
        since = since - shifts[site]
    if shape == "step":
        eta += draw("step", "normal", 0, 2 * unit) * (since >= 0)
        trial.truth["changepoint"] = FIRST + time[since >= 0].min()
    elif shape != "constant":
        course = {"constant": 0, "linear": time}.get(true_shape, np.maximum(since, 0))
        eta += draw("slope", "normal", 0, 5 * unit / span) * course
    if shape == "two_slopes":
        eta += draw("slope_before", "normal", 0, 5 * unit / span) * np.minimum(since, 0)

    table = pd.DataFrame({"site": site, "year": FIRST + time})
    if network:
        table["height"] = height = rng.uniform(0, 2000, sites)[site]
        eta += draw("height", "normal", 0, unit / 500) * (height - height.mean())
        levels = draw("baseline_sd", "half_normal", 2 * unit) * rng.normal(size=sites)
        if "site_trends" in options:
            own = draw("slope_sd", "half_normal", 3 * unit / span) * np.maximum(since, 0)
        else:
            own = draw("slope_sd", "exponential", span / unit) * time
        eta += levels[site] + own * rng.normal(size=sites)[site]
        trial.truth["a site"] = levels[0]
        trial.draws["a site"] = lambda fit: fit["group_effects/site_baseline"][..., 0]
        options = options | {"covariates": "height"}
    if network and options.get("year_effect", True):
        rho = draw("year_autocorrelation", "normal", 0, 0.25, within=(-1, 1))
        eta += draw("year_sd", "half_normal", unit) * autoregressive(rng, rho, span)[time]
    if not network and family == "gaussian":
        rho = draw("autocorrelation", "normal", 0, 0.25, within=(-1, 1))
        table["value"] = (
            eta + draw("sigma", "half_normal", unit) * autoregressive(rng, rho, span)[time]
        )
    else:
        table["value"] = observe(trial, family, eta, unit)
    trial.build = partial(ecobayes.changepoint, table, **options)
    trial.wrong = {"year_effect": False, "site_trends": "straight"} if network else {}
    trial.wrong["priors"] = {} if network else {"autocorrelation": 0}

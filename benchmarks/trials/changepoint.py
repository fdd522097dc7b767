"""Every shape, in series and networks; and other families, groups, censoring and site breaks."""

from functools import partial

import numpy as np
import pandas as pd

import ecobayes
from trials import observe

SHAPES = ("hockey_stick", "two_slopes", "step", "plateau", "two_breaks", "linear", "constant")
FAMILIES = ("poisson", "student_t", "negative_binomial")
# Network or not, and the options. "warmth" is a covariate that changes from year to year.
KINDS = [(network, {"shape": shape}) for shape in SHAPES for network in (0, 1)]
KINDS += [(1, {"site_trends": "after_break", "year_effect": year}) for year in (False, True)]
KINDS += [(network, {"family": family}) for family in FAMILIES for network in (0, 1)]
KINDS += [
    (1, {"site_changepoints": True, "family": f}) for f in ("gaussian", "poisson", "student_t")
]
KINDS += [(network, {"response": ("before", "value")}) for network in (0, 1)]
KINDS += [(1, {"by": "kind"}), (1, {"covariates": ["height", "warmth"]})]
KINDS += [(1, {"slope_covariates": "height"}), (0, {"gradient": "year"})]
FIRST = 1970


def autoregressive(rng, rho, length, nu=None):
    series = rng.normal(size=length) if nu is None else rng.standard_t(nu, length)
    for i in range(1, length):
        series[i] = rho * series[i - 1] + np.sqrt(1 - rho**2) * series[i]
    return series


def trend(trial, shape, time, shift, unit, true_shape):
    """The trend by row, and what its last coefficient multiplies."""
    draw, span = trial.draw, np.ptp(time) + 1
    if shape == "constant":
        return 0.0, 0.0
    since = time - FIRST
    if shape != "linear":
        since = time - shift - draw("changepoint", "uniform", FIRST, time.max())
    if shape == "step":
        trial.truth["changepoint"] = time[since >= 0].min()
        return draw("step", "normal", 0, 2 * unit) * (since >= 0), 0.0
    columns = {"slope": since.clip(max=0) if shape == "plateau" else since.clip(0)}
    if shape == "two_slopes":
        columns["slope_before"] = since.clip(max=0)
    if shape == "two_breaks":
        draw("changepoint_2", "uniform", FIRST, time.max())
        early, late = sorted([trial.truth["changepoint"], trial.truth["changepoint_2"]])
        trial.truth |= {"changepoint": early, "changepoint_2": late}
        columns = {"slope": (time - late).clip(0), "slope_before": (time - early).clip(max=0)}
        columns["slope_between"] = time.clip(early, late) - early
    columns["slope"] = {"constant": 0, "linear": time - FIRST}.get(true_shape, columns["slope"])
    total = sum(draw(name, "normal", 0, 5 * unit / span) * x for name, x in columns.items())
    return total, columns["slope"]


def simulate(trial, kind, true_shape=None):
    (network, options), rng, draw = kind, trial.rng, trial.draw
    options = {"shape": "hockey_stick"} | options
    family, shape = options.get("family", "gaussian"), options["shape"]
    quick = set(options) <= {"shape", "site_trends", "year_effect"}
    span, sites = trial.size(12, 70 if quick else 40), trial.size(4, 100 if quick else 20)
    seen = rng.random((sites, span)) < rng.uniform(rng.uniform(0.1, 0.9), 1, (sites, 1))
    seen = seen if network else rng.random((1, span)) < rng.uniform(0.75, 1)
    seen[:2, [0, -1]] = seen[:, span // 2] = True
    seen |= not network and family == "student_t"  # t innovations do not sum over a gap
    site, time = np.nonzero(seen)
    counts = family in ("poisson", "negative_binomial")
    unit = 0.3 if counts else 10 ** rng.uniform(-3, 3)

    def effects(sd, prior, scale, codes):
        return draw(sd, prior, scale) * rng.normal(size=codes.max() + 1)[codes]

    def yearly(sd, scale, codes=0 * time):
        rho = trial.truth["year_autocorrelation"]
        series = np.array([autoregressive(rng, rho, span) for _ in range(codes.max() + 1)])
        return draw(sd, "half_normal", scale) * series[codes, time]

    eta = np.full(len(time), draw("baseline", "normal", 2.5 if counts else 20 * unit, 3 * unit))
    shift = 0.0
    if "site_changepoints" in options:
        shift = effects("changepoint_sd", "half_normal", span / 8, site)
    # Site breaks are refused unless the break is clear.
    size = unit * (4 if "site_changepoints" in options else 1)
    change, followed = trend(trial, shape, FIRST + time, shift, size, true_shape)
    eta += change

    table = pd.DataFrame({"site": site, "year": FIRST + time})
    if (network or counts) and options.get("year_effect", True):
        draw("year_autocorrelation", "normal", 0, 0.25, within=(-1, 1))
        eta += yearly("year_sd", unit)
    if network:
        table["height"] = height = rng.uniform(0, 2000, sites)[site]
        eta += draw("height", "normal", 0, unit / 500) * (height := height - height.mean())
        eta += (levels := effects("baseline_sd", "half_normal", 2 * unit, site))
        if "site_trends" in options:
            eta += effects("slope_sd", "half_normal", 3 * unit / span, site) * followed
        else:
            eta += effects("slope_sd", "exponential", span / unit, site) * time
        trial.truth["a site"] = levels[0]
        trial.draws["a site"] = lambda fit: fit["group_effects/site_baseline"][..., 0]
        options = {"covariates": "height"} | options
    if "by" in options:
        table["kind"] = group = site % rng.integers(2, 5)
        eta += effects("group_baseline_sd", "half_normal", 2 * unit, group)
        eta += effects("group_slope_sd", "half_normal", 2 * unit / span, group) * time
        eta += yearly("group_year_sd", unit, group)
    if "warmth" in options.get("covariates", ()):
        table["warmth"] = warmth = rng.normal(size=span)[time] + rng.normal(0, 0.3, len(time))
        by_site = effects("site_sd:warmth", "half_normal", unit / 2, site)
        eta += (draw("warmth", "normal", 0, unit) + by_site) * (warmth - warmth.mean())
    if "slope_covariates" in options:
        eta += draw("slope:height", "normal", 0, unit / span / 200) * height * followed
        eta += yearly("year_sd:height", unit / 1000) * height

    if network or counts or {"response", "gradient"} & set(options):
        table["value"] = observe(trial, family, eta, unit)
    else:
        rho = draw("autocorrelation", "normal", 0, 0.25, within=(-1, 1))
        nu = draw("nu", "gamma", 2, 0.1, within=(1, np.inf)) if family == "student_t" else None
        table["value"] = (
            eta + draw("sigma", "half_normal", unit) * autoregressive(rng, rho, span, nu)[time]
        )
    if "response" in options:
        gap = unit * rng.uniform(0.1, 1.5, len(time))
        table["value"] += gap * rng.random(len(time))
        table["before"] = table["value"] - gap
    trial.build = partial(ecobayes.changepoint, table, **options)
    trial.wrong = {"year_effect": False, "site_trends": "straight"} if network else {}
    trial.wrong["priors"] = {} if network else {"autocorrelation": 0}

"""How often the default model finds a break or a trend, in simulated data with and without one.

Run `python benchmarks/changepoint_breaks.py [sets] [part of a case's name ...]`. Each line is 200
data sets of 30 to 60 years; networks have 5 to 50 sites. Nothing is sampled: a break needs only
the shapes' weights, and a trend is drawn from all the shapes as they are weighed. In a whole fit,
NUTS's draws replace those of the one shape that is fitted.
"""

import sys
from functools import partial

import numpy as np
import pandas as pd

import ecobayes
from ecobayes.models.changepoint import shapes
from ecobayes.models.changepoint.autoregression import from_innovations
from ecobayes.models.changepoint.shapes import of_a_break

SIGMA = 5.0


def record(rng, network, truth="constant", outlier=False, **options):
    """A straight line changes by 1 to 6 noise SDs in all, and a slope or step of a break by 6."""
    years, sites = rng.integers(30, 61), rng.integers(5, 51) if network else 1
    options = {"year_sd": network * rng.uniform(1, 6)} | options
    noise = np.hypot(options["year_sd"], SIGMA / np.sqrt(sites))
    span, change = years - 1, 6 * noise
    at = rng.uniform(0.5, 0.7) * span
    first, second = rng.uniform(0.25, 0.4) * span, rng.uniform(0.6, 0.75) * span
    options |= {
        "constant": {},
        "linear": {"slope": rng.uniform(1, 6) * noise / years},
        "hockey_stick": {"changepoint": at, "slope": change / (span - at)},
        "plateau": {"changepoint": span - at, "slope": change / (span - at)},
        "two_slopes": {
            "changepoint": at,
            "slope_before": -change / 2 / at,
            "slope": change / (span - at),
        },
        "step": {"changepoint": at, "step": change},
        "two_breaks": {
            "changepoint": first,
            "changepoint_2": second,
            "slope_between": change / (second - first),
            "slope": -change / (span - second),
        },
    }[truth]
    options |= {name: 1980 + options[name] for name in shapes.BREAKS[truth]}
    table = ecobayes.simulate.changepoint(
        sites=sites, years=years, sigma=SIGMA, shape=truth, seed=rng.integers(2**31), **options
    )
    if outlier:  # in the first or last two years half of the time, where it does most harm
        year = rng.choice([0, 1, span - 1, span]) if rng.random() < 0.5 else rng.integers(years)
        table.loc[table["year"] == 1980 + year, "bloom"] += rng.choice([-10, 10]) * noise
    return ecobayes.changepoint(table.rename(columns={"bloom": "value"}))


def rare(rng):
    sites, years = rng.integers(10, 41), rng.integers(20, 31)
    site, year = np.divmod(np.arange(sites * years), years)
    rate, count = 10 ** rng.uniform(-2, -1), np.zeros(1)
    while not count.any():
        count = rng.poisson(rate, len(site))
    return ecobayes.changepoint(
        {"site": site, "year": 2000 + year, "count": count}, family="poisson"
    )


def autocorrelated(rng, family):
    years = rng.integers(30, 61)
    normals = rng.standard_t(4, years) if family == "student_t" else rng.normal(size=years)
    value = from_innovations(normals, np.array([0.6]), np.ones(years - 1, int))
    if family in ("poisson", "negative_binomial"):
        mean = np.exp(rng.uniform(1.5, 4) + 0.5 * value)
        value = rng.poisson(mean if family == "poisson" else rng.gamma(10, mean / 10))
    return ecobayes.changepoint({"year": 1980 + np.arange(years), "value": value}, family=family)


def regions(rng, by):
    """Two regions with the same trend, and springs of their own."""
    sites, years = 2 * rng.integers(4, 16), rng.integers(30, 61)
    site, year = np.divmod(np.arange(sites * years), years)
    doy = (
        120
        - 0.2 * year
        + rng.normal(0, 5, (2, years))[site % 2, year]
        + rng.normal(0, 3, len(site))
    )
    table = {"site": site, "year": 1980 + year, "region": np.where(site % 2, "east", "west")}
    options = {"by": "region"} if by else {"covariates": "region", "slope_covariates": "region"}
    return ecobayes.changepoint(table | {"doy": doy}, **options)


def visits(rng):
    """No trend, and gaps between visits that shrink from 21 days to 3."""
    sites, years = rng.integers(3, 11), rng.integers(20, 31)
    site, year = np.divmod(np.arange(sites * years), years)
    onset = (
        rng.normal(130, 5, sites)[site]
        + rng.normal(0, 3, years)[year]
        + rng.normal(0, 4, len(site))
    )
    gap = np.round(21 - 18 * year / (years - 1))
    seen = np.ceil(onset) + np.floor(rng.random(len(site)) * gap)
    table = pd.DataFrame({"site": site, "year": 1990 + year, "before": seen - gap, "doy": seen})
    return ecobayes.changepoint(table, response=("before", "doy"))


def has_break(model):
    return of_a_break(model.weighing().probabilities) >= shapes.SUPPORTED


def has_trend(model):
    """Or, where there are regions, a difference between their trends."""
    records, drawn = model.records, model.weighing().draws(np.random.default_rng(0))
    if records.slope_names:
        values = np.concatenate([draws[records.slope_names[0]] for draws in drawn])
    else:
        trends = np.vstack([draws.headline()[..., 0] for draws in drawn])
        values = trends[:, 2] - trends[:, 1] if records.groups else trends[:, 0]
    return np.quantile(values, [0.025, 0.975]).prod() > 0


CARRIED = {"autocorrelation": 0.5, "year_autocorrelation": 0.5}
RECORDS = {
    "flat": {},
    "straight": {"truth": "linear"},
    "flat, AR(1) 0.5": CARRIED,
    "straight, AR(1) 0.5": {"truth": "linear", **CARRIED},
    "straight, AR(1) 0.5, no year effect": {"truth": "linear", "year_sd": 0, **CARRIED},
    "flat, outlier": {"outlier": True},
    "straight, outlier": {"truth": "linear", "outlier": True},
    **{f"clear {shape}": {"truth": shape} for shape in shapes.WITH_BREAK},
    "clear hockey_stick, sites drift": {"truth": "hockey_stick", "slope_sd": 0.4},
}
CASES = {
    f"break: {name}, {kind}": (partial(record, network=kind == "networks", **options), has_break)
    for name, options in RECORDS.items()
    for kind in ("series", "networks")
    if kind == "networks" or not {"year_sd", "slope_sd"} & set(options)
}
CASES |= {
    f"trend: {name}": (make, has_trend)
    for name, make in {
        "rates of 0.01 to 0.1": rare,
        **{
            f"AR(1) 0.6, {family}": partial(autocorrelated, family=family)
            for family in ("gaussian", "student_t", "poisson", "negative_binomial")
        },
        "regions, by=": partial(regions, by=True),
        "regions, slope_covariates=": partial(regions, by=False),
        "visits": visits,
    }.items()
}

if __name__ == "__main__":
    sets, wanted = int(sys.argv[1]) if sys.argv[1:] else 200, sys.argv[2:]
    for name in dict.fromkeys(n for part in wanted or [""] for n in CASES if part in n):
        (make, found), seed = CASES[name], list(CASES).index(name)
        share = np.mean([found(make(np.random.default_rng([seed, i]))) for i in range(sets)])
        print(f"{name:<58}{share:6.1%} of {sets}", flush=True)

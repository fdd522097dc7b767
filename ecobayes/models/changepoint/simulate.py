"""Simulated series and networks with known truth."""

import numpy as np
import pandas as pd

from ecobayes.families.likelihoods import FAMILIES
from ecobayes.messages import choose, whole_number
from ecobayes.models.changepoint import autoregression, noise, shapes


def changepoint(
    *,
    sites: int = 20,
    years: int = 40,
    first_year: int = 1980,
    shape: str = "hockey_stick",
    family: str = "gaussian",
    baseline: float | None = None,
    slope: float | None = None,
    slope_before: float = 0.0,
    slope_between: float | None = None,
    step: float | None = None,
    changepoint: float | None = None,
    changepoint_2: float | None = None,
    sigma: float = 5.0,
    baseline_sd: float | None = None,
    slope_sd: float | None = None,
    year_sd: float | None = None,
    changepoint_sd: float = 0.0,
    autocorrelation: float = 0.0,
    year_autocorrelation: float = 0.0,
    nu: float = 4.0,
    dispersion: float = 5.0,
    site_trends: str = "straight",
    missing: float = 0.0,
    seed: int | None = None,
) -> pd.DataFrame:
    """A simulated table with columns site, year and bloom (or count).

    Arguments are named as in `summary()`. Those left out suit a day of the year or, for the count
    families, the log scale. The break defaults to 60% of the way through, and two to 30% and 65%.
    One site has no site or year effects. `missing` is the share of rows dropped.
    `attrs["truth"]` holds the values used.

    >>> table = ecobayes.simulate.changepoint(sites=10, changepoint=2005, seed=1)
    """
    choose("shape", shape, shapes.COEFFICIENTS)
    choose("site_trends", site_trends, shapes.SITE_TRENDS)
    chosen = FAMILIES[choose("family", family, noise.FAMILIES)]
    sites, years = whole_number("sites", sites, 1), whole_number("years", years, 2)
    rng = np.random.default_rng(None if seed is None else whole_number("seed", seed, 0))
    time = int(first_year) + np.arange(years)
    unit, several, two = 0.05 if chosen.counts else 1.0, sites > 1, shape == "two_breaks"
    asked = {
        "baseline": (baseline, 2.5 if chosen.counts else 125.0),
        "slope": (slope, -0.8 * unit),
        "step": (step, -12 * unit),
        "slope_between": (slope_between, 1.6 * unit),
        "changepoint": (changepoint, time[0] + (0.3 if two else 0.6) * (years - 1)),
        "changepoint_2": (changepoint_2, time[0] + 0.65 * (years - 1)),
        "baseline_sd": (baseline_sd, 10 * unit * several),
        "slope_sd": (slope_sd, 0.1 * unit * several),
        "year_sd": (year_sd, 3 * unit * several),
    }
    truth = {
        name: float(usual if given is None else given) for name, (given, usual) in asked.items()
    }
    truth |= {"slope_before": slope_before, "sigma": sigma, "nu": nu, "dispersion": dispersion}
    truth |= {"changepoint_sd": changepoint_sd, "autocorrelation": autocorrelation}
    truth |= {"year_autocorrelation": year_autocorrelation}

    level, drift, shift = rng.standard_normal((3, sites, 1))
    breaks = [truth[name] + changepoint_sd * shift for name in shapes.BREAKS[shape]]
    columns = shapes.basis(shape, time, breaks, time[0])
    eta = truth["baseline"] + truth["baseline_sd"] * level
    eta = eta + sum(truth[n] * x for n, x in zip(shapes.COEFFICIENTS[shape], columns, strict=True))
    followed = time - time[0] if site_trends == "straight" or not breaks else columns[-1]
    eta = eta + truth["slope_sd"] * drift * followed

    def series(rho: float, count: int) -> np.ndarray:
        normals = rng.standard_normal((years, count)).T
        return autoregression.from_innovations(normals, np.array([rho]), np.ones(years - 1, int))

    eta += truth["year_sd"] * series(year_autocorrelation, 1)
    if family == "gaussian":
        response = eta + sigma * series(autocorrelation, sites)
    elif autocorrelation:
        raise ValueError("Only Gaussian noise can be autocorrelated. Use year_autocorrelation.")
    else:
        response = chosen.draw(rng, eta, **{name: truth[name] for name in chosen.parameters})
    response = response.ravel().astype(int if chosen.counts else float)
    table = pd.DataFrame({
        "site": np.repeat([f"S{i + 1:0{len(str(sites))}}" for i in range(sites)], years),
        "year": np.tile(time, sites),
        "count" if chosen.counts else "bloom": response,
    })  # fmt: skip
    table = table[rng.random(len(table)) >= missing].reset_index(drop=True)
    table.attrs["truth"] = truth
    return table

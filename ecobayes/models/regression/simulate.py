"""Simulated data for a regression."""

import numpy as np
import pandas as pd

from ecobayes.families.likelihoods import FAMILIES
from ecobayes.messages import choose, whole_number
from ecobayes.models.regression.inputs import distribution

PARAMETERS = {"sigma": 0.5, "nu": 4.0, "dispersion": 2.0, "shape": 4.0, "concentration": 10.0}
PARAMETERS |= {"zero_inflation": 0.25, "zero_cut": -1.0, "cut_gap": 4.0}


def regression(
    rows: int = 200,
    sites: int = 10,
    *,
    family: str = "gaussian",
    intercept: float = 1.0,
    slope: float = 0.5,
    site_sd: float = 0.5,
    slope_sd: float = 0.0,
    trials: int = 20,
    seed: int | None = None,
    **parameters: float,
) -> pd.DataFrame:
    """Simulated `site, x, y`, from `y ~ x + (x || site)` on the family's usual link.

    Binomial families add a column `trials`. Other keywords set the family's own parameters, such
    as `sigma` or `dispersion`.

    >>> table = ecobayes.simulate.regression(family="poisson", seed=1)
    >>> ecobayes.regression(table, "y ~ x + (1 | site)", family="poisson").fit()
    """
    chosen = FAMILIES[distribution(choose("family", family, ["bernoulli", *FAMILIES]))]
    for name in parameters:
        choose("parameter", name, chosen.parameters)
    parameters = {name: PARAMETERS[name] for name in chosen.parameters} | parameters
    rows, sites = whole_number("rows", rows, 1), whole_number("sites", sites, 1)
    rng = np.random.default_rng(None if seed is None else whole_number("seed", seed, 0))
    site, x = np.arange(rows) % sites, rng.standard_normal(rows)
    levels, slopes = rng.normal([[intercept], [slope]], [[site_sd], [slope_sd]], (2, sites))
    known = {}
    if chosen.support == "successes":
        known["trials"] = np.full(rows, 1 if family == "bernoulli" else int(trials))
    y = chosen.draw(rng, levels[site] + slopes[site] * x, **parameters, **known)
    y = y.astype(int) if chosen.support in ("counts", "successes") else y
    table = pd.DataFrame({"site": site + 1, "x": x, "y": y, **known})
    truth = {"Intercept": intercept, "x": slope, "site_sd": site_sd, "site_sd[x]": slope_sd}
    table.attrs["truth"] = truth | parameters
    return table

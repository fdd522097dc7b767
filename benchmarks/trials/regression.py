"""Every family with a group's intercepts; and no groups, correlated slopes and crossed groups."""

from functools import partial

import numpy as np
import pandas as pd

import ecobayes
from ecobayes.families.likelihoods import FAMILIES
from trials import observe

INTERCEPTS, SLOPES, CROSSED = " + (1 | site)", " + (x | site)", " + (1 | site) + (1 | year)"
KINDS = [(family, INTERCEPTS) for family in ("bernoulli", *FAMILIES)]
KINDS += [("gaussian", ""), ("gaussian", SLOPES), ("poisson", CROSSED)]


def simulate(trial, kind):
    (family, groups), rng, draw = kind, trial.rng, trial.draw
    sites = trial.size(4, 80)
    rows = max(20, min(sites * trial.size(2, 40), 1500))
    unit = 10 ** rng.uniform(-3, 3) if family in ("gaussian", "student_t") else 1.0
    width = 10 ** rng.uniform(-2, 3)
    site, year = trial.uneven(sites, rows), rng.permutation(trial.uneven(trial.size(4, 20), rows))
    x, treated = width * rng.normal(size=rows), rng.random(rows) < rng.uniform(0.2, 0.5)
    eta = (
        draw("Intercept", "normal", 0.5 * unit, unit) + draw("x", "normal", 0, unit / width / 2) * x
    )
    eta += draw("treated", "normal", 0, unit / 2) * treated

    def sd(name, scale):
        return draw(name, "student_t", 30, 0, scale, within=(0, np.inf))

    if groups:
        level, slope = rng.normal(size=(2, sites))
        effects = sd("site_sd", 0.7 * unit) * level
        eta += effects[site]
        trial.truth["a site"] = effects[0]
        trial.draws["a site"] = lambda fit: fit["group_effects/site_effect"][..., 0]
    if groups == SLOPES:
        trial.truth["site_cor[Intercept, x]"] = rho = rng.uniform(-1, 1)
        slope = rho * level + np.sqrt(1 - rho**2) * slope
        eta += sd("site_sd[x]", unit / width / 2) * slope[site] * x
    if groups == CROSSED:
        eta += sd("year_sd", 0.5) * rng.normal(size=year.max() + 1)[year]
    table = pd.DataFrame({"site": site, "year": year, "x": x, "treated": treated.astype(int)})
    table["n"] = rng.integers(2, trial.size(4, 200), rows)
    table["y"] = observe(trial, family, eta, unit, table["n"])
    options = {"trials": "n"} if family in ("binomial", "beta_binomial") else {}
    formula = "y ~ x + treated" + groups
    trial.build = partial(ecobayes.regression, table, formula, family=family, **options)
    trial.wrong = {"priors": {"site_sd": 0}}

"""Partial pooling: alone, with a covariate, and with groups too."""

from functools import partial

import numpy as np
import pandas as pd
from scipy import special

import ecobayes
from ecobayes.results.summaries import pooled

KINDS = [{}, {"covariates": "x"}, {"covariates": "x", "groups": "group"}]


def simulate(trial, options):
    rng, draw = trial.rng, trial.draw
    units, width = trial.size(4 + 6 * len(options), 1000), 10 ** rng.uniform(-2, 3)
    most = trial.size(5, 10_000)
    trials = np.round(most ** rng.uniform(rng.random(), 1, units)).astype(int)
    group, x = trial.uneven(trial.size(3, units // 3 + 2), units), width * rng.normal(size=units)
    eta = np.full(units, special.logit(draw("mean_rate", "uniform", 0, 1)))
    if "covariates" in options:
        eta += draw("x", "normal", 0, 0.7 / width) * (x - x.mean())
    if "groups" in options:
        sd = draw("group_sd", "student_t", 30, 0, 0.8, within=(0, np.inf))
        eta += rng.normal(0, sd, group.max() + 1)[group]
    size = draw("concentration", "pareto", 2, 0.6)
    rate = rng.beta(size * special.expit(eta), size * special.expit(-eta))
    table = pd.DataFrame({"group": group, "x": x, "trials": trials})
    table["successes"] = rng.binomial(trials, rate)

    def unit_rate(fit):
        from ecobayes.models.rates.tables import UnitRates

        drawn = UnitRates(fit.model, fit, fit.rng()).draw(np.arange(1))
        return drawn.reshape(pooled(fit, "mean_rate").shape)

    trial.truth["a unit"], trial.draws["a unit"] = rate[0], unit_rate
    trial.build = partial(ecobayes.rates, table, **options)
    trial.wrong = {"priors": {"concentration": 1e6}}

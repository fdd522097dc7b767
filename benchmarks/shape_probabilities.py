"""The error of the shapes' probabilities. No sampling is needed for them.

    python benchmarks/shape_probabilities.py [data sets for each case]

Each simulated data set is constant, straight or bent with equal chance, and is weighed under the
priors that made it. Exact probabilities would match how often the bend is true. For a Gaussian
response they are also compared with sums over ten times the candidates and 32 times the points.
"""

import sys
from unittest import mock

import numpy as np
import pandas as pd
from trials import Trial, changepoint

import ecobayes
from ecobayes.models.changepoint.collapsed import importance, pilot
from ecobayes.models.changepoint.shapes import WITH_BREAK
from ecobayes.sampling.threads import single_threaded

TRUE_SHAPES = ("constant", "linear", "hockey_stick")
FAMILIES = ("gaussian", "student_t", "poisson", "negative_binomial")
FIRST_SEED, FINELY = 1_000_000, 40


def bent(trial):
    """Beside a line and a constant alone."""
    odds = trial.build(priors=trial.priors).weighing().probabilities
    hockey_stick = odds["hockey_stick"] * len(WITH_BREAK)
    return hockey_stick / (hockey_stick + odds["linear"] + odds["constant"])


def bent_finely(trial):
    with (
        mock.patch.object(pilot, "FOR_WEIGHING", (400, 16, 0.3)),
        mock.patch.object(importance, "POINTS", 32 * importance.POINTS),
        mock.patch.object(importance, "_even", importance._even.__wrapped__),
    ):
        return bent(trial)


def weigh(network, family, sets):
    rows = []
    for i in range(sets):
        trial, shape = Trial(np.random.default_rng(FIRST_SEED + i)), TRUE_SHAPES[i % 3]
        changepoint.simulate(trial, (network, {"family": family}), shape)
        try:
            rows.append({"true": shape == "hockey_stick", "given": bent(trial)})
        except ecobayes.DataError:
            continue
        if family == "gaussian" and i < FINELY:
            rows[-1]["error"] = abs(rows[-1]["given"] - bent_finely(trial))
    return pd.DataFrame(rows)


if __name__ == "__main__":
    for family in FAMILIES:
        with single_threaded():
            sets = int(sys.argv[1]) if sys.argv[1:] else 300
            table = pd.concat([weigh(0, family, sets), weigh(1, family, sets // 2)])
        bins = table.groupby(pd.cut(table["given"], [-1, 0.1, 0.5, 0.9, 2]))
        print(
            family, bins.agg(sets=("true", "size"), given=("given", "mean"), true=("true", "mean"))
        )
        if "error" in table:
            print(table["error"].describe(percentiles=[0.5, 0.95]).round(4), flush=True)

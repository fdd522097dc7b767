"""How often a flat series with AR(1) noise of 0.6 shows a trend, with `ar1()` and without.

python benchmarks/false_trends.py [sets] [years]
"""

import sys
import warnings

import numpy as np
import pandas as pd
from scipy import signal, stats

import ecobayes

BURN_IN = 50


def study(sets=200, years=30, first_seed=1_000_000):
    with_term = without = converged = 0
    for seed in range(first_seed, first_seed + sets):
        noise = np.random.default_rng([seed, years]).normal(size=BURN_IN + years)
        y = signal.lfilter([1], [1, -0.6], noise)[BURN_IN:]
        table = pd.DataFrame({"year": 1980 + np.arange(years), "y": y})
        with warnings.catch_warnings(action="ignore"):
            fit = ecobayes.regression(table, "y ~ year + ar1(year)").fit(seed=seed, cores=1)
        lower, upper = np.quantile(fit["posterior"]["year"], [0.025, 0.975])
        with_term += not lower < 0 < upper
        without += stats.linregress(table["year"], y).pvalue < 0.05
        converged += all(note.ok for note in fit.convergence)
    print(f"| {years} | {sets} | {with_term} | {without} | {converged} |", flush=True)


if __name__ == "__main__":
    print("| Years | Series | Trends with ar1() | By least squares | Converged |")
    study(*map(int, sys.argv[1:]))

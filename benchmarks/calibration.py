"""Simulation-based calibration, coverage and convergence.

    python benchmarks/calibration.py [model ...] [--study ...] [--sets 240] [--first-seed N]

Each simulated data set has its parameters drawn from known priors. The studies fit it with
  known:   those priors, so that the truth's rank among the draws must be uniform;
  default: the default call;
  wrong:   those priors in a model made wrong on purpose, which must fail.
"""

import argparse
import itertools
import time
import warnings

import numpy as np
import pandas as pd
from scipy import stats
from trials import Trial, changepoint, migration, occupancy, rates, regression, survival, terms

import ecobayes

MODELS = {
    m.__name__.rpartition(".")[2]: m
    for m in (changepoint, migration, occupancy, rates, regression, survival, terms)
}
STUDIES = ("known", "default", "wrong")
ABOUT_THE_FIT = ["seed", "kind", "converged", "seconds"]
FALSE_ALARM = 0.01  # for a whole table


def unfitted(trial, study):
    if study == "default":
        return trial.build()
    options = trial.wrong if study == "wrong" else {}
    names = trial.build(**(options | {"priors": None})).priors
    priors = trial.priors | options.get("priors", {})
    return trial.build(**(options | {"priors": {n: p for n, p in priors.items() if n in names}}))


def ranks(trial, fit):
    """The share of each parameter's draws that lie below its true value. Ties go at random."""
    found = {}
    for name, true in trial.truth.items():
        if name in trial.draws or name in fit["posterior"]:
            draws = np.asarray(trial.draws.get(name, lambda f, n=name: f["posterior"][n])(fit))
            if np.ptp(draws) or name == "changepoint":
                found[name] = (draws < true).mean() + trial.rng.random() * (draws == true).mean()
    return found


def study(model, name, sets, first_seed, kinds=None):
    """A row for each data set that the builder accepts. Refusals depend on the data alone, so
    they leave the ranks uniform."""
    kinds, rows = kinds or MODELS[model].KINDS, []
    for seed in itertools.count(first_seed):
        trial = Trial(np.random.default_rng([seed, STUDIES.index(name)]))
        MODELS[model].simulate(trial, kind := kinds[seed % len(kinds)])
        started = time.perf_counter()
        try:
            with warnings.catch_warnings(record=True, action="always") as said:
                fit = unfitted(trial, name).fit(seed=seed)
        except ecobayes.DataError:
            continue
        converged = all(note.ok for note in fit.convergence)
        assert converged or ("NOT CONVERGED" in str(fit) and said), "a silent failure"
        about = [seed, str(kind), converged, time.perf_counter() - started]
        rows.append(dict(zip(ABOUT_THE_FIT, about, strict=True)) | ranks(trial, fit))
        if len(rows) == sets:
            return pd.DataFrame(rows)


def verdicts(fits, uniform=True):
    """For each parameter: its coverage, and whether that and its ranks are within chance.

    Ranks need not be `uniform` under priors other than those that made the data.
    """
    rows = {}
    for name, column in fits.drop(columns=ABOUT_THE_FIT).items():
        rank = column.dropna()
        row = {"fits": len(rank)}
        row |= {"p ranks": stats.kstest(rank, "uniform").pvalue} if uniform else {}
        for level in (50, 95):
            inside = abs(rank - 0.5) <= level / 200
            row[f"{level}%"] = 100 * inside.mean()
            row[f"p {level}%"] = stats.binomtest(inside.sum(), len(rank), level / 100).pvalue
        rows[name] = row
    table = pd.DataFrame.from_dict(rows, orient="index")
    chances = table.filter(like="p ")
    return table.assign(passes=chances.min(axis=1) > FALSE_ALARM / chances.size)


def show(fits, uniform=True):
    table, tried = verdicts(fits, uniform), np.ptp(fits["seed"]) + 1
    overall = np.average(table[["50%", "95%"]], axis=0, weights=table["fits"])
    print(table.round(3).to_string())
    print(f"{table['passes'].sum()} of {len(table)} pass. Coverage {overall.round(1)}.")
    print(f"{fits['converged'].sum()} of {len(fits)} converged; {tried - len(fits)} refused.")
    notable = ~fits["converged"] | (fits["seconds"].rank(ascending=False) <= 3)
    print(fits.loc[notable, ABOUT_THE_FIT].round(1).to_string(index=False), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("models", nargs="*", default=MODELS)
    parser.add_argument("--study", nargs="*", default=STUDIES)
    parser.add_argument("--sets", type=int, default=240)
    parser.add_argument("--first-seed", type=int, default=1_000_000)  # develop on lower ones
    asked = parser.parse_args()
    for model, name in itertools.product(asked.models, asked.study):
        print(f"\n{model}: {name}")
        kinds = MODELS[model].KINDS[:2] if name == "wrong" else None
        sets = asked.sets // 4 if kinds else asked.sets
        show(study(model, name, sets, asked.first_seed, kinds), uniform=name != "default")

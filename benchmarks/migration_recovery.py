"""Bias and coverage of a herd's mean, 10% and 90% dates, on simulated herds.

python benchmarks/migration_recovery.py [herds for each case] [case ...]
"""

import sys
import warnings

import numpy as np
import pandas as pd

import ecobayes

CASES = {
    "as assumed": {},
    "gradual": {"gradual": True},
    "40-day stopover": {"staging": 40, "days": (60, 250)},
    "arrival together": {
        "compensation": 1,
        "departure": 95,
        "departure_sd": 17,
        "duration": 60,
        "duration_sd": 2,
        "days": (15, 210),
    },
    "days on a shelf": {"shelf": 14},
    "stopovers": {"stopovers": 1},
    "weekly fixes": {"fix_hours": 168},
    "20% residents": {"residents": 0.2},
    "stopped collars": {"stopped": 0.4},
    "5 animals": {"animals": 5},
    "late collars": {"late": 0.4},
    "deaths": {"deaths": 0.4},
    "curved routes": {"curve": 0.3},
    "wide ranges": {"scatter": 0.05},
    "independent noise": {"scatter": 0.03, "autocorrelation": 0},
    "three-day trips": {"duration": 3, "duration_sd": 2, "departure_sd": 15, "fix_hours": 6},
    "gradual 60-day trips": {"gradual": True, "duration": 60, "duration_sd": 12, "days": (60, 270)},
    "narrow ranges": {"scatter": 0.004},
    "60-day trips": {"duration": 60, "duration_sd": 12, "days": (60, 270)},
}


def population(options):
    """The true mean, 10% and 90% dates, from the dates of 100,000 simulated animals."""
    many = ecobayes.simulate.migration(
        **options | {"animals": 100_000, "days": (1, 2), "fix_hours": 24, "seed": 0}
    )
    animals, truth = many.attrs["truth"]["animals"], {}
    for date in ("departure", "arrival"):
        (truth[date],) = many.attrs["truth"]["herd_years"][date]
        truth[f"{date}_10"], truth[f"{date}_90"] = np.quantile(animals[date], [0.1, 0.9])
    return pd.Series(truth)


def recover(herds, **options):
    """For each date: the mean error in days, and the share of 95% intervals that cover."""
    rows = []
    for seed in range(herds):
        tracks = ecobayes.simulate.migration(seed=seed, **options)
        with warnings.catch_warnings(action="ignore", category=ecobayes.FitWarning):
            fit = ecobayes.migration(tracks).fit(draws=500, tune=200, chains=2, cores=1, seed=seed)
        rows.append(fit.summary("herd_years").iloc[0])
    found, truth = pd.DataFrame(rows), population(options)
    covered = {d: (found[f"{d}_lower"] <= t) & (t <= found[f"{d}_upper"]) for d, t in truth.items()}
    return pd.DataFrame(
        {"bias": (found[truth.index] - truth).mean(), "coverage": pd.DataFrame(covered).mean()}
    )


if __name__ == "__main__":
    for case in sys.argv[2:] or CASES:
        result = recover(int(sys.argv[1]) if sys.argv[1:] else 200, **CASES[case])
        print(f"{case}\n{result.T.round(2).to_string()}", flush=True)

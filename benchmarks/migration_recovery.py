"""Bias and coverage of mean departure and arrival on simulated herds.

python benchmarks/migration_recovery.py [herds for each case] [case ...]
"""

import sys
import warnings

import pandas as pd

import ecobayes

CASES = {
    "as assumed": {},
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
    "60-day trips": {"duration": 60, "duration_sd": 12, "days": (60, 270)},
    "gradual": {"gradual": True},
}


def recover(herds, **options):
    """For departure and arrival: the mean error in days, and the share of intervals that cover."""
    rows = []
    for seed in range(herds):
        tracks = ecobayes.simulate.migration(seed=seed, **options)
        with warnings.catch_warnings(action="ignore", category=ecobayes.FitWarning):
            fit = ecobayes.migration(tracks).fit(draws=500, chains=2, cores=1, seed=seed)
        found = fit.summary("herd_years").iloc[0]
        row = {}
        for date in ("departure", "arrival"):
            (truth,) = tracks.attrs["truth"]["herd_years"][date]
            row[f"{date} bias"] = found[date] - truth
            row[f"{date} coverage"] = found[f"{date}_lower"] <= truth <= found[f"{date}_upper"]
        rows.append(row)
    return pd.DataFrame(rows).mean()


if __name__ == "__main__":
    for case in sys.argv[2:] or CASES:
        result = recover(int(sys.argv[1]) if sys.argv[1:] else 200, **CASES[case])
        print(
            f"{case:<18}", *(f"{name} {value:5.2f} " for name, value in result.items()), flush=True
        )

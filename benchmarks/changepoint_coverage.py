"""Convergence and interval coverage of default Gaussian fits, over varied simulated data.

Run `python benchmarks/changepoint_coverage.py`.
"""

import warnings

import numpy as np
import pandas as pd

import ecobayes

REPEATS = 200


def one(seed):
    rng = np.random.default_rng(seed)
    sites, years = rng.choice([1, 1, 2, 4, 10, 30]), rng.integers(12, 50)
    shape, sigma = (
        rng.choice(["hockey_stick", "two_slopes", "step", "linear"]),
        10 ** rng.uniform(-2, 2),
    )
    several = sigma * (sites > 1)
    table = ecobayes.simulate.changepoint(
        sites=sites,
        years=years,
        shape=shape,
        sigma=sigma,
        changepoint=1980 + rng.uniform(0, years - 1),
        slope=rng.normal(0, 8 * sigma / years),
        slope_before=rng.normal(0, 8 * sigma / years),
        step=rng.normal(0, 3 * sigma),
        baseline_sd=several * rng.uniform(0, 4),
        slope_sd=several * rng.uniform(0, 2) / years,
        year_sd=several * rng.uniform(0, 1.5),
        missing=rng.uniform(0, 0.3 if sites == 1 else 0.6),
        seed=seed,
    )
    truth = table.attrs["truth"]
    truth["changepoint"] = (
        np.ceil(truth["changepoint"]) if shape == "step" else truth["changepoint"]
    )
    fit = ecobayes.changepoint(table.rename(columns={"bloom": "value"}), shape=shape).fit(seed=seed)
    summary = fit.summary().set_index("parameter")
    names = [n for n in summary.index if n != "baseline" and "autocorrelation" not in n]
    covered = {n: summary.loc[n, "lower"] <= truth[n] <= summary.loc[n, "upper"] for n in names}
    return {"converged": all(note.ok for note in fit.convergence)} | covered


if __name__ == "__main__":
    warnings.simplefilter("ignore", ecobayes.FitWarning)
    results = pd.DataFrame([one(seed) for seed in range(REPEATS)]).astype(float)
    print(results.agg(["mean", "count"]).T.round(3))

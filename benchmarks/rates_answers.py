"""Hold the default fit to published answers, and to quadrature on tables at the edges.

python benchmarks/rates_answers.py
"""

import numpy as np
import pandas as pd
from regression_answers import REAL_DATA, report, sampling
from scipy import special, stats

import ecobayes

TOP_TEN = {"hornsro01": 0.355, "jacksjo01": 0.350, "delahed01": 0.342, "hamilbi01": 0.340}
TOP_TEN |= {"keelewi01": 0.338, "heilmha01": 0.338, "terrybi01": 0.337, "gehrilo01": 0.337}
TOP_TEN |= {"lajoina01": 0.335, "gwynnto01": 0.335}
BATTING = {"mean_rate": (0.2511, 0.0004), "concentration": (298.5, 7.5)}
# Successes, then trials.
EDGES = {
    "one unit": ([20], [60]),
    "five units": ([1, 4, 9, 0, 12], [10, 12, 15, 6, 40]),
    "all zeros": ([0] * 8, [5, 10, 20, 40] * 2),
    "all successes": ([5, 10, 20, 40] * 2, [5, 10, 20, 40] * 2),
    "units that do not differ": ([28, 31, 30, 33, 27, 29, 32, 30, 26, 34], [100] * 10),
    "millions of trials": ([1_200_000, 1_900_000, 800_000, 2_500_000, 3], [5_000_000] * 4 + [9]),
    "millions, alike": ([1_500_400, 1_499_100, 1_500_900, 1_499_700], [5_000_000] * 4),
    "one unit of millions": ([1_500_000], [5_000_000]),
    "no success in millions": ([0, 0, 0], [2_000_000, 5_000_000, 10]),
    "zero trials": ([3, 0, 9, 5], [10, 0, 12, 20]),
}


def quadrature(successes: list[int], trials: list[int]) -> dict[str, tuple[np.ndarray, ...]]:
    """Posterior means and SDs under the default prior, on a grid, from SciPy's beta-binomial."""
    k, n = np.array(successes), np.array(trials)
    # Points crowd about the pooled rate, where a large concentration makes a narrow peak.
    steps = np.linspace(-12, 12, 601)[:, None]
    mean = special.expit(special.logit((k.sum() + 0.5) / (n.sum() + 1)) + 3e-4 * np.sinh(steps))
    mean = mean.clip(1e-15, 1 - 1e-15)
    # The tail is spaced evenly in its log, as units that do not differ put the mass far out.
    far = np.exp(np.linspace(-9, 26, 350))[:, None, None]
    concentration = 1 + far
    log_weight = stats.pareto(0.5).logpdf(concentration) + np.log(far * np.cosh(steps))
    a, b = mean * concentration, (1 - mean) * concentration
    log_weight += np.log(mean * (1 - mean)) + stats.betabinom.logpmf(k, n, a, b).sum(2)[..., None]
    weight = special.softmax(log_weight)
    rate = (a + k) / (concentration + n)
    within = rate * (1 - rate) / (concentration + n + 1)
    found = {}
    for name, value, extra in [
        ("mean_rate", mean, 0),
        ("log_concentration", np.log(concentration), 0),
        ("units", rate, within),
    ]:
        centre = (weight * value).sum(axis=(0, 1))
        found[name] = centre, np.sqrt((weight * ((value - centre) ** 2 + extra)).sum(axis=(0, 1)))
    return found


def fit_edge(name: str, seed: int) -> ecobayes.Fit:
    successes, trials = EDGES[name]
    return ecobayes.rates({"successes": successes, "trials": trials}).fit(seed=seed)


def error_in_sds(fit: ecobayes.Fit, exact: dict[str, tuple[np.ndarray, ...]]) -> float:
    """The largest error of any posterior mean, in posterior SDs."""
    posterior = fit["posterior"]
    ours = {
        "mean_rate": float(posterior["mean_rate"].mean()),
        "log_concentration": float(np.log(posterior["concentration"]).mean()),
        "units": fit.summary("units")["mean"].to_numpy(),
    }
    return max(np.abs((ours[name] - mean) / sd).max() for name, (mean, sd) in exact.items())


def main() -> None:
    seeds = range(1, 6)
    batting = pd.read_csv(REAL_DATA / "batting.csv")
    fits = [ecobayes.rates(batting).fit(seed=seed) for seed in seeds]
    report("batting", fits, BATTING)
    tops = [fit.summary("units").nsmallest(10, "rank").set_index("unit")["mean"] for fit in fits]
    errors = pd.concat([top - pd.Series(TOP_TEN) for top in tops])
    print(f"top ten: largest error {errors.abs().max(skipna=False):.5f}")
    fits = [ecobayes.rates(batting, pooling="complete").fit(seed=seed) for seed in seeds]
    report("batting, complete pooling", fits, {"mean_rate": (0.26675, None)})

    plates = pd.read_csv(REAL_DATA / "seeds.tsv", sep="\t")
    fits = [ecobayes.rates(plates).fit(seed=seed) for seed in seeds]
    report("seeds", fits, {"mean_rate": (0.493, None)})
    for fit in fits:
        rates = fit.summary("units").set_index("unit")["mean"][["P1", "P2", "P3"]].round(3).tolist()
        median = float(fit["posterior"]["concentration"].median())
        print(f"median concentration {median:.2f} (9.6); P1 to P3 {rates} (0.306, 0.389, 0.308)")

    print()
    for name, table in EDGES.items():
        fits, exact = [fit_edge(name, seed) for seed in seeds], quadrature(*table)
        error = max(error_in_sds(fit, exact) for fit in fits)
        print(f"{name}: largest error {error:.3f} SD; {sampling(fits)}", flush=True)


if __name__ == "__main__":
    main()

"""Hold the default fit to answers from R, and to simulated truth.

python benchmarks/regression_answers.py [references] [flat] [hard]
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

import ecobayes

REAL_DATA = Path(__file__).parents[2] / "shared" / "data"
# file: formula, family, and the estimates of glm, lme4 or rstanarm with their standard errors.
REFERENCES = {
    "solea": ("Solea_solea ~ salinity", "bernoulli", {"salinity": (-0.130, 0.035)}),
    "cbpp": (
        "cbind(incidence, size - incidence) ~ factor(period) + (1 | herd)",
        "binomial",
        {
            "Intercept": (-1.40, 0.23),
            "factor(period)[2]": (-0.99, 0.30),
            "factor(period)[3]": (-1.13, 0.32),
            "factor(period)[4]": (-1.58, 0.42),
        },
    ),
    "sleepstudy": (
        "Reaction ~ Days + (Days | Subject)",
        "gaussian",
        {"Intercept": (251.4, 6.8), "Days": (10.47, 1.55), "sigma": (25.6, None)},
    ),
    "owls": (
        "SiblingNegotiation ~ FoodTreatment + ArrivalTime + offset(log(BroodSize)) + (1 | Nest)",
        "poisson",
        {"FoodTreatment[Satiated]": (-0.590, 0.036), "ArrivalTime": (-0.129, 0.009)},
    ),
    "grouseticks": (
        "TICKS ~ factor(YEAR) + cHEIGHT + (1 | BROOD) + (1 | LOCATION)",
        "negative_binomial",
        {
            "Intercept": (0.51, 0.21),
            "factor(YEAR)[96]": (1.17, 0.24),
            "factor(YEAR)[97]": (-1.00, 0.27),
            "cHEIGHT": (-0.0239, 0.0037),
        },
    ),
}


def fit_reference(folder: Path, name: str, seed: int) -> ecobayes.Fit:
    formula, family, _ = REFERENCES[name]
    table = pd.read_csv(folder / f"{name}.csv")
    return ecobayes.regression(table, formula, family=family).fit(seed=seed)


def agreement(fit: ecobayes.Fit, answers: dict[str, tuple[float, float | None]]) -> pd.DataFrame:
    """Means agree within half a standard error and SDs within 25%; a bare figure within 2%."""
    table = pd.DataFrame(answers, index=["answer", "se"], dtype=float).T
    table = table.join(fit.summary().set_index("parameter")[["mean", "sd"]])
    slack = (table["se"] / 2).fillna(0.02 * table["answer"].abs())
    spread = table["se"].isna() | (table["sd"] / table["se"]).between(0.75, 1.25)
    return table.assign(agrees=((table["mean"] - table["answer"]).abs() <= slack) & spread)


def sampling(fits: list[ecobayes.Fit]) -> str:
    converged = sum(all(note.ok for note in fit.convergence) for fit in fits)
    retried = sum(fit.recipe["sampling"]["tune"] != fit.model.effort().tune for fit in fits)
    return (
        f"{converged} of {len(fits)} converged, {retried} after a retry; "
        f"{sum(int(fit['sample_stats']['diverging'].sum()) for fit in fits)} divergences; "
        f"least ESS {min(fit.summary()['ess'].min() for fit in fits):,.0f}; "
        f"{np.mean([fit['sample_stats']['n_steps'].mean() for fit in fits]):.0f} steps a draw"
    )


def report(name: str, fits: list[ecobayes.Fit], answers: dict) -> None:
    tables = pd.concat([agreement(fit, answers) for fit in fits]).groupby(level=0, sort=False)
    print(f"\n{name}: {sampling(fits)}")
    print(tables.agg(dict.fromkeys(["answer", "se", "mean", "sd"], "mean") | {"agrees": "sum"}))


def references() -> None:
    for name, (_, _, answers) in REFERENCES.items():
        report(name, [fit_reference(REAL_DATA, name, seed) for seed in range(1, 6)], answers)


def simulated(label: str, count: int, formula: str = "y ~ x + (1 | site)", **options) -> None:
    """Fit `count` simulated tables, and count the 95% intervals that hold the truth."""
    family, fits, covered = options.get("family", "gaussian"), [], []
    for seed in range(count):
        table = ecobayes.simulate.regression(**options, seed=seed)
        trials = "trials" if family in ("binomial", "beta_binomial") else None
        fits.append(
            ecobayes.regression(table, formula, family=family, trials=trials).fit(seed=seed)
        )
        rows = fits[-1].summary().assign(truth=lambda t: t["parameter"].map(table.attrs["truth"]))  # noqa: B023
        rows = rows[rows["truth"].abs() > 0.01]
        covered += rows["truth"].between(rows["lower"], rows["upper"]).tolist()
    print(f"{label}: covered {sum(covered)} of {len(covered)}; {sampling(fits)}", flush=True)


def flat() -> None:
    for family in ("gaussian", "poisson", "bernoulli"):
        simulated(f"8 like groups, {family}", 10, rows=80, sites=8, site_sd=0.001, family=family)


def hard() -> None:
    simulated("3 groups of 300", 5, rows=900, sites=3, site_sd=3)
    simulated("2 groups", 5, rows=40, sites=2, family="poisson")
    simulated("60 groups of 2", 5, rows=120, sites=60)
    simulated("60 groups of 3, 0 or 1", 5, rows=180, sites=60, site_sd=2, family="bernoulli")
    simulated("mostly zeros", 5, rows=200, sites=20, intercept=-3, site_sd=2, family="poisson")
    simulated("huge counts", 5, rows=200, intercept=14, site_sd=2, family="poisson")
    simulated("little noise", 5, rows=100, site_sd=100, sigma=0.011)
    simulated("slopes that do not vary", 5, "y ~ x + (x | site)", rows=100, sites=5)


if __name__ == "__main__":
    for study in sys.argv[1:] or ["references", "flat", "hard"]:
        globals()[study]()

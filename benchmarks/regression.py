"""Time regressions and rates beside Bambi and hand-written PyMC. Needs the `benchmarks` extra.

python benchmarks/regression.py [line] [grouseticks] [batting] [poisson] [--both-samplers]

Each time is a whole process, to a converged table of parameters.
A peer that has not converged samples again
with three times the draws, as ecobayes does, and is stopped at the job's cap. Bambi runs with
nutpie; --both-samplers adds its other sampler, PyMC's.
"""

import os
import sys
from pathlib import Path

from timing import side_by_side, stop_after

REAL_DATA = Path(__file__).parents[2] / "shared" / "data"
# formula, family, a peer's cap in seconds, warm repeats
JOBS = {
    "line": ("y ~ x", "gaussian", 30, 3),
    "grouseticks": (
        "TICKS ~ YEAR + cHEIGHT + (1|BROOD) + (1|LOCATION)",
        "negative_binomial",
        40,
        2,
    ),
    "batting": ("p(H, AB) ~ 1", "beta_binomial", 30, 2),
    "poisson": ("y ~ x + z + (1|site)", "poisson", 60, 1),
}


def table(job):
    import numpy as np
    import pandas as pd

    rng = np.random.default_rng(0)
    if job == "line":
        x = rng.normal(size=100)
        return pd.DataFrame({"x": x, "y": rng.normal(1 + 0.5 * x)})
    if job == "poisson":
        site, (x, z) = rng.integers(1000, size=100_000), rng.normal(size=(2, 100_000))
        y = rng.poisson(np.exp(0.5 + 0.3 * x - 0.2 * z + rng.normal(0, 0.5, 1000)[site]))
        return pd.DataFrame({"site": site, "x": x, "z": z, "y": y})
    return pd.read_csv(REAL_DATA / f"{job}.csv", dtype={"YEAR": str})


def ours(job, seed):
    import ecobayes

    formula, family, *_ = JOBS[job]
    if job == "batting":
        fit = ecobayes.rates(table(job)).fit(seed=seed)
    else:
        fit = ecobayes.regression(table(job), formula, family=family).fit(seed=seed)
    fit.summary()
    return "converged" if all(note.ok for note in fit.convergence) else "NOT converged"


def until_converged(sample):
    """The limits of ecobayes on R-hat and bulk ESS. A peer's divergences and group effects
    are let pass."""
    import arviz as az

    for draws in (1000, 3000, 9000):
        posterior = sample(draws)["posterior"].to_dataset()
        names = [name for name, values in posterior.items() if values[0, 0].size < 10]
        table = az.summary(posterior[names], kind="diagnostics", round_to="none")
        if table["r_hat"].max() <= 1.01 and table["ess_bulk"].min() >= 400:
            return f"converged with {draws} draws"
    return "NOT converged"


def bambi(job, seed, sampler):
    import bambi

    formula, family, *_ = JOBS[job]
    bambi.config["SPARSE_DOT"] = job == "poisson"
    model = bambi.Model(formula, table(job), family=family.replace("negative_", "negative"))
    options = {"chains": 4, "cores": os.cpu_count(), "random_seed": seed, "progressbar": False}
    return until_converged(
        lambda draws: model.fit(draws=draws, inference_method=sampler, **options)
    )


def by_hand(job, seed):
    """What a practised user would write: standardised predictors, the form of group effects that
    suits the data, and the units' rates integrated out."""
    import nutpie
    import pandas as pd
    import pymc as pm

    data = table(job)
    with pm.Model() as model:
        if job == "batting":
            mean, size = pm.Uniform("mean", 0, 1), pm.Pareto("concentration", 0.5, 1)
            pm.BetaBinomial("H", mean * size, (1 - mean) * size, data.AB.values, observed=data.H)
        elif job == "poisson":
            b, sd = pm.Normal("b", 0, 2.5, shape=2), pm.HalfNormal("sd", 2.5)
            sites = pm.Normal("sites", pm.Normal("a", 0, 5), sd, shape=1000)
            eta = sites[data.site.values] + b[0] * data.x.values + b[1] * data.z.values
            pm.Poisson("y", pm.math.exp(eta), observed=data.y)
        elif job == "grouseticks":
            x = pd.get_dummies(data[["YEAR", "cHEIGHT"]], drop_first=True, dtype=float)
            x = ((x - x.mean()) / x.std()).to_numpy()
            eta = pm.Normal("a", 0, 5) + x @ pm.Normal("b", 0, 2.5, shape=3)
            for name in ("BROOD", "LOCATION"):
                codes, levels = pd.factorize(data[name])
                z = pm.Normal(name, shape=len(levels))
                eta += (pm.HalfNormal(f"{name}_sd", 2.5) * z)[codes]
            alpha = pm.LogNormal("alpha", 1.5, 2)
            pm.NegativeBinomial("y", mu=pm.math.exp(eta), alpha=alpha, observed=data.TICKS)
        else:
            mean = pm.Normal("a", 0, 5) + pm.Normal("b", 0, 2.5) * data.x.values
            pm.Normal("y", mean, pm.HalfNormal("sigma", 2.5), observed=data.y)
    compiled = nutpie.compile_pymc_model(model)
    return until_converged(
        lambda draws: nutpie.sample(compiled, draws=draws, chains=4, seed=seed, progress_bar=False)
    )


def run(job, tool, seed):
    if tool == "ecobayes":
        return ours(job, seed)
    stop_after(JOBS[job][2])
    return by_hand(job, seed) if tool == "by hand" else bambi(job, seed, tool.split()[1])


def main(arguments):
    tools = ["ecobayes", "Bambi nutpie", "by hand"] + ["Bambi pymc"] * (
        "--both-samplers" in arguments
    )
    for job in [name for name in arguments if name in JOBS] or JOBS:
        commands = {tool: [__file__, "run", job, tool] for tool in tools}
        if job == "line":
            commands["import nutpie"] = ["-c", "import nutpie; print('the floor')"]
        side_by_side(job, commands, JOBS[job][3])


if __name__ == "__main__":
    if sys.argv[1:2] == ["run"]:
        print(run(sys.argv[2], sys.argv[3], int(sys.argv[4])))
    else:
        main(sys.argv[1:])

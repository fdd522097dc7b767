"""Whole-process time to a converged answer, for a smooth, zero inflation and a spatial field.

    python benchmarks/terms_speed.py [job ...] [--larger]

Each simulated table is fitted by ecobayes, by Bambi with nutpie and, where it has the model, by
rstanarm, with bases of one size. An untimed run fills each tool's cache. A peer is stopped at
`PATIENCE` times our time. `--larger` fits ten times the rows, with ecobayes alone.

Bambi 0.22's hsgp() does not build with this PyMC, so it gets splines with no penalty to learn,
which is an easier job. rstanarm has no zero inflation.
"""

import json
import math
import re
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from timing import run

HERE = Path(__file__).parent
PATIENCE = 4
# rows; our formula and options; Bambi's formulas and family; rstanarm's call.
JOBS = {
    "smooth": (
        2000,
        {"formula": "y ~ s(x, k=10) + (1 | site)"},
        (["y ~ bs(x, df=9) + (1 | site)"], "gaussian"),
        "stan_gamm4(y ~ s(x, k = 10), random = ~ (1 | site)",
    ),
    "zeros": (
        2000,
        {
            "formula": "count ~ x + f + (1 | site)",
            "family": "negative_binomial",
            "zero_inflation": "~ x + f",
            "dispersion": "~ f",
        },
        (
            ["count ~ x + f + (1 | site)", "psi ~ x + f", "alpha ~ f"],
            "zero_inflated_negativebinomial",
        ),
        None,
    ),
    "field": (
        1000,
        {"formula": "z ~ x + spatial(lon, lat, k=144)"},
        (["z ~ x + bs(lon, df=12):bs(lat, df=12)"], "gaussian"),
        "stan_gamm4(z ~ x + s(lon, lat, k = 144)",
    ),
}
RSTANARM = """
suppressMessages(library(rstanarm))
for (draws in c(1000, 3000, 9000)) {{
  fit <- {call}, data = read.csv("{path}"), warmup = 1000, iter = 1000 + draws, seed = 1,
    refresh = 0, cores = parallel::detectCores())
  kept <- as.array(fit, regex_pars = "^(.Intercept.|x|sigma|smooth_sd.*|Sigma.*)$")
  ess <- min(apply(kept, 3, rstan::ess_bulk), apply(kept, 3, rstan::ess_tail))
  if (converged <- max(apply(kept, 3, rstan::Rhat)) <= 1.01 && ess >= 400) break
}}
cat(sprintf('\\n{{"converged": %s, "ess": %f}}', tolower(converged), ess))
"""


def simulated(rows):
    rng = np.random.default_rng(1)
    site, x, f = np.arange(rows) % 40, rng.normal(size=rows), rng.random(rows) < 0.5
    lon, lat = rng.uniform(-1, 1, (2, rows))
    level, size = rng.normal(0, 0.5, 40)[site], np.where(f, 4, 1.5)
    counts = rng.poisson(rng.gamma(size, np.exp(1.5 + 0.4 * x - 0.5 * f + level) / size))
    table = pd.DataFrame({"site": site, "x": x, "f": np.where(f, "b", "a"), "lon": lon, "lat": lat})
    return table.assign(
        y=rng.normal(np.sin(2 * x) + level, 0.7),
        count=counts * (rng.logistic(size=rows) > -1 + 0.5 * x + 0.7 * f),
        z=rng.normal(0.5 * x + np.sin(4 * lon) * np.cos(3 * lat), 0.7),
    )


def ours(job, table, _):
    import ecobayes

    fit = ecobayes.regression(table, **JOBS[job][1]).fit(seed=1)
    converged = all(note.ok for note in fit.convergence)
    print(json.dumps({"converged": converged, "ess": fit.summary()["ess"].min()}))


def bambi(job, table, compile_only):
    import os

    import arviz as az
    import bambi
    from peers.jobs import until_converged

    formulas, family = JOBS[job][2]
    model = bambi.Model(bambi.Formula(*formulas), table, family=family)
    # nutpie splits the name of a dimension at its commas.
    model.set_alias(dict.fromkeys(re.findall(r"bs\(.*df=\d+\)", formulas[0]), "spline"))

    def sample(draws):
        options = {"chains": 4, "cores": os.cpu_count(), "random_seed": 1, "progressbar": False}
        options |= {"tune": 5} if compile_only else {}
        posterior = model.fit(draws, inference_method="nutpie", **options)["posterior"].dataset
        names = [name for name in posterior if posterior[name][0, 0].size < 10]
        return az.summary(posterior[names], round_to="none")

    sample(5) if compile_only else until_converged(sample)


def side_by_side(job, larger):
    rows, *_, in_r = JOBS[job]
    with tempfile.TemporaryDirectory() as folder:
        simulated(rows := rows * 10**larger).to_csv(path := Path(folder, "table.csv"), index=False)
        commands = {tool: [sys.executable, __file__, tool, job, path] for tool in ("ours", "bambi")}
        if in_r:
            script = path.with_suffix(".R")
            script.write_text(RSTANARM.format(call=in_r, path=path.as_posix()))
            commands["rstanarm"] = ["Rscript", script]
        if not larger:
            run(commands["ours"])
            run([*commands["bambi"], "compile"])
        runs = {"ours": run(commands.pop("ours"))}
        patience = math.ceil(PATIENCE * runs["ours"].seconds)
        runs |= {} if larger else {k: run(v, alarm=patience) for k, v in commands.items()}
    for tool, done in runs.items():
        found = json.loads(done.output.rpartition("\n")[2]) if done.output else None
        state = f"{found['converged']}, ESS {found['ess']:.0f}" if found else "stopped"
        ratio = f"{'' if found else 'over '}{done.seconds / runs['ours'].seconds:.1f}"
        cells = [job, rows, tool, f"{done.seconds:.1f}", ratio, state, f"{done.megabytes:.0f}"]
        print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    if sys.argv[1:2] in (["ours"], ["bambi"]):
        globals()[sys.argv[1]](sys.argv[2], pd.read_csv(sys.argv[3]), sys.argv[4:])
    else:
        print("| Job | Rows | Tool | Seconds | Ratio | Converged | MB |")
        for name in [name for name in JOBS if name in sys.argv] or JOBS:
            side_by_side(name, "--larger" in sys.argv)

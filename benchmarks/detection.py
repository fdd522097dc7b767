"""Occupancy and survival, warm and to a converged answer, beside JAGS and PyMC written by hand.

    python benchmarks/detection.py [small] [crossbill] [hubbard] [animals] [community] [needless]

The first three are the default, and need the real data in the folder ECOBAYES_DATA, and `jags` on
the path. Times run from the table to checked draws, and leave out imports and compiling, for the
peers too. A peer runs once, and is charged only for the shortest part of its chains whose R-hat and
ESS meet the limits of ecobayes. The others are the largest jobs promised: run each alone to see
its memory.
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

import ecobayes
from ecobayes import occupancy, simulate, survival
from ecobayes.names import SAMPLE
from ecobayes.sampling import diagnostics

CHAINS, CORES = 4, min(4, os.cpu_count())


def read(name):
    return pd.read_csv(Path(os.environ["ECOBAYES_DATA"]) / name)


def ours(name, build):
    started = time.perf_counter()
    fit = build().fit(seed=1, progress=False)
    seconds, converged = time.perf_counter() - started, all(note.ok for note in fit.convergence)
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    ess = fit.summary()["ess"].min()
    print(f"{name}: {seconds:.2f} s, converged {converged}, ESS {ess:,.0f}, {megabytes:,.0f} MB")
    return seconds


def peer(name, sample, tune, most, our_seconds):
    """`sample(tune, draws)` gives the parameters by chain, draw and parameter."""
    started = time.perf_counter()
    posterior = xr.Dataset({"b": ((*SAMPLE, "parameter"), sample(tune, most))})
    whole = time.perf_counter() - started
    for draws in range(200, most + 1, 100):
        first = posterior.isel(draw=slice(draws))
        notes = diagnostics.convergence(first, xr.Dataset(), xr.Dataset({"diverging": False}))
        if converged := all(note.ok for note in notes):
            break
    seconds = whole * (tune + draws) / (tune + most)
    ratio = f"{'' if converged else 'over '}{seconds / our_seconds:.1f}x ours"
    print(f"  {name}: {seconds:.1f} s for {draws} draws, converged {converged}; {ratio}")
    print("  its means:", posterior["b"].mean(SAMPLE).values.round(2), flush=True)


def standard(x):
    return (x - np.nanmean(x)) / np.nanstd(x, ddof=1)


def small():
    weta, dipper = read("weta.csv"), read("dipper.csv")
    ours("weta", lambda: occupancy(weta, "D ~ Browsed", detection="ObsD"))
    ours("dipper", lambda: survival(dipper, "ch ~ time"))


def crossbill():
    table, rates = (
        read("crossbill.csv"),
        dict.fromkeys(("colonisation", "extinction"), "scale(forest)"),
    )
    formula = "det ~ scale(ele) + scale(forest)"
    seconds = ours("crossbill", lambda: occupancy(table, formula, detection="scale(date)", **rates))
    y, date = (
        table.filter(regex=rf"^{stem}\d").to_numpy().reshape(-1, 9, 3) for stem in ("det", "date")
    )
    site, year, _ = np.nonzero(made := ~np.isnan(y + date))
    data = {"sites": len(y), "years": 9, "visits": made.sum(), "site": site + 1, "year": year + 1}
    data |= {"y": y[made], "date": standard(date[made])}
    data |= {name: standard(table[name].to_numpy()) for name in ("ele", "forest")}
    folder, model = Path(tempfile.mkdtemp()), Path(__file__).parent / "peers" / "crossbill.jags"
    lines = [f"{k} <- c({', '.join(map(str, np.ravel(v).tolist()))})" for k, v in data.items()]
    (folder / "data.R").write_text("\n".join(lines))

    def chain(tune, draws, i):
        occupied = f"z <- structure(c({', '.join(['1'] * len(y) * 9)}), .Dim = c({len(y)}, 9))"
        seed = f'.RNG.name <- "base::Mersenne-Twister"\n.RNG.seed <- {i + 1}'
        (folder / f"start{i}.R").write_text(f"{occupied}\n{seed}\n")
        script = (
            f'model in "{model}"\ndata in data.R\ncompile\nparameters in start{i}.R\ninitialize\n'
        )
        script += f"update {tune}\nmonitor b\nupdate {draws}\ncoda b, stem(run{i})\nexit\n"
        subprocess.run(
            ["jags"], input=script, cwd=folder, text=True, capture_output=True, check=True
        )
        return np.loadtxt(folder / f"run{i}chain1.txt")[:, 1].reshape(9, -1).T

    def sample(tune, draws):
        with ThreadPoolExecutor(CORES) as pool:
            return np.array(list(pool.map(partial(chain, tune, draws), range(CHAINS))))

    peer("JAGS", sample, 300, 2000, seconds)


def hubbard():
    import nutpie
    import pymc as pm
    import pytensor.tensor as pt

    table, formula = (
        read("hubbard_brook.csv.gz"),
        "detected ~ scale(elevation) + I(scale(elevation)^2)",
    )
    options = {"detection": "scale(day) + scale(tod)", "species": "species"}
    seconds = ours("Hubbard Brook", lambda: occupancy(table, formula, **options))
    table = table.dropna()
    y = table.pivot(index=["site", "visit"], columns="species", values="detected").to_numpy()
    visits = table.groupby(["site", "visit"]).first(numeric_only=True).reset_index()
    site = pd.factorize(visits["site"])[0]
    height = standard(visits.groupby("site")["elevation"].first().to_numpy())
    x = np.column_stack([height**0, height, height**2])
    w = np.column_stack([np.ones(len(y)), standard(visits["day"]), standard(visits["tod"])])
    seen = pd.DataFrame(y).groupby(site).max().to_numpy() > 0
    with pm.Model() as model:
        mean = pm.Normal("mean", 0, 2, shape=(6, 1))
        sd = pm.HalfStudentT("sd", nu=3, sigma=2, shape=(6, 1))
        b = mean + sd * pm.Normal("z", shape=(6, y.shape[1]))
        psi, p = pt.dot(x, b[:3]), pt.dot(w, b[3:])
        present = psi + pt.zeros(seen.shape)[site].inc(y * p - pt.softplus(p))
        pm.Potential("y", (pt.where(seen, present, pt.softplus(present)) - pt.softplus(psi)).sum())
    compiled = nutpie.compile_pymc_model(model)

    def sample(tune, draws):
        trace = nutpie.sample(
            compiled, tune=tune, draws=draws, chains=CHAINS, seed=1, progress_bar=False
        )
        return np.concatenate([trace["posterior"][name][..., 0] for name in ("mean", "sd")], 2)

    peer("PyMC and nutpie", sample, 400, 1200, seconds)


def animals():
    table = simulate.survival(20_000, 20, mass=0.3, time_sd=0.3, seed=1)
    for formula in ("ch ~ sex + (1 | time)", "ch ~ sex + mass + (1 | time)"):
        ours(
            f"20,000 animals, {formula}",
            lambda f=formula: survival(table, f, detection="(1 | time)"),
        )


def community(formula="seen ~ forest"):
    table = simulate.occupancy(270, 3, species=150, occupancy=0.2, species_sd=1.6, seed=1)
    options = {"detection": "wind", "species": "species"}
    ours("150 species", lambda: occupancy(table, formula, **options))


def needless():
    """The same, with a term in which the species do not differ. Its SD mixes slowly."""
    community("seen ~ forest + I(forest^2)")


if __name__ == "__main__":
    survival(ecobayes.datasets.warblers(), "~ (1 | time)").fit(seed=1, progress=False)  # to warm up
    for job in sys.argv[1:] or ("small", "crossbill", "hubbard"):
        globals()[job]()

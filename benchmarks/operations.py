"""Seconds for each step, from Python and from R, at a usual size and at ten times it.

    python benchmarks/operations.py [python] [r] [steps] [part of a job's name ...]

The tables are simulated. Each model's first job takes every step, and its other shapes and
families are only fitted; `steps` leaves those out. `summary` and `plot` are the slowest of a
model's tables and figures.
"""

import json
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import matplotlib
import pandas as pd

import ecobayes
from ecobayes import simulate
from ecobayes.families.likelihoods import FAMILIES

SHAPES = ("two_slopes", "step", "linear", "constant")
UNNAMED = ("formula", "trials", "detection")  # in a job's name
STEPS = ["fit", "print", "summary", "predict", "plot", "report", "save", "load"]


def jobs(times):
    """Each builder, its table and its options."""
    variants = [{}, *({"shape": shape} for shape in SHAPES), {"site_trends": "after_break"}]
    variants += [{"family": name} for name in ("student_t", "poisson", "negative_binomial")]
    for options in variants:
        table = simulate.changepoint(sites=30 * times, missing=0.3, seed=times, **options)
        yield "changepoint", table, options
    for family in dict.fromkeys(["gaussian", "bernoulli", *FAMILIES]):
        table = simulate.regression(500 * times, 20 * times, family=family, seed=times)
        options = {"formula": "y ~ x + (1 | site)", "family": family}
        trials = {"trials": "trials"} if family in ("binomial", "beta_binomial") else {}
        yield "regression", table, options | trials
    for pooling in ("partial", "complete", "none"):
        yield "rates", simulate.rates(1000 * times, seed=times), {"pooling": pooling}
    tracks = simulate.migration(years=2 * times, animals=15, fix_hours=8, residents=0.1, seed=times)
    yield "migration", tracks, {}
    visits = simulate.occupancy(200 * times, 3, seed=times)
    yield "occupancy", visits, {"formula": "seen ~ forest", "detection": "wind"}
    animals = simulate.survival(500 * times, 10, time_sd=0.3, seed=times)
    yield "survival", animals, {"formula": "ch ~ sex + (1 | time)"}


def write(folder, wanted):
    listed, seen = [], set()
    for times in (1, 10):
        for builder, table, options in jobs(times):
            words = [value for key, value in options.items() if key not in UNNAMED]
            name, path = " ".join([builder, *words]), str(folder / f"{len(listed)}.csv")
            first = (builder, times) not in seen
            job = {"name": name, "times": times, "builder": builder, "options": options}
            if not wanted or any(part in name for part in wanted) or ("steps" in wanted and first):
                table.to_csv(path, index=False)
                listed.append(job | {"path": path, "every_step": first})
            seen.add((builder, times))
    (folder / "jobs.json").write_text(json.dumps(listed))
    return listed


def from_python(job, folder):
    """Each step's name and seconds."""

    def timed(step, action, *arguments):
        started = time.perf_counter()
        result = action(*arguments)
        laps.append((step, time.perf_counter() - started))
        return result

    laps, table, build = [], pd.read_csv(job["path"]), getattr(ecobayes, job["builder"])
    if job["times"] == 1:  # compiles, or loads the compiled code
        with warnings.catch_warnings(action="ignore"):
            build(table, **job["options"]).fit(draws=8, tune=8)
    fit = timed("fit", lambda: build(table, **job["options"]).fit(seed=1))
    if job["every_step"]:
        timed("print", str, fit)
        for name in set(fit.model.tables()) - set(fit.model.needs_options):
            timed("summary", fit.summary, name)
        timed("predict", fit.predict)
        for name in fit.model.plots():
            timed("plot", lambda figure: fit.plot(figure).savefig(folder / "plot.png"), name)
        timed("report", fit.report, folder / "report.html")
        timed("save", fit.save, folder / "fit.nc")
        timed("load", ecobayes.load, folder / "fit.nc")
        matplotlib.pyplot.close("all")
    return laps


def main(folder, languages, wanted):
    matplotlib.use("Agg")
    listed, laps = write(folder, wanted), []
    if "python" in languages:
        for job in listed:
            laps += [
                ("Python", job["name"], job["times"], *lap) for lap in from_python(job, folder)
            ]
    if "r" in languages:
        script = Path(__file__).with_suffix(".R")
        subprocess.run(["Rscript", script, sys.executable, folder], check=True)
        laps += pd.read_csv(folder / "r.csv", header=None).to_numpy().tolist()
    laps = pd.DataFrame(laps, columns=["language", "job", "times", "step", "seconds"])
    table = laps.pivot_table("seconds", ["job", "language", "times"], "step", "max")
    print(table["fit"].unstack([1, 2]).round(1).to_string())
    table = table.reindex(columns=STEPS).dropna()
    table["in time"] = table[STEPS[1:]].max(axis=1) <= table["fit"].clip(lower=2)
    print(table.round(2).to_string())


if __name__ == "__main__":
    asked, both = set(sys.argv[1:]), {"python", "r"}
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), asked & both or both, asked - both)

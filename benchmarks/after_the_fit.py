"""Tables after a fit: `python benchmarks/after_the_fit.py answers FOLDER`, or `seconds`.

`answers` sets ours beside those of emmeans, lme4, glmmTMB and mgcv, run in R on the same tables.
`seconds` times every table and figure of large fits to simulated data.
"""

import io
import subprocess
import sys
import tempfile
import time
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

import ecobayes

OWLS = "FoodTreatment * SexParent + FoodTreatment * ArrivalTime + offset(log(BroodSize))"
MODELS = {
    "salamanders": ("salamanders", "count ~ mined * spp + (1 | site)", "negative_binomial"),
    "cbpp": ("cbpp", "cbind(incidence, size - incidence) ~ factor(period) + (1|herd)", "binomial"),
    "sleep": ("sleepstudy", "Reaction ~ Days + (Days | Subject)", "gaussian"),
    "owls": ("owls", f"SiblingNegotiation ~ {OWLS} + (1 | Nest)", "negative_binomial"),
    "penguins": ("penguins", "body_mass_g ~ species * (sex + flipper_length_mm)", "gaussian"),
    "smooth": ("penguins", "body_mass_g ~ s(flipper_length_mm) + sex", "gaussian"),
}
QUESTIONS = {
    "mined": ("salamanders", "contrasts", {"of": "mined"}),
    "mined by species": ("salamanders", "contrasts", {"of": "mined", "by": "spp"}),
    "species": ("salamanders", "contrasts", {"of": "spp"}),
    "salamander means": ("salamanders", "means", {"by": "mined"}),
    "periods": ("cbpp", "contrasts", {"of": "period"}),
    "herd variance": ("cbpp", "variance", {}),
    "days": ("sleep", "means", {"at": {"Days": [0, 9]}}),
    "sleep variance": ("sleep", "variance", {}),
    "owl slopes": ("owls", "contrasts", {"of": "ArrivalTime", "by": "FoodTreatment"}),
    "owl slopes compared": ("owls", "contrasts", {"of": ["ArrivalTime", "FoodTreatment"]}),
    "owl interaction": ("owls", "contrasts", {"of": ["FoodTreatment", "SexParent"]}),
    "owl means": ("owls", "means", {"by": "FoodTreatment"}),
    "penguin means": ("penguins", "means", {"by": ["species", "sex"]}),
    "penguin slopes": ("penguins", "contrasts", {"of": "flipper_length_mm", "by": "species"}),
    "smooth means": ("smooth", "means", {"by": [], "at": {"flipper_length_mm": [185, 200, 220]}}),
}


def answers(folder):
    """For each question, the largest gap in standard errors, and the range of the SDs' ratios."""
    names = {name for name, *_ in MODELS.values()} - {"penguins"}
    tables = {name: pd.read_csv(Path(folder) / f"{name}.csv") for name in names}
    tables["penguins"] = ecobayes.datasets.penguins().dropna()
    with tempfile.TemporaryDirectory() as shared:
        for name, table in tables.items():
            table.to_csv(Path(shared) / f"{name}.csv", index=False)
        command = ["Rscript", Path(__file__).with_suffix(".R"), shared]
        theirs = pd.read_csv(io.StringIO(subprocess.check_output(command, text=True)))

    @cache
    def fitted(model):
        name, formula, family = MODELS[model]
        return ecobayes.regression(tables[name], formula, family=family).fit(seed=1)

    rows = []
    for question, (model, table, options) in QUESTIONS.items():
        # One SD each side of the median, on the scale on which R's estimates are normal.
        ours = fitted(model).summary(table, prob=0.6827, **options)
        logs = table == "means" and fitted(model).model.spec["link"] == "log"
        logs |= "ratio" in ours.get("scale", [""])[0]
        lower, median, upper = (np.log if logs else np.array)(
            ours[["lower", "median", "upper"]].values
        ).T
        reference, sd = theirs[theirs["question"] == question], (upper - lower) / 2
        error = np.where(reference["error"].isna(), sd, reference["error"])
        gaps, ratios = np.abs(median - reference["estimate"]) / error, sd / error
        rows.append((question, len(ours), gaps.max(), ratios.min(), ratios.max()))
    return pd.DataFrame(rows, columns=["question", "values", "gap", "least_ratio", "most_ratio"])


def large_models():
    rng, n = np.random.default_rng(1), 73_000
    table = pd.DataFrame(rng.normal(size=(n, 4)), columns=["x", "z", "u", "v"])
    table = table.assign(site=rng.integers(3000, size=n), observer=rng.integers(1100, size=n))
    table = table.assign(habitat=rng.choice([*"abcdef"], n), sex=rng.choice(["f", "m"], n))
    table = table.assign(year=rng.integers(1990, 2025, n), plot=table.site % 300)
    table[["longitude", "latitude"]] = rng.uniform([5, 50], [8, 52], (3000, 2))[table.site]
    eta = 0.3 * table.x + rng.normal(0, 0.5, 3000)[table.site]
    table["y"] = eta + rng.normal(0, 0.5, 1100)[table.observer] + rng.normal(size=n)
    eta = 0.3 * table.x + rng.normal(0, 1, 300)[table["plot"]]
    table["seen"], table["k"] = rng.binomial(1, expit(eta)), rng.binomial(20, expit(eta))
    fixed = "x * sex + habitat + z + u + v"
    yield (
        "73,000 rows, 4,100 levels",
        ecobayes.regression(table, f"y ~ {fixed} + (1 | site) + (1 | observer)"),
    )
    yield (
        "20,000 Bernoulli rows, 300 levels",
        ecobayes.regression(table.head(20_000), f"seen ~ {fixed} + (1 | plot)", family="bernoulli"),
    )

    units = ecobayes.simulate.rates(10_000, groups=25, group_sd=0.5, slope=0.3, seed=1)
    yield "10,000 units", ecobayes.rates(units, groups="group", covariates="x")


def seconds():
    """CPU seconds, with a figure drawn and saved."""
    for label, model in large_models():
        fit = model.fit(seed=1)
        fit.plot("means").savefig(io.BytesIO())  # imports and fonts
        names = [name for name in model.tables() if name not in model.needs_options]
        jobs = {"print": lambda fit=fit: str(fit), "residuals()": fit.residuals}
        jobs |= {f"summary({n})": lambda n=n, fit=fit: fit.summary(n) for n in names}
        for name in model.plots():
            jobs[f"plot({name})"] = lambda n=name, fit=fit: fit.plot(n).savefig(io.BytesIO())
        print(label, dict(fit["posterior"].sizes))
        for name, job in jobs.items():
            start = time.process_time()
            job()
            print(f"  {name}: {time.process_time() - start:.2f}", flush=True)


if __name__ == "__main__":
    if sys.argv[1] == "answers":
        print(answers(sys.argv[2]).round(2).to_string(index=False))
    else:
        seconds()

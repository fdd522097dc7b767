"""Smooths, series, fields, further formulas and families, beside mgcv and glmmTMB.

    python benchmarks/terms_answers.py [case ...]

It needs Rscript with both packages, and the real data in ../shared/data. For each linear predictor
at the fitted rows, it gives the root mean square distance from R's estimate in R's standard errors,
and the median ratio of the posterior SD to that standard error.
"""

import io
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import ecobayes
from ecobayes.results.summaries import lookup

REAL_DATA = Path(__file__).parents[2] / "shared" / "data"
SCRIPT = """
suppressMessages({{library(mgcv); library(glmmTMB)}})
rows <- read.csv("{path}", stringsAsFactors = TRUE)
fit <- {call}
types <- c(mean = "link", dispersion = "disp", zero_inflation = "zlink")[c({parts})]
write.csv(do.call(rbind, lapply(names(types), function(part) {{
  found <- predict(fit, type = types[[part]], se.fit = TRUE)
  if (part == "dispersion") found <- list(fit = log(found$fit), se.fit = found$se.fit / found$fit)
  data.frame(part, estimate = as.vector(found$fit), se = as.vector(found$se.fit))
}})))
"""


def real(name):
    return lambda: pd.read_csv(REAL_DATA / f"{name}.csv")


def simulated(family):
    return lambda: ecobayes.simulate.regression(400, 20, family=family, intercept=0.3, seed=1)


def seasons():
    """Simulated counts that peak in winter."""
    rng = np.random.default_rng(1)
    doy = rng.integers(1, 366, 400)
    return pd.DataFrame({"doy": doy, "y": rng.poisson(np.exp(1 + np.cos(doy * np.pi / 182.6)))})


def stations():
    """Each Swiss station's mean, with its place in km for mgcv."""
    means = real("meteoswiss")().groupby("location")[["lat", "long", "alt", "bloom_doy"]].mean()
    return means.assign(east=76.2 * means["long"], north=111.2 * means["lat"])


def gam(formula, rest="family = gaussian"):
    return f"gam({formula}, data = rows, method = 'REML', {rest})"


def tmb(formula, rest):
    return f"glmmTMB({formula}, data = rows, {rest})"


# Each has a table, our formula and options, and the call in R.
CASES = {
    "nile": (real("nile"), "flow ~ s(year)", {}, gam("flow ~ s(year, k = 20)")),
    "solea": (
        real("solea"),
        "Solea_solea ~ s(salinity)",
        {"family": "bernoulli"},
        gam("Solea_solea ~ s(salinity)", "family = binomial"),
    ),
    "cherries": (
        real("meteoswiss"),
        "bloom_doy ~ s(year) + s(alt) + (1 | location)",
        {},
        "bam(bloom_doy ~ s(year, k = 20) + s(alt) + s(location, bs = 're'), data = rows)",
    ),
    "lakes": (
        lambda: real("lake_ice")()[["lakeid", "year", "ice_duration"]].dropna(),
        "ice_duration ~ lakeid + s(year, by=lakeid)",
        {},
        gam("ice_duration ~ lakeid + s(year, by = lakeid)"),
    ),
    "cyclic": (
        seasons,
        "y ~ s(doy, bs='cc')",
        {"family": "poisson"},
        gam("y ~ s(doy, bs = 'cc')", "family = poisson, knots = list(doy = c(0, 365.25))"),
    ),
    "nile_ar1": (
        lambda: real("nile")().assign(river="Nile", flow=lambda t: t["flow"] / 100),  # for TMB
        "flow ~ year + ar1(year)",
        {},
        tmb("flow ~ I(year - 1920) + ar1(factor(year) + 0 | river)", "family = gaussian"),
    ),
    "portal": (
        real("portal"),
        "count ~ species + ar1(year | species)",
        {"family": "poisson"},
        tmb("count ~ species + ar1(factor(year) + 0 | species)", "family = poisson"),
    ),
    "stations": (
        stations,
        "bloom_doy ~ alt + spatial(long, lat)",
        {},
        gam("bloom_doy ~ alt + s(east, north, k = 60)"),
    ),
    "penguins": (
        lambda: ecobayes.datasets.penguins().dropna(),
        "body_mass_g ~ species + sex",
        {"dispersion": "~ species + sex"},
        tmb("body_mass_g ~ species + sex", "dispformula = ~ species + sex"),
    ),
    "salamanders": (
        real("salamanders"),
        "count ~ mined + spp + (1 | site)",
        {"family": "nbinom2", "zero_inflation": "~ mined", "dispersion": "~ DOY"},
        tmb(
            "count ~ mined + spp + (1 | site)",
            "family = nbinom2, ziformula = ~ mined, dispformula = ~ DOY",
        ),
    ),
    "owls": (
        real("owls"),
        "SiblingNegotiation ~ FoodTreatment + offset(log(BroodSize)) + (1 | Nest)",
        {"family": "poisson", "zero_inflation": "~ FoodTreatment + (1 | Nest)"},
        tmb(
            "SiblingNegotiation ~ FoodTreatment + offset(log(BroodSize)) + (1 | Nest)",
            "family = poisson, ziformula = ~ FoodTreatment + (1 | Nest)",
        ),
    ),
    "ordered_beta": (
        simulated("ordered_beta"),
        "y ~ x + (1 | site)",
        {"family": "ordered_beta"},
        tmb("y ~ x + (1 | site)", "family = ordbeta"),
    ),
    "hurdle_gamma": (
        simulated("hurdle_gamma"),
        "y ~ x + (1 | site)",
        {"family": "hurdle_gamma", "zero_inflation": "~ x"},
        tmb("y ~ x + (1 | site)", "family = ziGamma('log'), ziformula = ~ x"),
    ),
    # glmmTMB's lognormal has another parametrisation, so its Gaussian fits the logs above zero.
    "hurdle_lognormal": (
        simulated("hurdle_lognormal"),
        "y ~ x + (1 | site)",
        {"family": "hurdle_lognormal"},
        tmb("log(y + (y == 0)) ~ x + (1 | site)", "weights = as.numeric(y > 0)"),
    ),
}


def in_r(table, call, parts):
    with tempfile.TemporaryDirectory() as folder:
        table.to_csv(path := Path(folder, "rows.csv"), index=False)
        script = SCRIPT.format(path=path.as_posix(), call=call, parts=str(parts)[1:-1])
        done = subprocess.run(["Rscript", "-"], input=script, text=True, stdout=-1, check=True)
    return pd.read_csv(io.StringIO(done.stdout)).groupby("part")


def compare(name):
    make, formula, options, call = CASES[name]
    fit = ecobayes.regression(table := make(), formula, **options).fit(seed=1)
    predictors, converged = fit.model.predictors, all(note.ok for note in fit.convergence)
    for part, theirs in in_r(table, call, list(predictors)):
        draws = predictors[part].draws(lookup(fit, 1000), fit.rng())(slice(None))
        distance = np.sqrt((((draws.mean(axis=0) - theirs["estimate"]) / theirs["se"]) ** 2).mean())
        ratio = np.median(draws.std(axis=0) / theirs["se"])
        print(f"| {name} | {part} | {distance:.2f} | {ratio:.2f} | {converged} |", flush=True)


if __name__ == "__main__":
    print("| Case | Predictor | Distance | SD / SE | Converged |")
    for case in sys.argv[1:] or CASES:
        compare(case)

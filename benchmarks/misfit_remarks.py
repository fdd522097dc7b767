"""How often the print remarks on misfit: `python benchmarks/misfit_remarks.py [TABLES] [CASE...]`.

Every table is simulated. The case `sound` has nothing wrong, and goes through the designs below in
turn. Each other case has one fault, and counts as caught if a remark names the term that mends it.
"""

import sys
import time
import warnings
from collections import Counter

import numpy as np
import pandas as pd
from scipy.special import expit

import ecobayes

# What a print says of the design, whatever the residuals are.
NOT_MISFIT = {"few groups", "information", "separation", "collinearity"}


def survey(rng, sites, years):
    """A row for each site and year, with every column that the checks look for."""
    site, year = np.divmod(np.arange(sites * years), years)
    table = pd.DataFrame({"site": site, "year": 2000 + year, "x": rng.normal(size=len(site))})
    table["habitat"] = rng.choice(["bog", "fen", "heath"], len(site))
    table["elevation"] = rng.uniform(-1.7, 1.7, sites)[site]
    table["longitude"], table["latitude"] = rng.uniform([5, 50], [8, 52], (sites, 2))[site].T
    return table


def respond(rng, table, eta, family):
    draw = {
        "gaussian": lambda: 10 + eta + rng.normal(size=len(eta)),
        "poisson": lambda: rng.poisson(np.exp(1 + eta)),
        "negative_binomial": lambda: rng.poisson(np.exp(1 + eta) * rng.gamma(2, 0.5, len(eta))),
        "bernoulli": lambda: rng.binomial(1, expit(eta)),
        "gamma": lambda: np.exp(eta) * rng.gamma(3, 1 / 3, len(eta)),
    }
    return table.assign(y=draw[family]())


def by_site(rng, table, sd):
    return rng.normal(0, sd, table.site.max() + 1)[table.site]


def sound(rng, i):
    family = ["gaussian", "poisson", "negative_binomial", "bernoulli", "gamma"][i % 5]
    sites, years, terms = [
        (1, 40, "x + year"),
        (12, 10, "x + habitat + (1 | site)"),
        (20, 15, "x * habitat + elevation + year + (1 | site)"),
        (15, 12, "x + year + (x | site)"),
        (150, 1, "x + elevation + habitat"),
        (60, 3, "x + elevation + (1 | site)"),
        (40, 25, "x + habitat + (1 | site) + (1 | year)"),
        (25, 1, "x"),
        (30, 6, "factor(year) + (1 | site)"),
        (20, 8, "x + factor(year) + (1 | site)"),
    ][i // 5 % 10]
    table = survey(rng, sites, years)
    eta = 0.5 * table.x * ("x" in terms) + 0.4 * (table.habitat == "fen") * ("habitat" in terms)
    eta += 0.3 * table.elevation * ("elevation" in terms)
    eta += by_site(rng, table, 1.5 if years == 6 else 0.5) * ("site" in terms)
    eta += by_site(rng, table, 0.3) * table.x * ("(x |" in terms)
    eta += rng.normal(0, 0.3, years)[table.year - 2000] * ("| year" in terms)
    return respond(rng, table, eta, family), f"y ~ {terms}", family


def curve(rng, i):
    family, table = ["gaussian", "poisson", "bernoulli"][i % 3], survey(rng, 20, 10)
    table["x"] = rng.uniform(-2, 2, len(table))
    shape = np.sin(2 * table.x) if i % 2 else 0.6 * (1.3 - table.x**2)
    eta = shape * {"gaussian": 0.8, "poisson": 0.5, "bernoulli": 1.5}[family]
    return respond(rng, table, eta + by_site(rng, table, 0.5), family), "y ~ x + (1 | site)", family


def site_curve(rng, i):
    table = survey(rng, 30, 6)
    eta = -(table.elevation**2) + by_site(rng, table, 0.5)
    return respond(rng, table, eta, "gaussian"), "y ~ elevation + (1 | site)", "gaussian"


def slopes(rng, i):
    family, table = ["gaussian", "poisson"][i % 2], survey(rng, 20, 10)
    slope = 0.3 + by_site(rng, table, 0.6 if family == "gaussian" else 0.4)
    eta = slope * table.x + by_site(rng, table, 0.5)
    return respond(rng, table, eta, family), "y ~ x + (1 | site)", family


def spread(rng, i):
    table = survey(rng, 20, 10)
    sd = np.exp(0.4 * table.x) if i % 2 else np.where(table.habitat == "fen", 2.5, 1)
    y = 0.5 * table.x + by_site(rng, table, 0.5) + rng.normal(0, sd)
    return table.assign(y=y), "y ~ x + habitat + (1 | site)", "gaussian"


def serial(rng, i):
    sites, years = (1, 80) if i % 2 else (10, 20)
    table, lag = survey(rng, sites, years), np.abs(np.subtract.outer(*[np.arange(years)] * 2))
    noise = rng.normal(size=(sites, years)) @ np.linalg.cholesky(0.6**lag).T
    formula = "y ~ year" + " + (1 | site)" * (sites > 1)
    return table.assign(y=by_site(rng, table, 0.5) + noise.ravel()), formula, "gaussian"


def spatial(rng, i):
    sites, years = (80, 4) if i % 2 else (200, 1)
    table = survey(rng, sites, years)
    km = table[["longitude", "latitude"]].to_numpy()[::years] * [70, 111]
    distance = np.linalg.norm(km[:, None] - km, axis=2) * np.sqrt(12) / 100
    field = np.linalg.cholesky((1 + distance) * np.exp(-distance) + 1e-9 * np.eye(sites))
    eta = 0.5 * table.x + (field @ rng.normal(size=sites))[table.site]
    return respond(rng, table, eta, "gaussian"), "y ~ x" + " + (1 | site)" * (years > 1), "gaussian"


def clusters(rng, i):
    table, family = survey(rng, 12, 10), ["gaussian", "poisson"][i % 2]
    eta = by_site(rng, table, 1 if family == "gaussian" else 0.5)
    return respond(rng, table, eta, family), "y ~ elevation", family


def counts(rng, i):
    table, family = survey(rng, 10, 10), ["poisson", "negative_binomial"][i % 2]
    return respond(rng, table, 0.5 * table.x + i % 3 - 1, family), "y ~ x", "gaussian"


def binary(rng, i):
    table = survey(rng, 10, 10)
    return respond(rng, table, table.x, "bernoulli"), "y ~ x", "gaussian"


MENDS = {
    sound: "",
    curve: "s(x)",
    site_curve: "s(elevation)",
    slopes: "(x | site)",
    spread: "dispersion='~",
    serial: "ar1(year",
    spatial: "spatial(longitude, latitude)",
    clusters: "(1 | site)",
    counts: "family='negative_binomial'",
    binary: "family='bernoulli'",
}


def remarks(case, i):
    """The failed checks of one table's fit, and the CPU seconds that checking took."""
    table, formula, family = case(np.random.default_rng([i, len(case.__name__)]), i)
    with warnings.catch_warnings(action="ignore", category=ecobayes.FitWarning):
        model = ecobayes.regression(table, formula, family=family)
        fit = model.fit(seed=i, chains=2, draws=500, cores=1)
    start = time.process_time()
    notes = [n for n in model.checks(fit) if not n.ok and n.check not in NOT_MISFIT]
    return notes, time.process_time() - start


if __name__ == "__main__":
    tables, names = int(sys.argv[1]) if sys.argv[1:] else 200, sys.argv[2:]
    for case, mend in MENDS.items():
        if case.__name__ in names or not names:
            found, seconds = zip(*(remarks(case, i) for i in range(tables)), strict=True)
            named = sum(any(mend in note.detail for note in notes) for notes in found)
            kinds = Counter(check for notes in found for check in {note.check for note in notes})
            print(
                f"{case.__name__}: {named} of {tables}; checks took {np.mean(seconds):.2f} s "
                f"(most {max(seconds):.2f}); {dict(kinds)}",
                flush=True,
            )

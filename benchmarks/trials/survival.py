"""Histories with uneven intervals and losses; year effects; a log with transients and a year
with no survey; and survival and recapture that both vary freely by occasion."""

from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit

import ecobayes

KINDS = ["uneven", "years", "log", "time"]


def simulate(trial, kind):
    rng, draw = trial.rng, trial.draw
    occasions = trial.size(5 if kind in ("years", "log") else 4, 7 if kind == "time" else 14)
    animals = trial.size(60, 400 if kind == "uneven" else 1500)
    first = np.r_[np.arange(occasions), rng.integers(occasions - 1, size=animals - occasions)]
    steps = rng.uniform(0.5, 2, occasions - 1) if kind == "uneven" else np.ones(occasions - 1)
    width, male = 10 ** rng.uniform(-2, 3), rng.random(animals) < 0.5
    mass, effort = width * rng.normal(size=animals), rng.normal(size=occasions)
    phi = np.full((animals, occasions), draw("survival:Intercept", "normal", 0.5, 0.8))
    phi += draw("survival:male", "normal", 0, 0.5) * male[:, None]
    p = np.full(occasions, draw("detection:Intercept", "normal", 0, 0.9))
    formula, options = "ch ~ male", {}
    if kind == "uneven":
        phi += draw("survival:mass", "normal", 0, 0.5 / width) * mass[:, None]
        p += draw("detection:effort", "normal", 0, 0.5) * effort
        formula += " + mass"
        options = {"detection": "effort", "intervals": steps, "occasions": {"effort": effort}}
    elif kind == "years":
        sd = draw("survival:time_sd", "student_t", 30, 0, 0.6, within=(0, np.inf))
        phi += sd * rng.normal(size=occasions)
        formula += " + (1 | time)"
    elif kind == "log":
        phi[np.arange(animals), first] += draw("survival:I(age == 0)", "normal", -0.5, 0.5)
        first[first == 2], p[2], formula = occasions - 1, -np.inf, "~ male + I(age == 0)"
    else:
        for t in range(1, occasions - 1):
            phi[:, t] += draw(f"survival:time[{t + 1}]", "normal", 0, 0.6)
            p[t + 1] += draw(f"detection:time[{t + 2}]", "normal", 0, 0.6)
        formula, options = formula + " + time", {"detection": "time"}
    caught, alive, lost = (
        np.arange(occasions) == first[:, None],
        first == 0,
        np.zeros(animals, bool),
    )
    for t in range(1, occasions):
        alive &= rng.random(animals) < expit(phi[:, t - 1]) ** steps[t - 1]
        caught[:, t] |= alive & (rng.random(animals) < expit(p[t]))
        lost |= caught[:, t] & (rng.random(animals) < 0.1 * (kind == "uneven"))
        alive = (alive | (first == t)) & ~lost
    table = pd.DataFrame({"male": male.astype(int), "mass": mass, "released": ~lost})
    if kind == "log":
        ring, year = np.nonzero(caught)
        table = table.iloc[ring].assign(ring=ring, year=2000 + year)
    else:
        table["ch"] = ["".join(row) for row in np.where(caught, "1", "0")]
    trial.build = partial(ecobayes.survival, table, formula, **options)
    trial.wrong = {"priors": {"detection:Intercept": 3}}

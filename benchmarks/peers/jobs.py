"""What each tool is asked for, and when it has finished. Nothing slow is imported here."""

import json
import signal
import sys
from dataclasses import dataclass, field
from pathlib import Path

CAP = 45  # seconds of sampling, after which a peer is stopped
DRAWS = (1000, 3000, 9000)


@dataclass(frozen=True)
class Job:
    model: str
    parameters: tuple[str, ...]  # a peer must converge on these; the first is the answer shown
    peers: tuple[str, ...]
    options: dict = field(default_factory=dict)


FORMULA = ("stan", "rstanarm", "bambi_nutpie", "by_hand")
WRITTEN = ("stan", "by_hand")
SERIES = ("slope", "baseline", "changepoint", "sigma")
SITES = (*SERIES, "baseline_sd", "slope_sd")
CLASSROOM = {"year_effect": False, "site_trends": "after_break"}
TIMING = ("departure", "duration", "departure_sd", "duration_sd")
JOBS = {
    "line": Job("line", ("x", "Intercept", "sigma"), FORMULA, {"formula": "y ~ x"}),
    "station": Job("series", (*SERIES, "autocorrelation"), WRITTEN),
    "grouseticks": Job(
        "grouseticks",
        ("dispersion", "Intercept", "BROOD_sd", "LOCATION_sd"),
        FORMULA,
        {
            "formula": "TICKS ~ YEAR + cHEIGHT + (1|BROOD) + (1|LOCATION)",
            "family": "negative_binomial",
        },
    ),
    "30_stations": Job("network", SITES, (*WRITTEN, "integrated"), CLASSROOM),
    "all_stations": Job("network", SITES, (*WRITTEN, "integrated"), CLASSROOM),
    "all_stations_default": Job(
        "network", (*SITES, "year_sd", "year_autocorrelation"), ("stan", "integrated")
    ),
    "batting": Job("batting", ("concentration", "mean_rate"), ("stan", "bambi_nutpie", "by_hand")),
    "caribou": Job("migration", TIMING, WRITTEN),
    "elk": Job("migration", TIMING, WRITTEN),
    # Two of lme4's tables, with large crossed groupings.
    "VerbAgg": Job(
        "crossed",
        ("id_sd",),
        (),
        {
            "formula": "r2 ~ Anger + Gender + btype + situ + (1|id) + (1|item)",
            "family": "bernoulli",
        },
    ),
    "InstEval": Job("crossed", ("d_sd",), (), {"formula": "y ~ service + (1|s) + (1|d)"}),
}


def asked():
    """The job, the folder with its table and its numbers, and a seed."""
    return JOBS[sys.argv[1]], Path(sys.argv[2]), int(sys.argv[3])


def report(converged, ess, answer):
    print(json.dumps({"converged": bool(converged), "ess": float(ess), "answer": float(answer)}))


def until_converged(sample):
    """`sample(draws)` gives ArviZ's columns, the answer's row first.

    The limits are those of ecobayes, but a peer's divergences and group effects are let pass.
    """
    signal.alarm(signal.alarm(0) or CAP)  # one that the caller set stands
    for draws in DRAWS:
        table = sample(draws)
        ess = table[["ess_bulk", "ess_tail"]].min()
        if converged := table["r_hat"].max() <= 1.01 and ess.min() >= 400:
            break
    report(converged, ess["ess_bulk"], table["mean"].iloc[0])

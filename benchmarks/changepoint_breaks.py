"""How often the default model finds a break, in simulated data with and without one.

Run `python benchmarks/changepoint_breaks.py`. Each line is 200 data sets of 30 to 60 years;
networks have 5 to 50 sites. The shapes' probabilities need no sampling, so none is done.
"""

import numpy as np

import ecobayes
from ecobayes.sampling.threads import single_threaded

REPEATS = 200
SIGMA = 5.0


def simulated(rng, network, clear=False, **options):
    years, sites = rng.integers(30, 61), rng.integers(5, 51) if network else 1
    options = {"year_sd": network * rng.uniform(1, 6)} | options
    noise = np.hypot(options["year_sd"], SIGMA / np.sqrt(sites))
    if clear:
        before = rng.uniform(0.5, 0.7) * (years - 1)
        options |= {"changepoint": 1980 + before, "slope": 6 * noise / (years - 1 - before)}
    else:
        change = options.pop("change") * rng.uniform(1, 6) * noise
        options |= {"shape": "linear", "slope": change / years}
    return ecobayes.simulate.changepoint(
        sites=sites, years=years, sigma=SIGMA, seed=rng.integers(2**31), **options
    )


def supported(table):
    return ecobayes.changepoint(table)._pilot.shape_probabilities()["hockey_stick"] >= 0.9


if __name__ == "__main__":
    carried = {"autocorrelation": 0.5, "year_autocorrelation": 0.5}
    cases = {
        "flat": {"change": 0},
        "straight": {"change": 1},
        "flat, AR(1) 0.5": {"change": 0, **carried},
        "straight, AR(1) 0.5": {"change": 1, **carried},
        "straight, AR(1) 0.5, no year effect": {"change": 1, "year_sd": 0, **carried},
        "clear break": {"clear": True},
        "clear break, sites drift": {"clear": True, "slope_sd": 0.4},
    }
    with single_threaded():
        for seed, (name, options) in enumerate(cases.items()):
            for network in (False, True):
                if network or not {"year_sd", "slope_sd"} & set(options):
                    rng = np.random.default_rng([seed, network])
                    found = [supported(simulated(rng, network, **options)) for _ in range(REPEATS)]
                    kind = "networks" if network else "series"
                    print(f"{name:<38}{kind:<10}{np.mean(found):6.1%}", flush=True)

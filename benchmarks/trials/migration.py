"""One herd-year, one herd over years, and herds over years; with residents and short tracks."""

from functools import partial

import numpy as np
import pandas as pd

import ecobayes

ONE, YEARS, CROSSED = (), ("year",), ("herd", "year", "herd_year")
KINDS = [ONE, ONE, YEARS, ONE, ONE, ONE, YEARS, CROSSED]
SPREAD_SDS = {"herd": 0.5, "year": 0.2, "herd_year": 0.2}


def simulate(trial, levels):
    rng, draw, prefix = trial.rng, trial.draw, "mean_" * bool(levels)
    herds = trial.size(2, 3) if "herd" in levels else 1
    years = trial.size(2, 10 // herds) if levels else 1
    means = [
        draw(f"{prefix}departure", "normal", 140, 15),
        np.log(draw(f"{prefix}duration", "lognormal", np.log(trial.size(6, 30)), 0.3)),
        np.log(draw(f"{prefix}departure_sd", "lognormal", np.log(5), 0.5)),
        np.log(draw(f"{prefix}duration_cv", "lognormal", np.log(0.25), 0.3)),
    ]
    linked = np.broadcast_to(means, (herds, years, 4))
    for level in levels:
        sds = [
            draw(f"{level}_sd:departure", "lognormal", np.log(4), 0.5),
            draw(f"{level}_sd:duration", "lognormal", np.log(0.1), 0.5),
            *[SPREAD_SDS[level]] * 2,
        ]
        shape = (herds if "herd" in level else 1, years if "year" in level else 1, 4)
        linked = linked + rng.normal(0, sds, shape)
    collars = {
        "distance": trial.size(20, 1000),
        "scatter": rng.uniform(0.005, 0.03),
        "autocorrelation": rng.uniform(0, 0.9),
        "fix_hours": rng.choice([8, 24, 24, 72]),
        "residents": rng.choice([0, 0.15]),
        "stopped": rng.choice([0, 0.15]),
    }
    tracks = []
    for herd, year in np.ndindex(herds, years):
        departure, (duration, sd, cv) = linked[herd, year, 0], np.exp(linked[herd, year, 1:])
        own = ecobayes.simulate.migration(
            animals=trial.size(2, 15) if levels and herd + year else trial.size(5, 40),
            first_year=2010 + year,
            days=(round(means[0] - 70), round(means[0] + 70 + 2 * np.exp(means[1]))),
            origin=(-150 + 50 * herd, 55),
            departure=departure,
            departure_sd=sd,
            duration=duration,
            duration_sd=cv * duration,
            seed=rng.integers(2**31),
            **collars,
        )
        own.attrs = {}
        tracks.append(own.assign(herd=herd, animal=f"{herd}/{year}/" + own["animal"]))
    departure, (duration, sd, cv) = linked[0, 0, 0], np.exp(linked[0, 0, 1:])
    first = {"departure": departure, "duration": duration, "arrival": departure + duration}
    first |= {"departure_sd": sd, "duration_sd": cv * duration}
    trial.truth.pop("duration_cv", None)
    trial.truth |= first
    trial.draws = {name: lambda fit, name=name: fit["posterior"][name][..., 0] for name in first}
    trial.build = partial(ecobayes.migration, pd.concat(tracks, ignore_index=True))
    trial.wrong = {"priors": {f"{prefix}departure_sd": 1}}

"""One herd-year; a herd over years; herds over years; and animals of two sexes over years."""

from functools import partial

import numpy as np
import pandas as pd

import ecobayes
from ecobayes.models.migration.tables import repeatabilities

ONE, YEARS, CROSSED = (), ("year",), ("herd", "year", "herd_year")
ANIMALS = ("year", "animal")
KINDS = [ONE, ONE, YEARS, ANIMALS, ONE, ANIMALS, YEARS, CROSSED]
HELD_SDS = {"herd": (0.5, 0.5, 0.4), "year": (0.2, 0.2, 0), "herd_year": (0.2, 0.2, 0)}


def eased(line, usual, cv):
    """The mean and SD of a duration."""
    width = 0.1 + 0.4 * cv
    line = line / usual - width**2 / 4
    mean = (line + np.hypot(line, width)) / 2
    return usual * mean, usual * mean * cv / (mean**4 + (cv / 2) ** 4) ** 0.25


def pairs(rng, sds, shape, correlated):
    first, second = rng.standard_normal((2, *shape))
    r = rng.uniform(-1, 1) * correlated
    return np.stack([first, r * first + np.sqrt(1 - r**2) * second], axis=-1) * sds


def herd_years(trial, levels, herds, years):
    """Each one's departure, duration, usual duration, SD, CV and compensation."""
    rng, draw, prefix = trial.rng, trial.draw, "mean_" * bool(levels)
    means = [
        draw(f"{prefix}departure", "normal", 140, 15),
        np.log(draw(f"{prefix}duration", "lognormal", np.log(trial.size(8, 30)), 0.3)),
        np.log(draw(f"{prefix}departure_sd", "lognormal", np.log(5), 0.5)),
        np.log(draw(f"{prefix}duration_cv", "lognormal", np.log(0.25), 0.3)),
        draw(f"{prefix}compensation", "normal", 0.3, 0.3),
    ]
    linked, late = np.broadcast_to(means, (herds, years, 5)), np.zeros((herds, years))
    for level in (level for level in levels if level in HELD_SDS):
        sds = [
            draw(f"{level}_sd:departure", "lognormal", np.log(4), 0.5),
            draw(f"{level}_sd:duration", "lognormal", np.log(0.1), 0.5),
        ]
        shape = (herds if "herd" in level else 1, years if "year" in level else 1)
        dates = pairs(rng, sds, shape, correlated=level == "year")
        linked = linked + np.dstack([dates, rng.normal(0, HELD_SDS[level], (*shape, 3))])
        late = late + dates[..., 0] * (level != "herd")
    departure, compensation = linked[..., 0], linked[..., 4]
    usual, sd, cv = np.exp(np.moveaxis(linked[..., 1:4], -1, 0))
    return np.dstack([departure, usual - compensation * late, usual, sd, cv, compensation])


def simulate(trial, levels):
    rng, draw, repeated = trial.rng, trial.draw, "animal" in levels
    herds = trial.size(2, 3) if "herd" in levels else 1
    years = trial.size(2, 4 if repeated else 10 // herds) if levels else 1
    timing, animals = herd_years(trial, levels, herds, years), 2 * trial.size(4, 8)
    habits, effects = np.zeros((40, 2)), np.zeros(2)
    if repeated:
        ratios = [draw(f"animal_sd_ratio:{q}", "half_normal", 1) for q in ("departure", "duration")]
        effects[:] = (
            draw("departure:sex[m]", "normal", 0, 6),
            draw("duration:sex[m]", "normal", 0, 2),
        )
        habits = pairs(rng, ratios, (animals,), correlated=True)
    middle, longest = timing[..., 0].mean(), timing[..., 2].max()
    collars = {
        "days": (round(middle - 70), round(middle + 70 + 2 * longest)),
        "distance": trial.size(20, 1000),
        "scatter": rng.uniform(0.005, 0.03),
        "autocorrelation": rng.uniform(0, 0.9),
        "fix_hours": rng.choice([8, 24, 24, 72]),
    }
    residents, stopped = rng.choice([0, 0.15], 2)
    tracks = []
    for herd, year in np.ndindex(herds, years):
        departure, duration, usual, sd, cv, compensation = timing[herd, year]
        size = trial.size(2, 15) if levels and herd + year else trial.size(5, 40)
        for i in range(animals if repeated else size):
            later, longer = effects * (i % 2 - 0.5)
            late = sd * (habits[i, 0] + rng.standard_normal())
            line = duration + longer + usual * cv * habits[i, 1] - compensation * late
            mean, spread = eased(line, usual, cv)
            track = ecobayes.simulate.migration(
                animals=1,
                first_year=2010 + year,
                origin=(-150 + 50 * herd, 55),
                departure=departure + later + late,
                departure_sd=0,
                duration=max(rng.gamma((mean / spread) ** 2, spread**2 / mean), 0.01),
                duration_sd=0,
                residents=residents,
                seed=rng.integers(2**31),
                **collars,
            )
            track.attrs = {}
            if rng.random() < stopped:
                last = departure + rng.uniform(-10, 10 + usual)
                track = track[track["timestamp"].dt.day_of_year < last]
            name = f"{herd}/{i}" + f"/{year}" * (not repeated)
            tracks.append(track.assign(herd=herd, animal=name, sex="fm"[i % 2]))

    options = {"covariates": "sex"} if repeated else {}
    trial.build = partial(ecobayes.migration, pd.concat(tracks, ignore_index=True), **options)
    trial.wrong = {"priors": {f"{'mean_' * bool(levels)}departure_sd": 1}}
    if repeated:
        trial.truth["arrival:sex[m]"] = effects.sum()
        trial.truth["repeatability"] = ratios[0] ** 2 / (1 + ratios[0] ** 2)
        trial.draws = {
            "repeatability": lambda fit: repeatabilities(fit.model, fit)[None, "departure"]
        }
        return
    departure, line, usual, sd, cv, compensation = timing[0, 0]
    duration, spread = eased(line, usual, cv)
    first = {"departure": departure, "duration": duration, "arrival": departure + duration}
    first |= {"departure_sd": sd, "duration_sd": np.hypot(spread, compensation * sd)}
    trial.truth |= first | {"arrival_sd": np.hypot(spread, (1 - compensation) * sd)}
    trial.draws = {
        name: lambda fit, name=name: fit["posterior"][name][..., 0]
        for name in (*first, "arrival_sd")
    }

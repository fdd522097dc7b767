"""One season, with and without groups; several seasons, one of them unsurveyed; a community."""

from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit

import ecobayes
from ecobayes.models.occupancy import states

KINDS = ["one season", "seasons", "groups", "community"]


def simulate(trial, kind):
    rng, draw = trial.rng, trial.draw
    species = trial.size(5, 12) if kind == "community" else 1
    seasons = trial.size(2, 7) if kind == "seasons" else 1
    sites = trial.size(20, 60 if species > 1 else 120 if seasons > 1 else 300)
    shape = sites, species, seasons, trial.size(2, 4 if species > 1 else 7)
    width, region = 10 ** rng.uniform(-2, 3), trial.uneven(trial.size(4, 15), sites)
    forest, wind = width * rng.normal(size=sites), rng.normal(size=(sites, 1, *shape[2:]))
    made = rng.random(wind.shape) > rng.uniform(0, 0.3)
    made[:, :, 0, 0] = True
    made[:, :, 1:2] &= seasons < 4
    # Species' slopes are independent of their intercepts at the covariates' means.
    forest, wind = forest - forest.mean(), wind - wind[made].mean()

    def sd(name, scale):
        return draw(name, "student_t", 30, 0, scale, within=(0, np.inf))

    def coefficient(part, term, mean, scale):
        """By species."""
        value = np.full(species, draw(f"{part}:{term}", "normal", mean, scale))
        if species > 1:
            name = f"{part}:species_sd" + f"[{term}]" * (term != "Intercept")
            value += sd(name, scale) * rng.normal(size=species)
        return value

    eta = coefficient("occupancy", "Intercept", 0, 1)
    eta = eta + coefficient("occupancy", "forest", 0, 0.7 / width) * forest[:, None]
    if kind == "groups":
        eta += sd("occupancy:region_sd", 1) * rng.normal(size=(region.max() + 1, 1))[region]
    occupied, options = [rng.random(eta.shape) < expit(eta)], {"detection": "wind"}
    if seasons > 1:
        gain = coefficient("colonisation", "Intercept", -1, 0.8)
        gain = gain + coefficient("colonisation", "forest", 0, 0.5 / width) * forest[:, None]
        loss = coefficient("extinction", "Intercept", -1, 0.8)
        for _ in range(seasons - 1):
            occupied.append(rng.random(eta.shape) < expit(np.where(occupied[-1], -loss, gain)))
        options |= {"season": "year", "colonisation": "forest"}
    options |= {"species": "species"} if species > 1 else {}
    eta = coefficient("detection", "Intercept", -0.3, 0.9)[:, None, None]
    eta = eta + coefficient("detection", "wind", 0, 0.5)[:, None, None] * wind
    occupied = np.stack(occupied, axis=2)
    seen = np.where(made, occupied[..., None] & (rng.random(shape) < expit(eta)), np.nan)
    site, name, year, visit = np.indices(shape).reshape(4, -1)
    table = pd.DataFrame({"site": site, "species": name, "year": 2000 + year, "seen": seen.ravel()})
    table = table.assign(forest=forest[site], region=region[site], wind=wind[site, 0, year, visit])
    formula = "seen ~ forest" + " + (1 | region)" * (kind == "groups")
    trial.build = partial(ecobayes.occupancy, table.dropna(), formula, **options)
    trial.wrong = {"priors": {"detection:Intercept": 3}}
    trial.truth["sites occupied"] = occupied[..., -1].sum()
    trial.draws["sites occupied"] = sites_occupied


def sites_occupied(fit):
    """In the last season."""
    return states.draw(fit.model, fit).occupied[..., -1].sum(axis=(1, 2))

"""The occupancy model as a PyMC model.

A site is occupied in the first season with probability psi. Between seasons an empty site is
colonised with probability gamma, and an occupied one is lost with probability epsilon. A visit to
an occupied site detects the species with probability p. Occupancy itself is summed out.
"""

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from ecobayes.models.detection.observed import observe, on_grid
from ecobayes.models.occupancy.records import Records


def build(model: Records) -> None:
    pm.modelcontext(None).add_coords(model.dims)
    seen = model.histories.seen  # (site, season, visit)
    chance = {
        part: pm.math.invlogit(predictor.declare(model.priors))
        for part, predictor in model.predictors.items()
    }
    psi = chance["occupancy"][:, None]
    p = on_grid(chance["detection"], model.places("detection"), np.zeros(seen.shape))
    entry, stay = psi, pt.zeros_like(psi)
    if model.is_dynamic:
        gamma = chance["colonisation"].reshape((len(seen), -1))
        epsilon = chance["extinction"].reshape((len(seen), -1))
        entry, stay = pt.concatenate([psi, gamma], 1), pt.concatenate([stay, 1 - epsilon], 1)
    observe(model.observed_name, seen, entry, stay, p, tuple(model.dims))

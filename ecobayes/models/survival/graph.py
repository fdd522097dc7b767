"""The Cormack-Jolly-Seber model as a PyMC model.

Given its first capture, an animal survives and stays for each unit of time with probability phi,
and is caught at each later survey with probability p if it is alive. Being alive is summed out.
"""

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from ecobayes.models.detection.observed import observe, on_grid
from ecobayes.models.survival.records import Records


def build(model: Records) -> None:
    pm.modelcontext(None).add_coords(model.dims)
    marking = model.marking  # (animal, occasion)
    phi = pm.math.invlogit(model.predictors["survival"].declare(model.priors))
    p = pm.math.invlogit(model.predictors["detection"].declare(model.priors))
    ends = model.places("survival") + 1  # each interval's last occasion
    survives = on_grid(phi ** model.spans("survival"), ends, np.zeros(marking.shape))
    is_caught = on_grid(p, model.places("detection"), marking[..., None])
    enters, dims = pt.as_tensor(marking.astype(float)), tuple(model.dims)
    observe(model.observed_name, model.histories.seen, enters, survives, is_caught, dims)

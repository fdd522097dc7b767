"""The rates as a PyMC model."""

from collections.abc import Mapping

import numpy as np
import pymc as pm

from ecobayes.families.observed import observe
from ecobayes.families.response import Response
from ecobayes.priors import Prior
from ecobayes.terms.predictor import Predictor


def pooled(predictor: Predictor, response: Response, priors: Mapping[str, Prior]) -> None:
    """Under partial pooling the units' own rates are integrated out, to give a beta-binomial."""
    logit_mean = predictor.declare(priors)
    parameters = {name: priors[name].declare(name) for name in response.family.parameters}
    observe("successes", response, logit_mean, **parameters)


def unpooled(response: Response, priors: Mapping[str, Prior]) -> None:
    pm.modelcontext(None).add_coords({"row": np.arange(len(response.y))})
    rate = priors["rate"].declare("rate", dims="row")
    pm.Deterministic("mean_rate", rate.mean())
    pm.Binomial("successes", response.known["trials"], rate, observed=response.y, dims="row")

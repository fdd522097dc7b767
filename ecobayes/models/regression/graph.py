"""The regression as a PyMC model."""

from collections.abc import Mapping

import numpy as np
import pymc as pm

from ecobayes.families.links import parameter_link
from ecobayes.families.observed import observe
from ecobayes.families.response import Response
from ecobayes.priors import Prior
from ecobayes.terms.predictor import Predictor


def build(
    name: str,
    predictor: Predictor,
    others: Mapping[str, Predictor],
    response: Response,
    priors: Mapping[str, Prior],
) -> None:
    """others: the predictors of those of the family's parameters that have a formula."""
    pm.modelcontext(None).add_coords({"row": np.arange(len(response.y))})
    added = pm.Data("added_term", np.zeros(len(response.y)), dims="row")  # for pm.do to replace
    eta, parameters = predictor.declare(priors) + added, {}
    for parameter in response.family.parameters:
        if parameter in others:
            linear = others[parameter].declare(priors)
            parameters[parameter] = parameter_link(parameter).inverse(linear)
        else:
            parameters[parameter] = priors[parameter].declare(parameter)
    observe(name, response, eta, **parameters)

"""The regression as a PyMC model."""

from collections.abc import Mapping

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
    eta, parameters = predictor.declare(priors), {}
    for parameter in response.family.parameters:
        if parameter in others:
            linear = others[parameter].declare(priors)
            parameters[parameter] = parameter_link(parameter).inverse(linear)
        else:
            parameters[parameter] = priors[parameter].declare(parameter)
    observe(name, response, eta, **parameters)

"""The regression as a PyMC model."""

from collections.abc import Mapping

from ecobayes.families.observed import observe
from ecobayes.families.response import Response
from ecobayes.priors import Prior
from ecobayes.terms.predictor import Predictor


def build(name: str, predictor: Predictor, response: Response, priors: Mapping[str, Prior]) -> None:
    eta = predictor.declare(priors)
    parameters = {name: priors[name].declare(name) for name in response.family.parameters}
    observe(name, response, eta, **parameters)

"""The regression's PyMC model."""

from collections.abc import Callable, Mapping
from typing import Any

import pymc as pm

from ecobayes.families.likelihoods import FAMILIES
from ecobayes.linear.graph import predictor
from ecobayes.maths import Tensor


def build(
    structure: Mapping[str, Any], data: Mapping[str, Tensor], prior: Callable[[str], Tensor]
) -> None:
    family = FAMILIES[structure["family"]]
    eta, parameters = predictor(structure, data, prior)
    pm.Potential("likelihood", family.total(data, eta, parameters, structure["known"]))

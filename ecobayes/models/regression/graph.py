"""The regression's PyMC model."""

from collections.abc import Callable, Mapping
from typing import Any

import pymc as pm

from ecobayes.core.density import Tensor
from ecobayes.core.families import FAMILIES, with_known
from ecobayes.core.linear.graph import predictor


def build(
    structure: Mapping[str, Any], data: Mapping[str, Tensor], prior: Callable[[str], Tensor]
) -> None:
    family = FAMILIES[structure["family"]]
    eta, parameters = predictor(structure, data, prior)
    known = {name: data[name] for name in structure["known"]}
    logp = family.kernel(data["response"], eta, **with_known(parameters, known)).sum()
    if "distinct_rows" in data:
        known = {name: data[f"distinct_{name}"] for name in known}
        constants = family.constant(data["distinct_response"], **parameters, **known)
        logp += (data["distinct_rows"] * constants).sum()
    pm.Potential("likelihood", logp)

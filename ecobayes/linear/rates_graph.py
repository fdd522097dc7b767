"""The rates' PyMC model. Partial pooling integrates the units' own rates out."""

from collections.abc import Callable, Mapping
from typing import Any

import pymc as pm

from ecobayes.families.likelihoods import FAMILIES, beta_shapes, log_rising
from ecobayes.linear.graph import predictor
from ecobayes.maths import Tensor


def build(
    structure: Mapping[str, Any], data: Mapping[str, Tensor], prior: Callable[[str], Tensor]
) -> None:
    eta, parameters = predictor(structure, data, prior)
    logp = FAMILIES["binomial"].kernel(data["cell_successes"], eta, data["cell_trials"]).sum()
    if parameters:
        concentration = parameters["concentration"]
        a, b = beta_shapes(eta, concentration)
        for name, start, sign in (
            ("successes", a[data["successes_cells"]], 1),
            ("failures", b[data["failures_cells"]], 1),
            ("trials", concentration, -1),
        ):
            logp += (
                sign * (data[f"{name}_weights"] * log_rising(start, data[f"{name}_values"])).sum()
            )
    pm.Potential("likelihood", logp)

"""The rates' log likelihood, for the fast sampler. Units with the same mean form a stratum."""

from collections.abc import Mapping, Sequence

import pytensor.tensor as pt

from ecobayes.families.likelihoods import FAMILIES, beta_shapes, log_rising
from ecobayes.maths import Tensor


def log_likelihood(
    structure: None,
    data: Mapping[str, Tensor],
    etas: Sequence[Tensor],
    parameters: Mapping[str, Tensor],
) -> Tensor:
    (eta,) = etas
    logp = FAMILIES["binomial"].kernel(data["successes"], eta, data["trials"]).sum()
    if not parameters:
        return logp
    concentration = parameters["concentration"]
    starts = pt.concatenate([*beta_shapes(eta, concentration), concentration[None]])
    return logp + (data["weights"] * log_rising(starts[data["starts"]], data["counts"])).sum()

"""The regression's log likelihood, for the fast sampler."""

from collections.abc import Mapping, Sequence

from ecobayes.families.likelihoods import FAMILIES
from ecobayes.maths import Tensor


def log_likelihood(
    structure: tuple[str, str, Sequence[str]],
    data: Mapping[str, Tensor],
    etas: Sequence[Tensor],
    parameters: Mapping[str, Tensor],
) -> Tensor:
    name, link, known = structure
    family = FAMILIES[name]
    return family.total(data, family.relink(etas[0], link), parameters, known)

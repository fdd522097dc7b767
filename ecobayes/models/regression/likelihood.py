"""The regression's log likelihood, for the fast sampler."""

from collections.abc import Mapping, Sequence

from ecobayes.families.likelihoods import FAMILIES
from ecobayes.families.links import parameter_link
from ecobayes.maths import Tensor


def log_likelihood(
    structure: tuple[str, str, Sequence[str], Sequence[str]],
    data: Mapping[str, Tensor],
    etas: Sequence[Tensor],
    parameters: Mapping[str, Tensor],
) -> Tensor:
    name, link, known, with_formula = structure
    family, (eta, *others) = FAMILIES[name], etas
    varying = {k: parameter_link(k).inverse(v) for k, v in zip(with_formula, others, strict=True)}
    return family.total(data, family.relink(eta, link), {**parameters, **varying}, known)

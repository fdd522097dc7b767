"""The regression's log likelihood, for the fast sampler."""

from collections.abc import Mapping, Sequence

import pytensor.tensor as pt

from ecobayes.families.likelihoods import FAMILIES
from ecobayes.families.links import parameter_link
from ecobayes.maths import Tensor
from ecobayes.models.regression.spread import FACTORS


def log_likelihood(
    structure: tuple[str, str, Sequence[str], Sequence[str]],
    data: Mapping[str, Tensor],
    etas: Sequence[Tensor],
    parameters: Mapping[str, Tensor],
) -> Tensor:
    name, link, known, with_formula = structure
    family, (eta, *others) = FAMILIES[name], etas
    linear, given = dict(zip(with_formula, others, strict=True)), dict(parameters)
    if family.spread in linear:
        factors = pt.stack([given.pop(name) for name in FACTORS])
        linear[family.spread] += data["powers"] @ pt.log(factors)
    given |= {name: parameter_link(name).inverse(value) for name, value in linear.items()}
    return family.total(data, family.relink(eta, link), given, known)

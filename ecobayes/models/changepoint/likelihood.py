"""The log likelihood of a response that is not plainly Gaussian, for the fast sampler."""

from collections.abc import Mapping, Sequence

from ecobayes.families.likelihoods import FAMILIES
from ecobayes.maths import Tensor
from ecobayes.models.changepoint.noise import Noise


def log_likelihood(
    name: str, data: Mapping[str, Tensor], etas: Sequence[Tensor], parameters: Mapping[str, Tensor]
) -> Tensor:
    family, ends = FAMILIES[name], [data[end] for end in ("after", "until") if end in data]
    if not ends and "steps" not in data:
        return family.total(data, etas[0], parameters)
    return Noise(family, data["response"], ends, data.get("steps")).logp(etas[0], parameters).sum()

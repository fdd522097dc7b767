"""Each family as an observed PyMC variable."""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from ecobayes.families.likelihoods import FAMILIES
from ecobayes.families.links import LINKS
from ecobayes.families.response import Response
from ecobayes.maths import Tensor
from ecobayes.names import stored

# Draws from a wide prior can pass what NumPy's generators take. No data come near these.
MOST_COUNT, LEAST_SHARE = 1e12, 1e-15


def observe(name: str, response: Response, eta: Tensor, **parameters: Tensor) -> Tensor:
    """Declare the response, given its linear predictor and the family's parameters."""
    pm.modelcontext(None).add_coords({"row": np.arange(len(response.y))})
    mean = LINKS[response.link].inverse(eta)
    distribution, arguments = _distribution(
        response.family_name, mean, eta, response.arguments(parameters)
    )
    return distribution(stored(name), **arguments, observed=response.y, dims="row")


def _distribution(family: str, mean: Tensor, eta: Tensor, given: Any) -> tuple[Any, dict[str, Any]]:
    count, share = pt.minimum(mean, MOST_COUNT), pt.clip(mean, LEAST_SHARE, 1 - LEAST_SHARE)
    match family:
        case "gaussian":
            return pm.Normal, {"mu": mean, "sigma": given["sigma"]}
        case "student_t":
            return pm.StudentT, {"nu": given["nu"], "mu": mean, "sigma": given["sigma"]}
        case "lognormal":
            return pm.LogNormal, {"mu": eta, "sigma": given["sigma"]}
        case "gamma":  # the inverse link can give no mean
            rate = given["shape"] / pt.where(mean > 0, mean, np.nan)
            return pm.Gamma, {"alpha": given["shape"], "beta": rate}
        case "beta":
            return pm.Beta, {"mu": share, "nu": given["concentration"]}
        case "binomial":
            return pm.Binomial, {"n": given["trials"], "p": mean}
        case "beta_binomial":
            a, b = given["concentration"] * share, given["concentration"] * (1 - share)
            return pm.BetaBinomial, {"n": given["trials"], "alpha": a, "beta": b}
        case "poisson":
            return pm.Poisson, {"mu": count}
        case "negative_binomial":
            return pm.NegativeBinomial, {"mu": count, "alpha": given["dispersion"]}
        case "hurdle_gamma" | "hurdle_lognormal" | "ordered_beta" | "zero_inflated_ordered_beta":
            return _mixed(family, eta, given), {}
    base, arguments = _distribution(family.removeprefix("zero_inflated_"), mean, eta, given)
    inflated = pm.ZeroInflatedPoisson if base is pm.Poisson else pm.ZeroInflatedNegativeBinomial
    return inflated, {"psi": 1 - given["zero_inflation"], **arguments}


def _mixed(name: str, eta: Tensor, given: Any) -> Any:
    """Exact values beside a density. PyMC has no ordered beta, and its hurdles are cut near 0."""
    family = FAMILIES[name]

    def logp(y: Tensor, eta: Tensor, *values: Tensor) -> Tensor:
        return family.logp(y, eta, **dict(zip(given, values, strict=True)))

    def random(eta: Any, *values: Any, rng: Any, size: Any) -> Any:
        eta = np.broadcast_to(eta, size or np.shape(eta))
        return family.draw(rng, eta, **dict(zip(given, values, strict=True)))

    return lambda name, **options: pm.CustomDist(
        name, eta, *given.values(), logp=logp, random=random, **options
    )

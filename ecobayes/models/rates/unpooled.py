"""No pooling: each unit's posterior is a beta distribution, so nothing needs a sampler."""

import numpy as np
import xarray as xr

from ecobayes.families.likelihoods import FAMILIES
from ecobayes.families.links import LINKS
from ecobayes.maths import Array
from ecobayes.models.rates.records import Records
from ecobayes.priors import Prior
from ecobayes.results.fit import Fit
from ecobayes.results.predictive import by_row, refuse_large
from ecobayes.results.summaries import pooled

MOST_DRAWN_UNITS = 500


def shapes(prior: Prior) -> tuple[float, float]:
    if prior.name == "beta":
        return prior.arguments[0], prior.arguments[1]
    if (prior.name, prior.bounds) != ("uniform", (0, 1)):
        raise ValueError(f"With pooling='none' the prior for 'rate' is beta(a, b), not {prior}.")
    return 1.0, 1.0


def posterior(model: Records) -> tuple[Array, Array]:
    """The shapes of each unit's beta distribution."""
    a, b = shapes(model.priors["rate"])
    won, tried = model.response.y, model.response.known["trials"]
    return a + won, b + tried - won


def moments(a: Array, b: Array) -> tuple[Array, Array]:
    """The mean and variance of Beta(a, b)."""
    return a / (a + b), a * b / ((a + b) ** 2 * (a + b + 1))


def mean_rate(model: Records, shape: tuple[int, int], rng: np.random.Generator) -> Array:
    """Draws of the units' average rate. All but the most uncertain are summed as one normal."""
    a, b = posterior(model)
    mean, variance = moments(a, b)
    drawn, rest = np.split(np.lexsort([a, -variance]), [MOST_DRAWN_UNITS])
    total = rng.beta(a[drawn], b[drawn], (*shape, len(drawn))).sum(axis=2)
    return (total + rng.normal(mean[rest].sum(), np.sqrt(variance[rest].sum()), shape)) / len(a)


def predictive(model: Records, fit: Fit, rng: np.random.Generator) -> dict[str, xr.Dataset]:
    won, tried = model.response.y, model.response.known["trials"]
    refuse_large(fit, len(won))
    family, logit = FAMILIES["binomial"], LINKS["logit"].forward
    rates = rng.beta(*posterior(model), (len(pooled(fit, "mean_rate")), len(won)))
    eta = logit(rates.clip(1e-300, 1 - 1e-16))
    logs, replicated = family.logp(won, eta, trials=tried), family.draw(rng, eta, tried)
    return by_row(fit, "successes", won, logs, replicated)

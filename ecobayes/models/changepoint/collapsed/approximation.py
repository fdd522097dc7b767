"""A Gaussian approximation of the likelihood: a working response and its weights."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import special

from ecobayes.maths import Array
from ecobayes.models.changepoint.noise import Noise
from ecobayes.models.changepoint.priors import scales
from ecobayes.models.changepoint.records import Records, means_by

NODES, NODE_WEIGHTS = np.polynomial.hermite_e.hermegauss(5)
DAMPING = 0.7


@dataclass(frozen=True)
class Approximation:
    """working ~ normal(mean, variance 1 / weights), at these values of the family's parameters.

    For a Gaussian it is exact.
    """

    noise: Noise
    working: Array
    weights: Array
    parameters: Mapping[str, float]
    centre: Array  # the means about which it was made
    spread: float  # the response's SD on the link scale

    @classmethod
    def first(cls, records: Records, parameters: Mapping[str, float]) -> Self:
        """From the data alone."""
        noise, y, scale = Noise.of(records), records.response, scales(records)
        if records.gaussian:
            return cls(noise, y, np.ones(len(y)), {"sigma": 1.0}, y, scale.overall)
        centre = scale.rough
        if records.family.counts:
            usual = means_by(records.series, y)[records.series]
            centre = np.log((y + 0.9 * usual.clip(max=y + 1) + 0.1 * min(y.mean(), 1)) / 2)
        score, weights = noise.derivatives(centre, parameters)
        return cls(noise, centre + score / weights, weights, parameters, centre, scale.overall)

    def improved(self, eta: Array, parameters: Mapping[str, float]) -> Self:
        """With the likelihood's mean gradient and curvature over (sample, row) draws of the means.

        Those at the peak alone would put the rate of rare counts too high.
        """
        centre = eta.mean(axis=0)
        nodes = centre + NODES[:, None] * eta.std(axis=0)
        shares = NODE_WEIGHTS / NODE_WEIGHTS.sum()
        score, new = (shares @ each for each in self.noise.derivatives(nodes, parameters))
        name, value, power, moving = self.dependence()
        variance = 1 - moving + moving * (parameters.get(name, 1.0) / value) ** power
        old = (1 - DAMPING) * self.weights / variance
        weights = (old + DAMPING * new).clip(1e-200)
        working = (old * self.working + DAMPING * (new * centre + score)) / weights
        return replace(self, working=working, weights=weights, parameters=parameters, centre=centre)

    def dependence(self) -> tuple[str, float, float, Array]:
        """A parameter, its value, a power, and the share of each record's variance that goes with
        that power of it. The shares are rounded, so that records fall into a few classes."""
        name = next(iter(self.noise.family.parameters), "1")
        value, power = self.parameters.get(name, 1.0), -1.0 if name == "dispersion" else 2.0
        if name != "dispersion" and not self.noise.ends:
            return name, value, power, np.ones(len(self.weights))
        odds = special.logit((self.weights * value**power).clip(1e-4, 0.98))
        return name, value, power, special.expit(odds.round())

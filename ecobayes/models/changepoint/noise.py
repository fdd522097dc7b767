"""How the records scatter about their means: by their family, with any censoring or AR(1).

Means are (..., row), and the parameters broadcast against them.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from ecobayes.families.likelihoods import Family
from ecobayes.maths import Array, Tensor, maths
from ecobayes.models.changepoint import autoregression
from ecobayes.models.changepoint.records import Records

FAMILIES = ("gaussian", "student_t", "poisson", "negative_binomial")

type Values = Mapping[str, Tensor]


@dataclass(frozen=True)
class Noise:
    family: Family
    y: Tensor
    ends: list[Tensor]  # of each record's interval, if that is all that is known
    steps: Tensor  # of an AR(1): from the record before, and 0 for the first; or None

    @classmethod
    def of(cls, records: Records) -> Self:
        steps = np.r_[0, np.diff(records.position)] if records.autocorrelated else None
        return cls(records.family, records.response, records.ends, steps)

    @property
    def parameters(self) -> list[str]:
        return [*self.family.parameters, *["autocorrelation"] * (self.steps is not None)]

    def logp(self, eta: Tensor, values: Values) -> Tensor:
        """Of each record, given those before it."""
        if self.ends:
            return maths(eta).log(self._interval(eta, values)[0])
        if self.steps is None:
            return self.family.logp(self.y, eta, **self._arguments(values))
        before = autoregression.lagged(self.y - eta)
        return self._carried(self.y, eta, before, self.steps, values)

    def across(self, eta: Array, values: Values, earlier: Array, later: Array) -> Array:
        """`logp` of the `later` rows of an AR(1), if those since the `earlier` were missing."""
        position, rows = self.steps.cumsum(), later.clip(max=len(self.y) - 1)
        steps = (position[rows] - position[earlier]) * (earlier >= 0)
        before = (self.y - eta)[:, earlier]
        return self._carried(self.y[rows], eta[:, rows], before, steps, values) * (later == rows)

    def given_the_rest(self, eta: Array, values: Values) -> Array:
        """`logp` of each record given all the others, as leave-one-out needs."""
        logp, row = self.logp(eta, values), np.arange(len(self.y))
        if self.steps is None:
            return logp
        following = np.pad(logp[:, 1:], ((0, 0), (0, 1)))
        return logp + following - self.across(eta, values, row - 1, row + 1)

    def derivatives(self, eta: Array, values: Values) -> tuple[Array, Array]:
        """Each record's score and information, as if it stood alone."""
        arguments = self._arguments(values)
        if not self.ends:
            return self.family.score(self.y, eta, **arguments), self.family.information(
                eta, **arguments
            )
        mass, *ends = self._interval(eta, values)
        low, high = (np.exp(-0.5 * end**2) / (math.sqrt(2 * math.pi) * mass) for end in ends)
        information = (low - high) ** 2 + ends[1] * high - ends[0] * low
        return (low - high) / arguments["sigma"], information.clip(1e-6, 1) / arguments[
            "sigma"
        ] ** 2

    def draw(self, eta: Array, values: Values, rng: np.random.Generator) -> Array:
        """A new table. A censored response is drawn as if it had been seen exactly."""
        if self.steps is None:
            return self.family.draw(rng, eta, **self._arguments(values))
        innovations = self.family.draw(rng, 0 * eta, **self._arguments(values))
        rho = values["autocorrelation"]
        return eta + autoregression.from_innovations(innovations, rho, self.steps[1:])

    def _arguments(self, values: Values) -> dict[str, Tensor]:
        return {name: values[name] for name in self.family.parameters}

    def _carried(
        self, y: Tensor, eta: Tensor, before: Tensor, steps: Tensor, values: Values
    ) -> Tensor:
        share = values["autocorrelation"] ** (steps + (steps < 1)) * (steps > 0)
        arguments = self._arguments(values) | {"sigma": values["sigma"] * (1 - share**2) ** 0.5}
        return self.family.logp(y, eta + share * before, **arguments)

    def _interval(self, eta: Tensor, values: Values) -> tuple[Tensor, Tensor, Tensor]:
        """The probability of each record's interval, and its standardised ends."""
        m = maths(eta, values["sigma"])
        low, high = ((end - eta) / values["sigma"] for end in self.ends)
        # Mirrored into the upper tail, where the difference keeps its digits.
        side = m.where(low + high > 0, 0.5**0.5, -(0.5**0.5))
        return side * (m.erfc(side * low) - m.erfc(side * high)) * 0.5**0.5 + 1e-300, low, high

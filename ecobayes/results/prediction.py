"""Draws of a response, from those of its linear predictors."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ecobayes.families.links import parameter_link
from ecobayes.families.response import Response
from ecobayes.maths import Array
from ecobayes.terms.predictor import Predictor
from ecobayes.terms.term import Lookup

EVERY = slice(None)


class Prediction:
    """(sample, row) draws at any of a predictor's rows. Each new group is drawn once.

    others: the predictors of those of the family's parameters that have a formula.
    """

    def __init__(
        self,
        predictor: Predictor,
        response: Response,
        lookup: Lookup,
        rng: np.random.Generator,
        others: Mapping[str, Predictor] | None = None,
    ) -> None:
        self.response = response
        self.linear = predictor.draws(lookup, rng)  # on the link that the user chose
        self.others = {name: other.draws(lookup, rng) for name, other in (others or {}).items()}
        scalars = [name for name in response.family.parameters if name not in self.others]
        self._scalars = {name: lookup(name)[:, None] for name in scalars}

    def __len__(self) -> int:
        return len(self.linear(slice(0)))

    def eta(self, rows: Any = EVERY) -> Array:
        """The linear predictor on the family's first link."""
        return self.response.family.relink(self.linear(rows), self.response.link)

    def parameters(self, rows: Any = EVERY) -> dict[str, Array]:
        """The family's parameters: (sample, row) if they have a formula, or else (sample, 1)."""
        varying = {k: parameter_link(k).inverse(other(rows)) for k, other in self.others.items()}
        return self._scalars | varying

    def arguments(self, rows: Any = EVERY) -> dict[str, Array]:
        """The same, with any trials or standard errors."""
        return self.response.take(rows).arguments(self.parameters(rows))

    def expected(self, rows: Any = EVERY) -> Array:
        return self.response.family.mean(self.eta(rows), **self.parameters(rows))

    def observations(self, rng: np.random.Generator, rows: Any = EVERY) -> Array:
        return self.response.family.draw(rng, self.eta(rows), **self.arguments(rows))

    def log_likelihood(self) -> Array:
        return self.response.family.logp(self.response.y, self.eta(), **self.arguments())

"""Draws of a response, from those of its linear predictor."""

from typing import Any

import numpy as np

from ecobayes.families.response import Response
from ecobayes.maths import Array
from ecobayes.terms.predictor import Predictor
from ecobayes.terms.term import Lookup

EVERY = slice(None)


class Prediction:
    """(sample, row) draws at any of a predictor's rows. Each new group is drawn once."""

    def __init__(
        self, predictor: Predictor, response: Response, lookup: Lookup, rng: np.random.Generator
    ) -> None:
        self.response = response
        self.linear = predictor.draws(lookup, rng)  # on the link that the user chose
        self.parameters = {name: lookup(name)[:, None] for name in response.family.parameters}

    def __len__(self) -> int:
        return len(self.linear(slice(0)))

    def eta(self, rows: Any = EVERY) -> Array:
        """The linear predictor on the family's first link."""
        return self.response.family.relink(self.linear(rows), self.response.link)

    def arguments(self, rows: Any = EVERY) -> dict[str, Array]:
        """The family's arguments."""
        return self.response.take(rows).arguments(self.parameters)

    def expected(self, rows: Any = EVERY) -> Array:
        return self.response.family.mean(self.eta(rows), **self.parameters)

    def observations(self, rng: np.random.Generator, rows: Any = EVERY) -> Array:
        return self.response.family.draw(rng, self.eta(rows), **self.arguments(rows))

    def log_likelihood(self) -> Array:
        return self.response.family.logp(self.response.y, self.eta(), **self.arguments())

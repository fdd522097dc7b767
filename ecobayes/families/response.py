"""What was observed, and its family."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ecobayes.families.family import Family, with_known
from ecobayes.families.likelihoods import FAMILIES
from ecobayes.maths import Array


@dataclass(frozen=True)
class Response:
    """What was observed, and how it depends on the linear predictor."""

    family_name: str
    link: str
    y: Array
    known: Mapping[str, Array] = field(default_factory=dict)  # trials or se, by row

    @property
    def family(self) -> Family:
        return FAMILIES[self.family_name]

    def take(self, rows: Any) -> Response:
        known = {name: column[rows] for name, column in self.known.items()}
        return Response(self.family_name, self.link, self.y[rows], known)

    def arguments(self, parameters: Mapping[str, Any]) -> dict[str, Any]:
        return with_known(parameters, self.known)

    def exact(self) -> Array:
        """The rows whose values have a probability, and not a density."""
        exact = {"non-negative": self.y == 0, "closed proportion": self.y % 1 == 0}
        whole = self.family.support in ("counts", "successes")
        return exact.get(self.family.support, np.full(len(self.y), whole))

    def rough_means(self) -> Array:
        """Each row's mean, judged from that row alone and kept within the link's range."""
        if self.family.support == "successes":
            return (self.y + 0.5) / (self.known["trials"] + 1)
        if self.family.support == "real" and self.link == "log":
            return self.y.clip(np.abs(self.y).mean() / 100)
        if self.family.support == "non-negative":
            return np.where(self.y > 0, self.y, np.median(self.y[self.y > 0]))
        if self.family.support == "closed proportion":
            return np.where(self.y % 1 > 0, self.y, self.y.clip(0.01, 0.99))
        return self.y + 0.5 * self.family.counts

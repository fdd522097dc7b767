"""What smooths and fields share: a weighted sum of basis functions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ecobayes.maths import Array, Tensor
from ecobayes.names import stored
from ecobayes.priors import Prior
from ecobayes.terms.term import AtRows, Lookup


@dataclass(frozen=True)
class Basis:
    """values @ effects, where each effect is normal about zero."""

    name: str  # that its parameters' names start with
    values: Array  # (row, function)

    @property
    def sd(self) -> str:
        return f"{self.name}_sd"

    @property
    def effect(self) -> str:
        return f"{self.name}_effect"

    @property
    def effect_labels(self) -> dict[str, dict[str, Sequence[Any]]]:
        return {self.effect: {stored(f"{self.name}_function"): range(self.values.shape[1])}}

    def columns(self) -> list[Array]:
        return list(self.values.T[:3])

    def weighted(self, sds: Tensor) -> Tensor:
        """Declare the effects, which have these SDs. Returns their sum by row."""
        import pymc as pm
        import pytensor.tensor as pt

        pm.modelcontext(None).add_coords(labels := self.effect_labels[self.effect])
        z = pm.Normal(stored(f"{self.effect}_z"), 0, 1, dims=list(labels))
        return pt.dot(
            self.values, pm.Deterministic(stored(self.effect), sds * z, dims=list(labels))
        )

    def draws(self, lookup: Lookup, rng: np.random.Generator) -> AtRows:
        effects = lookup(self.effect)
        return lambda rows: effects @ self.values[rows].T

    def where_priors_hold(self, priors: Mapping[str, Prior], lookup: Lookup) -> dict[str, Array]:
        return {}

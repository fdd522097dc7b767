"""Serial effects: one for each time, each correlated with the one before."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ecobayes.maths import Array, Tensor
from ecobayes.priors import Prior
from ecobayes.terms.form import Form
from ecobayes.terms.group import Grouping

AUTOCORRELATION = Prior("normal", (0.0, 0.25), (-1.0, 1.0))


@dataclass(frozen=True, kw_only=True)
class Serial(Grouping):
    """A stationary AR(1) over the levels, which are times in order, for each term.

    Two effects are correlated autocorrelation ** (the steps between them). A new time is drawn from
    the stationary distribution.
    """

    steps: Array  # whole numbers, between each level and the next
    autocorrelation: str  # its name

    @property
    def coordinates(self) -> dict[str, Sequence[Any]]:
        return {self.dim: self.levels}

    @property
    def parameters(self) -> Sequence[str]:
        return [*super().parameters, self.autocorrelation]

    def default_priors(self, centre: float, scale: float) -> dict[str, Prior]:
        return super().default_priors(centre, scale) | {self.autocorrelation: AUTOCORRELATION}

    def form(self, priors: Mapping[str, Prior]) -> Form:
        raise NotImplementedError("Serial effects are sampled by the change point's own form.")

    def scaled(self, z: Sequence[Tensor], priors: Mapping[str, Prior]) -> list[Tensor]:
        import pytensor.tensor as pt

        rho = priors[self.autocorrelation].declare(self.autocorrelation)
        time = np.r_[0, np.cumsum(self.steps)].astype(int)
        lag = time[:, None] - time
        carried = pt.where(lag > 0, rho ** lag.clip(1), lag == 0)
        innovation = pt.concatenate([[1.0], pt.sqrt(1 - rho ** (2 * np.diff(time)))])
        return super().scaled([carried @ (innovation * normals) for normals in z], priors)

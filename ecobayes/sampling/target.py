"""What NUTS needs of a posterior."""

from typing import Protocol

import numpy as np

from ecobayes.maths import Array


class CompileError(RuntimeError):
    """The fast way's machine code could not be made or loaded, or is wrong."""


class Target(Protocol):
    """A compiled log density, on the sampler's scale."""

    start: Array
    logp_address: int  # of a C function, with nutpie's signature
    table: Array  # what that function is handed, to find its data

    def logp(self, point: Array) -> tuple[float, Array]:
        """The log density and its gradient; minus infinity where either is not finite."""

    def results(self, points: Array, rng: np.random.Generator | None = None) -> dict[str, Array]:
        """The model's variables at each row of `points`."""

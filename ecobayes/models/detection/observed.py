"""Detection histories as an observed PyMC variable, with the presence summed out."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from ecobayes.maths import Array, Tensor
from ecobayes.models.detection import presence


def on_grid(values: Tensor, places: Array, elsewhere: Array) -> Tensor:
    """A predictor's rows, at their places in an array whose other values are known."""
    grid = pt.as_tensor(elsewhere.astype(float).ravel())
    return grid[places].set(values).reshape(elsewhere.shape)


def observe(
    name: str, seen: Array, entry: Tensor, stay: Tensor, detection: Tensor, dims: Sequence[str]
) -> Tensor:
    """See `presence` for the arguments."""

    def logp(value: Tensor, *chances: Tensor) -> Tensor:
        value = pt.specify_shape(value, (None,) * (value.ndim - 2) + seen.shape[1:])
        return presence.log_likelihood(value, *chances)

    def random(*chances: Array, rng: np.random.Generator, size: Any = None) -> Array:
        units = chances[0].shape[:-1] if size is None else size
        entry, stay = (np.broadcast_to(c, (*units, seen.shape[1])) for c in chances[:2])
        return presence.draw(
            entry, stay, np.broadcast_to(chances[2], (*units, *seen.shape[1:])), rng
        )

    return pm.CustomDist(
        name,
        entry,
        stay,
        detection,
        logp=logp,
        random=random,
        signature="(t),(t),(t,v)->(t,v)",
        dtype="int64",
        observed=seen.astype("int64"),
        dims=dims,
    )

"""Write a formula once, for graphs (PyTensor) and for draws (NumPy)."""

import functools
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]
type Tensor = Any  # a PyTensor variable, or an array where code serves both


def maths(*values: Tensor) -> Any:
    """The functions that suit the values: PyTensor's if any is symbolic, or else NumPy's."""
    if any(hasattr(value, "owner") for value in values):
        return _symbolic()
    return _numeric()


@functools.cache
def _symbolic() -> Any:
    import pytensor.tensor as pt

    return SimpleNamespace(**vars(pt) | {"logit": pt.special.logit})


@functools.cache
def _numeric() -> Any:
    from scipy import special

    extra = {name: getattr(special, name) for name in ("gammaln", "erfc", "psi", "logit", "ndtri")}
    extra |= {"sigmoid": special.expit, "softplus": lambda x: np.logaddexp(0, x)}
    return SimpleNamespace(**vars(np), **extra)

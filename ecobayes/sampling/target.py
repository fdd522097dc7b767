"""A compiled log density, bound to its data."""

import ctypes
import math
from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import numpy as np

from ecobayes.maths import Array

LOGP = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_uint64, *[ctypes.c_void_p] * 4)
CHECKED_VALUES = 40


class CompileError(RuntimeError):
    """The fast way's machine code could not be made or loaded, or is wrong."""


class ImpossibleError(ValueError):
    def __str__(self) -> str:
        return (
            "The sampler found no values at which the data are possible. Check any priors= against "
            "the defaults, which printing the model shows."
        )


class Target(Protocol):
    """What NUTS needs of a posterior, on the sampler's scale."""

    start: Array
    logp_address: int  # of a C function, with nutpie's signature
    table: Array  # what that function is handed, to find its data

    def logp(self, point: Array) -> tuple[float, Array]: ...

    def results(self, points: Array, rng: np.random.Generator | None = None) -> dict[str, Array]:
        """The model's variables at each row of `points`."""


def as_inputs(given: Mapping[str, Any]) -> dict[str, Array]:
    """Numbers in the two types that compiled graphs take."""
    arrays = {name: np.asarray(value) for name, value in given.items()}
    return {
        name: np.asarray(array, "float64" if array.dtype.kind == "f" else "int32", order="C")
        for name, array in arrays.items()
    }


class Callback:
    """Evaluates a graph whose first inputs, of these shapes, are parts of one vector."""

    def __init__(self, start: Array, shapes: Sequence[Sequence[int]], data: list[Array]) -> None:
        self.start, self._kept = start, data  # the table points into the data
        table, offset = [], 0
        for shape in shapes:
            table += [offset, *shape]
            offset += math.prod(shape)
        for array in data:
            table += [array.ctypes.data, *array.shape]
        self.table = np.array(table, dtype=np.int64)

    def attach(self, addresses: Sequence[int], details: Any, new: bool) -> bool:
        """Take loaded code. New code is tried first, and is kept only if this is true."""
        self.logp_address, self._call = addresses[0], LOGP(addresses[0])
        return new and self._gradient_is_right()

    def logp(self, point: Array) -> tuple[float, Array]:
        """The log density and its gradient; minus infinity where either is not finite."""
        size = self.start.size
        work = np.empty(2 * size + 1)  # the point, the gradient and the value
        work[:size], at = point, work.ctypes.data
        if self._call(size, at, at + 8 * size, at + 16 * size, self.table.ctypes.data):
            return -math.inf, np.zeros(size)
        return float(work[-1]), work[size:-1]

    def _gradient_is_right(self) -> bool:
        """By differences of the density. False if the data give no point at which to tell."""
        size, rng = self.start.size, np.random.default_rng(0)
        scales = np.where(self.start == 0, 1, np.abs(self.start))
        point = self.start + 0.01 * scales * rng.standard_normal(size)
        value, gradient = self.logp(point)
        if value == -math.inf:
            return False
        spaced = np.linspace(0, size - 1, CHECKED_VALUES // 2).astype(int)
        for i in {*range(min(size, CHECKED_VALUES // 2)), *spaced}:
            for step in scales[i] * np.array([1e-5, 1e-7, 1e-3, 1e-9]):
                nudge = step * (np.arange(size) == i)
                change = (self.logp(point + nudge)[0] - self.logp(point - nudge)[0]) / 2
                rounding = 1e-13 * (1 + abs(value))
                if abs(change - step * gradient[i]) <= 0.01 * abs(change) + rounding:
                    break
            else:
                raise CompileError("The compiled gradient disagrees with its own density.")
        return True

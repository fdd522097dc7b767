"""A density's compiled code, bound to its data."""

import ctypes
import math
import threading
from typing import Any

import numpy as np

from ecobayes.maths import Array
from ecobayes.sampling import cache, transforms
from ecobayes.sampling.density import Density
from ecobayes.sampling.memory import uncollected
from ecobayes.sampling.native import loading

LOGP = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_uint64, *[ctypes.c_void_p] * 4)
RESULTS = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_uint64, *[ctypes.c_void_p] * 3)

# The callbacks, and the number of dimensions of each named result.
type Code = tuple[list[Any], dict[str, int]]

_loaded: dict[str, Code] = {}
_loading = threading.Lock()


def _build(density: Density) -> Code:
    from ecobayes.sampling import graph
    from ecobayes.sampling.native import callbacks

    inputs, logp, results = graph.functions(density)
    free = len(density.free_start()) + len(density.afterwards)
    compiled = [
        callbacks.compile_logp(inputs, free, logp),
        callbacks.compile_results(inputs, free, list(results.values())),
        callbacks.compile_copy(),
    ]
    return compiled, {name: result.ndim for name, result in results.items()}


def _code(density: Density) -> Code:
    signature = density.signature()
    with _loading, uncollected():
        if signature not in _loaded:
            callbacks, ranks = cache.cached(density.graph, signature, lambda: _build(density))
            _loaded[signature] = [loading.load(callback) for callback in callbacks], ranks
        return _loaded[signature]


class Compiled:
    """Evaluates a density at points on the sampler's scale, without holding the GIL."""

    def __init__(self, density: Density) -> None:
        callbacks, self._ranks = _code(density)
        self.logp_address, results_address, self.copy_address = (at for at, _ in callbacks)
        self._logp, self._results = LOGP(self.logp_address), RESULTS(results_address)
        start = density.free_start()
        start |= {
            name: transforms.near(table, start[name]) for name, table in density.bends.items()
        }
        self.start = np.concatenate([value.ravel() for value in start.values()])
        self._inputs = density.inputs()  # the table points into these
        table, offset = [], 0
        for shape in [*(value.shape for value in start.values()), *density.afterwards.values()]:
            table += [offset, *shape]
            offset += math.prod(shape)
        for array in self._inputs.values():
            table += [array.ctypes.data, *array.shape]
        self.table = np.array(table, dtype=np.int64)
        self._table_address = self.table.ctypes.data
        self.size_afterwards = offset - self.start.size

    def logp(self, point: Array) -> tuple[float, Array]:
        """The log density and its gradient; minus infinity where either is not finite."""
        size = self.start.size
        work = np.empty(2 * size + 1)  # the point, the gradient and the value
        work[:size], at = point, work.ctypes.data
        if self._logp(size, at, at + 8 * size, at + 16 * size, self._table_address):
            return -math.inf, np.zeros(size)
        return float(work[-1]), work[size:-1]

    def results(self, points: Array, rng: np.random.Generator | None = None) -> dict[str, Array]:
        """The parameters and Deterministics at each row of `points`.

        Without `rng`, the variables drawn afterwards are zero.
        """
        later = (len(points), self.size_afterwards)
        full = np.hstack([points, rng.standard_normal(later) if rng else np.zeros(later)])
        lengths = np.zeros((1, sum(self._ranks.values()) + 1))
        self._run(0, full[:1], lengths)
        parts = np.split(lengths[0].astype(int), np.cumsum(list(self._ranks.values())))
        shapes = dict(zip(self._ranks, parts, strict=False))
        ends = np.cumsum([shape.prod() for shape in shapes.values()])
        flat = np.empty((len(points), ends[-1]))
        self._run(1, full, flat)
        blocks = np.split(flat, ends[:-1], axis=1)
        return {
            name: block.reshape(len(points), *shape)
            for (name, shape), block in zip(shapes.items(), blocks, strict=True)
        }

    def _run(self, room: int, points: Array, out: Array) -> None:
        source, target, table = points.ctypes.data, out.ctypes.data, self._table_address
        for i in range(len(points)):
            at, to = source + i * points.strides[0], target + i * out.strides[0]
            if not self._results(room, at, to, table):
                raise RuntimeError("The model could not be evaluated at one of its draws.")

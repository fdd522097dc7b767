"""A density's compiled code, bound to its data."""

import ctypes
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from ecobayes.maths import Array
from ecobayes.sampling import cache, transforms
from ecobayes.sampling.density import Density
from ecobayes.sampling.target import Callback

RESULTS = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_uint64, *[ctypes.c_void_p] * 3)


def _build(density: Density) -> tuple[list[Any], dict[str, int]]:
    """The callbacks, and the number of dimensions of each named result."""
    from ecobayes.sampling import graph
    from ecobayes.sampling.native import graphs

    inputs, logp, results = graph.functions(density)
    free = len(density.free_start()) + len(density.afterwards)
    compiled = [graphs.logp(inputs, free, logp), graphs.results(inputs, free, [*results.values()])]
    return compiled, {name: result.ndim for name, result in results.items()}


class Compiled(Callback):
    """Evaluates a density at points on the sampler's scale, without holding the GIL."""

    def __init__(self, density: Density) -> None:
        start = density.free_start()
        start |= {n: transforms.near(table, start[n]) for n, table in density.bends.items()}
        super().__init__(
            np.concatenate([value.ravel() for value in start.values()]),
            [*(value.shape for value in start.values()), *density.afterwards.values()],
            list(density.inputs().values()),
        )
        self.size_afterwards = sum(int(np.prod(shape)) for shape in density.afterwards.values())
        cache.load(density.graph, density.signature(), partial(_build, density), self.attach)

    def attach(self, addresses: Sequence[int], details: Any, new: bool) -> bool:
        self._results, self._ranks = RESULTS(addresses[1]), details
        return super().attach(addresses, details, new)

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
        source, target, table = points.ctypes.data, out.ctypes.data, self.table.ctypes.data
        for i in range(len(points)):
            at, to = source + i * points.strides[0], target + i * out.strides[0]
            if not self._results(room, at, to, table):
                raise RuntimeError("The model could not be evaluated at one of its draws.")

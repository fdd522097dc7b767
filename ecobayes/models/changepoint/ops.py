"""The numba kernels as PyTensor operations."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numba
import numpy as np
import pytensor.tensor as pt
from pytensor.gradient import disconnected_type
from pytensor.graph import Apply, Op
from pytensor.link.numba.dispatch import numba_funcify

from ecobayes.maths import Array, Tensor
from ecobayes.models.changepoint import conditional, linear, moving
from ecobayes.models.changepoint.linear import BREAK, YEAR_RHO, Sums, add, dot, kernel, zeros

NUDGE = 1e-6


class Kernel(Op):
    """A numba function of a few `leading` arguments and then the fields of `Sums`."""

    __props__ = ()
    function: Callable[..., Any]
    leading: int
    results: tuple[tuple[str, int], ...]  # type and number of dimensions

    def make_node(self, *inputs: Tensor) -> Apply:
        outputs = [pt.tensor(dtype=dtype, shape=[None] * ndim) for dtype, ndim in self.results]
        return Apply(self, [pt.as_tensor(value) for value in inputs], outputs)

    def perform(self, node: Apply, inputs: Sequence[Array], storage: Sequence[list[Any]]) -> None:
        values = _callable(self.function)(*(np.array(value, order="C") for value in inputs))
        for cell, value in zip(storage, values if len(storage) > 1 else [values], strict=True):
            cell[0] = value

    def connection_pattern(self, node: Apply) -> list[list[bool]]:
        """Only the first result has a slope, and not in the data."""
        outputs = range(len(node.outputs))
        return [[i < self.leading and not j for j in outputs] for i in range(len(node.inputs))]

    def pullback(self, inputs: Any, outputs: Any, cotangents: Any) -> list[Tensor]:
        """Unless an operation says otherwise, its other results are those slopes."""
        slopes = [cotangents[0] * slope for slope in outputs[1:]]
        return [*slopes, *(disconnected_type() for _ in inputs[self.leading :])]


_callable, _kernel = functools.cache(numba.njit), functools.cache(kernel)


@numba_funcify.register(Kernel)
def _(op: Kernel, **_: Any) -> Any:
    return _kernel(op.function)


@kernel
def _nudged(parameters: Array, i: int, sums: Sums) -> tuple[Array, float]:
    moved = zeros(1, len(parameters))[0]
    add(moved, 1.0, parameters)
    scale = parameters[i] if i < YEAR_RHO else 1.0
    moved[i] += NUDGE * (10 * (sums.knots[1] - sums.knots[0]) if i == BREAK else scale)
    return moved, moved[i] - parameters[i]


class Evidence(Kernel):
    """The Gaussian model's log evidence, and its slope."""

    leading, results = 1, (("float64", 0), ("float64", 1))

    @staticmethod
    def function(parameters: Array, *data: Array) -> Any:
        sums = Sums(*data)
        total, slope, _, _ = linear.evidence(parameters, sums)
        if len(sums.knots):
            moved, step = _nudged(parameters, BREAK, sums)
            slope[BREAK] = (linear.solve(moved, sums).log_evidence[0] - total) / step
        return np.array(total), slope


class MovingSums(Kernel):
    """See `moving.sums`. `MovingEvidence` accounts for their slopes."""

    leading, results = 0, (("float64", 2), ("float64", 2), ("float64", 2), ("float64", 1))

    @staticmethod
    def function(own: Array, course: Array, table: Array, site: Array, *data: Array) -> Any:
        return moving.sums(own, course, table, site, Sums(*data))


class MovingEvidence(Kernel):
    """`Evidence` when each site has its own break, with slopes in the columns that move."""

    leading, results = 3, (("float64", 0), ("float64", 1), ("float64", 2), ("float64", 1))

    @staticmethod
    def function(
        parameters: Array, own: Array, course: Array, table: Array, site: Array, *data: Array
    ) -> Any:
        total, slope, moments, sites = linear.evidence(parameters, Sums(*data))
        on_own, on_course = moving.slopes(parameters, own, course, table, site, moments, sites)
        return np.array(total), slope, on_own, on_course


class Conditional(Kernel):
    """See `conditional.at_every_candidate`."""

    leading, results = 2, (("float64", 2),)

    @staticmethod
    def function(parameters: Array, z: Array, varying: Array, *data: Array) -> Any:
        return conditional.at_every_candidate(parameters, z, Sums(*data))

    def pullback(self, inputs: Any, outputs: Any, cotangents: Any) -> list[Tensor]:
        slopes = ConditionalSlopes()(outputs[0], cotangents[0], *inputs)
        return [*slopes, *(disconnected_type() for _ in inputs[2:])]


class ConditionalSlopes(Kernel):
    """Exact in z; by differences in the few parameters that are `varying`.

    The slope only steers NUTS, so its small error costs no accuracy.
    """

    leading, results = 0, (("float64", 1), ("float64", 1))

    @staticmethod
    def function(
        here: Array, outer: Array, parameters: Array, z: Array, varying: Array, *data: Array
    ) -> Any:
        sums, outer = Sums(*data), np.ascontiguousarray(outer)
        slope = zeros(1, len(parameters))[0]
        for i in varying:
            moved, step = _nudged(parameters, np.int64(i), sums)
            change = conditional.at_every_candidate(moved, z, sums).reshape(-1)
            add(change, -1.0, here.reshape(-1))
            slope[i] = dot(change, outer.reshape(-1)) / step
        return slope, conditional.slope_in_z(parameters, outer, sums)


class Draw(Kernel):
    """See `conditional.draw`."""

    leading, results = 0, (("float64", 1), ("int64", 0), ("float64", 1))

    @staticmethod
    def function(parameters: Array, z: Array, weights: Array, uniform: Array, *data: Array) -> Any:
        out, chosen, shares = conditional.draw(parameters, z, weights, uniform.item(), Sums(*data))
        return out, np.array(chosen), shares

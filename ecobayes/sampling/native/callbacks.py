"""Turn PyTensor graphs into C callbacks."""

import warnings
from collections.abc import Sequence
from typing import Any
from unittest.mock import patch

import numba
import numpy as np
import pytensor
from numba import types
from numba.core.ccallback import CFunc
from nutpie.compile_pymc import address_as_void_pointer
from pytensor.compile.mode import get_mode
from pytensor.link.numba.dispatch import basic
from pytensor.tensor.math import Dot

from ecobayes.maths import Tensor
from ecobayes.sampling.native import linking, loading

DOUBLES = types.CPointer(types.float64)

# nutpie's signature. A positive result is a divergence.
LOGP_SIGNATURE = types.int64(types.uint64, DOUBLES, DOUBLES, DOUBLES, types.voidptr)
LOGP = """
def callback(size, x_pointer, out_pointer, logp, table_pointer):
    {unpack}
    arguments = ({arguments},)  # numba cannot gather more than 30 inside a try
    try:
        {results}, = graph(*arguments)
    except Exception:
        return 1
    logp[0] = r0.item()
    at = 0
    {write}
    for i in range(at):
        if not np.isfinite(out_pointer[i]):
            return 3
    return 0 if np.isfinite(logp[0]) else 4
"""

# With no room for the values, it gives their shapes.
RESULTS_SIGNATURE = types.int64(types.uint64, DOUBLES, DOUBLES, types.voidptr)
RESULTS = """
def callback(room, x_pointer, out_pointer, table_pointer):
    {unpack}
    {results}, = graph({arguments})
    at = 0
    if room == 0:
        for length in ({shapes}):
            out_pointer[at] = length
            at += 1
        return 1
    {write}
    return 1
"""

_operations: dict[Any, Any] = {}


def compile_logp(inputs: Sequence[Tensor], free: int, outputs: Sequence[Tensor]) -> Any:
    return _compile(LOGP, LOGP_SIGNATURE, inputs, free, outputs, first_written=1)


def compile_results(inputs: Sequence[Tensor], free: int, outputs: Sequence[Tensor]) -> Any:
    return _compile(RESULTS, RESULTS_SIGNATURE, inputs, free, outputs, first_written=0)


def _compile(
    template: str,
    signature: Any,
    inputs: Sequence[Tensor],
    free: int,
    outputs: Sequence[Tensor],
    first_written: int,
) -> Any:
    """A C callback in a form that pickles.

    Its table holds, for each input, a place and then a shape. The place of the first `free`
    inputs is an offset into x; that of the rest is an address.
    """
    lines, at = [], 0
    for i, variable in enumerate(inputs):
        shape = "".join(f"table[{at + 1 + axis}], " for axis in range(variable.ndim))
        place = f"x.ctypes.data + 8 * table[{at}]" if i < free else f"table[{at}]"
        lines.append(f"a{i} = carray(pointer(np.int64({place})), ({shape}), np.{variable.dtype})")
        at += 1 + variable.ndim
    head = [f"table = carray(table_pointer, {at}, np.int64)", "x = carray(x_pointer, 1)"]
    shapes = [f"r{i}.shape[{a}]" for i, out in enumerate(outputs) for a in range(out.ndim)]
    source = template.format(
        unpack="\n    ".join(head + lines),
        arguments=", ".join(f"a{i}" for i in range(len(inputs))),
        results=", ".join(f"r{i}" for i in range(len(outputs))),
        shapes=", ".join([*shapes, "np.int64(0),"]),
        write="\n    ".join(
            f"at = write(r{i}, out_pointer, at)" for i in range(first_written, len(outputs))
        ),
    )
    # With fastmath, one seed gives different draws before and after caching.
    with (
        pytensor.config.change_flags(numba__fastmath=False, numba__cache=False),
        warnings.catch_warnings(action="ignore"),  # advice on speed that no user can act on
    ):
        function = pytensor.function(
            list(inputs),
            [pytensor.Out(out, borrow=True) for out in outputs],
            mode=get_mode("NUMBA").including("local_remove_check_parameter"),
            on_unused_input="ignore",
        )
        scope = {"np": np, "carray": numba.carray, "pointer": address_as_void_pointer}
        scope |= {"graph": _jitted(function.maker.fgraph), "write": _write}
        exec(source, scope)
        return _callback(scope["callback"], signature)


def _jitted(graph: Any) -> Any:
    """PyTensor's numba function for a graph, except that equal operations are compiled once."""

    def shared(op: Any, node: Any, **context: Any) -> tuple[Any, str | None]:
        if isinstance(op, Dot) and all(variable.dtype == "float64" for variable in node.inputs):
            return _product, None
        function, key = basic.numba_funcify_and_cache_key(op, node=node, **context)
        # PyTensor's key names the code only together with the types that it is called on.
        kinds = tuple(variable.type for variable in (*node.inputs, *node.outputs))
        return function if key is None else _operations.setdefault((key, kinds), function), key

    # The arithmetic inside fused operations comes this way too, and is most of what repeats.
    with patch.object(basic, "numba_funcify_ensure_cache", shared):
        return basic.numba_funcify(graph)


def compile_copy() -> Any:
    """nutpie's expand step, reduced to storing the point: results are worked out after tuning."""

    def copy(size: int, _: int, x: Any, out: Any, table: Any) -> int:
        for i in range(size):
            out[i] = x[i]
        return 0

    return _callback(copy, types.int64(types.int64, types.int64, DOUBLES, DOUBLES, types.voidptr))


@linking.on_demand()
def _callback(function: Any, signature: Any) -> Any:
    function.__module__ = loading.__name__  # loading it imports its module, and this one is slow
    callback: Any = CFunc(function, (signature.args, signature.return_type), {}, {})
    return loading.portable(callback._compile_uncached())


@numba.njit(no_cpython_wrapper=True, no_cfunc_wrapper=True)
def _write(array: Any, out: Any, at: int) -> int:
    for value in array.flat:
        out[at] = value
        at += 1
    return at


@numba.njit(no_cpython_wrapper=True, no_cfunc_wrapper=True)
def _product(left: Any, right: Any) -> Any:
    """`left @ right`. PyTensor's own imports PyTensor to find BLAS: 0.4 s in each new process."""
    if right.shape[1] != 1:
        return np.ascontiguousarray(left) @ np.ascontiguousarray(right)
    vector = np.ascontiguousarray(right[:, 0])
    # A design matrix comes as it is or transposed, and is too large to copy.
    if left.strides[0] < left.strides[1]:
        return (vector @ np.ascontiguousarray(left.T)).reshape((len(left), 1))
    return (np.ascontiguousarray(left) @ vector).reshape((len(left), 1))

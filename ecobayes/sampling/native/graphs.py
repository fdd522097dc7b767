"""Turn PyTensor graphs into C callbacks."""

import warnings
from collections.abc import Sequence
from typing import Any

import numba
import numpy as np
import pytensor
from pytensor.link.numba.dispatch import basic

from ecobayes.maths import Tensor
from ecobayes.sampling.native.callbacks import LOGP_SIGNATURE, portable
from ecobayes.sampling.native.pointers import at_address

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
    finite = np.isfinite(logp[0])
    for i in range(at):
        finite &= np.isfinite(out_pointer[i])
    return 0 if finite else 1
"""


def logp(inputs: Sequence[Tensor], free: int, outputs: Sequence[Tensor]) -> Any:
    """A C callback in a form that pickles, from a log density and its gradients.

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
    # numba's iterator misreads a strided array of no dimensions.
    writes = [
        f"at = write(r{i}, out_pointer, at)"
        if out.ndim
        else f"out_pointer[at] = r{i}.item(); at += 1"
        for i, out in enumerate(outputs)
    ]
    source = LOGP.format(
        unpack="\n    ".join(head + lines),
        arguments=", ".join(f"a{i}" for i in range(len(inputs))),
        results=", ".join(f"r{i}" for i in range(len(outputs))),
        write="\n    ".join(writes[1:]),
    )
    # With fastmath, one seed gives different draws before and after caching.
    with (
        pytensor.config.change_flags(numba__fastmath=False, numba__cache=False),
        warnings.catch_warnings(action="ignore"),  # advice on speed that no user can act on
    ):
        function = pytensor.function(
            list(inputs),
            [pytensor.Out(out, borrow=True) for out in outputs],
            mode="NUMBA",
            on_unused_input="ignore",
        )
        scope = {"np": np, "carray": numba.carray, "pointer": at_address}
        scope |= {"graph": basic.numba_funcify(function.maker.fgraph), "write": _write}
        exec(source, scope)
        return portable(scope["callback"], LOGP_SIGNATURE)


@numba.njit(no_cpython_wrapper=True, no_cfunc_wrapper=True)
def _write(array: Any, out: Any, at: int) -> int:
    for value in array.flat:
        out[at] = value
        at += 1
    return at

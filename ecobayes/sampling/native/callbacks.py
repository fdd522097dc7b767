"""Turn numba functions into C callbacks that pickle."""

from typing import Any

from numba import types
from numba.core.ccallback import CFunc
from numba.core.compiler_lock import global_compiler_lock

from ecobayes.sampling.native import loading

DOUBLES = types.CPointer(types.float64)
# nutpie's signature. A positive result is a divergence.
LOGP_SIGNATURE = types.int64(types.uint64, DOUBLES, DOUBLES, DOUBLES, types.voidptr)


@global_compiler_lock
def portable(function: Any, signature: Any) -> Any:
    function.__module__ = loading.__name__  # loading it imports its module, which may be slow
    callback: Any = CFunc(function, (signature.args, signature.return_type), {}, {})
    return loading.portable(callback._compile_uncached())


def copy() -> Any:
    """nutpie's expand step, reduced to storing the point: results are worked out after tuning."""

    def expand(size: int, _: int, x: Any, out: Any, table: Any) -> int:
        for i in range(size):
            out[i] = x[i]
        return 0

    return portable(expand, types.int64(types.int64, types.int64, DOUBLES, DOUBLES, types.voidptr))

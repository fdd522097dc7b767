"""Carry compiled code to another process, which need not import PyTensor."""

from typing import Any

from numba.core.compiler import CompileResult
from numba.core.compiler_lock import global_compiler_lock
from numba.core.environment import Environment
from numba.core.registry import cpu_target
from numba.core.runtime import rtsys


def processor() -> str:
    """What machine code is specific to."""
    return str(cpu_target.target_context.codegen().magic_tuple())


def portable(result: CompileResult) -> Any:
    """A compiled function in a form that pickles."""
    if result.library.has_dynamic_globals:
        raise RuntimeError("The graph holds addresses of this process, so it cannot be cached.")
    *parts, environments = result._reduce()
    return *parts, tuple(map(_rehomed, environments))


def _rehomed(environment: Any) -> Any:
    """Loading code imports the modules that it came from, whose globals it never reads."""
    moved: Any = Environment(globals())
    moved.env_name = environment.env_name
    moved.consts.extend(environment.consts)
    return moved


@global_compiler_lock
def load(code: Any) -> tuple[int, Any]:
    """A compiled callback's address, and the object that keeps it alive."""
    context = cpu_target.target_context
    rtsys.initialize(context)
    result = CompileResult._rebuild(context, *code)
    return result.library.get_pointer_to_function(result.fndesc.llvm_cfunc_wrapper_name), result

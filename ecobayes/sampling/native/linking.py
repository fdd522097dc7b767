"""Spare numba a third of its compile time.

It optimises every function, together with all that it calls, and emits machine code for it. Nearly
all are only ever linked into a caller, so here those steps wait until an address is asked for.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from unittest.mock import patch

import llvmlite.binding as llvm
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target


class _OnDemand(JITCodeLibrary):
    _emitted = False

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout
        for function in module.functions:
            if not function.is_declaration:  # most are, and numba builds passes for each
                passes, builder = self._codegen._function_pass_manager()
                passes.run(function, builder)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        if getattr(self, "_compiled_object", None):  # from numba's cache, with no work to put off
            self._emitted = True
            super()._finalize_final_module()
            return
        # numba fills in a function's environment at once, so that pointer must already exist.
        names = [variable.name for variable in self._final_module.global_variables]
        pointers = [f'@"{name}" = common global ptr null' for name in names if "NumbaEnv" in name]
        self._codegen._add_module(llvm.parse_assembly("\n".join(pointers)))
        self._finalize_dynamic_globals()
        self._finalized = True

    @global_compiler_lock
    def _emit(self) -> None:
        if not self._emitted:
            self._emitted = True
            super()._optimize_final_module()
            super()._finalize_final_module()

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        if any(function.name == name for function in self._final_module.functions):
            self._emit()
        return int(super().get_pointer_to_function(name))

    def _get_compiled_object(self) -> Any:
        self._emit()
        return super()._get_compiled_object()


@contextmanager
def on_demand() -> Iterator[None]:
    """Compile in this way within the block. No other thread compiles meanwhile."""
    generator = cpu_target.target_context.codegen()
    with global_compiler_lock, patch.object(generator, "_library_class", _OnDemand):
        yield

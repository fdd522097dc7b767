"""Bare pointers for numba, which compiles code on them several times faster than on arrays."""

import itertools
from typing import Any

from llvmlite import ir
from numba import types
from numba.core.cgutils import get_or_insert_function
from numba.extending import intrinsic

POINTERS = {"Floats": types.float64, "Integers": types.int64, "Indices": types.uint32}
WORD = ir.IntType(64)
DOUBLES = ir.DoubleType().as_pointer()


def reader(record: Any) -> Any:
    """A numba function from a table to this NamedTuple, whose fields are integers or pointers."""
    fields = [
        types.int64 if kind is int else types.CPointer(POINTERS[kind.__name__])
        for kind in record.__annotations__.values()
    ]
    result = types.NamedTuple(fields, record)

    @intrinsic
    def read(_: Any, table: Any) -> Any:
        def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
            layout = context.get_value_type(result)
            return builder.load(builder.bitcast(arguments[0], layout.as_pointer()), typ=layout)

        return result(table), generate

    return read


def allocator(record: Any) -> Any:
    """A numba function from lengths to this NamedTuple of zeros. Free its first field after use."""
    result = types.NamedUniTuple(types.CPointer(types.float64), len(record._fields), record)

    @intrinsic
    def allocate(_: Any, lengths: Any) -> Any:
        def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
            each = [builder.extract_value(arguments[0], i) for i in range(len(result))]
            *starts, total = itertools.accumulate(each, builder.add, initial=WORD(0))
            calloc = ir.FunctionType(DOUBLES, [WORD, WORD])
            calloc = get_or_insert_function(builder.module, calloc, "calloc")
            memory = builder.call(calloc, [total, WORD(8)])
            return context.make_tuple(builder, result, [builder.gep(memory, [i]) for i in starts])

        return result(lengths), generate

    return allocate


@intrinsic
def free(_: Any, memory: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        signature = ir.FunctionType(ir.VoidType(), [DOUBLES])
        builder.call(get_or_insert_function(builder.module, signature, "free"), arguments)

    return types.void(memory), generate


@intrinsic
def call(_: Any, address: Any, x: Any, gradient: Any, first: Any, logp: Any, table: Any) -> Any:
    """Call a log density of nutpie's signature, on `x` and `gradient` from their place `first`."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        address, x, gradient, first, logp, table = arguments
        signature = ir.FunctionType(WORD, [WORD, DOUBLES, DOUBLES, DOUBLES, WORD])
        vectors = [builder.gep(vector, [first]) for vector in (x, gradient)]
        function = builder.inttoptr(address, signature.as_pointer())
        return builder.call(function, [WORD(0), *vectors, logp, table])

    return types.int64(address, x, gradient, first, logp, table), generate


@intrinsic
def at_address(_: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], context.get_value_type(types.voidptr))

    return types.voidptr(address), generate

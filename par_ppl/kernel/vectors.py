"""Numba intrinsics that treat a row of a matrix as one LLVM vector.

Numba does not keep a row in registers by itself. The vector's width must be known when compiling:
it is the length of the tuple `lanes`, which is part of the signature. A closure over the width
would defeat numba's disk cache.
"""

from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

FAST = ("reassoc", "contract", "nsz")  # no `nnan`: a NaN must reach the loss, to be reported


def _row(context: Any, builder: Any, types: Any, values: Any, at: int) -> Any:
    """A pointer to a row: argument `at` is the matrix, the next is the index, the last is `lanes`."""
    width = len(types[-1])
    data = context.make_array(types[at])(context, builder, values[at]).data
    start = builder.gep(data, [builder.mul(values[at + 1], values[at + 1].type(width))])
    vector = ir.VectorType(context.get_value_type(types[at].dtype), width)
    return builder.bitcast(start, vector.as_pointer())


@intrinsic
def dot(_: Any, a: Any, i: Any, b: Any, j: Any, lanes: Any) -> Any:
    """a[i] · b[j]"""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        left, right = (builder.load(_row(context, builder, signature.args, values, n), align=4) for n in (0, 2))
        scalar = left.type.element
        reduce = cgutils.get_or_insert_function(
            builder.module,
            ir.FunctionType(scalar, [scalar, left.type]),
            f"llvm.vector.reduce.fadd.v{len(lanes)}f{a.dtype.bitwidth}",
        )
        return builder.call(reduce, [scalar(0), builder.fmul(left, right, flags=FAST)], fastmath=FAST)

    return a.dtype(a, numba.int64, b, numba.int64, lanes), emit


@intrinsic
def add_scaled(_: Any, a: Any, i: Any, b: Any, j: Any, scale: Any, lanes: Any) -> Any:
    """a[i] += scale * b[j]"""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        target, source = (_row(context, builder, signature.args, values, n) for n in (0, 2))
        term = builder.load(source, align=4)
        lane = builder.insert_element(term.type(ir.Undefined), values[4], ir.IntType(32)(0))
        spread = builder.shuffle_vector(lane, lane, ir.VectorType(ir.IntType(32), len(lanes))(None))
        term = builder.fmul(term, spread, flags=FAST)
        builder.store(builder.fadd(builder.load(target, align=4), term, flags=FAST), target, align=4)

    return numba.void(a, numba.int64, b, numba.int64, a.dtype, lanes), emit


@intrinsic
def prefetch(_: Any, a: Any, i: Any, lanes: Any) -> Any:
    """Start to bring a[i] into the cache."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        byte, flag = ir.IntType(8).as_pointer(), ir.IntType(32)
        start = builder.bitcast(_row(context, builder, signature.args, values, 0), byte)
        hint = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(ir.VoidType(), [byte, flag, flag, flag]), "llvm.prefetch.p0"
        )
        for offset in range(0, len(lanes) * a.dtype.bitwidth // 8, 64):
            builder.call(hint, [builder.gep(start, [flag(offset)]), flag(1), flag(3), flag(1)])

    return numba.void(a, numba.int64, lanes), emit

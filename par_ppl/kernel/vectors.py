"""A row of a matrix as LLVM vectors, for numba, which does not keep a row in registers by itself.

The width must be known when compiling: it is 8 times the length of the tuple `eights`, which is part of the
signature. A closure over the width would defeat numba's disk cache. That cache does not watch this
file: after an edit here, delete it from __pycache__.
"""

from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

FAST = ("reassoc", "contract", "nsz")  # no `nnan`: a NaN must reach the loss, to be reported


class Row(numba.types.Type):
    def __init__(self, dtype: Any, width: int) -> None:
        self.dtype, self.width = dtype, width
        self.lanes = 8 if width % 16 else 16  # of each vector; as one long vector, most widths run 3 times slower
        super().__init__(f"Row({dtype}, {width})")


@register_model(Row)
class _RowModel(models.PrimitiveModel):
    def __init__(self, manager: Any, row: Row) -> None:
        vector = ir.VectorType(manager.lookup(row.dtype).get_value_type(), row.lanes)
        super().__init__(manager, row, ir.ArrayType(vector, row.width // row.lanes))


def _pointers(context: Any, builder: Any, matrix_type: Any, matrix: Any, index: Any, row: Row) -> list[Any]:
    data = context.make_array(matrix_type)(context, builder, matrix).data
    start = builder.gep(data, [builder.mul(index, index.type(row.width))])
    first = builder.bitcast(start, context.get_value_type(row).element.as_pointer())
    return [builder.gep(first, [index.type(n)]) for n in range(row.width // row.lanes)]


@intrinsic
def zeros(_: Any, matrix: Any, eights: Any) -> Any:
    row = Row(matrix.dtype, 8 * len(eights))
    return row(matrix, eights), lambda context, *_: context.get_value_type(row)(None)


@intrinsic
def load(_: Any, matrix: Any, index: Any, eights: Any) -> Any:
    row = Row(matrix.dtype, 8 * len(eights))

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        pointers = _pointers(context, builder, matrix, values[0], values[1], row)
        return cgutils.pack_array(builder, [builder.load(pointer, align=4) for pointer in pointers])

    return row(matrix, numba.int64, eights), emit


@intrinsic
def store(_: Any, matrix: Any, index: Any, row: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        for n, pointer in enumerate(_pointers(context, builder, matrix, values[0], values[1], row)):
            builder.store(builder.extract_value(values[2], n), pointer, align=4)

    return numba.void(matrix, numba.int64, row), emit


@intrinsic
def prefetch(_: Any, matrix: Any, index: Any, eights: Any) -> Any:
    """Start to fetch a row into the cache."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        for pointer in _pointers(context, builder, matrix, values[0], values[1], Row(matrix.dtype, 8 * len(eights))):
            arguments = [builder.bitcast(pointer, cgutils.voidptr_t), *map(ir.IntType(32), (0, 3, 1))]
            kind = ir.FunctionType(ir.VoidType(), [argument.type for argument in arguments])
            builder.call(cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"), arguments)

    return numba.void(matrix, numba.int64, eights), emit


def _lanewise(operation: Callable[..., Any], *types: Any) -> Any:
    """An intrinsic that applies `operation(builder, *vectors)` along rows. Any but the first may be a number."""

    def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
        first = cgutils.unpack_tuple(builder, values[0])

        def vectors(kind: Any, value: Any) -> list[Any]:
            if isinstance(kind, Row):
                return cgutils.unpack_tuple(builder, value)
            lane = builder.insert_element(first[0].type(ir.Undefined), value, ir.IntType(32)(0))
            return [builder.shuffle_vector(lane, lane, ir.VectorType(ir.IntType(32), types[0].lanes)(None))] * len(
                first
            )

        return cgutils.pack_array(
            builder, [operation(builder, *x) for x in zip(*map(vectors, types, values, strict=True), strict=True)]
        )

    return types[0](*(kind if isinstance(kind, Row) else types[0].dtype for kind in types)), emit


@intrinsic
def add(_: Any, a: Any, b: Any) -> Any:
    return _lanewise(lambda builder, x, y: builder.fadd(x, y), a, b)


@intrinsic
def multiply(_: Any, a: Any, b: Any) -> Any:
    return _lanewise(lambda builder, x, y: builder.fmul(x, y, flags=FAST), a, b)


@intrinsic
def divide(_: Any, a: Any, b: Any) -> Any:
    return _lanewise(lambda builder, x, y: builder.fdiv(x, y), a, b)


@intrinsic
def multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c"""
    return _lanewise(lambda builder, x, y, z: builder.fadd(builder.fmul(x, y, flags=FAST), z, flags=FAST), a, b, c)


def _layout(row: Row) -> tuple[Any, int, int]:
    """A vector of integers as wide as the row's numbers; their mantissa's bits; and their exponent's bias."""
    info = np.finfo(str(row.dtype))
    return ir.VectorType(ir.IntType(info.bits), row.lanes), info.nmant, info.maxexp - 1


@intrinsic
def mantissa(_: Any, a: Any) -> Any:
    """From 1 up to 2; or NaN, where `a` is."""
    whole, bits, bias = _layout(a)

    def operation(builder: Any, x: Any) -> Any:
        digits = builder.or_(builder.and_(builder.bitcast(x, whole), whole(2**bits - 1)), whole(bias << bits))
        return builder.select(builder.fcmp_ordered("ord", x, x), builder.bitcast(digits, x.type), x)

    return _lanewise(operation, a)


@intrinsic
def exponent(_: Any, a: Any) -> Any:
    whole, bits, bias = _layout(a)

    def operation(builder: Any, x: Any) -> Any:
        return builder.sitofp(builder.sub(builder.lshr(builder.bitcast(x, whole), whole(bits)), whole(bias)), x.type)

    return _lanewise(operation, a)


@intrinsic
def power_of_two(_: Any, a: Any) -> Any:
    """Of whole numbers up to 0. It is 0 past half the type's range, since products with it would be slow subnormals."""
    whole, bits, bias = _layout(a)

    def operation(builder: Any, x: Any) -> Any:
        power = builder.shl(builder.add(builder.fptosi(x, whole), whole(bias)), whole(bits))
        return builder.select(
            builder.fcmp_ordered(">", x, x.type(-bias / 2)), builder.bitcast(power, x.type), x.type(0.0)
        )

    return _lanewise(operation, a)


def _folded(operation: Callable[[Any, Any, Any], Any], row: Row) -> Any:
    """An intrinsic that combines all of a row's numbers, by `operation(builder, x, y)` on vectors."""

    def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
        vector = reduce(partial(operation, builder), cgutils.unpack_tuple(builder, values[0]))
        for bit in reversed(range(row.lanes.bit_length() - 1)):
            partners = ir.VectorType(ir.IntType(32), row.lanes)([lane ^ (1 << bit) for lane in range(row.lanes)])
            vector = operation(builder, vector, builder.shuffle_vector(vector, vector, partners))
        return builder.extract_element(vector, ir.IntType(32)(0))

    return row.dtype(row), emit


@intrinsic
def total(_: Any, a: Any) -> Any:
    return _folded(lambda builder, x, y: builder.fadd(x, y, flags=FAST), a)


@intrinsic
def largest(_: Any, a: Any) -> Any:
    return _folded(lambda builder, x, y: builder.select(builder.fcmp_ordered(">", x, y), x, y), a)


@numba.njit(inline="always")
def dot(a: Any, b: Any) -> Any:
    return total(multiply(a, b))

"""A row of a matrix as one LLVM vector, for numba, which does not keep a row in registers by itself.

The width must be known when compiling: it is the length of the tuple `lanes`, which is part of the
signature. A closure over the width would defeat numba's disk cache.
"""

from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

FAST = ("reassoc", "contract", "nsz")  # no `nnan`: a NaN must reach the loss, to be reported


class Vector(numba.types.Type):
    def __init__(self, dtype: Any, width: int) -> None:
        self.dtype, self.width = dtype, width
        super().__init__(f"Vector({dtype}, {width})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, ir.VectorType(manager.lookup(vector.dtype).get_value_type(), vector.width))


def _row(context: Any, builder: Any, matrix_type: Any, matrix: Any, index: Any, vector: Vector) -> Any:
    data = context.make_array(matrix_type)(context, builder, matrix).data
    start = builder.gep(data, [builder.mul(index, index.type(vector.width))])
    return builder.bitcast(start, context.get_value_type(vector).as_pointer())


@intrinsic
def zeros(_: Any, matrix: Any, lanes: Any) -> Any:
    vector = Vector(matrix.dtype, len(lanes))
    return vector(matrix, lanes), lambda context, *_: context.get_value_type(vector)(None)


@intrinsic
def load(_: Any, matrix: Any, index: Any, lanes: Any) -> Any:
    vector = Vector(matrix.dtype, len(lanes))

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.load(_row(context, builder, matrix, values[0], values[1], vector), align=4)

    return vector(matrix, numba.int64, lanes), emit


@intrinsic
def store(_: Any, matrix: Any, index: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        builder.store(values[2], _row(context, builder, matrix, values[0], values[1], vector), align=4)

    return numba.void(matrix, numba.int64, vector), emit


@intrinsic
def dot(_: Any, a: Any, b: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        scalar = values[0].type.element
        reduce = cgutils.get_or_insert_function(
            builder.module,
            ir.FunctionType(scalar, [scalar, values[0].type]),
            f"llvm.vector.reduce.fadd.v{a.width}f{a.dtype.bitwidth}",
        )
        return builder.call(reduce, [scalar(0), builder.fmul(*values, flags=FAST)], fastmath=FAST)

    return a.dtype(a, b), emit


@intrinsic
def add_scaled(_: Any, a: Any, scale: Any, b: Any) -> Any:
    """a + scale * b"""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        lane = builder.insert_element(values[0].type(ir.Undefined), values[1], ir.IntType(32)(0))
        spread = builder.shuffle_vector(lane, lane, ir.VectorType(ir.IntType(32), a.width)(None))
        return builder.fadd(values[0], builder.fmul(spread, values[2], flags=FAST), flags=FAST)

    return a(a, a.dtype, b), emit

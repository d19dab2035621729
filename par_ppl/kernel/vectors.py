"""A row of a matrix as LLVM vectors, for numba, which does not keep a row in registers by itself.

The width must be known when compiling: it is the length of the tuple `lanes`, which is part of the
signature. A closure over the width would defeat numba's disk cache. That cache does not watch this
file: after an edit here, touch sweep.py.
"""

from functools import reduce
from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

FAST = ("reassoc", "contract", "nsz")  # no `nnan`: a NaN must reach the loss, to be reported
LANES = 8  # a row is cut into vectors of this length; as one long vector, most widths run 3 times slower


class Row(numba.types.Type):
    def __init__(self, dtype: Any, width: int) -> None:
        self.dtype, self.width = dtype, width
        super().__init__(f"Row({dtype}, {width})")


@register_model(Row)
class _RowModel(models.PrimitiveModel):
    def __init__(self, manager: Any, row: Row) -> None:
        vector = ir.VectorType(manager.lookup(row.dtype).get_value_type(), LANES)
        super().__init__(manager, row, ir.ArrayType(vector, row.width // LANES))


def _pointers(context: Any, builder: Any, matrix_type: Any, matrix: Any, index: Any, row: Row) -> list[Any]:
    data = context.make_array(matrix_type)(context, builder, matrix).data
    start = builder.gep(data, [builder.mul(index, index.type(row.width))])
    first = builder.bitcast(start, context.get_value_type(row).element.as_pointer())
    return [builder.gep(first, [index.type(n)]) for n in range(row.width // LANES)]


def _pairs(builder: Any, a: Any, b: Any) -> Any:
    return zip(cgutils.unpack_tuple(builder, a), cgutils.unpack_tuple(builder, b), strict=True)


@intrinsic
def zeros(_: Any, matrix: Any, lanes: Any) -> Any:
    row = Row(matrix.dtype, len(lanes))
    return row(matrix, lanes), lambda context, *_: context.get_value_type(row)(None)


@intrinsic
def load(_: Any, matrix: Any, index: Any, lanes: Any) -> Any:
    row = Row(matrix.dtype, len(lanes))

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        pointers = _pointers(context, builder, matrix, values[0], values[1], row)
        return cgutils.pack_array(builder, [builder.load(pointer, align=4) for pointer in pointers])

    return row(matrix, numba.int64, lanes), emit


@intrinsic
def store(_: Any, matrix: Any, index: Any, row: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        for n, pointer in enumerate(_pointers(context, builder, matrix, values[0], values[1], row)):
            builder.store(builder.extract_value(values[2], n), pointer, align=4)

    return numba.void(matrix, numba.int64, row), emit


@intrinsic
def dot(_: Any, a: Any, b: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        products = [builder.fmul(x, y, flags=FAST) for x, y in _pairs(builder, *values)]
        vector = reduce(lambda x, y: builder.fadd(x, y, flags=FAST), products)
        scalar = vector.type.element
        add_up = cgutils.get_or_insert_function(
            builder.module,
            ir.FunctionType(scalar, [scalar, vector.type]),
            f"llvm.vector.reduce.fadd.v{LANES}f{a.dtype.bitwidth}",
        )
        return builder.call(add_up, [scalar(0), vector], fastmath=FAST)

    return a.dtype(a, b), emit


@intrinsic
def add_scaled(_: Any, a: Any, scale: Any, b: Any) -> Any:
    """a + scale * b"""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        lane = builder.insert_element(values[0].type.element(ir.Undefined), values[1], ir.IntType(32)(0))
        spread = builder.shuffle_vector(lane, lane, ir.VectorType(ir.IntType(32), LANES)(None))
        pairs = _pairs(builder, values[0], values[2])
        sums = [builder.fadd(x, builder.fmul(spread, y, flags=FAST), flags=FAST) for x, y in pairs]
        return cgutils.pack_array(builder, sums)

    return a(a, a.dtype, b), emit

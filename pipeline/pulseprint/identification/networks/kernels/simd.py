"""Vector registers for numba, whose own vectoriser leaves such short loops in memory.

A value is a stack of rows, each of `LANES` float32 numbers in one register. Arithmetic goes row by
row, and a single row or a plain number is repeated to fit. Arrays are flat and contiguous, and
counts of rows are constants. LLVM lowers all this to whatever vectors the processor has.
"""

import operator
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from pulseprint.files.arrays import Array, FloatArray
from pulseprint.identification.networks.kernels.compiling import compiled

LANES = 16 if binding.get_host_cpu_features().get("avx512f") else 8
LINE = 16  # numbers in a cache line
_ROW = ir.VectorType(ir.FloatType(), LANES)
_FUSE = ("contract",)
_intrinsic: Any = intrinsic(prefer_literal=True)


@compiled
def aligned(size: int) -> Array:
    """An empty array that starts on a cache line."""
    space = np.empty(size + LINE, np.float32)
    first = -np.intp(space.ctypes.data) // 4 % LINE
    return space[first : first + size]


@compiled
def scratch(size: int) -> Array:
    space = aligned(size)
    for index in range(size):
        space[index] = 0
    return space


class Rows(types.Type):
    def __init__(self, count: int) -> None:
        self.count = count
        super().__init__(f"Rows({count})")


@register_model(Rows)
class _RowsModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Rows) -> None:
        super().__init__(manager, kind, ir.ArrayType(_ROW, kind.count))


def _repeated(builder: Any, number: Any) -> Any:
    first = builder.insert_element(_ROW(None), number, cgutils.int32_t(0))
    return builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, LANES)(None))


def _lowered(count: int, kinds: tuple[Any, ...], emit: Callable[..., Any]) -> Any:
    """An intrinsic that gives `count` rows, or nothing, from `emit(builder, *arguments)`.

    `emit` gets rows as a list, a float as one row, and an array as its data pointer and size.
    """

    def unpacked(context: Any, builder: Any, kind: Any, value: Any) -> Any:
        if isinstance(kind, Rows):
            return cgutils.unpack_tuple(builder, value, kind.count)
        if isinstance(kind, types.Float):
            return [_repeated(builder, context.cast(builder, value, kind, types.float32))]
        if isinstance(kind, types.Array):
            assert (kind.dtype, kind.layout) == (types.float32, "C")
            array = context.make_array(kind)(context, builder, value)
            return array.data, array.nitems
        return context.cast(builder, value, kind, types.intp)

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        arguments = [unpacked(context, builder, *each) for each in zip(kinds, values, strict=True)]
        rows = emit(builder, *arguments)
        return cgutils.pack_array(builder, rows) if count else context.get_dummy_value()

    return (Rows(count) if count else types.void)(*kinds), generate


def _each_row(
    builder: Any, array: Any, start: Any, step: Any, count: int, spare: Any, visit: Any
) -> None:
    """Call `visit(index, pointer)` for each row. A `spare` stands in for rows outside the array."""
    data, size = array
    offsets = [builder.add(start, builder.mul(step, step.type(index))) for index in range(count)]
    pointers = [builder.bitcast(builder.gep(data, [at]), _ROW.as_pointer()) for at in offsets]
    inside = [builder.icmp_unsigned("<", at, size) for at in offsets]
    all_inside = builder.and_(inside[0], inside[-1]) if spare else cgutils.true_bit
    with builder.if_else(all_inside, likely=True) as (whole, edge):
        with whole:
            for index, pointer in enumerate(pointers):
                visit(index, pointer)
        with edge:
            for index, pointer in enumerate(pointers if spare else []):
                visit(index, builder.select(inside[index], pointer, spare))


def _reader(padded: bool = False, numbers: bool = False) -> Any:
    @_intrinsic
    def read(_: Any, array: Any, start: Any, step: Any, count: Any) -> Any:
        def emit(builder: Any, source: Any, first: Any, stride: Any, _: Any) -> Any:
            rows = [cgutils.alloca_once(builder, _ROW) for _ in range(count.literal_value)]

            def visit(index: int, pointer: Any) -> None:
                if numbers:
                    number = builder.load(builder.bitcast(pointer, _ROW.element.as_pointer()))
                    builder.store(_repeated(builder, number), rows[index])
                else:
                    builder.store(builder.load(pointer, align=4), rows[index])

            spare = padded and cgutils.global_constant(builder, "zero_row", _ROW(None))
            _each_row(builder, source, first, stride, len(rows), spare, visit)
            return list(map(builder.load, rows))

        return _lowered(count.literal_value, (array, start, step, count), emit)

    return read


def _writer(clipped: bool = False) -> Any:
    @_intrinsic
    def write(_: Any, array: Any, start: Any, step: Any, rows: Any) -> Any:
        def emit(builder: Any, target: Any, first: Any, stride: Any, values: Any) -> None:
            def visit(index: int, pointer: Any) -> None:
                builder.store(values[index], pointer, align=4)

            spare = clipped and cgutils.alloca_once(builder, _ROW)
            _each_row(builder, target, first, stride, len(values), spare, visit)

        return _lowered(0, (array, start, step, rows), emit)

    return write


# Each takes (array, start, step, count), with rows in place of the count when writing.
load, store = _reader(), _writer()
load_padded, store_clipped = _reader(padded=True), _writer(clipped=True)  # safe past either end
broadcast = _reader(numbers=True)  # each row repeats one number


@_intrinsic
def zeros(_: Any, count: Any) -> Any:
    return _lowered(count.literal_value, (count,), lambda *_: [_ROW(None)] * count.literal_value)


def _row_by_row(operation: Callable[..., Any]) -> Any:
    @_intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        count = max(getattr(left, "count", 1), getattr(right, "count", 1))

        def emit(builder: Any, *sides: Any) -> Any:
            pairs = zip(*(rows * (count // len(rows)) for rows in sides), strict=True)
            return [operation(builder, *pair) for pair in pairs]

        return _lowered(count, (left, right), emit)

    return apply


# Keeps a NaN in its second argument.
maximum = _row_by_row(lambda b, x, y: b.select(b.fcmp_ordered(">", x, y), x, y))
where_positive = _row_by_row(lambda b, x, y: b.select(b.fcmp_ordered(">", x, _ROW(0)), y, _ROW(0)))


def _overload(symbol: Any, instruction: str) -> None:
    apply = _row_by_row(lambda builder, x, y: getattr(builder, instruction)(x, y, flags=_FUSE))

    @overload(symbol, jit_options={"forceinline": True})
    def _(left: Any, right: Any) -> Any:
        def implementation(left: Any, right: Any) -> Any:
            return apply(left, right)

        return implementation if isinstance(left, Rows) else None


_overload(operator.add, "fadd")
_overload(operator.sub, "fsub")
_overload(operator.mul, "fmul")


def linear_map(*matrices: FloatArray) -> Any:
    """Rows to rows, by each constant matrix in turn. Zeros cost nothing, and ones an addition."""

    def combined(builder: Any, factors: Any, rows: Any) -> Any:
        terms = sorted(zip(factors, rows, strict=True), key=lambda term: abs(term[0]) != 1)
        products = [builder.fmul(row, _ROW(float(by)), flags=_FUSE) for by, row in terms if by]
        return reduce(lambda x, y: builder.fadd(x, y, flags=_FUSE), products)

    def emit(builder: Any, rows: Any) -> Any:
        for matrix in matrices:
            rows = [combined(builder, factors, rows) for factors in matrix]
        return rows

    @_intrinsic
    def apply(_: Any, rows: Any) -> Any:
        return _lowered(len(matrices[-1]), (rows,), emit)

    return apply


@_intrinsic
def prefetch(_: Any, array: Any, at: Any) -> Any:
    """Ask for the cache line that holds `array[at]`. Safe past either end."""

    def emit(builder: Any, source: Any, offset: Any) -> None:
        line = builder.bitcast(builder.gep(source[0], [offset]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [line.type, *[cgutils.int32_t] * 3])
        hint = builder.module.declare_intrinsic("llvm.prefetch", [line.type], kind)
        builder.call(hint, [line, *map(cgutils.int32_t, (0, 3, 1))])

    return _lowered(0, (array, at), emit)

"""Vector registers for numba, whose own vectoriser leaves such short loops in memory.

A value is a stack of rows, each of `LANES` float32 numbers in one register. Arithmetic goes row by
row, and a single row or a plain number is repeated to fit. Arrays are flat and contiguous, and
counts of rows are constants. LLVM lowers all this to whatever vectors the processor has.
"""

import operator
import zlib
from collections.abc import Callable
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from pulseprint.files.arrays import Array, FloatArray

LANES = 16 if binding.get_host_cpu_features().get("avx512f") else 8
_ROW = ir.VectorType(ir.FloatType(), LANES)
_FUSE = ("contract",)
_SOURCES = zlib.crc32(b"".join(map(Path.read_bytes, sorted(Path(__file__).parent.glob("*.py")))))

inlined = njit(forceinline=True, error_model="numpy", no_cpython_wrapper=True)


def compiled(function: Callable[..., Any]) -> Any:
    """numba's cache watches only the function's own file, so the others join its name."""
    function.__qualname__ += f"_{_SOURCES:08x}"
    return njit(cache=True, nogil=True, error_model="numpy")(function)


@compiled
def aligned(size: int) -> Array:
    """An empty array that starts on a cache line."""
    space = np.empty(size + 16, np.float32)
    first = -np.intp(space.ctypes.data) // 4 % 16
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


def _pointers(builder: Any, array: Any, start: Any, step: Any, count: int, spare: Any) -> Any:
    """Where each row lies. With a `spare` row, that stands in for those outside the array."""
    data, size = array
    for index in range(count):
        offset = builder.add(start, builder.mul(step, step.type(index)))
        pointer = builder.bitcast(builder.gep(data, [offset]), _ROW.as_pointer())
        if spare:
            pointer = builder.select(builder.icmp_unsigned("<", offset, size), pointer, spare)
        yield pointer


def _reader(padded: bool = False, numbers: bool = False) -> Any:
    @intrinsic(prefer_literal=True)
    def read(_: Any, array: Any, start: Any, step: Any, count: Any) -> Any:
        def emit(builder: Any, source: Any, first: Any, stride: Any, _: Any) -> Any:
            spare = padded and cgutils.global_constant(builder, "zero_row", _ROW(None))
            pointers = _pointers(builder, source, first, stride, count.literal_value, spare)
            if numbers:
                scalars = (builder.bitcast(each, _ROW.element.as_pointer()) for each in pointers)
                return [_repeated(builder, builder.load(each)) for each in scalars]
            return [builder.load(each, align=4) for each in pointers]

        return _lowered(count.literal_value, (array, start, step, count), emit)

    return read


def _writer(clipped: bool = False) -> Any:
    @intrinsic
    def write(_: Any, array: Any, start: Any, step: Any, rows: Any) -> Any:
        def emit(builder: Any, target: Any, first: Any, stride: Any, values: Any) -> None:
            spare = clipped and cgutils.alloca_once(builder, _ROW)
            pointers = _pointers(builder, target, first, stride, rows.count, spare)
            for value, pointer in zip(values, pointers, strict=True):
                builder.store(value, pointer, align=4)

        return _lowered(0, (array, start, step, rows), emit)

    return write


# Each takes (array, start, step, count), with rows in place of the count when writing.
load, store = _reader(), _writer()
load_padded, store_clipped = _reader(padded=True), _writer(clipped=True)  # safe past either end
broadcast = _reader(numbers=True)  # each row repeats one number


@intrinsic(prefer_literal=True)
def zeros(_: Any, count: Any) -> Any:
    return _lowered(count.literal_value, (count,), lambda *_: [_ROW(None)] * count.literal_value)


def _row_by_row(operation: Callable[..., Any]) -> Any:
    @intrinsic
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

    @intrinsic
    def apply(_: Any, rows: Any) -> Any:
        return _lowered(len(matrices[-1]), (rows,), emit)

    return apply

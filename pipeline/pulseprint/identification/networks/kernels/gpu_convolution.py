"""The GPU's convolutions. A row's three samples lie side by side, so each is one matrix product."""

import triton
import triton.language as tl

from pulseprint.identification.networks.kernels.interface import FILTERS

WIDTH = tl.constexpr(FILTERS)


@triton.jit
def _windows(maps, row, rows, LENGTH: tl.constexpr, CHANNELS: tl.constexpr, TAPS: tl.constexpr):
    """Shape (rows, TAPS): the samples before, at and after each row, with zeros past a pulse."""
    tap = tl.arange(0, TAPS)[None, :]
    place = row % LENGTH - 1 + tap // CHANNELS
    inside = (row < rows) & (tap < 3 * CHANNELS) & (place >= 0) & (place < LENGTH)
    return tl.load(maps + (row.to(tl.int64) - 1) * CHANNELS + tap, inside, 0.0)


@triton.jit
def _rows(block, BLOCK: tl.constexpr):
    return block * BLOCK + tl.arange(0, BLOCK)[:, None]


@triton.jit
def convolve(
    maps,
    weight,
    out,
    rows,
    STRIDE: tl.constexpr,
    BACKWARD: tl.constexpr,
    LENGTH: tl.constexpr,
    CHANNELS: tl.constexpr,
    TAPS: tl.constexpr,
    BLOCK: tl.constexpr,
):
    """`weight` is (output, input, 3), with outputs `STRIDE` apart. `BACKWARD` transposes it."""
    tap, column = tl.arange(0, TAPS)[:, None], tl.arange(0, WIDTH)[None, :]
    if BACKWARD:
        at = tap % CHANNELS * STRIDE + column * 3 + 2 - tap // CHANNELS
    else:
        at = column * STRIDE + tap % CHANNELS * 3 + tap // CHANNELS
    filters = tl.load(weight + at, tap < 3 * CHANNELS, 0.0).to(maps.dtype.element_ty)
    for block in range(tl.program_id(0), tl.cdiv(rows, BLOCK), tl.num_programs(0)):
        row = _rows(block, BLOCK)
        result = tl.dot(_windows(maps, row, rows, LENGTH, CHANNELS, TAPS), filters)
        tl.store(out + row.to(tl.int64) * WIDTH + column, result, row < rows)


@triton.jit
def correlate(
    maps,
    gradient,
    parts,
    rows,
    LENGTH: tl.constexpr,
    CHANNELS: tl.constexpr,
    TAPS: tl.constexpr,
    BLOCK: tl.constexpr,
):
    """Each program's part of the weight's gradient. Atomic sums would not be reproducible."""
    tap, column = tl.arange(0, TAPS)[:, None], tl.arange(0, WIDTH)[None, :]
    total = tl.zeros((TAPS, WIDTH), tl.float32)
    for block in range(tl.program_id(0), tl.cdiv(rows, BLOCK), tl.num_programs(0)):
        row = _rows(block, BLOCK)
        windows = _windows(maps, row, rows, LENGTH, CHANNELS, TAPS)
        outputs = tl.load(gradient + row.to(tl.int64) * WIDTH + column, row < rows, 0.0)
        total = tl.dot(tl.trans(windows), outputs.to(windows.dtype), total)
    at = (tl.program_id(0) * 3 * CHANNELS + tap) * WIDTH + column
    tl.store(parts + at, total, tap < 3 * CHANNELS)


@triton.jit
def add_parts(parts, weight, CHANNELS: tl.constexpr, PROGRAMS: tl.constexpr):
    """A program sums one tap of one input, into the layout (output, input, 3)."""
    tap, column = tl.program_id(0), tl.arange(0, WIDTH)
    at = (tl.arange(0, PROGRAMS)[:, None] * 3 * CHANNELS + tap) * WIDTH + column[None, :]
    place = (column * CHANNELS + tap % CHANNELS) * 3 + tap // CHANNELS
    tl.store(weight + place, tl.sum(tl.load(parts + at), 0))

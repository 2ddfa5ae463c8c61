"""The GPU's convolutions. A row's three samples lie side by side, so each is one matrix product."""

import triton
import triton.language as tl
from triton.language import constexpr, tensor

from pulseprint.identification.networks.kernels.gpu_rows import (
    WIDTH,
    block_of,
    channels,
    leave_sums,
    store,
)


@triton.jit
def _windows(
    maps: tensor, row: tensor, rows: tensor, LENGTH: constexpr, CHANNELS: constexpr, TAPS: constexpr
) -> tensor:
    """Shape (rows, TAPS): the samples before, at and after each row, with zeros past a pulse."""
    tap = tl.arange(0, TAPS)[None, :]
    place = row % LENGTH - 1 + tap // CHANNELS
    inside = (row < rows) & (tap < 3 * CHANNELS) & (place >= 0) & (place < LENGTH)
    return tl.load(maps + (row.to(tl.int64) - 1) * CHANNELS + tap, inside, 0.0)


@triton.jit
def _filters(
    weight: tensor, STRIDE: constexpr, CHANNELS: constexpr, TAPS: constexpr, BACKWARD: constexpr
) -> tensor:
    """Shape (TAPS, outputs), from (output, input, 3) with outputs `STRIDE` apart.

    The `BACKWARD` filters take the gradient of the outputs to that of the inputs.
    """
    at = tl.arange(0, TAPS)[None, :]
    channel, tap = at // (TAPS // CHANNELS), at % (TAPS // CHANNELS)
    place = tl.arange(0, WIDTH)[:, None] * STRIDE + channel * 3 + (2 - tap if BACKWARD else tap)
    filters = tl.load(weight + place, tap < 3, 0.0).reshape(WIDTH, CHANNELS, TAPS // CHANNELS)
    filters = filters.permute(2, 0, 1) if BACKWARD else filters.permute(2, 1, 0)
    return filters.reshape(TAPS, WIDTH)


@triton.jit
def _apply(
    maps: tensor,
    filters: tensor,
    out: tensor,
    parts: tensor,
    rows: tensor,
    first: tensor,
    step: tensor,
    LENGTH: constexpr,
    CHANNELS: constexpr,
    BLOCK: constexpr,
) -> None:
    """With `parts`, leaves there the sums of the results and of their squares."""
    filters = filters.to(maps.dtype.element_ty)
    total, squares = tl.zeros((BLOCK, WIDTH), tl.float32), tl.zeros((BLOCK, WIDTH), tl.float32)
    for block in range(first, tl.cdiv(rows, BLOCK), step):
        row = block_of(block, BLOCK)
        result = tl.dot(_windows(maps, row, rows, LENGTH, CHANNELS, filters.shape[0]), filters)
        result = store(out, row, result, row < rows)
        total += result
        squares += result * result
    if parts is not None:
        leave_sums(parts, total, squares)


@triton.jit
def convolve(
    maps: tensor,
    weight: tensor,
    out: tensor,
    parts: tensor,
    rows: tensor,
    STRIDE: constexpr,
    LENGTH: constexpr,
    CHANNELS: constexpr,
    TAPS: constexpr,
    BLOCK: constexpr,
) -> None:
    filters = _filters(weight, STRIDE, CHANNELS, TAPS, False)
    _apply(
        maps,
        filters,
        out,
        parts,
        rows,
        tl.program_id(0),
        tl.num_programs(0),
        LENGTH,
        CHANNELS,
        BLOCK,
    )


@triton.jit
def convolve_back(
    maps: tensor,
    weight: tensor,
    gradient: tensor,
    to_maps: tensor,
    parts: tensor,
    rows: tensor,
    STRIDE: constexpr,
    LENGTH: constexpr,
    CHANNELS: constexpr,
    TAPS: constexpr,
    PROGRAMS: constexpr,
    BLOCK: constexpr,
) -> None:
    """The first `PROGRAMS` each leave a part of the weight's gradient. Others give the maps'."""
    program = tl.program_id(0)
    if program < PROGRAMS:
        tap, column = tl.arange(0, TAPS)[:, None], tl.arange(0, WIDTH)[None, :]
        total = tl.zeros((TAPS, WIDTH), tl.float32)
        for block in range(program, tl.cdiv(rows, BLOCK), PROGRAMS):
            row = block_of(block, BLOCK)
            windows = _windows(maps, row, rows, LENGTH, CHANNELS, TAPS)
            outputs = tl.load(gradient + channels(row), row < rows, 0.0)
            total = tl.dot(tl.trans(windows), outputs.to(windows.dtype), total)
        tl.store(parts + (program * 3 * CHANNELS + tap) * WIDTH + column, total, tap < 3 * CHANNELS)
    elif to_maps is not None:
        filters = _filters(weight, STRIDE, CHANNELS, TAPS, True)
        others = tl.num_programs(0) - PROGRAMS
        _apply(
            gradient,
            filters,
            to_maps,
            None,
            rows,
            program - PROGRAMS,
            others,
            LENGTH,
            CHANNELS,
            BLOCK,
        )


@triton.jit
def add_parts(parts: tensor, weight: tensor, CHANNELS: constexpr, PROGRAMS: constexpr) -> None:
    """A program sums one tap of one input, into the layout (output, input, 3)."""
    tap, column = tl.program_id(0), tl.arange(0, WIDTH)
    at = (tl.arange(0, PROGRAMS)[:, None] * 3 * CHANNELS + tap) * WIDTH + column[None, :]
    place = (column * CHANNELS + tap % CHANNELS) * 3 + tap // CHANNELS
    tl.store(weight + place, tl.sum(tl.load(parts + at), 0))

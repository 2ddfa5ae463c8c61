"""Rows of channels on the GPU, and sums over all of them.

Each program of one launch leaves its part of two sums, and each of the next adds all the parts.
Atomic sums would not be reproducible.
"""

import triton
import triton.language as tl
from triton.language import constexpr, tensor

from pulseprint.identification.networks.kernels.interface import FILTERS

WIDTH = constexpr(FILTERS)


@triton.jit
def block_of(block: tensor, BLOCK: constexpr) -> tensor:
    """Its rows' numbers, as a column."""
    return block * BLOCK + tl.arange(0, BLOCK)[:, None]


@triton.jit
def channels(row: tensor) -> tensor:
    return tl.cast(row, tl.int64) * WIDTH + tl.arange(0, WIDTH)[None, :]


@triton.jit
def load(maps: tensor, row: tensor, inside: tensor) -> tensor:
    return tl.load(maps + channels(row), inside, 0.0).to(tl.float32)


@triton.jit
def store(maps: tensor, row: tensor, values: tensor, inside: tensor) -> tensor:
    """Gives the values back as they were rounded."""
    rounded = values.to(maps.dtype.element_ty)
    tl.store(maps + channels(row), rounded, inside)
    return rounded.to(tl.float32)


@triton.jit
def leave_sums(parts: tensor, first: tensor, second: tensor) -> None:
    tl.store(parts + channels(2 * tl.program_id(0)), tl.sum(first, 0, keep_dims=True))
    tl.store(parts + channels(2 * tl.program_id(0) + 1), tl.sum(second, 0, keep_dims=True))


@triton.jit
def whole_sums(parts: tensor, PARTS: constexpr) -> tuple[tensor, tensor]:
    at = parts + channels(2 * block_of(0, PARTS))
    return tl.sum(tl.load(at), 0), tl.sum(tl.load(at + WIDTH), 0)

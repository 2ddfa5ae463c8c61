"""Batch norm, ReLU and pooling on the GPU, over pairs of rows.

`terms` holds a row for each of the channels' mean, inverse deviation, scale and shift.
"""

import triton
import triton.language as tl
from triton.language import constexpr, tensor

from pulseprint.identification.networks.kernels import interface
from pulseprint.identification.networks.kernels.gpu_rows import (
    WIDTH,
    block_of,
    leave_sums,
    load,
    store,
    whole_sums,
)

MOMENTUM, EPSILON = constexpr(interface.MOMENTUM), constexpr(interface.EPSILON)


@triton.jit
def activate(
    maps: tensor,
    parts: tensor,
    gain: tensor,
    bias: tensor,
    running_mean: tensor,
    running_var: tensor,
    terms: tensor,
    out: tensor,
    pairs: tensor,
    POOLED: constexpr,
    PARTS: constexpr,
    BLOCK: constexpr,
) -> None:
    total, squares = whole_sums(parts, PARTS)
    rows, channel = 2.0 * pairs, tl.arange(0, WIDTH)
    mean = total / rows
    variance = tl.maximum(squares / rows - mean * mean, 0.0)
    precision = tl.rsqrt(variance + EPSILON)
    scale = tl.load(gain + channel) * precision
    shift = tl.load(bias + channel) - mean * scale
    if tl.program_id(0) == 0:
        old_mean, old_variance = tl.load(running_mean + channel), tl.load(running_var + channel)
        tl.debug_barrier()  # every warp reads these before any writes them
        tl.store(running_mean + channel, old_mean + MOMENTUM * (mean - old_mean))
        unbiased = variance * rows / (rows - 1)
        tl.store(running_var + channel, old_variance + MOMENTUM * (unbiased - old_variance))
        tl.store(terms + channel, mean)
        tl.store(terms + WIDTH + channel, precision)
        tl.store(terms + 2 * WIDTH + channel, scale)
        tl.store(terms + 3 * WIDTH + channel, shift)
    for block in range(tl.program_id(0), tl.cdiv(pairs, BLOCK), tl.num_programs(0)):
        pair = block_of(block, BLOCK)
        inside = pair < pairs
        even = tl.maximum(load(maps, 2 * pair, inside) * scale + shift, 0.0)
        odd = tl.maximum(load(maps, 2 * pair + 1, inside) * scale + shift, 0.0)
        if POOLED:
            store(out, pair, tl.maximum(even, odd), inside)
        else:
            store(out, 2 * pair, even, inside)
            store(out, 2 * pair + 1, odd, inside)


@triton.jit
def _terms(terms: tensor) -> tuple[tensor, ...]:
    at = terms + tl.arange(0, WIDTH)
    return tl.load(at), tl.load(at + WIDTH), tl.load(at + 2 * WIDTH), tl.load(at + 3 * WIDTH)


@triton.jit
def _passed_back(
    maps: tensor,
    gradient: tensor,
    pair: tensor,
    inside: tensor,
    scale: tensor,
    shift: tensor,
    POOLED: constexpr,
) -> tuple[tensor, ...]:
    """A pair's rows, and the gradient that reaches each through ReLU and pooling."""
    even, odd = load(maps, 2 * pair, inside), load(maps, 2 * pair + 1, inside)
    first, second = even * scale + shift, odd * scale + shift
    if POOLED:
        both = load(gradient, pair, inside)
        to_odd = tl.where(second > first, both, 0.0)
        to_even = both - to_odd
    else:
        to_even, to_odd = load(gradient, 2 * pair, inside), load(gradient, 2 * pair + 1, inside)
    return even, odd, tl.where(first > 0, to_even, 0.0), tl.where(second > 0, to_odd, 0.0)


@triton.jit
def gradient_sums(
    maps: tensor,
    terms: tensor,
    gradient: tensor,
    parts: tensor,
    pairs: tensor,
    POOLED: constexpr,
    BLOCK: constexpr,
) -> None:
    mean, _, scale, shift = _terms(terms)
    total, moment = tl.zeros((BLOCK, WIDTH), tl.float32), tl.zeros((BLOCK, WIDTH), tl.float32)
    for block in range(tl.program_id(0), tl.cdiv(pairs, BLOCK), tl.num_programs(0)):
        pair = block_of(block, BLOCK)
        even, odd, to_even, to_odd = _passed_back(
            maps, gradient, pair, pair < pairs, scale, shift, POOLED
        )
        total += to_even + to_odd
        moment += to_even * (even - mean) + to_odd * (odd - mean)
    leave_sums(parts, total, moment)


@triton.jit
def activate_back(
    maps: tensor,
    terms: tensor,
    gradient: tensor,
    parts: tensor,
    out: tensor,
    to_gain: tensor,
    to_bias: tensor,
    pairs: tensor,
    POOLED: constexpr,
    PARTS: constexpr,
    BLOCK: constexpr,
) -> None:
    """The batch's statistics add to each channel's gradient a straight line in its maps."""
    mean, precision, scale, shift = _terms(terms)
    total, moment = whole_sums(parts, PARTS)
    if tl.program_id(0) == 0:
        tl.store(to_gain + tl.arange(0, WIDTH), moment * precision)
        tl.store(to_bias + tl.arange(0, WIDTH), total)
    slope = -scale * precision * precision * moment / (2.0 * pairs)
    intercept = -scale * total / (2.0 * pairs) - slope * mean
    for block in range(tl.program_id(0), tl.cdiv(pairs, BLOCK), tl.num_programs(0)):
        pair = block_of(block, BLOCK)
        inside = pair < pairs
        even, odd, to_even, to_odd = _passed_back(
            maps, gradient, pair, inside, scale, shift, POOLED
        )
        store(out, 2 * pair, to_even * scale + even * slope + intercept, inside)
        store(out, 2 * pair + 1, to_odd * scale + odd * slope + intercept, inside)

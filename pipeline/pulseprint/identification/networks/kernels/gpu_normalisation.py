"""Batch norm, ReLU and pooling on the GPU, in two launches each way, over pairs of rows.

In the first, each program leaves its part of two sums. In the second, each adds all the parts.
`terms` holds a row for each of the channels' mean, inverse deviation, scale and shift.
"""

import triton
import triton.language as tl
from triton.language import constexpr, tensor

from pulseprint.identification.networks.kernels import interface

WIDTH = constexpr(interface.FILTERS)
MOMENTUM, EPSILON = constexpr(interface.MOMENTUM), constexpr(interface.EPSILON)


@triton.jit
def _channels(row: tensor) -> tensor:
    return row * WIDTH + tl.arange(0, WIDTH)[None, :]


@triton.jit
def _pairs(block: tensor, BLOCK: constexpr) -> tensor:
    return block.to(tl.int64) * BLOCK + tl.arange(0, BLOCK)[:, None]


@triton.jit
def _load(maps: tensor, row: tensor, inside: tensor) -> tensor:
    return tl.load(maps + _channels(row), inside, 0.0).to(tl.float32)


@triton.jit
def _leave(parts: tensor, first: tensor, second: tensor) -> None:
    tl.store(parts + _channels(2 * tl.program_id(0)), tl.sum(first, 0, keep_dims=True))
    tl.store(parts + _channels(2 * tl.program_id(0) + 1), tl.sum(second, 0, keep_dims=True))


@triton.jit
def _sums(parts: tensor, PROGRAMS: constexpr) -> tuple[tensor, ...]:
    at = parts + _channels(2 * tl.arange(0, PROGRAMS)[:, None])
    return tl.sum(tl.load(at), 0, keep_dims=True), tl.sum(tl.load(at + WIDTH), 0, keep_dims=True)


@triton.jit
def _pivot(maps: tensor, pairs: tensor) -> tensor:
    """Sums are taken about one row, so that little cancels."""
    return tl.load(maps + _channels(pairs.to(tl.int64) * 2 // 3)).to(tl.float32)


@triton.jit
def moments(
    maps: tensor, parts: tensor, pairs: tensor, PROGRAMS: constexpr, BLOCK: constexpr
) -> None:
    pivot = _pivot(maps, pairs)
    total, squares = tl.zeros((BLOCK, WIDTH), tl.float32), tl.zeros((BLOCK, WIDTH), tl.float32)
    for block in range(tl.program_id(0), tl.cdiv(pairs, BLOCK), PROGRAMS):
        pair = _pairs(block, BLOCK)
        even = tl.where(pair < pairs, _load(maps, 2 * pair, pair < pairs) - pivot, 0.0)
        odd = tl.where(pair < pairs, _load(maps, 2 * pair + 1, pair < pairs) - pivot, 0.0)
        total += even + odd
        squares += even * even + odd * odd
    _leave(parts, total, squares)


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
    PROGRAMS: constexpr,
    BLOCK: constexpr,
) -> None:
    total, squares = _sums(parts, PROGRAMS)
    rows, channel = 2.0 * pairs, _channels(0)
    apart = total / rows
    mean, variance = _pivot(maps, pairs) + apart, tl.maximum(squares / rows - apart * apart, 0.0)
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
        tl.store(terms + _channels(1), precision)
        tl.store(terms + _channels(2), scale)
        tl.store(terms + _channels(3), shift)
    for block in range(tl.program_id(0), tl.cdiv(pairs, BLOCK), PROGRAMS):
        pair = _pairs(block, BLOCK)
        inside = pair < pairs
        even = tl.maximum(_load(maps, 2 * pair, inside) * scale + shift, 0.0)
        odd = tl.maximum(_load(maps, 2 * pair + 1, inside) * scale + shift, 0.0)
        if POOLED:
            tl.store(out + _channels(pair), tl.maximum(even, odd), inside)
        else:
            tl.store(out + _channels(2 * pair), even, inside)
            tl.store(out + _channels(2 * pair + 1), odd, inside)


@triton.jit
def _terms(terms: tensor) -> tuple[tensor, ...]:
    at = terms + _channels(0)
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
    even, odd = _load(maps, 2 * pair, inside), _load(maps, 2 * pair + 1, inside)
    first, second = even * scale + shift, odd * scale + shift
    if POOLED:
        both = _load(gradient, pair, inside)
        to_odd = tl.where(second > first, both, 0.0)
        to_even = both - to_odd
    else:
        to_even, to_odd = _load(gradient, 2 * pair, inside), _load(gradient, 2 * pair + 1, inside)
    return even, odd, tl.where(first > 0, to_even, 0.0), tl.where(second > 0, to_odd, 0.0)


@triton.jit
def gradient_sums(
    maps: tensor,
    terms: tensor,
    gradient: tensor,
    parts: tensor,
    pairs: tensor,
    POOLED: constexpr,
    PROGRAMS: constexpr,
    BLOCK: constexpr,
) -> None:
    mean, _, scale, shift = _terms(terms)
    total, moment = tl.zeros((BLOCK, WIDTH), tl.float32), tl.zeros((BLOCK, WIDTH), tl.float32)
    for block in range(tl.program_id(0), tl.cdiv(pairs, BLOCK), PROGRAMS):
        pair = _pairs(block, BLOCK)
        even, odd, to_even, to_odd = _passed_back(
            maps, gradient, pair, pair < pairs, scale, shift, POOLED
        )
        total += to_even + to_odd
        moment += to_even * (even - mean) + to_odd * (odd - mean)
    _leave(parts, total, moment)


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
    PROGRAMS: constexpr,
    BLOCK: constexpr,
) -> None:
    """The batch's statistics add to each channel's gradient a straight line in its maps."""
    mean, precision, scale, shift = _terms(terms)
    total, moment = _sums(parts, PROGRAMS)
    if tl.program_id(0) == 0:
        tl.store(to_gain + _channels(0), moment * precision)
        tl.store(to_bias + _channels(0), total)
    slope = -scale * precision * precision * moment / (2.0 * pairs)
    intercept = -scale * total / (2.0 * pairs) - slope * mean
    for block in range(tl.program_id(0), tl.cdiv(pairs, BLOCK), PROGRAMS):
        pair = _pairs(block, BLOCK)
        inside = pair < pairs
        even, odd, to_even, to_odd = _passed_back(
            maps, gradient, pair, inside, scale, shift, POOLED
        )
        tl.store(out + _channels(2 * pair), to_even * scale + even * slope + intercept, inside)
        tl.store(out + _channels(2 * pair + 1), to_odd * scale + odd * slope + intercept, inside)

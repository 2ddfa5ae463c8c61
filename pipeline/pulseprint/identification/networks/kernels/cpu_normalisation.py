"""Batch norm, ReLU and pooling on the CPU, in two passes each way, over flat maps.

`terms` holds a row for each of the channels' mean, inverse deviation, scale and shift.
"""

from typing import Any

import numpy as np

from pulseprint.files.arrays import Array
from pulseprint.identification.networks.kernels.compiling import compiled, inlined
from pulseprint.identification.networks.kernels.interface import EPSILON, MOMENTUM
from pulseprint.identification.networks.kernels.interface import FILTERS as WIDTH
from pulseprint.identification.networks.kernels.simd import (
    LANES,
    aligned,
    load,
    maximum,
    scratch,
    store,
    where_positive,
    zeros,
)

MEAN, PRECISION, SCALE, SHIFT = range(4)
RUN = 64  # rows summed in float32 before the sum joins one in float64
_PARTS = WIDTH // LANES


@inlined
def _row(maps: Array, row: int) -> Any:
    return load(maps, row * WIDTH, LANES, _PARTS)


@inlined
def _put(maps: Array, row: int, channels: Any) -> None:
    store(maps, row * WIDTH, LANES, channels)


@inlined
def _add(space: Array, sums: Array) -> None:
    for index in range(2 * WIDTH):
        sums[index] += space[index]


@compiled
def moments(maps: Array) -> Array:
    """The channels' means, then their variances. Sums are about one row, so little cancels."""
    rows, space, sums = len(maps) // WIDTH, scratch(2 * WIDTH), np.zeros(2 * WIDTH)
    pivot = rows // 3
    about = _row(maps, pivot)
    for first in range(0, rows, RUN):
        total = squares = zeros(_PARTS)
        for row in range(first, min(first + RUN, rows)):
            apart = _row(maps, row) - about
            total, squares = total + apart, squares + apart * apart
        _put(space, 0, total)
        _put(space, 1, squares)
        _add(space, sums)
    for channel in range(WIDTH):
        apart = sums[channel] / rows
        sums[channel] = maps[pivot * WIDTH + channel] + apart
        sums[WIDTH + channel] = max(sums[WIDTH + channel] / rows - apart**2, 0)
    return sums


@inlined
def _normalised(maps: Array, row: int, terms: Array) -> Any:
    return _row(maps, row) * _row(terms, SCALE) + _row(terms, SHIFT)


@compiled
def activate(
    maps: Array,
    sums: Array,
    gain: Array,
    bias: Array,
    running_mean: Array,
    running_var: Array,
    pooled: bool,
) -> tuple[Array, Array]:
    rows, terms = len(maps) // WIDTH, aligned(4 * WIDTH)
    for channel in range(WIDTH):
        mean, variance = sums[channel], sums[WIDTH + channel]
        running_mean[channel] += MOMENTUM * (mean - running_mean[channel])
        running_var[channel] += MOMENTUM * (variance * rows / (rows - 1) - running_var[channel])
        precision = 1 / np.sqrt(variance + EPSILON)
        scale = gain[channel] * precision
        for row, term in enumerate((mean, precision, scale, bias[channel] - mean * scale)):
            terms[row * WIDTH + channel] = term
    out = aligned(len(maps) // 2 if pooled else len(maps))
    for row in range(len(out) // WIDTH):
        if pooled:
            value = maximum(
                _normalised(maps, 2 * row, terms), _normalised(maps, 2 * row + 1, terms)
            )
        else:
            value = _normalised(maps, row, terms)
        _put(out, row, maximum(0.0, value))
    return out, terms


@inlined
def _passed_back(
    maps: Array, row: int, lane: int, terms: Array, pooled: bool, gradient: Array
) -> Any:
    """Rows `row` and the next, and the gradient that reaches each through ReLU and pooling."""
    at, scale = row * WIDTH + lane, load(terms, SCALE * WIDTH + lane, 0, 1)
    shift = load(terms, SHIFT * WIDTH + lane, 0, 1)
    even, odd = load(maps, at, 0, 1), load(maps, at + WIDTH, 0, 1)
    first, second = even * scale + shift, odd * scale + shift
    if pooled:
        both = where_positive(maximum(first, second), load(gradient, row // 2 * WIDTH + lane, 0, 1))
        to_odd = where_positive(second - first, both)
        return even, odd, both - to_odd, to_odd
    to_even = where_positive(first, load(gradient, at, 0, 1))
    return even, odd, to_even, where_positive(second, load(gradient, at + WIDTH, 0, 1))


@inlined
def _gradient_sums(maps: Array, terms: Array, pooled: bool, gradient: Array) -> tuple[Array, Array]:
    """The sums of the gradient at the norm's output, and of that times the centred maps."""
    rows, space, sums = len(maps) // WIDTH, scratch(2 * WIDTH), np.zeros(2 * WIDTH)
    for first in range(0, rows, 16):
        for lane in range(0, WIDTH, LANES):
            mean = load(terms, MEAN * WIDTH + lane, 0, 1)
            total = moment = zeros(1)
            for row in range(first, min(first + 16, rows), 2):
                even, odd, to_even, to_odd = _passed_back(maps, row, lane, terms, pooled, gradient)
                total = total + (to_even + to_odd)
                moment = moment + (to_even * (even - mean) + to_odd * (odd - mean))
            store(space, lane, 0, total)
            store(space, WIDTH + lane, 0, moment)
        _add(space, sums)
    return sums[:WIDTH], sums[WIDTH:]


@compiled
def activate_back(
    maps: Array, terms: Array, pooled: bool, gradient: Array
) -> tuple[Array, Array, Array]:
    """The batch's statistics add to each channel's gradient a straight line in its maps."""
    rows, line, out = len(maps) // WIDTH, aligned(2 * WIDTH), aligned(len(maps))
    to_gain, to_bias = aligned(WIDTH), aligned(WIDTH)
    totals, products = _gradient_sums(maps, terms, pooled, gradient)
    for channel in range(WIDTH):
        precision, share = terms[PRECISION * WIDTH + channel], terms[SCALE * WIDTH + channel] / rows
        to_gain[channel], to_bias[channel] = products[channel] * precision, totals[channel]
        line[channel] = -share * precision * to_gain[channel]
        line[WIDTH + channel] = (
            -share * totals[channel] - line[channel] * terms[MEAN * WIDTH + channel]
        )
    for row in range(0, rows, 2):
        for lane in range(0, WIDTH, LANES):
            even, odd, to_even, to_odd = _passed_back(maps, row, lane, terms, pooled, gradient)
            scale = load(terms, SCALE * WIDTH + lane, 0, 1)
            slope, intercept = load(line, lane, 0, 1), load(line, WIDTH + lane, 0, 1)
            store(out, row * WIDTH + lane, 0, to_even * scale + (even * slope + intercept))
            store(out, (row + 1) * WIDTH + lane, 0, to_odd * scale + (odd * slope + intercept))
    return out, to_gain, to_bias

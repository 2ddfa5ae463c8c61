"""The CPU's convolutions, of maps that are flat for each pulse: (pulses, length × channels).

Tiles are taken to their points a chunk at a time, so that the work stays in the cache.
"""

from typing import Any

import numpy as np

from pulseprint.files.arrays import Array
from pulseprint.identification.networks.kernels import winograd
from pulseprint.identification.networks.kernels.compiling import compiled, inlined
from pulseprint.identification.networks.kernels.interface import FILTERS as WIDTH
from pulseprint.identification.networks.kernels.simd import (
    LANES,
    LINE,
    aligned,
    broadcast,
    linear_map,
    load,
    load_padded,
    maximum,
    prefetch,
    scratch,
    store,
    store_clipped,
    zeros,
)
from pulseprint.identification.networks.kernels.winograd import POINTS, TILE

INPUT_TAPS = 6  # three samples of two channels
HEIGHT = 4  # rows of a product that are summed at once
CHUNK = 16  # tiles
PLANE = CHUNK * WIDTH + LINE  # a chunk at one point, padded so that points share no cache set
PLANES = (POINTS + 1) * PLANE  # the first is free, until `multiply` fills it
FILTER = WIDTH * WIDTH  # the weights at one point
LINEAR, RECTIFIED, POOLED = range(3)  # what follows a convolution
POOLED_TILE = TILE // 2

_taps_to_points, _points_to_taps = linear_map(winograd.TAPS), linear_map(winograd.TAPS.T)
samples_to_points = linear_map(winograd.SPARSE_SAMPLES, winograd.BUTTERFLY)
_outputs_to_points = linear_map(winograd.SPARSE_OUTPUTS, winograd.BUTTERFLY)
_points_to_outputs = linear_map(winograd.BUTTERFLY, winograd.SPARSE_OUTPUTS.T)
_even, _odd = (linear_map(np.eye(TILE)[first::2]) for first in (0, 1))
_even_four, _odd_four = (linear_map(np.eye(HEIGHT)[first::2]) for first in (0, 1))


@compiled
def filters_of(weight: Array, backward: bool) -> Array:
    """From (output, input, 3) to (point, input, output), flat, or to (tap, ...) for two inputs.

    The `backward` filters take the gradient of the outputs to that of the inputs.
    """
    inputs = weight.shape[1]
    taps = aligned(3 * inputs * WIDTH)
    for tap in range(3):
        for row in range(inputs):
            for column in range(WIDTH):
                taps[(tap * inputs + row) * WIDTH + column] = (
                    weight[row, column, 2 - tap] if backward else weight[column, row, tap]
                )
    if inputs < WIDTH:
        return taps
    filters = aligned(POINTS * FILTER)
    for at in range(0, FILTER, LANES):
        store(filters, at, FILTER, _taps_to_points(load(taps, at, FILTER, 3)))
    return filters


@inlined
def _product(
    left: Array, at: int, down: int, across: int, right: Array, to: int, depth: int
) -> Any:
    """`HEIGHT` rows and two registers' width of a matrix product.

    The left matrix starts `at`, with steps `down` and `across`. The right has rows of `WIDTH`.
    """
    low = high = zeros(HEIGHT)
    for inner in range(depth):
        column = broadcast(left, at + inner * across, down, HEIGHT)
        low = low + column * load(right, to + inner * WIDTH, 0, 1)
        high = high + column * load(right, to + inner * WIDTH + LANES, 0, 1)
    return low, high


@compiled
def multiply(points: Array, filters: Array, tiles: int, ahead: Array) -> None:
    """Each point's products replace the plane before it, which is still in the cache.

    Memory is idle meanwhile, so the start of `ahead` is fetched for later.
    """
    fetched = 0
    for point in range(POINTS):
        for lane in range(0, WIDTH, 2 * LANES):
            for at in range(point * PLANE, point * PLANE + tiles * WIDTH, HEIGHT * WIDTH):
                prefetch(ahead, fetched)
                prefetch(ahead, fetched + LINE)
                fetched += 2 * LINE
                low, high = _product(
                    points, at + PLANE, WIDTH, 1, filters, point * FILTER + lane, WIDTH
                )
                store(points, at + lane, WIDTH, low)
                store(points, at + lane + LANES, WIDTH, high)


@compiled
def _add_products(left: Array, down: int, right: Array, depth: int, sums: Array, rows: int) -> None:
    """Add the transpose of `left`, whose rows lie `down` apart, times `right`."""
    for lane in range(0, WIDTH, 2 * LANES):
        for row in range(0, rows, HEIGHT):
            low, high = _product(left, row, 1, down, right, lane, depth)
            at = row * WIDTH + lane
            store(sums, at, WIDTH, load(sums, at, WIDTH, HEIGHT) + low)
            store(sums, at + LANES, WIDTH, load(sums, at + LANES, WIDTH, HEIGHT) + high)


@inlined
def _spread(rows: Array, tile: int, points: Array, slot: int) -> None:
    for lane in range(0, WIDTH, LANES):
        samples = load_padded(rows, (tile * TILE - 1) * WIDTH + lane, WIDTH, POINTS)
        store(points, PLANE + slot * WIDTH + lane, PLANE, samples_to_points(samples))


@inlined
def collect(products: Array, slot: int, shift: Array, then: int, rows: Array, tile: int) -> None:
    """Bring one slot of a chunk back from its points, into that tile of `rows`."""
    for lane in range(0, WIDTH, LANES):
        outputs = _points_to_outputs(load(products, slot * WIDTH + lane, PLANE, POINTS))
        offset = load(shift, lane, 0, 1)
        if then == POOLED:
            pooled = maximum(0.0, maximum(_even(outputs), _odd(outputs)) + offset)
            store_clipped(rows, tile * POOLED_TILE * WIDTH + lane, WIDTH, pooled)
        else:
            floor = 0.0 if then == RECTIFIED else -np.inf
            store_clipped(rows, tile * TILE * WIDTH + lane, WIDTH, maximum(floor, outputs + offset))


@inlined
def _tiles(maps: Array) -> int:
    return -(-maps.shape[1] // (TILE * WIDTH))


@inlined
def following(inner: int, count: int, outer: int) -> tuple[int, int]:
    """The next step of two nested counters, which is quicker than dividing."""
    return (inner + 1, outer) if inner + 1 < count else (0, outer + 1)


@compiled
def convolve(maps: Array, filters: Array, shift: Array, then: int, out: Array) -> None:
    """Convolve with `filters_of` a weight, add `shift`, and `then` perhaps rectify and pool."""
    points, tiles = scratch(PLANES), _tiles(maps)
    for first in range(0, len(maps) * tiles, CHUNK):
        count = min(CHUNK, len(maps) * tiles - first)
        pulse, tile = divmod(first, tiles)
        for slot in range(count):
            _spread(maps[pulse], tile, points, slot)
            tile, pulse = following(tile, tiles, pulse)
        multiply(points, filters, count, maps[min(pulse, len(maps) - 1), tile * TILE * WIDTH :])
        pulse, tile = divmod(first, tiles)
        for slot in range(count):
            collect(points, slot, shift, then, out[pulse], tile)
            tile, pulse = following(tile, tiles, pulse)


@compiled
def _correlate(maps: Array, gradient: Array) -> Array:
    """The gradient of the taps, (tap, input, output), flat."""
    sums = scratch(POINTS * FILTER)
    points, outputs = scratch(PLANES), scratch(PLANES)
    tiles, pulse, tile = _tiles(maps), 0, 0
    for first in range(0, len(maps) * tiles, CHUNK):
        count = min(CHUNK, len(maps) * tiles - first)
        for slot in range(count):
            _spread(maps[pulse], tile, points, slot)
            for lane in range(0, WIDTH, LANES):
                rows = load_padded(gradient[pulse], tile * TILE * WIDTH + lane, WIDTH, TILE)
                store(outputs, slot * WIDTH + lane, PLANE, _outputs_to_points(rows))
            tile, pulse = following(tile, tiles, pulse)
        ahead, share = min(pulse, len(maps) - 1), CHUNK * TILE * WIDTH // POINTS
        for point in range(POINTS):
            for line in range(point * share, (point + 1) * share, LINE):  # the next chunk's rows
                prefetch(maps[ahead], tile * TILE * WIDTH + line)
                prefetch(gradient[ahead], tile * TILE * WIDTH + line)
            at = point * PLANE
            _add_products(
                points[at + PLANE :], WIDTH, outputs[at:], count, sums[point * FILTER :], WIDTH
            )
    for at in range(0, FILTER, LANES):
        store(sums, at, FILTER, _points_to_taps(load(sums, at, FILTER, POINTS)))
    return sums


@inlined
def _padded(window: Array, padded: Array) -> Array:
    for index in range(len(window)):
        padded[index + 2] = window[index]
    return padded


@compiled
def convolve_input(windows: Array, taps: Array, shift: Array, then: int, out: Array) -> None:
    """The direct form, for two channels. `then` is `LINEAR` or `POOLED`."""
    padded = scratch(windows.shape[1] + 2 * HEIGHT)
    for pulse in range(len(windows)):
        window, rows = _padded(windows[pulse], padded), out[pulse]
        for row in range(0, windows.shape[1] // 2, HEIGHT):
            for first in range(0, WIDTH, 2 * LANES):
                low, high = _product(window, 2 * row, 2, 1, taps, first, INPUT_TAPS)
                for lane, sums in ((first, low), (first + LANES, high)):
                    offset = load(shift, lane, 0, 1)
                    if then == POOLED:
                        pooled = maximum(0.0, maximum(_even_four(sums), _odd_four(sums)) + offset)
                        store(rows, row // 2 * WIDTH + lane, WIDTH, pooled)
                    else:
                        store(rows, row * WIDTH + lane, WIDTH, sums + offset)


@compiled
def _correlate_input(windows: Array, gradient: Array) -> Array:
    sums = scratch(2 * HEIGHT * WIDTH)
    padded = scratch(windows.shape[1] + 2 * HEIGHT)
    length = windows.shape[1] // 2
    for pulse in range(len(windows)):
        window = _padded(windows[pulse], padded)
        for row in range(0, length, 64):
            rows = gradient[pulse, row * WIDTH :]
            _add_products(window[2 * row :], 2, rows, min(64, length - row), sums, INPUT_TAPS)
    return sums


@compiled
def forward(maps: Array, weight: Array, backward: bool) -> Array:
    """The convolution of (pulses, length, channels), or with `backward` its transpose."""
    pulses, length, channels = maps.shape
    out = aligned(pulses * length * WIDTH).reshape(pulses, length * WIDTH)
    given = maps.reshape(pulses, length * channels), filters_of(weight, backward), scratch(WIDTH)
    if channels == WIDTH:
        convolve(*given, np.intp(LINEAR), out)
    else:
        convolve_input(*given, np.intp(LINEAR), out)
    return out.reshape(pulses, length, WIDTH)


@compiled
def weight_gradient(maps: Array, gradient: Array) -> Array:
    pulses, length, channels = maps.shape
    given = maps.reshape(pulses, length * channels), gradient.reshape(pulses, length * WIDTH)
    taps = _correlate(*given) if channels == WIDTH else _correlate_input(*given)
    weight = np.empty((WIDTH, channels, 3), np.float32)
    for column, row, tap in np.ndindex(weight.shape):
        weight[column, row, tap] = taps[(tap * channels + row) * WIDTH + column]
    return weight

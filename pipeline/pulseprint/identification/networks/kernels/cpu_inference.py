"""Whole passes through a trained network on the CPU, with nothing in between leaving the cache."""

from typing import Any

from pulseprint.files.arrays import Array
from pulseprint.identification.networks.kernels.compiling import compiled, inlined
from pulseprint.identification.networks.kernels.cpu_convolution import (
    CHUNK,
    PLANE,
    PLANES,
    POOLED,
    POOLED_TILE,
    collect,
    convolve,
    convolve_input,
    following,
    multiply,
    samples_to_points,
)
from pulseprint.identification.networks.kernels.interface import FILTERS as WIDTH
from pulseprint.identification.networks.kernels.interface import RELATION_UNITS as UNITS
from pulseprint.identification.networks.kernels.simd import (
    LANES,
    load,
    load_padded,
    maximum,
    scratch,
    store,
    zeros,
)
from pulseprint.identification.networks.kernels.winograd import POINTS, TILE


@compiled
def extract(
    windows: Array, taps: Array, filters: Array, shifts: Array, then: Array, out: Array
) -> None:
    """The input's convolution and then the others, a pulse at a time."""
    size = windows.shape[1] // 2 * WIDTH
    spaces = scratch(size), scratch(size)
    for pulse in range(len(windows)):
        length = size // 2 if then[0] == POOLED else size
        maps = spaces[0][:length].reshape(1, length)
        convolve_input(windows[pulse : pulse + 1], taps, shifts[0], then[0], maps)
        for depth in range(1, len(then)):
            length = length // 2 if then[depth] == POOLED else length
            result = spaces[depth % 2][:length].reshape(1, length)
            result = out[pulse : pulse + 1] if depth == len(then) - 1 else result
            convolve(maps, filters[depth - 1], shifts[depth], then[depth], result)
            maps = result


@inlined
def _average(maps: Array, members: Array, mean: Array) -> None:
    for at in range(0, len(mean), 4 * LANES):
        total = zeros(4)
        for member in members:
            total = total + load(maps[member], at, LANES, 4)
        store(mean, at, LANES, total * (1 / len(members)))


@inlined
def _every_other(read: Any, one: Array, other: Array, at: int) -> Any:
    return read(one, at, 2 * WIDTH, POINTS) + read(other, at, 2 * WIDTH, POINTS)


@inlined
def _spread_pair(read: Any, one: Array, other: Array, at: int, points: Array, slot: int) -> None:
    """Add two halves, rectify and pool the sum, and take one tile of that to its points."""
    for lane in range(0, WIDTH, LANES):
        even = _every_other(read, one, other, at + lane)
        odd = _every_other(read, one, other, at + lane + WIDTH)
        samples = maximum(0.0, maximum(even, odd))
        store(points, PLANE + slot * WIDTH + lane, PLANE, samples_to_points(samples))


@inlined
def _add_dense(pooled: Array, dense: Array, sums: Array) -> None:
    total = load(sums, 0, LANES, UNITS)
    for at in range(0, POOLED_TILE * WIDTH, LANES):
        total = total + load(dense, at * UNITS, LANES, UNITS) * load(pooled, at, 0, 1)
    store(sums, 0, LANES, total)


@compiled
def relate(
    known: Array,
    supports: Array,
    asked: Array,
    queries: Array,
    filters: Array,
    shift: Array,
    dense: Array,
    out: Array,
) -> None:
    """`Inference.relate`, with `dense` in rows of (place in the tile, unit, lane), one a tile.

    A query's pairs advance together, tile by tile, so that they share its rows and the weights.
    """
    ways, tiles, size = supports.shape[1], len(dense), known.shape[1]
    classes = scratch(ways * size).reshape(ways, size)
    points, pooled = scratch(PLANES), scratch(POOLED_TILE * WIDTH)
    sums = scratch(ways * UNITS * LANES).reshape(ways, UNITS * LANES)
    for episode in range(len(queries)):
        for way in range(ways):
            _average(known, supports[episode, way], classes[way])
        for query in range(queries.shape[1]):
            half = asked[queries[episode, query]]
            ahead = asked[queries[episode, min(query + 1, queries.shape[1] - 1)]]
            sums[:] = 0
            for first in range(0, tiles * ways, CHUNK):
                count = min(CHUNK, tiles * ways - first)
                tile, way = divmod(first, ways)
                for slot in range(count):
                    at = 2 * (tile * TILE - 1) * WIDTH
                    if 0 <= at <= size - 2 * POINTS * WIDTH:
                        _spread_pair(load, half, classes[way], at, points, slot)
                    else:
                        _spread_pair(load_padded, half, classes[way], at, points, slot)
                    way, tile = following(way, ways, tile)
                multiply(points, filters, count, ahead[first * size // (tiles * ways) :])
                tile, way = divmod(first, ways)
                for slot in range(count):
                    collect(points, slot, shift, POOLED, pooled, 0)
                    _add_dense(pooled, dense[tile], sums[way])
                    way, tile = following(way, ways, tile)
            for way in range(ways):
                for unit in range(UNITS):
                    total = 0.0
                    for lane in range(LANES):
                        total += sums[way, unit * LANES + lane]
                    out[episode, query, way, unit] = total

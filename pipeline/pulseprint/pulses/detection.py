"""Finds pulses in a recording of any length, a block at a time, with no threshold to set."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pulseprint.files.arrays import BoolArray, ComplexArray, FloatArray, IntArray, TextArray
from pulseprint.files.errors import InputError
from pulseprint.pulses.edges import find_edges, surroundings
from pulseprint.pulses.energy import CALIBRATION_TILES, calibrate, find_active
from pulseprint.pulses.floor import (
    CELL,
    TILE,
    TILE_CELLS,
    dc_offset,
    holds_noise,
    noise_floor,
    power_of,
)
from pulseprint.pulses.recording import Capture, Recording
from pulseprint.pulses.runs import indices_of, offsets_of, runs_of

BLOCK = 1 << 22
LONGEST_BLOCK = 1 << 24
LEAD = 1 << 17  # samples of context on each side of a block's own pulses
CACHED = 1 << 15  # samples whose powers are worked out within the processor's cache
DROPOUT_CELLS = 8
NOISELESS = 1e-6  # the floor of a recording that has none, against its peak power


@dataclass(frozen=True)
class Block:
    """Samples from `first` on, and the pulses in them.

    `starts` and `stops` index `samples`, and list the neighbours too: the pulses in `own` belong to
    this block and to no other. `floor` is the noise power in each tile. Only pulses that come from
    annotations have `labels`.
    """

    samples: ComplexArray
    first: int
    dc: complex
    floor: FloatArray
    starts: IntArray
    stops: IntArray
    own: slice
    labels: TextArray | None = None


def detect(recording: Recording, capture: Capture, channel: int = 0) -> Iterator[Block]:
    """The blocks of one capture. They overlap, so that each pulse lies whole in one of them."""
    first = done = capture.start
    size = BLOCK
    while True:
        last = first + size if first + size + 8 * LEAD < capture.stop else capture.stop
        samples = _read(recording, first, last, channel)
        dc, floor, starts, stops = _search(samples, recording.step)

        begin = int(np.searchsorted((starts + stops) // 2, done - first))
        end, settled = len(starts), len(samples)
        if last < capture.stop:
            end = max(int(np.searchsorted(stops, len(samples) - LEAD)), begin)
            settled = int(min([len(samples) - LEAD, *starts[end : end + 1]]))
            if settled < 2 * LEAD + max(done - first, 0):  # one pulse fills the block
                if size < LONGEST_BLOCK and end == begin:
                    size *= 2
                    continue
                if end == begin:
                    end, settled = end + 1, int(stops[end])
        yield Block(samples, first, dc, floor, starts, stops, slice(begin, end))
        if last == capture.stop:
            return
        done = first + settled
        first, size = max(done - LEAD, first), BLOCK


def annotated(recording: Recording, capture: Capture, channel: int = 0) -> Iterator[Block]:
    """As `detect`, with the annotations that start in the capture for its pulses."""
    if not recording.annotations:
        raise InputError(recording.name, "has no annotations to take pulses from")
    low, high = (
        bisect_left(recording.annotations, at, key=lambda mark: mark.start)
        for at in (capture.start, capture.stop)
    )
    marks = [mark for mark in recording.annotations[low:high] if mark.stop > mark.start]
    starts = np.array([mark.start for mark in marks], int)
    stops = np.minimum(np.array([mark.stop for mark in marks], int), capture.stop)
    if np.any(stops - starts > LONGEST_BLOCK):
        raise InputError(recording.name, f"has an annotation of over {LONGEST_BLOCK:,} samples")
    labels = np.array([mark.label for mark in marks], str)
    batches = (starts - capture.start + offsets_of(stops - starts)[:-1]) // BLOCK
    for own in np.split(np.arange(len(marks)), np.flatnonzero(np.diff(batches)) + 1):
        first = max(int(min(starts[own], default=0)) - LEAD, capture.start)
        last = min(int(max(stops[own], default=first)) + LEAD, capture.stop)
        samples = _read(recording, first, last, channel)
        dc, floor, *_ = _search(samples, recording.step)
        bounds = starts[own] - first, stops[own] - first
        yield Block(samples, first, dc, floor, *bounds, slice(None), labels[own])


def _read(recording: Recording, first: int, last: int, channel: int) -> ComplexArray:
    samples = recording.read(first, last, channel)
    parts = samples.view(np.float32)
    if not -1e15 < parts.min() <= parts.max() < 1e15:
        index = first + int(np.argmin(np.abs(parts) < 1e15)) // 2
        cause = "NaN" if np.isnan(samples[index - first]) else "infinite or absurdly large"
        raise InputError(recording.name, f"sample {index:,} is {cause}")
    return samples


def _search(samples: ComplexArray, step: float) -> tuple[complex, FloatArray, IntArray, IntArray]:
    """The DC offset, the floor of each tile, and the starts and stops of the pulses."""
    blank = _dropouts(samples)
    live = samples if blank is None else samples[: len(blank) * CELL][~blank.repeat(CELL)]
    noisy = blank is None or holds_noise(live)
    dc = dc_offset(live) if noisy else 0j
    tiles = _cell_powers(samples, dc)
    cells, count = tiles.ravel(), -(-len(samples) // CELL)
    peak = float(cells[:count].max())
    least = max(step * step / 4, peak * 1e-12, 1e-36)
    if noisy and blank is not None:
        cells[: len(blank)][blank] = np.inf
    floor, shown = noise_floor(tiles, samples, dc, least)
    if not noisy or floor.min() < 2e-12 * peak:
        floor[:] = max(least, peak * NOISELESS)
        shown[:] = False

    tiles /= floor[:, None]
    probes = tiles[np.flatnonzero(shown)[:: shown.sum() // CALIBRATION_TILES + 1]]
    noise = calibrate(np.where(np.isinf(probes), np.float32(np.nan), probes))
    cells[count:] = 0
    if noisy and blank is not None:
        cells[: len(blank)][blank] = 0
    active = find_active(cells, noise)[:count]
    floor *= np.float32(noise.mean)
    if not active.any():
        return dc, floor, np.empty(0, int), np.empty(0, int)

    near, on = surroundings(cells[:count] / np.float32(noise.mean), active)
    at = indices_of(near * CELL, (near + 1) * CELL)
    power = power_of(samples.take(at, mode="clip") - np.complex64(dc))
    power /= floor[near // TILE_CELLS].repeat(CELL)
    power[at.searchsorted(len(samples)) :] = 0
    starts, stops = find_edges(power, near, on, noise.memory)
    starts, stops = at[starts], np.minimum(at[stops - 1] + 1, len(samples))
    return dc, floor, starts[starts < stops], stops[starts < stops]


def _dropouts(samples: ComplexArray) -> BoolArray | None:
    """The cells in long stretches of exact zeros, or None if there are no such stretches."""
    count = len(samples) // CELL
    if np.all(samples[:: CELL * DROPOUT_CELLS]):
        return None
    zero = (samples[: count * CELL] == 0).view(np.uint32) == 0x01010101
    starts, stops = runs_of(zero)
    long = stops - starts >= DROPOUT_CELLS
    if not long.any():
        return None
    blank = np.zeros(count, bool)
    blank[indices_of(starts[long], stops[long])] = True
    return blank


def _cell_powers(samples: ComplexArray, dc: complex) -> FloatArray:
    """Mean power about `dc`, (tiles, TILE_CELLS), and infinite past the last sample."""
    cells = np.full(-(-len(samples) // TILE) * TILE_CELLS, np.inf, np.float32)
    weights = np.full(2 * CELL, 1 / CELL, np.float32)
    for start in range(0, len(samples), CACHED):
        centred = samples[start : start + CACHED] - np.complex64(dc)
        if len(centred) % CELL:
            centred = np.pad(centred, (0, -len(centred) % CELL), mode="edge")
        parts = centred.view(np.float32).reshape(-1, 2 * CELL)
        np.matmul(np.square(parts, out=parts), weights, out=cells[start // CELL :][: len(parts)])
    return cells.reshape(-1, TILE_CELLS)

"""Finds the pulses in one block of samples."""

from functools import partial
from typing import NamedTuple

import numpy as np

from pulseprint.files.arrays import BoolArray, ComplexArray, FloatArray, IntArray
from pulseprint.pulses.edges import find_edges, surroundings
from pulseprint.pulses.energy import CALIBRATION_TILES, Noise, calibrate, find_active, white_noise
from pulseprint.pulses.floor import CELL, TILE, TILE_CELLS, dc_offset, noise_floor, power_of
from pulseprint.pulses.zeros import dropouts, faint_noise_step, noisy_share

CACHED = 1 << 15  # samples whose powers are worked out within the processor's cache
NOISELESS = 1e-6  # the floor of a recording that has none, against its peak power
ROUNDING = 1e-12  # what single precision leaves of that peak
TINY, LARGEST = 1e-36, 1e15


class Found(NamedTuple):
    """The DC offset, the noise power in each tile, and the bounds of the pulses."""

    dc: complex
    floor: FloatArray
    starts: IntArray
    stops: IntArray


class NotFiniteError(ArithmeticError):
    """Some sample is NaN, infinite or beyond `LARGEST`."""


def search(samples: ComplexArray, step: float) -> Found:
    """`step` is the quantiser's. Exact zeros are lost samples amid noise, and otherwise silence."""
    with np.errstate(all="ignore"):
        tiles = _cell_powers(samples, 0j)
    peak = float(tiles.ravel()[: -(-len(samples) // CELL)].max())
    if not peak < 2 * LARGEST**2:
        raise NotFiniteError
    faint = faint_noise_step(samples)
    blank = None if faint else dropouts(samples)
    if blank is None:
        return _search_in_noise(samples, tiles, peak, max(step, faint), None)
    noisy = noisy_share(samples[: len(blank) * CELL][~blank.repeat(CELL)])
    if noisy > 0.04:
        found = _search_in_noise(samples, tiles.copy(), peak, step, blank)
        like_bursts = noisy < 0.4 or (blank.mean() > 0.35 and blank[0] and blank[-1])
        if len(found.starts) or not like_bursts:
            return found
    return _search_in_silence(samples, 0j, tiles, peak, step)


def _search_in_noise(
    samples: ComplexArray, tiles: FloatArray, peak: float, step: float, blank: BoolArray | None
) -> Found:
    dc = dc_offset(samples if blank is None else samples[samples != 0])
    tiles = _cell_powers(samples, dc) if dc else tiles
    least = max(step * step / 4, ROUNDING * peak, TINY)
    if blank is not None:
        tiles.ravel()[: len(blank)][blank] = np.inf
    floor, shown = noise_floor(tiles, samples, dc, least)
    if blank is None and step * step < 2 * least > np.median(floor):
        return _search_in_silence(samples, dc, tiles, peak, step)

    tiles /= floor[:, None]
    probes = np.flatnonzero(shown)[:: shown.sum() // CALIBRATION_TILES + 1]
    noise = calibrate(tiles[probes], partial(_probe, samples, dc, floor, probes))
    if blank is not None:
        tiles.ravel()[: len(blank)][blank] = 0
    return _bound(samples, dc, tiles, floor, noise)


def _probe(
    samples: ComplexArray, dc: complex, floor: FloatArray, tiles: IntArray, rows: slice
) -> ComplexArray:
    """The samples of some of `tiles`, a row each, about `dc` and over the floor."""
    probed = samples.take(tiles[rows, None] * TILE + np.arange(TILE), mode="clip")
    return (probed - np.complex64(dc)) / np.sqrt(floor[tiles[rows], None])


def _search_in_silence(
    samples: ComplexArray, dc: complex, tiles: FloatArray, peak: float, step: float
) -> Found:
    floor = np.full(len(tiles), max(step * step / 4, NOISELESS * peak, TINY), np.float32)
    return _bound(samples, dc, tiles / floor[:, None], floor, white_noise())


def _bound(
    samples: ComplexArray, dc: complex, tiles: FloatArray, floor: FloatArray, noise: Noise
) -> Found:
    """Find the pulses in `tiles`, which holds cell powers over `floor`."""
    cells, count = tiles.ravel(), -(-len(samples) // CELL)
    cells[count:] = 0
    active = find_active(cells, noise)[:count]
    floor = floor * np.float32(noise.mean)
    if not active.any():
        return Found(dc, floor, np.empty(0, int), np.empty(0, int))
    near, on = surroundings(cells[:count], active, noise.mean)
    at = (near[:, None] * CELL + np.arange(CELL)).ravel()
    power = power_of(samples.take(at, mode="clip") - np.complex64(dc))
    power /= floor[near // TILE_CELLS].repeat(CELL)
    power[at.searchsorted(len(samples)) :] = 0
    starts, stops = find_edges(power, near, on, noise.memory)
    starts, stops = at[starts], np.minimum(at[stops - 1] + 1, len(samples))
    return Found(dc, floor, starts[starts < stops], stops[starts < stops])


def _cell_powers(samples: ComplexArray, dc: complex) -> FloatArray:
    """Mean power about `dc`, (tiles, TILE_CELLS), and infinite past the last sample."""
    cells = np.empty(-(-len(samples) // TILE) * TILE_CELLS, np.float32)
    cells[-TILE_CELLS:] = np.inf
    weights = np.full(2 * CELL, 1 / CELL, np.float32)
    squares = np.empty((CACHED // CELL, 2 * CELL), np.float32)
    for start in range(0, len(samples), CACHED):
        centred = samples[start : start + CACHED]
        centred = centred - np.complex64(dc) if dc else centred
        if len(centred) % CELL:
            centred = np.pad(centred, (0, -len(centred) % CELL), mode="edge")
        parts = centred.view(np.float32).reshape(-1, 2 * CELL)
        np.square(parts, out=squares[: len(parts)])
        np.matmul(squares[: len(parts)], weights, out=cells[start // CELL :][: len(parts)])
    return cells.reshape(-1, TILE_CELLS)

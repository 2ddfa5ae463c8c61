"""The short-time Fourier transform in which pulses are sought, and through which they are filtered.

Frame `t` is centred on sample `HOP * t`. Bin `k` lies at `k / BINS - 1/2` cycles a sample. A set of
bins is the bits of one unsigned integer. The window is that of Vorbis: its squares add up to one,
so a short pulse has the same energy wherever it falls, and its side lobes fall by 18 dB an octave.
"""

from typing import NamedTuple

import numpy as np

from pulseprint.files.arrays import Array, BoolArray, ComplexArray, FloatArray, IntArray
from pulseprint.files.compiling import njit

BINS, HOP = 64, 32
CELL = 4  # samples, at the finest resolution in time
WINDOW = np.sin(np.pi / 2 * np.sin(np.pi * (np.arange(BINS) + 0.5) / BINS) ** 2)
FREQUENCIES = np.arange(BINS) / BINS - 0.5
CACHED_FRAMES = 512
_WEIGHTS = (np.sqrt(2) * WINDOW * (-1.0) ** np.arange(BINS)).repeat(2).astype(np.float32)


class Spectrogram(NamedTuple):
    """`power` is (frames, BINS), where white noise has its power a sample in every bin.

    `totals` is its sum over the bins, and `cells` the mean power of each `CELL` samples.
    """

    power: FloatArray
    totals: FloatArray
    cells: FloatArray


def spectrogram(samples: ComplexArray, dc: complex) -> Spectrogram:
    """A frame that reaches past an end repeats its neighbour, since a cut carrier splatters."""
    count, parts = -(-len(samples) // HOP) + 1, samples.view(np.float32)
    power, totals = np.empty((count, BINS), np.float32), np.empty(count, np.float32)
    frames: Array = np.empty((CACHED_FRAMES, BINS), np.complex64)
    cells = np.empty(len(samples) // CELL, np.float32)
    offset = np.full(BINS, dc, np.complex64).view(np.float32)
    for first in range(0, count, CACHED_FRAMES):
        centres = np.arange(first, min(first + CACHED_FRAMES, count))
        rows = frames[: len(centres)]
        _frame(parts, centres, offset, rows.view(np.float32))
        np.fft.fft(rows, norm="ortho", out=rows)
        _square(rows.view(np.float32), power[first:], totals[first:])
        at = slice(first * HOP // CELL, (first + len(rows)) * HOP // CELL)
        _cell_powers(parts[2 * HOP * first :], np.complex64(dc), cells[at])
    whole = len(samples) // HOP - 1
    if whole > 0:
        for each in (power, totals):
            each[0], each[whole + 1 :] = each[1], each[whole]
    return Spectrogram(power, totals, cells)


def parts_in_bins(
    samples: ComplexArray, dc: complex, frames: IntArray, gains: FloatArray
) -> ComplexArray:
    """What `gains`, (frames, 2 * BINS), pass of I and Q. Overlapping rows add up to a signal."""
    rows: Array = np.empty((len(frames), BINS), np.complex64)
    offset = np.full(BINS, dc, np.complex64).view(np.float32)
    _frame(samples.view(np.float32), frames, offset, rows.view(np.float32))
    np.fft.fft(rows, norm="ortho", out=rows)
    rows.view(np.float32)[:] *= gains
    np.fft.ifft(rows, norm="ortho", out=rows)
    rows.view(np.float32)[:] *= _WEIGHTS / 2
    return rows


def bits_of(bins: BoolArray) -> Array:
    """Flags, (..., BINS), as sets of bins."""
    return np.packbits(bins, axis=-1, bitorder="little").view("<u8")[..., 0]


def bins_of(bits: Array) -> BoolArray:
    flags = np.unpackbits(np.array(bits, "<u8")[..., None].view(np.uint8), -1, bitorder="little")
    return flags.view(bool)


@njit(cache=True, fastmath=True)
def _frame(parts: Array, centres: Array, offset: Array, rows: Array) -> None:
    for row, centre in enumerate(centres):
        first, out = 2 * HOP * (centre - 1), rows[row]
        if first >= 0 and first + 2 * BINS <= len(parts):
            frame = parts[first:]
            for n in range(2 * BINS):
                out[n] = (frame[n] - offset[n]) * _WEIGHTS[n]
        else:
            out[:] = 0
            for n in range(max(-first, 0), min(2 * BINS, len(parts) - first)):
                out[n] = (parts[first + n] - offset[n]) * _WEIGHTS[n]


@njit(cache=True, fastmath=True)
def _square(rows: Array, power: Array, totals: Array) -> None:
    for row in range(len(rows)):
        parts, out, total = rows[row], power[row], np.float32(0)
        for k in range(BINS):
            out[k] = parts[2 * k] * parts[2 * k] + parts[2 * k + 1] * parts[2 * k + 1]
            total += out[k]
        totals[row] = total


@njit(cache=True, fastmath=True)
def _cell_powers(parts: Array, dc: complex, cells: Array) -> None:
    for cell in range(len(cells)):
        total = np.float32(0)
        for n in range(CELL):
            real = parts[2 * CELL * cell + 2 * n] - dc.real
            imaginary = parts[2 * CELL * cell + 2 * n + 1] - dc.imag
            total += real * real + imaginary * imaginary
        cells[cell] = total * np.float32(1 / CELL)

"""Which cells of the spectrogram hold more than the floor explains, at a constant false-alarm rate.

Energy is summed over windows of several shapes that overlap by half, the smallest first. What one
finds counts as floor in the larger ones, so that a strong pulse does not spread. The splatter,
image and clipping harmonics of strong pulses, their skirts, are taken off first.
"""

from functools import cache

import numpy as np

from pulseprint.files.arrays import Array, BoolArray, FloatArray
from pulseprint.files.compiling import njit
from pulseprint.pulses.detection.floor import TILE, Floor
from pulseprint.pulses.detection.spectrogram import (
    BINS,
    CELL,
    FREQUENCIES,
    HOP,
    WINDOW,
    Spectrogram,
)

WIDTHS, LENGTHS = (1, 4, 16, BINS), (2, 8, 32, 128)  # of the windows, in bins and in frames
SURPRISE = 23.0  # Gaussian noise passes a threshold in fewer than exp(-SURPRISE) of the windows
FLOOR_ERROR = 0.4  # how far the floor may lie above its estimate, as a share of it: 1.5 dB
LOUD = 50  # the power over the floor from which a peak's side lobes could pass a threshold
FAINT = 20  # the excess of a frame, over one bin of floor, that short windows often miss
SIDE_LOBE, IMAGE, HARMONIC = 0.3, 0.1, 0.45  # the most that each has of a peak amplitude
STEADY = 0.08  # the share of its edges' splatter that is allowed about a steady signal
BLOCK = 4 * TILE

_APART = np.maximum(np.abs(np.sin(np.pi * np.arange(2 * BINS) / BINS)), 1e-3)
# A gated tone stays under A / sin(πΔf), where A is its peak times its width in bins, over 77.
_SPLATTER = (1.4 / 77 / _APART).astype(np.float32)
_LEAKAGE = (2 / (BINS / np.pi * _APART) ** 3).astype(np.float32)
_ONE = np.uint64(1)


def active_cells(seen: Spectrogram, floor: Floor, loudest: BoolArray) -> Array:
    """The set of bins in each frame that lie in a window which passes its threshold."""
    if len(seen.cells) * CELL < BINS:
        return np.zeros(len(seen.power), np.uint64)
    guarded = floor.guarded()
    spectrum, gain = guarded.spectrum.astype(np.float32), guarded.gain.astype(np.float32)
    active = _search(seen.power, spectrum, gain, loudest, _thresholds())
    lags = np.arange(2 * CELL)
    waves = np.exp(2j * np.pi * lags[:, None] * FREQUENCIES)
    weights = np.linalg.eigvalsh(waves * guarded.spectrum @ waves.conj().T / BINS)
    _add_shortest(seen.cells, gain * np.float32(threshold(weights) / CELL), active)
    return active


def threshold(weights: FloatArray, copies: int = 1) -> float:
    """The Chernoff bound for a sum of exponential variables, with `copies` of each mean."""
    slopes = np.linspace(0.02, 0.98, 49) / weights.max()
    cumulants = -copies * np.log1p(-slopes[:, None] * weights).sum(axis=1)
    return float(((SURPRISE + cumulants) / slopes).min() + FLOOR_ERROR * copies * weights.sum())


@cache
def _thresholds() -> FloatArray:
    """For each length and width of window. Its cells overlap, so the weights are the eigenvalues
    of their covariance; those of a large window are taken as copies of a part's."""
    table = np.empty((len(LENGTHS), len(WIDTHS)), np.float32)
    for (row, column), _ in np.ndenumerate(table):
        frames, bins = min(LENGTHS[row], 8), min(WIDTHS[column], 16)
        atoms = np.zeros((frames, bins, HOP * (frames + 1)), complex)
        waves = np.exp(2j * np.pi * FREQUENCIES[:bins, None] * np.arange(BINS))
        for frame in range(frames):
            atoms[frame, :, HOP * frame : HOP * frame + BINS] = waves * WINDOW / np.sqrt(HOP)
        weights = np.linalg.svd(atoms.reshape(frames * bins, -1), compute_uv=False) ** 2
        table[row, column] = threshold(weights, LENGTHS[row] * WIDTHS[column] // len(weights))
    return table


@njit(cache=True)
def _add_shortest(cells: Array, thresholds: Array, active: Array) -> None:
    """Windows of two cells, over the whole band, for pulses far shorter than a frame."""
    size = TILE * HOP // CELL
    for tile, limit in enumerate(thresholds):
        these, hits = cells[tile * size : (tile + 1) * size + 1], 0
        for cell in range(len(these) - 1):
            hits += these[cell] + these[cell + 1] > limit
        for cell in range(len(these) - 1 if hits else 0):
            frame = tile * TILE + ((cell + 1) * CELL + HOP // 2) // HOP
            if these[cell] + these[cell + 1] > limit and not active[frame]:
                active[frame] = ~np.uint64(0)


@njit(cache=True, fastmath=True, error_model="numpy")
def _search(power: Array, floor: Array, gain: Array, loudest: Array, thresholds: Array) -> Array:
    count = len(power)
    active, rows = np.zeros(count, np.uint64), np.empty((BLOCK + 1, BINS), np.float32)
    skirts = np.empty((BLOCK + 3, BINS), np.float32)
    coarse = np.zeros((-(-count // 4), BINS), np.float32)
    for first in range(0, count, BLOCK):
        these = rows[: min(BLOCK + 1, count - first)]
        _over_floor(power, floor, gain, loudest, first, skirts, these)
        _pass_windows(these, thresholds[0], 1, active[first:])
        _add_up(these[:BLOCK], active[first:], 1, coarse[first // 4 :])
    for level in range(1, len(LENGTHS)):
        frames, these = LENGTHS[level] // 2, coarse
        found = np.zeros(len(these), np.uint64)
        coarse = np.zeros((-(-len(these) // 4), BINS), np.float32)
        _pass_windows(these, thresholds[level], frames, found)
        _add_up(these, found, frames, coarse)
        for row in np.flatnonzero(found):
            for frame in range(row * frames, min((row + 1) * frames, count)):
                active[frame] |= found[row]
    return active


@njit(cache=True, fastmath=True, error_model="numpy")
def _over_floor(
    power: Array, floor: Array, gain: Array, loudest: Array, first: int, skirts: Array, rows: Array
) -> None:
    """Fill `rows` with the power over the floor from frame `first` on, less all skirts."""
    whiten, amplitude = np.float32(1) / floor, np.empty(BINS, np.float32)
    loud = np.zeros(len(rows) + 2, np.bool_)
    for frame in range(max(first - 1, 0), min(first + len(rows) + 1, len(power))):
        these, limit, hits = power[frame], np.float32(LOUD) * gain[frame // TILE], 0
        for k in range(BINS):
            hits += these[k] * whiten[k] > limit
        if hits:
            for k in range(BINS):
                amplitude[k] = np.sqrt(these[k]) * np.float32(these[k] * whiten[k] > limit / 10)
            loud[frame - first + 1] = True
            _skirt(power, frame, amplitude, loudest[frame], skirts[frame - first + 1])
    for row in range(len(rows)):
        these, out, scale = power[first + row], rows[row], 1 / gain[(first + row) // TILE]
        if loud[row] or loud[row + 1] or loud[row + 2]:
            for k in range(BINS):
                amplitude[k] = 0
            for near in range(row, row + 3):
                for k in range(BINS if loud[near] else 0):
                    amplitude[k] = max(amplitude[k], skirts[near, k])
            for k in range(BINS):
                left = max(np.sqrt(these[k]) - amplitude[k], np.float32(0))
                out[k] = left * left * whiten[k] * np.float32(scale)
        else:
            for k in range(BINS):
                out[k] = these[k] * whiten[k] * np.float32(scale)


@njit(cache=True, fastmath=True, error_model="numpy")
def _skirt(power: Array, frame: int, amplitude: Array, clipped: bool, skirt: Array) -> None:
    """The most amplitude that the peaks of one frame can put in each bin."""
    top = np.float32(0)
    for k in range(BINS):
        skirt[k] = np.float32(IMAGE) * amplitude[-k]
        top = max(top, amplitude[k])
    for k in range(BINS):
        peak = amplitude[k]
        if peak <= max(top / 30, skirt[k], amplitude[k - 1]) or peak < amplitude[k + 1 - BINS]:
            continue
        width = np.float32(0)
        for at in range(k - 8, k + 9):
            width += amplitude[at % BINS] / peak
        before, after = power[max(frame - 1, 0), k], power[min(frame + 1, len(power) - 1), k]
        change = max(abs(before - peak * peak), abs(after - peak * peak)) / (peak * peak)
        scale = np.float32(max(width, 2) * min(max(3 * change, STEADY), 1))
        least = np.float32(HARMONIC if clipped else 0)
        splatter, leakage = _SPLATTER[BINS - k :], _LEAKAGE[BINS - k :]
        for at in range(BINS):
            share = min(max(scale * splatter[at], leakage[at]), np.float32(SIDE_LOBE))
            skirt[at] = max(skirt[at], peak * max(share, least))


@njit(cache=True, fastmath=True)
def _pass_windows(rows: Array, thresholds: Array, frames: int, found: Array) -> None:
    """Mark in `found` the windows over two rows that pass. Each row sums some `frames`."""
    sums, noise = np.empty(BINS, np.float32), np.float32(2 * frames)
    pairs, eights = np.empty(BINS // 2 + 1, np.float32), np.empty(BINS // 8 + 1, np.float32)
    for row in range(len(rows) - 1):
        early, late, bits, total = rows[row], rows[row + 1], np.uint64(0), np.float32(0)
        for k in range(BINS):
            sums[k] = early[k] + late[k]
            bits |= np.uint64(sums[k] > thresholds[0]) << np.uint64(k)
        if bits:
            _excise(sums, bits, noise)
        for half, halves in ((2, pairs), (8, eights)):
            while True:
                hits = _wider(sums, half, halves, thresholds[1 if half == 2 else 2])
                if not hits & ~bits:
                    break
                bits |= hits
                _excise(sums, hits, noise)
        for k in range(BINS // 8):
            total += eights[k]
        if total > thresholds[3]:
            bits = ~np.uint64(0)
        found[row] |= bits
        found[row + 1] |= bits


@njit(cache=True, fastmath=True, inline="always")
def _wider(sums: Array, half: int, halves: Array, limit: float) -> np.uint64:
    """The bins of the windows, `2 * half` wide, whose sum is over `limit`."""
    if half == 2:
        for k in range(BINS // 2):
            halves[k] = sums[2 * k] + sums[2 * k + 1]
    else:
        for k in range(BINS // 8):
            total = np.float32(0)
            for n in range(8):
                total += sums[8 * k + n]
            halves[k] = total
    halves[-1], hits, bits = halves[0], 0, np.uint64(0)
    for k in range(len(halves) - 1):
        hits += halves[k] + halves[k + 1] > limit
    for k in range(len(halves) - 1 if hits else 0):
        if halves[k] + halves[k + 1] > limit:
            ones = (_ONE << np.uint64(half)) - _ONE
            bits |= ones << np.uint64(k * half) | ones << np.uint64((k + 1) * half % BINS)
    return bits


@njit(cache=True, fastmath=True)
def _excise(sums: Array, bits: np.uint64, noise: float) -> None:
    """Put the bins of `bits`, and their neighbours, down to the noise."""
    bits |= bits << _ONE | bits >> _ONE
    for k in range(BINS):
        sums[k] = min(sums[k], noise) if bits >> np.uint64(k) & _ONE else sums[k]


@njit(cache=True, fastmath=True)
def _add_up(rows: Array, found: Array, frames: int, coarse: Array) -> None:
    """Sum each four rows. A faint find stays in, so that longer windows find all of its signal."""
    for row in range(len(rows)):
        these, out, excess = rows[row], coarse[row // 4], np.float32(0)
        for k in range(BINS if found[row] else 0):
            excess += (these[k] - np.float32(frames)) * np.float32(
                found[row] >> np.uint64(k) & _ONE
            )
        if excess > FAINT * frames:
            _excise(these, found[row], np.float32(frames))
        for k in range(BINS):
            out[k] += these[k]

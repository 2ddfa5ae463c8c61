"""Which cells of the spectrogram hold more than the floor explains, at a constant false-alarm rate.

Energy is summed over windows of several shapes that overlap by half, the smallest first. What one
finds counts as floor in the larger ones, so that a strong pulse does not spread. The splatter,
image and clipping harmonics of strong pulses, their skirts, are taken off first.
"""

from functools import cache

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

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
EASILY_MISSED = 20  # the excess of a frame, over one bin of floor, that short windows often miss
SIDE_LOBE, IMAGE, CLIPPING = 0.3, 0.1, 0.45  # the most that each has of a peak amplitude
STEADY_SKIRT = 0.08  # the share of its edges' splatter that is allowed about a steady signal

_APART = np.abs(np.sin(np.pi * (FREQUENCIES[:, None] - FREQUENCIES)))
_APART[1.5 * np.pi / BINS > _APART] = np.inf  # a peak's main lobe is no skirt
# A gated tone stays under A / sin(πΔf), where A is its peak times its width in bins, over 77.
_SPLATTER = (1.4 / 77 / _APART).astype(np.float32)
_LEAKAGE = (2 / (BINS / np.pi * _APART - 0.5) ** 3).astype(np.float32)
_ONE = np.uint64(1)


def active_cells(seen: Spectrogram, floor: Floor, clipped: BoolArray) -> Array:
    """The set of bins in each frame that lie in a window which passes its threshold."""
    if len(seen.cells) * CELL < BINS:
        return np.zeros(len(seen.power), np.uint64)
    guarded = floor.guarded
    spectrum, gain = guarded.spectrum.astype(np.float32), guarded.gain.astype(np.float32)
    active = _search(seen.power, spectrum, gain, clipped, _thresholds())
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
def _search(power: Array, floor: Array, gain: Array, clipped: Array, thresholds: Array) -> Array:
    """Work on a tile's rows at a time, and one more, so that they stay in the nearest cache."""
    count, whiten = len(power), np.float32(1) / floor
    active, rows = np.zeros(count, np.uint64), np.empty((TILE + 1, BINS), np.float32)
    work = np.empty((TILE + 3, BINS), np.float32)
    for level in range(len(LENGTHS)):
        frames, size = LENGTHS[level] // 2, len(power)
        coarse, found = np.zeros((-(-size // 4), BINS), np.float32), np.zeros(size, np.uint64)
        for first in range(0, size, TILE):
            these = power[first : first + TILE + 1]
            if not level:
                these = rows[: len(these)]
                _over_floor(power, whiten, gain[first // TILE], clipped, first, work, these)
            _pass_windows(these, thresholds[level], frames, work, found[first:])
            _add_up(these[:TILE], found[first:], frames, coarse[first // 4 :])
        for row in range(size):
            for frame in range(row * frames, min((row + 1) * frames, count) if found[row] else 0):
                active[frame] |= found[row]
        power = coarse
    return active


@njit(cache=True, fastmath=True, error_model="numpy")
def _over_floor(
    power: Array, whiten: Array, gain: float, clipped: Array, first: int, skirts: Array, rows: Array
) -> None:
    """Fill `rows` with the power over the floor from frame `first` on, less all skirts."""
    scale, amplitude = whiten / gain, np.empty(2 * BINS, np.float32)
    loud = np.zeros(len(rows) + 2, np.bool_)
    for frame in range(max(first - 1, 0), min(first + len(rows) + 1, len(power))):
        row, hits = min(max(frame - first, 0), len(rows) - 1), np.int32(0)
        for k in range(BINS):
            hits = np.int32(hits | np.int32(power[frame, k] * scale[k] > np.float32(LOUD)))
        if row == frame - first:
            for k in range(BINS):
                rows[row, k] = power[frame, k] * scale[k]
        if hits:
            for k in range(BINS):
                clear = np.float32(power[frame, k] * scale[k] > np.float32(LOUD / 10))
                amplitude[k] = amplitude[k + BINS] = np.sqrt(power[frame, k]) * clear
            loud[frame - first + 1] = True
            _skirt(power, frame, amplitude, clipped[frame], skirts, frame - first + 1)
    for row in range(len(rows)):
        if loud[row] or loud[row + 1] or loud[row + 2]:
            a = row if loud[row] else row + 1 if loud[row + 1] else row + 2
            b, c = row + 1 if loud[row + 1] else a, row + 2 if loud[row + 2] else a
            for k in range(BINS):
                skirt = max(skirts[a, k], skirts[b, k], skirts[c, k])
                left = max(np.sqrt(power[first + row, k]) - skirt, np.float32(0))
                rows[row, k] = left * left * scale[k]


@njit(cache=True, fastmath=True, error_model="numpy", inline="always")
def _skirt(
    power: Array, frame: int, amplitude: Array, clipped: bool, skirts: Array, row: int
) -> None:
    """The most amplitude that a frame's peaks can put in each bin. `amplitude` is laid twice."""
    peaks, top = np.uint64(0), np.float32(0)
    for k in range(BINS):
        skirts[row, k] = np.float32(IMAGE) * amplitude[BINS - k]
        rising, falling = amplitude[k] > amplitude[k + BINS - 1], amplitude[k] >= amplitude[k + 1]
        peaks |= np.uint64(rising & falling) << np.uint64(k)
    while peaks:
        k = int(np.int64(trailing_zeros(peaks)))
        peaks, peak = peaks & (peaks - _ONE), amplitude[k]
        if peak <= max(top / 30, skirts[row, k]):
            continue
        top, width = max(top, peak), np.float32(0)
        for at in range(17):
            width += amplitude[((k - 8) & (BINS - 1)) + at]
        before, after = power[max(frame - 1, 0), k], power[min(frame + 1, len(power) - 1), k]
        change = max(abs(before - peak * peak), abs(after - peak * peak)) / (peak * peak)
        scale = np.float32(max(width / peak, 2) * min(max(3 * change, STEADY_SKIRT), 1))
        least = np.float32(CLIPPING if clipped else 0)
        for at in range(BINS):
            share = min(max(scale * _SPLATTER[k, at], _LEAKAGE[k, at]), np.float32(SIDE_LOBE))
            skirts[row, at] = max(skirts[row, at], peak * max(share, least))


@njit(cache=True, fastmath=True)
def _pass_windows(rows: Array, thresholds: Array, frames: int, sums: Array, found: Array) -> None:
    """Mark in `found` the windows over two rows that pass. Each row sums some `frames`."""
    count, limit = len(rows) - 1, thresholds[0]
    for row in range(count):
        hits = np.int32(0)
        for k in range(BINS):
            sums[row, k] = rows[row, k] + rows[row + 1, k]
            hits = np.int32(hits | np.int32(sums[row, k] > limit))
        if hits:
            bits = np.uint64(0)
            for k in range(BINS):
                bits |= np.uint64(sums[row, k] > limit) << np.uint64(k)
            _excise(sums, row, bits, np.float32(2 * frames))
            found[row] |= bits
            found[row + 1] |= bits
    halves, narrower = np.empty(count * BINS // 2, np.float32), sums.ravel()
    for at in range(len(halves)):
        halves[at] = narrower[2 * at] + narrower[2 * at + 1]
    for index in range(1, len(WIDTHS)):
        _pass_halves(halves, WIDTHS[index] // 2, thresholds[index], frames, found)
        halves, narrower = np.empty(len(halves) // 4, np.float32), halves
        for at in range(len(halves)):
            pair = narrower[4 * at] + narrower[4 * at + 1]
            halves[at] = pair + narrower[4 * at + 2] + narrower[4 * at + 3]


@njit(cache=True, fastmath=True)
def _pass_halves(halves: Array, half: int, limit: float, frames: int, found: Array) -> None:
    """The same for wider windows, which are two `halves` of some bins each, row after row."""
    hits, cap = np.int32(0), np.float32(2 * frames * half)
    for at in range(len(halves) - 1):
        hits = np.int32(hits | np.int32(halves[at] + halves[at + 1] > limit))
    passed = False
    for at in range(len(halves) if hits else 0):
        row, k = divmod(at * half, BINS)
        last, passed = passed, k + half < BINS and halves[at] + halves[at + 1] > limit
        if passed or last:
            bits = ((_ONE << np.uint64(half)) - _ONE) << np.uint64(k)
            found[row] |= bits
            found[row + 1] |= bits
            halves[at] = min(halves[at], cap)


@njit(cache=True, fastmath=True, inline="always")
def _excise(rows: Array, row: int, bits: np.uint64, noise: float) -> None:
    """Put the bins of `bits`, and their neighbours, down to the noise."""
    bits |= bits << _ONE | bits >> _ONE
    while bits:
        k, bits = trailing_zeros(bits), bits & (bits - _ONE)
        rows[row, k] = min(rows[row, k], noise)


@njit(cache=True, fastmath=True)
def _add_up(rows: Array, found: Array, frames: int, coarse: Array) -> None:
    """Sum each four rows. A faint find stays in, so that longer windows find all of its signal."""
    for row in range(len(rows)):
        bits, excess = found[row], np.float32(0)
        while bits:
            excess += rows[row, trailing_zeros(bits)] - np.float32(frames)
            bits &= bits - _ONE
        if excess > EASILY_MISSED * frames:
            _excise(rows, row, found[row], np.float32(frames))
        for k in range(BINS):
            coarse[row // 4, k] += rows[row, k]

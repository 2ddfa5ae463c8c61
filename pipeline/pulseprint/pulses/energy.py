"""Where there is more energy than noise explains, in windows of 8 to 256 samples.

The thresholds follow from the first three cumulants of the noise in each window, as measured on the
recording itself, so they hold for noise of any colour. With the window's energy a sum of
exponential variables with weights λ, `spread` is Σλ²/Σλ and `skew` is Σλ³/Σλ². Both are 1 for
white noise.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pulseprint.files.arrays import BoolArray, ComplexArray, FloatArray
from pulseprint.pulses.floor import CELL, TILE, power_of

WINDOWS = 2 * CELL * 2 ** np.arange(6)
SURPRISE = 16.5
"""The exponent of the tail bound. White noise passes it in about one window of 10¹¹."""
FLOOR_ERROR = 1.04
RIPPLE = 2.3  # how far a floor that ripples within a tile may lift any threshold
CALIBRATION_TILES = 64
CORRELATION_TILES = 16
ENOUGH_WINDOWS = 24
CACHED_CELLS = 1 << 17


@dataclass(frozen=True)
class Noise:
    """Noise power in units of the floor: its `mean`, and for each of `WINDOWS` a threshold.

    `memory` is the number of samples that count as one independent one: 1 for white noise.
    """

    mean: float
    thresholds: FloatArray
    memory: float


def white_noise() -> Noise:
    """White noise that lies exactly at the floor."""
    return _noise(1.0, np.ones((2, len(WINDOWS))), np.inf)


def calibrate(tiles: FloatArray, samples_of: Callable[[slice], ComplexArray]) -> Noise:
    """Measure the noise in some tiles, from their cells' powers and, if need be, their samples.

    A cell with no samples is infinite. Starting from white noise, each round measures what the
    last round's thresholds left over.
    """
    missing = np.isinf(tiles.ravel())
    cells = np.where(missing, np.float32(1), tiles.ravel())
    white = np.ones((2, len(WINDOWS)))
    noise = white_noise()
    for _ in range(8 if len(cells) else 0):
        active = find_active(cells, noise)
        active[1:] |= active[:-1]
        active[:-1] |= active[1:]
        quiet = ~(active | missing)
        count = CELL * max(int(np.sum((cells < 3 * noise.mean) & ~missing)), 1)
        if np.count_nonzero(quiet) < 2 * ENOUGH_WINDOWS + count / (16 * CELL):
            return _noise(noise.mean, white, count)
        mean = max(float(cells[quiet].mean()), 1.0)
        shape = _measured_shape(np.where(quiet, cells / np.float32(mean), np.float32(np.nan)))
        last, noise = noise, _noise(mean, shape, count)
        if np.any(noise.thresholds > 1.05 * _noise(mean, white, count).thresholds):
            rows = slice(None, None, -(-len(tiles) // CORRELATION_TILES))
            steady = _stationary_shape(samples_of(rows), quiet.reshape(tiles.shape)[rows])
            capped = _noise(mean, np.minimum(shape, steady), count)
            most = np.maximum(capped.thresholds, RIPPLE * mean)
            noise = Noise(mean, np.minimum(noise.thresholds, most), capped.memory)
        if np.all(noise.thresholds < 1.06 * last.thresholds) or not active.any():
            break
    return noise


def find_active(cells: FloatArray, noise: Noise) -> BoolArray:
    """Which cells lie in a window that passes its threshold. `cells` is whole tiles.

    Windows overlap by half. What a short window finds counts as noise in the longer ones, so that
    a strong pulse does not spread over its neighbours.
    """
    active = np.empty(len(cells), bool)
    context = int(WINDOWS[-1]) // CELL * 2
    for start in range(0, len(cells), CACHED_CELLS):
        first = max(start - context, 0)
        found = _find_active(cells[first : start + CACHED_CELLS + context], noise)
        active[start : start + CACHED_CELLS] = found[start - first :][:CACHED_CELLS]
    return active


def _find_active(cells: FloatArray, noise: Noise) -> BoolArray:
    halves = cells
    found = []
    for window, threshold in zip(WINDOWS, noise.thresholds, strict=True):
        sums = halves[:-1] + halves[1:]
        hits = np.flatnonzero(sums > np.float32(threshold * window / CELL))
        found.append(hits)
        covered = np.concatenate([hits, hits + 1])
        kept, pairs = halves[covered], covered & ~1
        halves[covered] = noise.mean * window / (2 * CELL)
        sums[pairs] = halves[pairs] + halves[pairs + 1]
        halves[covered] = kept
        halves = sums[::2]
    active = np.zeros(len(cells), bool)
    for scale, hits in enumerate(found):
        blocks = active.reshape(-1, 1 << scale)
        blocks[hits] = blocks[hits + 1] = True
    return active


def _measured_shape(cells: FloatArray) -> FloatArray:
    """Spread and skew for each window, from cells of unit mean that are NaN around pulses."""
    spread, skew = shape = np.ones((2, len(WINDOWS)))
    for scale, window in enumerate(WINDOWS):
        cells = cells[::2] + cells[1::2]
        energy = cells[~np.isnan(cells)] * CELL
        if len(energy) >= ENOUGH_WINDOWS:
            energy -= energy.mean()
            squares = energy * energy
            variance = float(squares.mean())
            spread[scale:] = max(variance / window, spread[scale])
            doubt = 2 * np.sqrt(6 * variance**3 / len(energy))
            third = float(squares @ energy) / len(energy) - doubt
            skew[scale:] = max(
                third / (2 * max(variance, float(window))), skew[scale], spread[scale]
            )
        else:  # too few gaps are this long: suppose the worst
            shape[:, scale:] = 2 * shape[:, scale - 1 : scale] if scale else window
    return shape


def _stationary_shape(samples: ComplexArray, quiet: BoolArray) -> FloatArray:
    """The most spread and skew that steady noise with these quiet samples' correlation has.

    Traces of weak pulses inflate the measured shape, which would then hide the pulses themselves,
    but they hardly show here. Steady tones add no spread: they are the part that never decays.
    """
    mask = quiet.repeat(CELL, axis=1).astype(np.float32)
    spectra = np.fft.fft([samples * mask, mask], norm="ortho")
    products, pairs = np.abs(np.fft.ifft(power_of(spectra).sum(axis=1)))[:, : TILE // 2]
    power = power_of(samples[mask > 0])
    if not products[0]:
        return np.ones((2, len(WINDOWS)))
    squared = (products / np.maximum(pairs, pairs[0] / 4) * pairs[0] / products[0]) ** 2
    lasting = squared[TILE // 4 :]
    lags = np.arange(1, WINDOWS[-1])
    weights = 2 * np.maximum(1 - lags / WINDOWS[:, None], 0)
    decaying = squared[lags] - lasting.mean()
    peakiness = max(float(np.var(power / power.mean())), 1)  # 1 for Gaussian noise
    spread = peakiness + np.maximum(1.2 * weights @ decaying, 0)
    skew = peakiness + weights @ np.sqrt(decaying * (decaying > 6 * lasting.std()))
    return np.array([spread, np.maximum(skew, spread)])


def _noise(mean: float, shape: FloatArray, samples: float) -> Noise:
    """Laurent and Massart's tail bound (2000, lemma 1), for a mean taken over `samples`."""
    spread, skew = shape
    excess = np.sqrt(2 * SURPRISE * spread / WINDOWS) + SURPRISE * skew / WINDOWS
    allowance = FLOOR_ERROR + 3 / np.sqrt(samples)
    return Noise(mean, allowance * mean * (1 + excess), float(spread[-3]))

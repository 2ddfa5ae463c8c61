"""Where there is more energy than noise explains, in windows of 8 to 256 samples.

The thresholds follow from the first three cumulants of the noise in each window, as measured on the
recording itself, so they hold for noise of any colour.
"""

from dataclasses import dataclass

import numpy as np

from pulseprint.files.arrays import BoolArray, FloatArray
from pulseprint.pulses.floor import CELL

WINDOWS = 2 * CELL * 2 ** np.arange(6)
SURPRISE = 19.0
"""The exponent of the tail bound. White noise passes it in about one window of 10¹¹."""
FLOOR_ERROR = 1.06
CALIBRATION_TILES = 96
ENOUGH_WINDOWS = 24


@dataclass(frozen=True)
class Noise:
    """Noise power in units of the floor: its `mean`, and for each of `WINDOWS` a threshold.

    `memory` is the number of samples that count as one independent one: 1 for white noise.
    """

    mean: float
    thresholds: FloatArray
    memory: float


def calibrate(tiles: FloatArray) -> Noise:
    """Measure the noise in (tiles, cells) of power over the floor, NaN where there is none.

    Starting from white noise, each round measures what the last round's thresholds left over.
    """
    cells = tiles.ravel()
    missing = np.isnan(cells)
    spread = skew = np.ones(len(WINDOWS))
    noise = _noise(1.0, spread, skew)
    for _ in range(8):
        active = find_active(np.where(missing, np.float32(1), cells), noise) | missing
        active[1:] |= active[:-1]
        active[:-1] |= active[1:]
        sums = np.where(active, np.float32(np.nan), cells)
        quiet = cells[~active]
        if len(quiet) < 2 * ENOUGH_WINDOWS:
            break
        mean = max(float(quiet.mean()), 1.0)
        spread, skew = np.ones((2, len(WINDOWS)))
        for scale, window in enumerate(WINDOWS):
            sums = sums[::2] + sums[1::2]
            energy = sums[~np.isnan(sums)] * (CELL / mean)
            if len(energy) >= ENOUGH_WINDOWS:
                energy -= energy.mean()
                squares = energy * energy
                variance = float(squares.mean())
                spread[scale:] = max(variance / window, spread[scale])
                doubt = 2 * np.sqrt(6 * variance**3 / len(energy))
                third = float(squares @ energy) / len(energy) - doubt
                skew[scale:] = max(third / (2 * max(variance, window)), skew[scale], spread[scale])
            elif scale:  # too few gaps are this long: let the memory grow as it last did
                growth = spread[scale - 1] / (spread[scale - 2] if scale > 1 else 1)
                spread[scale:] = spread[scale - 1] * min(growth, 2) ** 0.7
                skew[scale:] = max(skew[scale], spread[scale])
        last, noise = noise, _noise(mean, spread, skew)
        if np.all(noise.thresholds < 1.05 * last.thresholds) or not active.any():
            break
    return noise


def find_active(cells: FloatArray, noise: Noise) -> BoolArray:
    """Which cells lie in a window that passes its threshold. `cells` is whole tiles.

    Windows overlap by half. What a short window finds counts as noise in the longer ones, so that
    a strong pulse does not spread over its neighbours.
    """
    halves = cells
    found = []
    for window, threshold in zip(WINDOWS, noise.thresholds, strict=True):
        sums = halves[:-1] + halves[1:]
        hits = np.flatnonzero(sums > np.float32(threshold * window / CELL))
        found.append(hits)
        if len(hits):
            halves = halves.copy() if halves is cells else halves
            halves[hits] = halves[hits + 1] = noise.mean * window / (2 * CELL)
        halves = halves[::2] + halves[1::2]
    active = np.zeros(len(cells), bool)
    for scale, hits in enumerate(found):
        blocks = active.reshape(-1, 1 << scale)
        blocks[hits] = blocks[hits + 1] = True
    return active


def _noise(mean: float, spread: FloatArray, skew: FloatArray) -> Noise:
    """Laurent and Massart's bound (2000, lemma 1) on a weighted sum of exponential variables."""
    excess = np.sqrt(2 * SURPRISE * spread / WINDOWS) + SURPRISE * skew / WINDOWS
    return Noise(mean, FLOOR_ERROR * mean * (1 + excess), float(spread[-3]))

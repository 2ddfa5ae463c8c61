"""The floor under the pulses: noise and continuous signals, as a spectrum times a drifting gain."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pulseprint.files.arrays import Array, BoolArray, FloatArray, IntArray
from pulseprint.files.compiling import njit
from pulseprint.pulses.detection.converter import Converter, spread
from pulseprint.pulses.detection.spectrogram import BINS, CELL, HOP, Spectrogram

# The mean of n powers of noise is known to 4.3 / √n dB, which sets how many are looked at.
TILE, GAIN_FRAMES = 64, 4  # frames that share a gain, and those that give it: 128 powers, 0.4 dB
PROBES, ENOUGH = 512, 128  # the most and the fewest frames that give a bin's floor: 0.2 and 0.4 dB
CUT, KEPT = 3.56, 0.843  # exponential noise, cut at CUT times what is left's mean, keeps this mean
GAIN_STEP, GAIN_BUMP = 20.0, 5.0  # the most by which a receiver's gain steps, and steps and returns
LINE_GUARD = 4  # a narrow line may fade too slowly for any window to average it


@dataclass(frozen=True)
class Floor:
    """Between pulses, bin `k` of frame `t` has a mean power of `spectrum[k] * gain[t // TILE]`.

    With too few frames, `pooled` bins share one estimate.
    """

    spectrum: FloatArray
    gain: FloatArray
    pooled: int = 1

    @classmethod
    def flat(cls, level: float, frames: int) -> "Floor":
        return cls(np.full(BINS, level), np.ones(-(-frames // TILE)))

    def gain_at(self, samples: IntArray | int) -> FloatArray:
        return self.gain.take(samples // (HOP * TILE))

    @property
    def level(self) -> float:
        """The power of a sample of noise, continuous signals aside."""
        return float(np.sort(self.spectrum)[BINS // 2] * self.gain.min())

    @cached_property
    def guarded(self) -> "Floor":
        """What detection takes for the floor: raised where cells are not independent Gaussians.

        That is so in a narrow line, in what the window leaks from it, and at a step of the gain.
        Noise that is lower than usual is not trusted to stay so.
        """
        around = _around(self.spectrum)
        if self.pooled > 1:  # a group of bins at the edge of the noise's band reads too low
            around = np.maximum(*(np.roll(self.spectrum, way * self.pooled) for way in (-1, 1)))
        spectrum = np.maximum(self.spectrum, around)
        spectrum += LINE_GUARD * np.maximum(spectrum - 1.3 * around, 0) + _LEAKAGE @ self.spectrum
        gain = np.maximum(_neighbourhoods(self.gain, 1).max(axis=1), np.median(self.gain))
        return Floor(spectrum, gain)


_APART = BINS // 2 - np.abs(np.abs(np.arange(BINS)[:, None] - np.arange(BINS)) - BINS // 2)
# The window's side lobes, with 6 dB to spare.
_LEAKAGE = (_APART > 2) / np.maximum(_APART, 1.0) ** 6


def estimate(seen: Spectrogram, converter: Converter, held: FloatArray | None = None) -> Floor:
    """The floor of one block. `held` is a spectrum from before a pulse that may fill the block."""
    power, least = seen.power, converter.least_noise
    quiet = _quiet_frames(seen.totals, converter.blank)
    if not len(quiet):
        return Floor.flat(least, len(power))
    probes = quiet[spread(len(quiet), PROBES)]
    pooled = min(1 << ((ENOUGH - 1) // len(probes)).bit_length(), BINS)
    bounds = np.searchsorted(quiet, np.arange(0, len(power) + TILE, TILE))
    tiles, counts = bounds[:-1], np.diff(bounds)
    picks = tiles[:, None] + (np.arange(GAIN_FRAMES) + 0.5) * counts[:, None] // GAIN_FRAMES
    sampled = power[quiet.take(picks.astype(int), mode="clip"), ::2]
    sampled[counts < GAIN_FRAMES] = np.inf
    gain = np.ones(len(tiles))
    for _ in range(3):
        rows = (power[probes] / gain[probes // TILE, None].astype(np.float32)).T
        spectrum = _lowest(rows.reshape(BINS // pooled, -1)).repeat(pooled) / KEPT
        if held is not None:
            spectrum = np.where(spectrum > 2 * held, held, spectrum)
        spectrum = np.maximum(spectrum, least)
        with np.errstate(over="ignore"):
            whitened = sampled / spectrum[::2].astype(np.float32)
        last, gain = gain, _steady(_lowest(whitened.reshape(len(tiles), -1)) / KEPT)
        gain = np.maximum(gain, least / spectrum.min())
        if np.ptp(np.log(gain / last)) < 0.5:
            break
    if np.ptp(np.log(gain)) < 0.5:  # no more than the estimates scatter
        gain = np.ones(len(tiles))
    floor = Floor(_less_faint_pulses(spectrum, gain, power), gain, pooled)
    return _between_dense_pulses(seen.cells, converter, floor) or floor


def _quiet_frames(totals: FloatArray, blank: BoolArray) -> IntArray:
    """The frames clear of strong pulses, which splatter, and which quieten a saturating receiver.

    A tile that is raised throughout, as by a step of the gain, is judged against its own level.
    """
    powers = np.full((-(-len(totals) // TILE), TILE), np.inf, np.float32)
    powers.ravel()[: len(totals)] = np.where(blank, np.inf, totals)
    levels = _steady(_lowest(powers))
    low, own = powers <= CUT * np.sort(levels)[len(levels) // 4], powers <= CUT * levels[:, None]
    quiet = np.where(low.sum(axis=1, keepdims=True) > 2, low, own).ravel()
    clear = quiet & np.append(quiet[1:], True) & np.append(True, quiet[:-1])
    return np.flatnonzero(clear if 4 * clear.sum() > quiet.sum() else quiet)


def _less_faint_pulses(spectrum: FloatArray, gain: FloatArray, power: FloatArray) -> FloatArray:
    """Take out the low lines that whole tiles lack. They are pulses, too faint to be excised."""
    around, tiles = _around(spectrum), spread(len(power) // TILE, 32)
    lines = np.flatnonzero((spectrum > 1.4 * around) & (spectrum < 10 * around))
    if len(tiles) < 8 or not len(lines):
        return spectrum
    means = power[TILE * tiles[:, None, None] + np.arange(TILE)[:, None], lines].mean(axis=1)
    low = np.sort(means / gain[tiles, None], axis=0)[len(tiles) // 4]
    spectrum[lines] = np.where(low < 1.1 * around[lines], around[lines], spectrum[lines])
    return spectrum


def _between_dense_pulses(cells: FloatArray, converter: Converter, floor: Floor) -> Floor | None:
    """A white floor, if the power keeps falling well below `floor` for less than a frame.

    Pulses with such short gaps look continuous in the spectrogram.
    """
    size = min(TILE * HOP // CELL, len(cells))
    if size < 16:
        return None
    tiles = np.lib.stride_tricks.sliding_window_view(cells, size)
    firsts = np.minimum(np.arange(len(floor.gain)) * size, len(cells) - size)

    def levels(which: Array) -> FloatArray:
        blank = converter.blank[(firsts[which, None] + np.arange(size)) * CELL // HOP]
        lifted = np.where(blank, np.inf, tiles[firsts[which]] + least)  # quantised cells can be 0
        return np.maximum(_lowest(lifted) - least, least)

    least, some = converter.least_noise, spread(len(firsts), 16)
    if np.mean(levels(some) < 0.6 * floor.gain[some] * floor.spectrum.mean()) <= 0.5:
        return None
    gain = _steady(levels(np.arange(len(firsts))))
    return Floor(np.full(BINS, np.median(gain)), gain / np.median(gain))


def _steady(levels: Array) -> Array:
    """The receiver's gain in each tile: a running median, bridged where a burst fills the band."""
    known = np.flatnonzero(np.isfinite(levels))
    if not len(known):
        return np.ones(len(levels))
    smooth = np.sort(_neighbourhoods(np.maximum(levels[known], 1e-37), 4))[:, 4]
    bumps = np.maximum(_held(smooth, GAIN_BUMP), _held(smooth[::-1], GAIN_BUMP)[::-1])
    steps = np.minimum(_held(smooth, GAIN_STEP), _held(smooth[::-1], GAIN_STEP)[::-1])
    return np.interp(np.arange(len(levels)), known, np.minimum(bumps, steps))


def _around(spectrum: FloatArray) -> FloatArray:
    """The median of the nine bins about each."""
    return np.sort(spectrum[(np.arange(BINS)[:, None] + np.arange(-4, 5)) % BINS])[:, 4]


def _neighbourhoods(values: FloatArray, reach: int) -> FloatArray:
    at = np.arange(len(values))[:, None] + np.arange(-reach, reach + 1)
    return values.take(np.minimum(np.abs(at), 2 * len(values) - 2 - at), mode="clip")


def _lowest(rows: Array) -> Array:
    """The mean of the lowest group of powers in each row. Infinite ones are missing."""
    return _lowest_means(np.sort(np.ascontiguousarray(rows, np.float32), axis=1))


@njit(cache=True)
def _held(levels: Array, jump: float) -> Array:
    """The levels, except that one which has jumped up keeps the value from before."""
    held = levels.copy()
    for tile in range(1, len(held)):
        before = min(held[tile - 1], held[max(tile - 2, 0)])
        if held[tile] > jump * before:
            held[tile] = before
    return held


@njit(cache=True, error_model="numpy")
def _lowest_means(ordered: Array) -> Array:
    """Forward consecutive mean excision (Saarnisaari and others, 2005), on sorted rows.

    The group grows until the next value is far above its mean: farther while it is small, so that
    noise alone stops it early about once in 10⁹.
    """
    count = ordered.shape[1]
    sizes = np.maximum(np.arange(count), 1.0)
    limits, fewest = CUT * (1 + 400 / sizes**2) / sizes, max(count // 64, 8)
    means = np.full(len(ordered), np.inf)
    for row, values in enumerate(ordered):
        total, size = 0.0, 0
        while size < count and values[size] < np.inf:
            if size >= fewest and values[size] > limits[size] * total:
                break
            total += values[size]
            size += 1
        if size:
            means[row] = total / size
    return means

"""What the receiver's converter did to a block: its step, its rail, its offset and its gaps."""

from dataclasses import dataclass

import numpy as np

from pulseprint.files.arrays import Array, BoolArray, ComplexArray, FloatArray, IntArray
from pulseprint.files.compiling import njit
from pulseprint.pulses.detection.spectrogram import BINS, HOP, WINDOW
from pulseprint.pulses.measurement import rail_of
from pulseprint.pulses.runs import GOLDEN
from pulseprint.pulses.signals import power_of

LARGEST = 1e15  # beyond it, single precision cannot hold a spectrum's power
ROUNDING, TINY = 1e-10, 1e-34  # the least noise, against the peak power and outright
INSPECTED, PROBES = 4096, 256
UNSCALED_BITS = (12, 14, 16)  # converters whose values may be stored unscaled in a wider type


class NotFiniteError(ArithmeticError):
    """A sample is NaN, infinite or beyond `LARGEST`. The arguments are its index and value."""


@dataclass(frozen=True)
class Converter:
    """`step` is 0 where unknown, and no noise is below `least_noise`.

    `peaks` is the greatest size of I or Q in each hop. A frame is `blank` if it touches a run of
    exact zeros: lost samples amid noise, and otherwise silence.
    """

    step: float
    dc: complex
    least_noise: float
    peaks: FloatArray
    blank: BoolArray

    def rail(self, samples: ComplexArray, noise: float) -> float:
        """The size from which I and Q are clipped, or infinity if none of `samples` is."""
        peak = float(self.peaks.max())
        scales = [1.0, *(self.step * 2 ** (bits - 1) for bits in UNSCALED_BITS)]
        if any(abs(peak - scale) < 1.5 * self.step for scale in scales):
            return peak - 1.5 * self.step
        hops = np.flatnonzero(self.peaks >= peak - 4 * self.step - np.sqrt(noise) / 2)
        at = (HOP * hops[spread(len(hops), PROBES), None] + np.arange(HOP)).ravel()
        return rail_of(samples[at[at < len(samples)]].view(np.float32), self.step, noise)

    def reaching(self, rail: float) -> BoolArray:
        """Which frames hold a value at the rail."""
        return np.append(self.peaks >= rail, False) | np.append(False, self.peaks >= rail)


def inspect(samples: ComplexArray, step: float) -> Converter:
    """`step` is that of the file's datatype, which the converter's may exceed."""
    peaks = _hop_peaks(samples.view(np.int32)).view(np.float32)
    peak = float(peaks.max())
    if not peak < LARGEST:
        for part in (samples.real, samples.imag):  # a Hilbert transform spreads a fault in Q
            for index in np.flatnonzero(~(np.abs(part) < LARGEST))[:1].tolist():
                raise NotFiniteError(index, part[index])
    found, faint = _lattice(samples[:INSPECTED].real)
    step = max(step, found)
    zero = (peaks == 0) & (not faint)
    blank = np.convolve(zero, np.ones(4))[1:-1] > 0 if zero.any() else np.zeros(len(zero) + 1, bool)
    least = max(step * step / 4, ROUNDING * peak * peak, TINY)
    return Converter(step, _dc_offset(samples, blank), least, peaks, blank)


def spread(count: int, most: int) -> IntArray:
    """Up to `most` indices, evenly spread and in step with no period."""
    if count <= most:
        return np.arange(count)
    return np.sort(np.arange(most) * GOLDEN % 1 * count).astype(int)


def noisy_share(samples: ComplexArray) -> float:
    """The share of these samples, zeros aside, that has the deep, quick fades of Gaussian noise."""
    frames = samples[: len(samples) // BINS * BINS].reshape(-1, BINS)
    amplitude = np.abs(frames[spread(len(frames), 8 * PROBES)])
    amplitude = amplitude[np.count_nonzero(amplitude, axis=1) > BINS - 4]
    mean = amplitude.mean(axis=1, keepdims=True)
    crossings = np.diff(amplitude > mean, axis=1).sum(axis=1)
    rough = (amplitude.std(axis=1) > 0.4 * mean[:, 0]) & (crossings >= 6)
    return float(rough.sum() / max(len(rough), 1))


def _lattice(values: FloatArray) -> tuple[float, bool]:
    """The step between the values that noise takes, or 0, and whether it seldom moves them."""
    gaps = np.diff(np.unique(values))
    if not 0 < len(gaps) < len(values) / 4:
        return 0.0, False
    step, moved = float(gaps.min()), np.diff(values) != 0
    lone = ~moved[:-3] & moved[1:-2] & moved[2:-1] & ~moved[3:]
    faint = bool(lone.sum() >= max(8, moved.sum() / 200))
    return step * (faint or np.sum(gaps < 1.01 * step) >= max(5, len(gaps) / 4)), faint


def _dc_offset(samples: ComplexArray, blank: BoolArray) -> complex:
    """The centre of the cloud that the means of frames make in the IQ plane, by mean shift.

    The search starts from zero if a cloud lies there: a pulse at 0 Hz makes a cloud too, and at a
    high duty cycle it is the larger one. An offset too small to measure is given as zero.
    """
    whole = np.flatnonzero(~blank[1 : len(samples) // HOP])
    if len(whole) < 8:
        return 0j
    frames = np.lib.stride_tricks.sliding_window_view(samples, BINS)
    probes = frames[HOP * whole[spread(len(whole), PROBES)]] @ np.complex64(WINDOW / WINDOW.sum())
    few, some = len(probes) // 50, len(probes) // 10
    centre = complex(*(np.sort(part)[len(part) // 2] for part in (probes.real, probes.imag)))
    if np.sort(power_of(probes))[few] <= 20 * np.sort(power_of(probes - centre))[some]:
        centre = 0j
    for _ in range(6):
        distances = power_of(probes - centre)
        nearest = np.sort(distances)
        radius = min(24 * nearest[some], 200 * nearest[few])
        centre = complex(probes[distances <= radius].mean())
    return centre if abs(centre) ** 2 > radius * max(0.01, 8 / len(probes)) else 0j


@njit(cache=True)
def _hop_peaks(bits: Array) -> Array:
    """The greatest size of I or Q in each hop. Sizes sort as their bits do, with NaN on top."""
    peaks = np.empty(-(-len(bits) // (2 * HOP)), np.int32)
    for hop in range(len(peaks)):
        parts, top = bits[2 * HOP * hop : 2 * HOP * (hop + 1)], np.int32(0)
        for n in range(len(parts)):
            top = max(top, np.int32(parts[n] & 0x7FFFFFFF))
        peaks[hop] = top
    return peaks

"""What is measured on each cut, once: its edges, its power, its phase law, whether it clipped."""

import numpy as np

from pulseprint.files.arrays import Array, FloatArray, IntArray
from pulseprint.files.compiling import njit
from pulseprint.pulses.batch import Measurement, Pulses
from pulseprint.pulses.modulation import measure_modulation

LEAST_SNR = 1e-3
NOISELESS = 1e-10  # the noise of a cut that has none, against its pulse
TINY = 1e-36
TIE = 1e-6  # how closely single precision keeps two equal values, once an offset is taken off


def measure(pulses: Pulses) -> Measurement:
    """The measurement that the cuts carry, or else one made from each cut alone."""
    if pulses.measurement is not None:
        return pulses.measurement
    samples = np.ascontiguousarray(pulses.samples, np.complex64)
    starts, stops, noise = _locate(samples, pulses.offsets.astype(np.int64))
    clip_level = clip_levels(samples, starts, stops, _rails(samples, starts, stops, noise))
    return measure_between(pulses, starts, stops, noise, clip_level)


def measure_between(
    pulses: Pulses, starts: IntArray, stops: IntArray, noise: FloatArray, clip_level: FloatArray
) -> Measurement:
    """Measure unfiltered cuts whose pulses are known to be `pulses.samples[starts:stops]`."""
    rate, count = pulses.sample_rate_hz, len(pulses)
    samples = np.ascontiguousarray(pulses.samples, np.complex64)
    rise, fall, signal = _edges(samples, pulses.offsets.astype(np.int64), starts, stops, noise)
    lengths = np.maximum(stops - starts, 1)
    padded = samples if np.all(stops > starts) else np.pad(samples, (0, 1))
    carrier, bandwidth, law = measure_modulation(padded, starts, lengths, signal / noise, noise)
    sweep = ((law == "lfm_up") * 1.0 - (law == "lfm_down")) * bandwidth / lengths
    carrier += sweep * ((rise + fall) - (starts + stops - 1)) / 2
    return Measurement(
        rise_s=(rise - pulses.offsets[:-1]) / rate,
        fall_s=(fall - pulses.offsets[:-1]) / rate,
        carrier_hz=carrier * rate,
        sweep_hz_s=sweep * rate**2,
        bandwidth_hz=bandwidth * rate,
        modulation=law,
        signal_power=signal,
        noise_power=noise,
        clear_low_hz=np.full(count, -np.inf),
        clear_high_hz=np.full(count, np.inf),
        clip_level=clip_level,
        dc_offset=np.zeros(count, np.complex64),
    )


@njit(cache=True, fastmath=True, error_model="numpy")
def _power(samples: Array) -> float:
    total = 0.0
    for n in range(len(samples)):
        total += float(samples[n].real) ** 2 + float(samples[n].imag) ** 2
    return total / max(len(samples), 1)


@njit(cache=True, error_model="numpy")
def _locate(samples: Array, offsets: Array) -> tuple[Array, Array, Array]:
    """The likeliest start and stop of each cut's one pulse, and the noise power about it.

    They bound the stretch whose amplitudes exceed a level by the greatest sum. The level starts at
    the cut's mean, and moves to half the pulse's amplitude.
    """
    starts, stops, noise = offsets[:-1].copy(), offsets[1:].copy(), np.full(len(offsets) - 1, TINY)
    for row in range(len(starts)):
        cut = samples[offsets[row] : offsets[row + 1]]
        amplitude = np.sqrt(cut.real.astype(np.float64) ** 2 + cut.imag.astype(np.float64) ** 2)
        level, start, stop = 0.99 * amplitude.sum() / max(len(cut), 1), 0, len(cut)
        for _ in range(4):
            best, excess, since = 0.0, 0.0, 0
            for n in range(len(cut)):
                excess += amplitude[n] - level
                if excess <= 0:
                    excess, since = 0.0, n + 1
                elif excess > best:
                    best, start, stop = excess, since, n + 1
            on, off = _power(cut[start:stop]), _margin_noise(cut, start, stop)
            noise[row] = max(off, NOISELESS * on, TINY)
            level = np.sqrt(max(on - off, 0) / 4 + 0.8 * off)
        starts[row], stops[row] = offsets[row] + start, offsets[row] + stop
    return starts, stops, noise


@njit(cache=True, error_model="numpy")
def _margin_noise(cut: Array, start: int, stop: int) -> float:
    """The power in the outer halves of the margins, less any padding of zeros.

    Without margins it is what keeps the pulse's amplitude from being smooth.
    """
    if start + len(cut) - stop < 8:
        total = 0.0
        for n in range(start + 1, stop):
            total += (abs(cut[n]) - abs(cut[n - 1])) ** 2
        return total / max(stop - start - 1, 1)
    end = len(cut)
    while end > stop and cut[end - 1] == 0:
        end -= 1
    before, after = cut[: start // 2], cut[(stop + end + 1) // 2 : end]
    total = _power(before) * len(before) + _power(after) * len(after)
    return total / max(len(before) + len(after), 1)


@njit(cache=True, error_model="numpy")
def _edges(
    samples: Array, offsets: Array, starts: Array, stops: Array, noise: Array
) -> tuple[Array, Array, Array]:
    """Where each pulse crosses half its amplitude, between samples, and its power less noise."""
    rise, fall, signal = starts - 0.5, stops - 0.5, np.empty(len(starts))
    for row in range(len(starts)):
        start, stop = starts[row], stops[row]
        signal[row] = max(_power(samples[start:stop]) - noise[row], LEAST_SNR * noise[row])
        half = np.sqrt(signal[row] / 4 + noise[row] / 2)
        if offsets[row] < start < stop:
            rise[row] = start - _overshoot(abs(samples[start]), abs(samples[start - 1]), half)
        if start < stop < offsets[row + 1]:
            fall[row] = stop - 1 + _overshoot(abs(samples[stop - 1]), abs(samples[stop]), half)
        fall[row] = max(fall[row], rise[row] + 1)
    return rise, fall, signal


@njit(cache=True, error_model="numpy")
def _overshoot(inside: float, outside: float, half: float) -> float:
    """How far past the last sample inside an edge the amplitude crosses `half`, from 0 to 1."""
    return min(max((inside - half) / (inside - outside), 0.0), 1.0) if inside > outside else 0.5


@njit(cache=True)
def rail_of(parts: Array, step: float, noise: float) -> float:
    """The size from which these values of I and Q are clipped, or infinity if they are not.

    Clipping leaves more values at the peak than just below it, which noise of over a `step` of the
    quantiser does not allow.
    """
    peak = 0.0
    for value in parts:
        peak = max(peak, abs(value))
    if not noise > max(2 * step * step, 1e-7 * peak * peak) or peak == 0:
        return np.inf
    rail = peak - max(1.5 * step, TIE * peak)  # two's complement rails differ by a step
    below, ties, near = rail - max(2 * step, np.sqrt(noise) / 2), 0, 0
    for value in parts:
        ties, near = ties + (abs(value) >= rail), near + (below <= abs(value) < rail)
    return rail if ties >= 4 + (3 if step else 0.5) * near else np.inf


@njit(cache=True)
def _rails(samples: Array, starts: Array, stops: Array, noise: Array) -> Array:
    rails = np.empty(len(starts))
    for row in range(len(starts)):
        rails[row] = rail_of(samples[starts[row] : stops[row]].view(np.float32), 0.0, noise[row])
    return rails


@njit(cache=True)
def clip_levels(samples: Array, starts: Array, stops: Array, rails: Array) -> Array:
    """Each pulse's rail if two of its values reach it, and otherwise infinity."""
    levels = np.full(len(starts), np.inf)
    for row in np.flatnonzero(rails < np.inf):
        parts, rail, ties = samples[starts[row] : stops[row]].view(np.float32), rails[row], 0
        for n in range(len(parts)):
            ties += abs(parts[n]) >= rail
        levels[row] = rail if ties >= 2 else np.inf
    return levels

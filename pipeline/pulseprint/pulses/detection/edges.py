"""The pulses in a box's channel, with their edges at half amplitude.

A weak channel is first brought to zero frequency and averaged, for as long as that keeps most of
its signal. Amplitudes are then in units of the noise, whose `memory` is the number of samples that
count as one independent sample.
"""

import numpy as np

from pulseprint.files.arrays import Array
from pulseprint.files.compiling import njit
from pulseprint.pulses.detection.spectrogram import BINS, FREQUENCIES

AVERAGES = np.array([1, 2, 4, 8, 16])
AMPLE, RETAINED = 20.0, 0.75  # the SNR that needs no averaging; the signal that it must keep
EVIDENCE = 14.0  # the log likelihood ratio that makes a pulse, or parts two
FAINT, CLEAR = 4.0, 16.0  # the SNRs that are sought: over the noise, and over a pedestal
FAINTEST = 0.1  # below this SNR, the floor's own error hides a pulse's edges
PEDESTAL = 1 / 110  # of a pulse's power: what leaks between pulses may reach this
FADE = 1 / 28  # a dip that keeps this share of the power is within a pulse
EDGE_DEPTH = 256  # samples: how far into a pulse its edge is sought, besides an eighth of it
MOST_PASSES = 10  # of joining pieces

_OFFSETS = (np.arange(2 * BINS) / BINS + 0.5) % 1 - 0.5
_RESPONSES = (np.sinc(AVERAGES[:, None] * _OFFSETS) / np.sinc(_OFFSETS)) ** 2
_TURNS = np.exp(-2j * np.pi * np.arange(BINS) / BINS).astype(np.complex64)
_WAVES = np.exp(2j * np.pi * FREQUENCIES)


@njit(cache=True, fastmath=True, error_model="numpy")
def find_pulses(
    samples: Array, lows: Array, highs: Array, power: Array, signal: Array, noise: Array
) -> tuple[Array, Array, Array, Array]:
    """The channel, start, stop and power of each pulse in the stretches `samples[lows:highs]`.

    Each stretch has about this signal `power`, and the spectra `signal` and `noise`.
    """
    found = [(0, 0, 0, 0.0)][:0]
    for box in range(len(lows)):
        most = (highs[box] - lows[box]) // BINS  # keeps the average well inside the pulse
        average, centre, level, memory = _matched(power[box], signal[box], noise[box], most)
        amplitude = _envelope(samples[lows[box] : highs[box]], average, centre, level)
        snr = power[box] / level
        for start, stop in _pulses(amplitude, snr, memory):
            top = level * (_moments(amplitude[start:stop])[1] - 1)
            found.append((box, lows[box] + start, lows[box] + stop, top))
    bounds, tops = np.empty((3, len(found)), np.int64), np.empty(len(found))
    for index, pulse in enumerate(found):
        bounds[0, index], bounds[1, index], bounds[2, index], tops[index] = pulse
    return bounds[0], bounds[1], bounds[2], tops


@njit(cache=True, fastmath=True, error_model="numpy")
def _matched(power: float, signal: Array, noise: Array, most: int) -> tuple[int, int, float, float]:
    """How many samples to average and about which bin, and the noise's power and memory then."""
    turn, whole = 0j, 0.0
    for k in range(BINS):
        turn, whole = turn + _WAVES[k] * signal[k], whole + signal[k]
    centre = round(np.arctan2(turn.imag, turn.real) / (2 * np.pi) * BINS) % BINS
    average, level, memory = 1, 1.0, 1.0
    for index in range(len(AVERAGES)):
        response = _RESPONSES[index, BINS - (centre + BINS // 2) % BINS :]
        kept = total = squares = 0.0
        for k in range(BINS):
            kept += signal[k] * response[k]
            total += noise[k] * response[k]
            squares += (noise[k] * response[k]) ** 2
        if index and not (kept > RETAINED * whole > 0 and AVERAGES[index] <= most):
            break
        average, level, memory = AVERAGES[index], total / BINS, BINS * squares / total**2
        if power > AMPLE * level * memory / average:
            break
    return average, centre, level, memory


@njit(cache=True, fastmath=True, error_model="numpy")
def _envelope(samples: Array, average: int, centre: int, noise: float) -> Array:
    count, scale = len(samples), np.float32(1 / np.sqrt(noise) / average)
    amplitude = np.empty(count, np.float32)
    if average == 1:
        parts = samples.view(np.float32)
        for n in range(count):
            amplitude[n] = np.sqrt((scale * parts[2 * n]) ** 2 + (scale * parts[2 * n + 1]) ** 2)
        return amplitude
    total = 0j
    for n in range(count + average // 2):
        if n < count:
            total += samples[n] * _TURNS[centre * n % BINS]
        if n >= average:
            total -= samples[n - average] * _TURNS[centre * (n - average) % BINS]
        if n >= average // 2:
            amplitude[n - average // 2] = scale * np.sqrt(total.real**2 + total.imag**2)
    return amplitude


@njit(cache=True, fastmath=True, error_model="numpy")
def _moments(amplitude: Array) -> tuple[float, float, float]:
    """The mean amplitude, the mean power, and the power's mean weighted by itself."""
    first = second = fourth = 0.0
    for n in range(len(amplitude)):
        power = float(amplitude[n]) ** 2
        first, second, fourth = first + amplitude[n], second + power, fourth + power * power
    count = max(len(amplitude), 1)
    return first / count, second / count, fourth / max(second, 1e-300)


@njit(cache=True)
def _half(snr: float) -> float:
    """The amplitude at a pulse's edge: half its own with noise, or if it is faint, midway between
    the mean amplitudes with and without it."""
    return min(np.sqrt(snr / 4 + 0.95), np.sqrt(np.pi) / 2 * (1 + snr / 4))


@njit(cache=True, error_model="numpy")
def _on_runs(amplitude: Array, snr: float, noise: float, memory: float) -> list[tuple[int, int]]:
    """The likeliest stretches with a signal of this SNR, by Page's cumulative sum both ways."""
    half = np.sqrt(noise) * _half(snr)
    needed = EVIDENCE * memory * np.sqrt(noise) / (2 * (np.sqrt(snr + 1) - 1))
    runs, total, extreme, at, start, way = [(0, 0)][:0], 0.0, 0.0, 0, 0, -1.0
    for n in range(len(amplitude)):
        total += amplitude[n] - half
        if way * (total - extreme) >= 0:
            extreme, at = total, n + 1
        elif way * (extreme - total) > needed:
            if way > 0:
                runs.append((start, at))
            start, extreme, at, way = at, total, n + 1, -way
    if way > 0:
        runs.append((start, at))
    return runs


@njit(cache=True, error_model="numpy")
def _pulses(amplitude: Array, snr: float, memory: float) -> list[tuple[int, int]]:
    """Stretches above the noise are parted where they sink to a pedestal, then joined where a gap
    is only a fade."""
    pulses = [(0, 0)][:0]
    runs = _on_runs(amplitude, min(max(snr, FAINTEST), FAINT), 1.0, memory)
    runs = runs or _on_runs(amplitude, FAINT, 1.0, memory)  # a short pulse tops its frames' mean
    for start, stop in runs:
        top, pieces = _moments(amplitude[start:stop])[2], [(0, stop - start)]
        if top > 3 * FAINT:
            pedestal = max(PEDESTAL * top, 1.0)
            sought = min(top - 3, CLEAR)
            pieces = _on_runs(amplitude[start:stop], sought, pedestal, memory) or pieces
        for low, high in pieces:
            pulses.append((start + low, start + high))
    for _ in range(MOST_PASSES):
        joined = [(0, 0)][:0]
        for index, (start, stop) in enumerate(pulses):
            low = (pulses[index - 1][1] + start) // 2 if index else 0
            last = index == len(pulses) - 1
            high = len(amplitude) if last else (stop + pulses[index + 1][0]) // 2
            pulses[index] = _at_half_amplitude(amplitude, low, start, stop, high)
        for index, pulse in enumerate(pulses):
            if index and _is_fade(amplitude, pulses[index - 1], pulse, memory):
                joined[-1] = joined[-1][0], pulse[1]
            else:
                joined.append(pulse)
        if len(joined) == len(pulses):
            break
        pulses = joined
    return pulses


@njit(cache=True, error_model="numpy")
def _at_half_amplitude(
    amplitude: Array, low: int, start: int, stop: int, high: int
) -> tuple[int, int]:
    """The likeliest steps through half amplitude: where the sum of the excess over it turns."""
    for _ in range(3):
        half = _half(max(_moments(amplitude[start:stop])[1] - 1, FAINTEST))
        depth, before = EDGE_DEPTH + (stop - start) // 8, stop - start
        start = _turning(amplitude, half, low, min(start + depth, stop - 1), 1)
        stop = _turning(amplitude, half, high - 1, max(stop - depth, start), -1) + 1
        if abs(stop - start - before) <= before / 8:
            break
    return start, stop


@njit(cache=True, error_model="numpy")
def _turning(amplitude: Array, half: float, outer: int, inner: int, way: int) -> int:
    excess, least, turn = 0.0, 0.0, outer
    for n in range(outer, inner, way):
        excess += amplitude[n] - half
        if excess < least:
            least, turn = excess, n + way
        elif excess - least > half * abs(inner - n):  # it cannot fall that far again
            break
    return turn


@njit(cache=True, error_model="numpy")
def _is_fade(
    amplitude: Array, early: tuple[int, int], late: tuple[int, int], memory: float
) -> bool:
    """Whether a gap lies within one pulse: a weak one's chance dip, or a modulated one's fade."""
    low, high = early[1], late[0]
    length, widths = high - low, (early[1] - early[0], late[1] - late[0])
    if length < 4 or length >= 4 * max(widths) + 16 * memory:
        return length < 4
    levels = _moments(amplitude[early[0] : low])[1], _moments(amplitude[high : late[1]])[1]
    weaker, stronger = min(levels), max(levels)
    whole = _moments(amplitude[low:high])[1]
    middle = _moments(amplitude[low + length // 4 : high - length // 4])[1]
    chance, alike = 1 + 4 * np.sqrt(memory / length), stronger < 8 * weaker
    sloping = whole - middle > FADE * stronger / 2 or length < 32 * memory
    if middle > 1.4 * chance + weaker / 8 or (sloping and whole > chance + FADE * stronger):
        return True
    root = np.sqrt(min(whole, middle))
    evidence = length / memory * ((np.sqrt(weaker) - root) ** 2 - max(root - 1, 0) ** 2)
    # The shorter a gap beside its neighbours, the more chances they had to dip that far.
    chances = max(max(widths) / (10 * length) * alike, 3 if length < min(widths) / 3 else 1)
    if evidence < EVIDENCE * min(chances, 10):
        return True
    if not alike or 12 * length > max(widths):
        return False
    return length < max(_fade(amplitude[early[0] : low]), _fade(amplitude[high : late[1]]))


@njit(cache=True, error_model="numpy")
def _fade(amplitude: Array) -> float:
    """The longest gap that a burst would make by fading as it does, or 0 if it is steady."""
    mean, power, _ = _moments(amplitude)
    dips, above = 0, False
    for value in amplitude:
        dips += above and value < 0.6 * mean
        above = value > mean or (above and value >= 0.6 * mean)
    if power - mean * mean < 0.5 + power / 40 or dips <= 5:
        return 0.0
    return min(2 / dips, 1 / 12) * len(amplitude)

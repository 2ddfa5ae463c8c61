"""The centre frequency, bandwidth and modulation of pulses, by the simplest law that fits each."""

from collections.abc import Iterator

import numpy as np
from numpy.polynomial import legendre

from pulseprint.files.arrays import Array, ComplexArray, FloatArray, IntArray, TextArray
from pulseprint.files.compiling import njit
from pulseprint.pulses.signals import phasor, power_of

MODULATIONS = np.array(["none", "lfm_up", "lfm_down", "bpsk", "fm", "other"])
NONE, LFM_UP, LFM_DOWN, BPSK, FM, OTHER = range(len(MODULATIONS))
BATCH_SAMPLES = 1 << 15
COHERENT = 0.85  # the share of a pulse's energy that a linear sweep must explain
OCCUPIED = 0.9  # the share of its energy within the bandwidth of a pulse that fits no law
MAIN_LOBE = 0.774  # the share of a phase code's energy within its chip rate
PHASE_POINTS, PHASE_DEGREE = 96, 10
SHORTEST = 8  # samples: fewer show no law but a tone or a sweep
LAG = 0.4  # of the pulse: half is the most precise, but confuses sweeps of the whole band


def measure_modulation(
    samples: ComplexArray, starts: IntArray, lengths: IntArray, snr: FloatArray, noise: FloatArray
) -> tuple[FloatArray, FloatArray, TextArray]:
    """Centre frequency and bandwidth in cycles a sample, and one of `MODULATIONS`, for each pulse.

    Bandwidth is the sweep of an FM pulse, the chip rate of a binary phase code, one over the width
    of an unmodulated pulse, and otherwise the band that holds `OCCUPIED` of the energy.
    """
    scales, energy = 1 / np.sqrt(noise), np.maximum(snr * lengths, 1)
    frequency, sweep, explained = np.zeros((3, len(starts)))
    for rows, size in _batches(lengths):
        fitted = _linear_sweep(samples, starts[rows], lengths[rows], scales[rows], size)
        frequency[rows], sweep[rows], explained[rows] = fitted
    swept = np.abs(sweep) * lengths > 1.2 + 5 * np.sqrt(90 / energy) / np.pi  # 5 times the CRLB
    kind = np.where(swept, np.where(sweep > 0, LFM_UP, LFM_DOWN), NONE)
    bandwidth = np.abs(sweep) * swept
    doubt = np.minimum(3 * np.sqrt(lengths) / energy, 0.4)
    rest = np.flatnonzero((explained / energy < COHERENT - doubt) & (lengths >= SHORTEST))
    for batch, size in _batches(lengths[rest]):
        rows = rest[batch]
        pulses = _dechirped(samples, starts[rows], lengths[rows], scales[rows], 0.0 * rows, size)
        measured = _other_laws(pulses, lengths[rows], energy[rows])
        frequency[rows], bandwidth[rows], kind[rows] = measured
    return (frequency + 0.5) % 1 - 0.5, np.maximum(bandwidth, 1 / lengths), MODULATIONS[kind]


def _batches(lengths: IntArray) -> Iterator[tuple[IntArray, int]]:
    """Rows that fit the cache together, and their transform's size: 4, 5, 6 or 8 times 2ⁿ."""
    units = 1 << np.maximum(np.frexp(lengths)[1] - 3, 1)
    multiples = np.maximum(lengths // units + 1, 4)
    sizes = units * (multiples + (multiples == 7))
    for size in np.unique(sizes).tolist():
        alike, count = np.flatnonzero(sizes == size), -(-BATCH_SAMPLES // size)
        for first in range(0, len(alike), count):
            yield alike[first : first + count], size


def _linear_sweep(
    samples: ComplexArray, starts: IntArray, lengths: IntArray, scales: FloatArray, size: int
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Centre frequency, signed sweep and the energy that they explain.

    The polynomial phase transform (Peleg and Porat, 1991) finds them, and a step of Gauss and
    Newton's method takes them to the maximum of the likelihood.
    """
    lags = np.maximum(LAG * lengths, 1).astype(np.int64)
    rows = _lag_products(samples, starts, lengths, scales, lags, size)
    rates = _strongest_tones(np.fft.fft(rows, norm="ortho", out=rows))[0] / lags * (lengths > 3)
    rows = _dechirped(samples, starts, lengths, scales, rates, size)
    frequencies = _strongest_tones(np.fft.fft(rows, norm="ortho"))[0]
    explained = _polish(rows, lengths, frequencies, rates)
    return frequencies, rates * lengths, explained


def _other_laws(
    pulses: ComplexArray, lengths: IntArray, energy: FloatArray
) -> tuple[FloatArray, FloatArray, IntArray]:
    centre = np.angle((pulses[:, 1:] * pulses[:, :-1].conj()).sum(axis=1)) / (2 * np.pi)
    centred = pulses * phasor(-centre[:, None].astype(float) * np.arange(pulses.shape[1]))
    doubled, peak = _strongest_tones(_spectrum(centred * centred, 2 * pulses.shape[1]))
    coded = peak > 0.6 * energy**2
    low, high = _band(centred, lengths, np.where(coded, MAIN_LOBE, OCCUPIED))
    lowest, highest, misfit = _smooth_sweep(centred, lengths)
    smooth = ~coded & (misfit < 0.03 + 0.8 * lengths / energy) & (energy > 3 * lengths)
    smooth &= (lengths > 3 * PHASE_DEGREE) & ((highest - lowest) * lengths > 2)
    low, high = np.where(smooth, lowest, low), np.where(smooth, highest, high)
    frequency = centre + np.where(coded, doubled / 2, (low + high) / 2)
    return frequency, high - low, np.select([coded, smooth], [BPSK, FM], OTHER)


def _band(
    pulses: ComplexArray, lengths: IntArray, share: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """The frequencies between which `share` of the energy above the noise lies."""
    size = 2 * pulses.shape[1]
    spectrum = np.fft.fftshift(power_of(_spectrum(pulses, size)), axes=1) - lengths[:, None]
    below = np.cumsum(spectrum, axis=1)
    tail = (1 - share[:, None]) / 2 * below[:, -1:]
    low, high = (below < tail).sum(axis=1), (below < below[:, -1:] - tail).sum(axis=1)
    return low / size - 0.5, high / size - 0.5


def _smooth_sweep(
    pulses: ComplexArray, lengths: IntArray
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """The lowest and highest frequency of a polynomial phase law, and its misfit in rad²."""
    phase = np.cumsum(np.angle(pulses[:, 1:] * pulses[:, :-1].conj()), axis=1, dtype=float)
    grid = np.linspace(-1, 1, PHASE_POINTS)
    span = np.maximum(lengths - 2, 1)
    at = (grid + 1) / 2 * span[:, None]
    before = np.minimum(at.astype(int), span[:, None] - 1)
    left, right = (np.take_along_axis(phase, before + step, axis=1) for step in (0, 1))
    points = left + (at - before) * (right - left)
    law = legendre.legfit(grid, points.T, PHASE_DEGREE)
    frequency = legendre.legval(grid, legendre.legder(law)) / (np.pi * span[:, None])
    misfit = np.mean((points - legendre.legval(grid, law)) ** 2, axis=1)
    return frequency.min(axis=1), frequency.max(axis=1), misfit


def _spectrum(rows: ComplexArray, size: int) -> ComplexArray:
    """A zero-padded DFT of each row. Unless it normalises, NumPy works in double precision."""
    padded: Array = np.zeros((len(rows), size), np.complex64)
    np.multiply(rows, np.float32(size), out=padded[:, : rows.shape[1]])
    return np.fft.fft(padded, norm="forward", out=padded)


@njit(cache=True, fastmath=True)
def _lag_products(
    samples: Array, starts: Array, lengths: Array, scales: Array, lags: Array, size: int
) -> Array:
    rows = np.zeros((len(starts), size), np.complex64)
    for row, start in enumerate(starts):
        early, late = samples[start:], samples[start + lags[row] :]
        scale = np.float32(scales[row])
        for n in range(lengths[row] - lags[row]):
            rows[row, n] = (scale * late[n]) * (scale * early[n]).conjugate()
    return rows


@njit(cache=True, fastmath=True)
def _dechirped(
    samples: Array, starts: Array, lengths: Array, scales: Array, rates: Array, size: int
) -> Array:
    """A zero-padded row a pulse, scaled, and with a sweep about its middle taken out."""
    rows = np.zeros((len(starts), size), np.complex64)
    for row, start in enumerate(starts):
        pulse, turn = samples[start:], complex(scales[row])
        step = np.exp(1j * np.pi * rates[row] * (lengths[row] - 2))
        change = np.exp(-2j * np.pi * rates[row])
        for n in range(lengths[row]):
            rows[row, n] = pulse[n] * turn
            turn *= step
            step *= change
    return rows


@njit(cache=True, fastmath=True, error_model="numpy")
def _strongest_tones(spectra: Array) -> tuple[Array, Array]:
    """The frequency and power of each row's highest peak, interpolated between bins."""
    count, size = spectra.shape
    frequencies, peaks, power = np.empty(count), np.empty(count), np.empty(size, np.float32)
    parts, bits = spectra.view(np.float32), power.view(np.int32)  # powers sort as their bits do
    for row in range(count):
        for k in range(size):
            power[k] = parts[row, 2 * k] ** 2 + parts[row, 2 * k + 1] ** 2
        best = np.int64(0)
        for k in range(size):
            best = max(best, np.int64(bits[k]) << 32 | k)
        top = best & 0xFFFFFFFF
        left, right = np.sqrt(power[top - 1]), np.sqrt(power[(top + 1) % size])
        middle = np.sqrt(power[top])
        shift = (right - left) / max(2 * (2 * middle - left - right), 1e-30)
        frequencies[row] = ((top + shift) / size + 0.5) % 1 - 0.5
        peaks[row] = (middle + shift * (right - left) / 4) ** 2
    return frequencies, peaks


@njit(cache=True, fastmath=True, error_model="numpy")
def _polish(rows: Array, lengths: Array, frequencies: Array, rates: Array) -> Array:
    """Correct the frequency and rate of each dechirped row in place, and give its matched energy.

    What is left of the phase is small, so it is a row's projection on a line and a parabola.
    """
    explained = np.zeros(len(rows))
    for row, count in enumerate(lengths):
        turn, step = 1 + 0j, np.exp(-2j * np.pi * frequencies[row])
        level = slope = curve = 0j
        for n in range(count):
            value, time = rows[row, n] * turn, n - (count - 1) / 2
            level += value
            slope += complex(value.real * time, value.imag * time)
            curve += complex(value.real * time * time, value.imag * time * time)
            turn *= step
        explained[row] = abs(level) ** 2 / count
        if count > 3 and abs(level) > 0:
            variance = (count * count - 1.0) / 12
            spread = variance * (count * count - 4.0) / 15  # the variance of the squared time
            tilt, bend = (slope / level).imag / variance, (curve / level).imag / spread
            frequencies[row] += min(max(tilt / (2 * np.pi), -0.5 / count), 0.5 / count)
            rates[row] += min(max(bend / np.pi, -2 / count**2), 2 / count**2)
            explained[row] *= 1 + tilt**2 * variance + bend**2 * spread
    return explained

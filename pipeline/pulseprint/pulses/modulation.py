"""The centre frequency, bandwidth and modulation of pulses, by the simplest law that fits each."""

import numpy as np
from numpy.polynomial import legendre

from pulseprint.files.arrays import Array, ComplexArray, FloatArray, IntArray, TextArray
from pulseprint.pulses.floor import power_of

MODULATIONS = np.array(["none", "lfm_up", "lfm_down", "bpsk", "fm", "other"])
NONE, LFM_UP, LFM_DOWN, BPSK, FM, OTHER = range(len(MODULATIONS))
BATCH_SAMPLES = 1 << 16
COHERENT = 0.85  # the share of a pulse's energy that a linear sweep must explain
OCCUPIED = 0.9  # the share of its energy within the bandwidth of a pulse that fits no law
MAIN_LOBE = 0.774  # the share of a phase code's energy within its chip rate
PHASE_POINTS, PHASE_DEGREE = 96, 10


def measure_modulation(
    samples: ComplexArray, starts: IntArray, lengths: IntArray, noise: FloatArray
) -> tuple[FloatArray, FloatArray, TextArray]:
    """Centre frequency and bandwidth in cycles a sample, and one of `MODULATIONS`, for each pulse.

    Bandwidth is the sweep of an FM pulse, the chip rate of a binary phase code, one over the width
    of an unmodulated pulse, and otherwise the band that holds `OCCUPIED` of the energy.
    """
    frequency, bandwidth = np.zeros((2, len(starts)))
    kind = np.zeros(len(starts), int)
    sizes = 1 << np.ceil(np.log2(np.maximum(lengths, 4))).astype(int)
    for size in np.unique(sizes):
        alike = np.flatnonzero(sizes == size)
        for rows in np.array_split(alike, min(len(alike), len(alike) * size // BATCH_SAMPLES + 1)):
            index = np.arange(size)
            pulses = samples.take(starts[rows, None] + index, mode="clip")
            pulses *= (index < lengths[rows, None]) / np.sqrt(noise[rows, None], dtype=np.float32)
            frequency[rows], bandwidth[rows], kind[rows] = _measure(pulses, lengths[rows])
    return (frequency + 0.5) % 1 - 0.5, np.maximum(bandwidth, 1 / lengths), MODULATIONS[kind]


def _measure(pulses: ComplexArray, lengths: IntArray) -> tuple[FloatArray, FloatArray, IntArray]:
    """`pulses` has a zero-padded row a pulse, in noise of unit power."""
    energy = np.maximum(power_of(pulses).sum(axis=1, dtype=float) - lengths, 1)
    frequency, sweep, peak = _linear_sweep(pulses, lengths)
    swept = np.abs(sweep) * lengths > 1.2 + 5 * np.sqrt(90 / energy) / np.pi  # 5 times the CRLB
    kind = np.where(swept, np.where(sweep > 0, LFM_UP, LFM_DOWN), NONE)
    bandwidth = np.abs(sweep) * swept
    doubt = 3 * np.sqrt(lengths) / energy
    rest = np.flatnonzero(peak / (lengths * energy) < COHERENT - np.minimum(doubt, 0.4))
    if len(rest):
        measured = _other_laws(pulses[rest], lengths[rest], energy[rest])
        frequency[rest], bandwidth[rest], kind[rest] = measured
    return frequency, bandwidth, kind


def _linear_sweep(
    pulses: ComplexArray, lengths: IntArray
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Centre frequency, signed sweep and matched power, by the polynomial phase transform."""
    lag = pulses.shape[1] // 4
    rate = _strongest_tone(pulses[:, lag:] * pulses[:, :-lag].conj())[0] / lag
    rate[lengths < 4] = 0
    time = np.arange(pulses.shape[1]) - (lengths[:, None] - 1) / 2
    frequency, peak = _strongest_tone(pulses * _turned(-rate[:, None] / 2 * time**2))
    return frequency, rate * lengths, peak


def _other_laws(
    pulses: ComplexArray, lengths: IntArray, energy: FloatArray
) -> tuple[FloatArray, FloatArray, IntArray]:
    centre = np.angle((pulses[:, 1:] * pulses[:, :-1].conj()).sum(axis=1)) / (2 * np.pi)
    centred = pulses * _turned(-centre[:, None].astype(float) * np.arange(pulses.shape[1]))
    doubled, peak = _strongest_tone(centred * centred)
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


def _strongest_tone(rows: ComplexArray) -> tuple[FloatArray, FloatArray]:
    """The frequency and power of each row's highest spectral peak, interpolated between bins."""
    size = 2 << int(np.ceil(np.log2(rows.shape[1])))
    magnitude = np.abs(_spectrum(rows, size))
    top = magnitude.argmax(axis=1)
    around = np.take_along_axis(magnitude, (top[:, None] + [-1, 0, 1]) % size, axis=1)
    left, middle, right = around.T.astype(float)
    shift = (right - left) / np.maximum(2 * (2 * middle - left - right), 1e-30)
    return ((top + shift) / size + 0.5) % 1 - 0.5, (middle + shift * (right - left) / 4) ** 2


def _spectrum(rows: ComplexArray, size: int) -> ComplexArray:
    """A zero-padded DFT of each row. Unless it normalises, NumPy works in double precision."""
    padded: Array = np.zeros((len(rows), size), np.complex64)
    np.multiply(rows, np.float32(size), out=padded[:, : rows.shape[1]])
    return np.fft.fft(padded, norm="forward", out=padded)


def _turned(cycles: FloatArray) -> ComplexArray:
    """exp(2πi · cycles) in single precision, however many the cycles."""
    angle = (2 * np.pi * (cycles - np.rint(cycles))).astype(np.float32)
    turned = np.empty(angle.shape, np.complex64)
    turned.real, turned.imag = np.cos(angle), np.sin(angle)
    return turned

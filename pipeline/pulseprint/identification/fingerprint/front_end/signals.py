"""Small operations on stacks of signals, a row a signal."""

import numpy as np

from pulseprint.files.arrays import Array, ComplexArray, FloatArray

TURN = 2 * np.pi


def phasor(phase: FloatArray) -> ComplexArray:
    """exp(j phase) as complex64. A float64 phase keeps its precision over any number of turns."""
    if phase.dtype != np.float32:
        phase = (phase - TURN * np.rint(phase * (1 / TURN))).astype(np.float32)
    result = np.empty(phase.shape, np.complex64)
    np.cos(phase, out=result.real)
    np.sin(phase, out=result.imag)
    return result


def power(signal: Array) -> FloatArray:
    return np.square(np.abs(signal))


def power_spectrum(signal: ComplexArray, length: int) -> FloatArray:
    """|DFT|² / `length` of each row, padded with zeros to `length`."""
    padded = np.zeros((len(signal), length), np.complex64)
    padded[:, : signal.shape[1]] = signal
    return power(np.fft.fft(padded, norm="ortho"))


def peak_frequency(spectrum: FloatArray) -> FloatArray:
    """Radians a sample of each row's peak, placed between bins by a parabola through magnitudes."""
    length = spectrum.shape[1]
    peak = np.argmax(spectrum, axis=1)
    around = (peak[:, None] + np.arange(-1, 2)) % length
    before, at, after = np.sqrt(np.take_along_axis(spectrum, around, axis=1), dtype=float).T
    position = peak + (after - before) / np.maximum(2 * (2 * at - before - after), 1e-30)
    return TURN * ((position / length + 0.5) % 1 - 0.5)


def moving_sum(signal: Array, reach: int) -> Array:
    """The sum of each sample and `reach` neighbours on both sides, with zeros past the ends."""
    running = np.cumsum(np.pad(signal, ((0, 0), (reach + 1, reach))), axis=1)
    return running[:, 2 * reach + 1 :] - running[:, : -2 * reach - 1]

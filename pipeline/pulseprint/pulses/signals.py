"""Arithmetic on complex samples."""

import numpy as np

from pulseprint.files.arrays import ComplexArray, FloatArray


def power_of(samples: ComplexArray) -> FloatArray:
    return np.square(samples.real) + np.square(samples.imag)


def phasor(cycles: FloatArray) -> ComplexArray:
    """exp(2πi · cycles) in single precision, however many the cycles."""
    angle = (2 * np.pi * (cycles - np.rint(cycles))).astype(np.float32)
    turned = np.empty(angle.shape, np.complex64)
    turned.real, turned.imag = np.cos(angle), np.sin(angle)
    return turned

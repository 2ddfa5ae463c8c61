"""Baseline II: the diagonal slice of the bispectrum."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pulseprint.files.arrays import ComplexArray, FloatArray
from pulseprint.identification.classical.neighbour import NearestNeighbour
from pulseprint.identification.classical.settings import BispectrumSettings


class Bispectrum(NearestNeighbour[BispectrumSettings]):
    """B(f, f) = E[X(f)² X*(2f)], the transform of the third-order cumulant, of the envelope.

    The third moment of the samples themselves turns with carrier phase. The envelope is real, and
    each harmonic beats in it with the fundamental, so it keeps their phase coupling.
    """

    def __init__(self, **settings: Any) -> None:
        self.settings = BispectrumSettings(**settings)

    def describe(self, windows: ComplexArray) -> FloatArray:
        size = min(self.settings.segment, windows.shape[1])
        segments = sliding_window_view(np.abs(windows), size, axis=1)[:, :: size // 2]
        segments = segments - segments.mean(2, keepdims=True)
        spectra = np.fft.rfft(segments * np.hanning(size).astype(np.float32))
        bins = np.arange(1, size // 4 + 1)
        diagonal = (spectra[..., bins] ** 2 * spectra[..., 2 * bins].conj()).mean(1)
        return np.hstack([diagonal.real, diagonal.imag])

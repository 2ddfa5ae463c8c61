"""Baseline III: the zero-Doppler slice of the ambiguity function."""

from typing import Any

import numpy as np

from pulseprint.files.arrays import ComplexArray, FloatArray
from pulseprint.identification.classical.neighbour import TINY, NearestNeighbour
from pulseprint.identification.classical.settings import AmbiguitySettings


class Ambiguity(NearestNeighbour[AmbiguitySettings]):
    """The magnitude of the autocorrelation. Lag zero holds the noise, so lag one sets the scale."""

    def __init__(self, **settings: Any) -> None:
        self.settings = AmbiguitySettings(**settings)

    def describe(self, windows: ComplexArray) -> FloatArray:
        centred = windows - windows.mean(1, keepdims=True)
        spectra = np.fft.fft(centred, 2 * windows.shape[1])
        slice_ = np.abs(np.fft.rfft(spectra.real**2 + spectra.imag**2))
        return slice_[:, 1 : self.settings.lags + 1] / (slice_[:, 1:2] + TINY)

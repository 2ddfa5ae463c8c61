"""Baseline I: the shape of the envelope's leading edge."""

from typing import Any

import numpy as np

from pulseprint.files.arrays import ComplexArray, FloatArray
from pulseprint.identification.classical.envelope import crossing, envelope_of, sampled
from pulseprint.identification.classical.neighbour import NearestNeighbour
from pulseprint.identification.classical.settings import EnvelopeSettings


class EnvelopeFront(NearestNeighbour[EnvelopeSettings]):
    """Fronts are aligned at half height, and an emitter's standard envelope is their mean."""

    averaged = True

    def __init__(self, **settings: Any) -> None:
        self.settings = EnvelopeSettings(**settings)

    def describe(self, windows: ComplexArray) -> FloatArray:
        shape, start, _ = envelope_of(windows, self.settings.smoothing)
        span = np.arange(self.settings.front) - self.settings.front // 8
        half = start + span[0] + crossing(sampled(shape, start[:, None] + span), 0.5)
        return sampled(shape, half[:, None] + span)

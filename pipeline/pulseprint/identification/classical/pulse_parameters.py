"""Baseline IV: rise and fall times and angles, width, and the angle of the frequency law."""

from typing import Any

import numpy as np

from pulseprint.files.arrays import BoolArray, ComplexArray, FloatArray
from pulseprint.identification.classical.envelope import crossing, envelope_of, sampled
from pulseprint.identification.classical.neighbour import TINY, NearestNeighbour
from pulseprint.identification.classical.settings import PulseParameterSettings


def line_angle(values: FloatArray, used: BoolArray) -> FloatArray:
    """The angle of each row's least-squares line, through the samples that are `used`."""
    time = np.arange(values.shape[1], dtype=np.float32) * used
    time -= used * (time.sum(1) / np.maximum(used.sum(1), 1))[:, None].astype(np.float32)
    return np.arctan((time * values).sum(1) / (np.square(time).sum(1) + TINY))


def _edge(edges: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
    """A rising edge's half-height position, 10% to 90% time, and angle."""
    low, half, high = (crossing(edges, level) for level in (0.1, 0.5, 0.9))
    position = np.arange(edges.shape[1])
    used = (position >= np.floor(low)[:, None]) & (position <= np.ceil(high)[:, None])
    return half, high - low, line_angle(edges, used)


class PulseParameters(NearestNeighbour[PulseParameterSettings]):
    """Features, in order: rise time, fall time, width, rise angle, fall angle, FM angle."""

    standardised = True

    def __init__(self, **settings: Any) -> None:
        self.settings = PulseParameterSettings(**settings)

    def describe(self, windows: ComplexArray) -> FloatArray:
        shape, start, stop = envelope_of(windows, self.settings.smoothing)
        span = np.arange(-self.settings.edge, self.settings.edge + 1)
        rise, rise_time, rise_angle = _edge(sampled(shape, start[:, None] + span))
        fall, fall_time, fall_angle = _edge(sampled(shape, stop[:, None] - span))
        width = (stop - span[0] - fall) - (start + span[0] + rise)
        steps = windows[:, 1:] * windows[:, :-1].conj()
        frequency = np.angle(steps * steps.sum(1, keepdims=True).conj())
        position = np.arange(steps.shape[1])
        inside = (position >= start[:, None]) & (position < stop[:, None] - 1)
        fm_angle = 1e3 * line_angle(frequency, inside)  # milliradians, to clear the scale's floor
        return np.column_stack([rise_time, fall_time, width, rise_angle, fall_angle, fm_angle])

"""What the radar means to send: one builder a waveform.

A builder takes time from the pulse's centre, the width and the bandwidth, and returns complex
baseband of unit amplitude. It carries on past both edges, since the pulse modulator gates it later.
"""

from collections.abc import Callable

import numpy as np

from pulseprint.files.arrays import Array, ComplexArray, FloatArray

BARKER_13 = np.array([1, 1, 1, 1, 1, -1, -1, 1, 1, -1, 1, -1, 1])
CHIP_TRANSITION_S = 20e-9
TANGENT_SHAPE = 1.2


def plain(time_s: FloatArray, width_s: float, bandwidth_hz: float) -> ComplexArray:
    """An unmodulated carrier."""
    return np.ones(time_s.shape, complex)


def lfm_up(time_s: FloatArray, width_s: float, bandwidth_hz: float) -> ComplexArray:
    """A linear sweep from -B/2 to B/2."""
    return np.exp(1j * np.pi * bandwidth_hz / width_s * time_s**2)


def lfm_down(time_s: FloatArray, width_s: float, bandwidth_hz: float) -> ComplexArray:
    """A linear sweep from B/2 to -B/2."""
    return lfm_up(time_s, width_s, -bandwidth_hz)


def nlfm(time_s: FloatArray, width_s: float, bandwidth_hz: float) -> ComplexArray:
    """Tangent FM: f = (B/2) tan(2βt/T) / tan β, held at ±B/2 outside the pulse."""
    inside_s = np.minimum(np.abs(time_s), width_s / 2)
    scale_s = width_s / (2 * TANGENT_SHAPE * np.tan(TANGENT_SHAPE))
    swept_s = -scale_s * np.log(np.cos(2 * TANGENT_SHAPE * inside_s / width_s))
    return np.exp(1j * np.pi * bandwidth_hz * (swept_s + np.abs(time_s) - inside_s))


def barker(time_s: FloatArray, width_s: float, bandwidth_hz: float) -> ComplexArray:
    """The binary Barker code of 13 chips, whose bandwidth follows from the width."""
    return _keyed(BARKER_13, time_s, width_s)


def frank(time_s: FloatArray, width_s: float, bandwidth_hz: float) -> ComplexArray:
    """The Frank polyphase code of M² chips, with a chip rate near the bandwidth."""
    steps = np.arange(max(2, round(np.sqrt(width_s * bandwidth_hz))))
    return _keyed(np.exp(2j * np.pi * np.outer(steps, steps).ravel() / len(steps)), time_s, width_s)


def _keyed(chips: Array, time_s: FloatArray, width_s: float) -> ComplexArray:
    """Hold each chip, and pass to the next along a straight line in the I/Q plane."""
    bounds_s = np.linspace(-width_s / 2, width_s / 2, len(chips) + 1)
    half_s = min(CHIP_TRANSITION_S, width_s / len(chips) / 2) / 2
    corners_s = np.column_stack([bounds_s[:-1] + half_s, bounds_s[1:] - half_s]).ravel()
    return np.interp(time_s, corners_s, np.repeat(chips, 2).astype(complex))


WAVEFORMS: dict[str, Callable[[FloatArray, float, float], ComplexArray]] = {
    builder.__name__: builder for builder in (lfm_up, lfm_down, nlfm, barker, frank, plain)
}

"""How features move when the mode changes, as far as physics says before any data does."""

import numpy as np

from pulseprint.files.arrays import FloatArray
from pulseprint.identification.fingerprint.front_end import body, edges, harmonics

LAW_ERROR_RAD = 0.05
GAIN_ERROR = 0.005
LAW_ERROR_SAMPLES = 64
HARMONIC_CHANGE = 0.025
HARMONIC_TURN_RAD = 0.2
# These three are standard deviations, as shares of the level of all harmonics together.
GATING_CHANGE = {"rise": 0.25, "fall": 0.6}
DROOP_CHANGE = 0.05
RIPPLE_CHANGE = 0.015


def mode_covariance(mean: FloatArray, modes: float) -> FloatArray:
    """The covariance that a new mode adds to features of this `mean`, beyond what is learned.

    `modes` is how many an emitter has been heard in, on average.
    """
    _, spurs, *ends = np.split(
        mean, np.cumsum([len(body.NAMES), len(harmonics.NAMES), len(edges.RISE.names)])
    )
    covariance = np.diag(_harmonic_changes(spurs, modes) ** 2)
    first = len(body.NAMES) + len(harmonics.NAMES)
    for edge, envelope in zip(edges.EDGES, ends, strict=True):
        span = slice(first, first + len(envelope))
        covariance[span, span] += _law_errors(edge, envelope)
        first = span.stop
    return covariance


def _harmonic_changes(spurs: FloatArray, modes: float) -> FloatArray:
    """Standard deviations that grow with the harmonics.

    Harmonics slide along filters' slopes, which more modes reveal. They also mark a wideband or
    clipping receiver, whose edges depend on the phase at which the carrier is gated, or on the
    power received. That follows no trend, so more modes do not help.
    """
    levels, phased = np.split(np.abs(spurs), [len(harmonics.ORDERS)])
    level = np.linalg.norm(levels)
    phased = np.tile(np.hypot(*np.split(phased, 2)), 2)
    gating = [
        np.tile(np.where(edge.on_slope, 1, 0.5), 2) * GATING_CHANGE[edge.name]
        for edge in edges.EDGES
    ]
    slides = [
        np.full(1, DROOP_CHANGE * level),
        np.full(len(body.NAMES) - 1, RIPPLE_CHANGE * level),
        HARMONIC_CHANGE * np.maximum(levels, level / 4),
        HARMONIC_TURN_RAD * phased,
    ]
    return np.concatenate([np.concatenate(slides) / modes, level * np.concatenate(gating)])


def _law_errors(edge: edges.Edge, envelope: FloatArray) -> FloatArray:
    """A slow transient pulls the fits differently at each width.

    The error is smooth: a parabola in phase, and a line in gain.
    """
    in_phase, quadrature = np.split(envelope, 2)
    depth = edge.middles / LAW_ERROR_SAMPLES
    turns = [1j * LAW_ERROR_RAD * depth**degree for degree in range(3)]
    gains = [GAIN_ERROR * depth**degree for degree in range(2)]
    changes = np.array(turns + gains) * (in_phase + 1j * quadrature)
    rows = np.hstack([changes.real, changes.imag])
    return rows.T @ rows

"""The complex envelope around each edge, aligned to a fraction of a sample.

It is averaged in bins that widen away from the edge, so that the same few numbers describe an edge
one sample long and a transient of a hundred. Averages are coherent: noise adds nothing to their
means, and so gives no clue.
"""

import numpy as np

from pulseprint.files.arrays import BoolArray, ComplexArray, FloatArray
from pulseprint.identification.fingerprint.front_end.edges import EDGES, Edge, time_edges
from pulseprint.identification.fingerprint.front_end.frames import MARGIN, Frames, column
from pulseprint.identification.fingerprint.front_end.modulation import Demodulated, Law
from pulseprint.identification.fingerprint.front_end.signals import phasor, power
from pulseprint.identification.fingerprint.measurements import Measurements

TAPS = np.arange(-3, 5, dtype=np.float32)
FAR_EDGE_SAMPLES = 24  # are left to the pulse's other edge
PLATEAU_SAMPLES = 6  # the depth at which an edge's plateau begins
NOISE_SAMPLES = 12  # the distance outside an edge at which there is only noise
LOCAL_LAW_RAD = 0.5  # the error expected of the pulse's law across one edge's bins

# Standard deviations of biases.
TIMING_BIAS = 0.3  # times the noise power: an edge aligned on its own noise looks too steep
KEYING_BIAS = 0.3  # times the squared share of samples that lie between chips
MASKING_BIAS = 0.1  # times the share of a bin's samples that are missing
CURVED_LAW_BIAS = 0.1  # in quadrature: a flexible law absorbs part of the edge's phase
UNKNOWN_LAW_BIAS = 0.05


def measure_envelope(
    flattened: ComplexArray, noise: FloatArray, frames: Frames, pulse: Demodulated, swept: BoolArray
) -> Measurements:
    """In-phase and quadrature means in each bin of the leading edge, then of the trailing one."""
    times = time_edges(flattened, frames)
    width = column(times[1] - times[0])
    deepest = np.maximum(width - FAR_EDGE_SAMPLES, width / 2)
    known = pulse.steady & frames.between(frames.first - MARGIN, frames.last - MARGIN)
    curved, unknown = pulse.law == Law.CURVED, pulse.law == Law.UNKNOWN
    parts = []
    for edge, time in zip(EDGES, times, strict=True):
        window = np.rint(time + edge.inward / 2), edge.bounds[0], edge.bounds[-1]
        usable = edge.around(known, *window) & (edge.depth < deepest)
        # Each chip has a phase of its own, so only the outermost one says anything about phase.
        inside_chip = edge.around(pulse.steady, *window) | (edge.depth < 0)
        phased = usable & np.logical_and.accumulate(inside_chip, axis=1) & ~unknown[:, None]
        plateau = edge.depth > np.minimum(PLATEAU_SAMPLES, width / 4)

        envelope = _align(flattened, edge, time)
        if (rows := curved & ~swept).any():  # a carrier that wanders is the hardware's doing
            law = edge.around(pulse.phase, *window)[rows]
            envelope[rows] *= phasor(law - _parabola(law, (phased & plateau)[rows], edge, 1e-12))
        envelope = _level(envelope, phased & plateau, edge, noise)
        envelope /= column(np.maximum(_masked_mean(envelope.real, usable & plateau, empty=1), 0.5))

        variance = _sample_variance(envelope, usable, edge, noise)
        keying = KEYING_BIAS * np.mean(~inside_chip, axis=1) ** 2 + UNKNOWN_LAW_BIAS * unknown
        timing = TIMING_BIAS * noise[:, None] * np.where(edge.on_slope, 1, 0.3)
        bend = CURVED_LAW_BIAS * np.where(edge.middles < PLATEAU_SAMPLES, 1, 0.2)
        bias = timing**2 + column(keying) ** 2
        phase_bias = bias + column(curved & swept) * bend**2
        parts.append(_bin(envelope.real, usable, edge, variance, bias))
        parts.append(_bin(envelope.imag, phased, edge, variance, phase_bias))
    return Measurements.side_by_side(parts)


def _masked_mean(values: FloatArray, mask: BoolArray, empty: float) -> FloatArray:
    count = np.count_nonzero(mask, axis=1)
    return np.where(count > 0, np.sum(values * mask, axis=1) / np.maximum(count, 1), empty)


def _level(
    envelope: ComplexArray, plateau: BoolArray, edge: Edge, noise: FloatArray
) -> ComplexArray:
    """Remove a parabola through the phase of the plateau next to the edge.

    The law of the whole pulse errs here by an amount that depends on the width. Measured against
    its own plateau, an edge does not. The noisier the pulse, the less of the parabola is believed.
    """
    turn = np.angle(np.sum(envelope * plateau, axis=1))
    envelope = envelope * phasor(-turn)[:, None]
    law = _parabola(envelope.imag, plateau, edge, noise[:, None, None] / 2 / LOCAL_LAW_RAD**2)
    past_plateau = (edge.depth > PLATEAU_SAMPLES) & ~plateau
    return envelope * phasor((-law * ~past_plateau).astype(np.float32))


def _parabola(
    values: FloatArray, plateau: BoolArray, edge: Edge, stiffness: FloatArray | float
) -> FloatArray:
    """The ridge regression of `values` on the plateau, at every depth."""
    basis = (edge.depth.astype(float) / edge.bounds[-1]) ** np.arange(3)[:, None]
    gram = (plateau @ (basis[:, None] * basis).reshape(9, -1).T).reshape(-1, 3, 3)
    fit = np.linalg.solve(gram + stiffness * np.eye(3), ((values * plateau) @ basis.T)[..., None])
    return fit[..., 0] @ basis


def _sample_variance(
    envelope: ComplexArray, usable: BoolArray, edge: Edge, noise: FloatArray
) -> FloatArray:
    """The variance of one part of a sample in each bin.

    A receiver that clips is quieter during a pulse than outside it, so the margin is measured too.
    """
    margin = usable & (edge.depth < -NOISE_SAMPLES)
    outside = _masked_mean(power(envelope), margin, empty=0)
    share = np.clip(0.5 - np.array(edge.bounds[:-1]) / 3, 0, 1)
    return (noise[:, None] + np.maximum(outside - 2 * noise, 0)[:, None] * share) / 2


def _align(signal: ComplexArray, edge: Edge, time: FloatArray) -> ComplexArray:
    """The signal at `edge.depth` from `time`, by Lanczos interpolation."""
    first = edge.inward * time + 0.5
    whole = np.floor(first)
    distance = TAPS - column(first - whole)
    taps = np.sinc(distance) * np.sinc(distance / TAPS[-1])
    taps = (taps / taps.sum(axis=1, keepdims=True)).astype(np.complex64)
    low, high = edge.bounds[0] + int(TAPS[0]), edge.bounds[-1] + int(TAPS[-1])
    nearby = edge.around(signal, edge.inward * whole, low, high)
    aligned = np.zeros((len(signal), len(edge.depth)), np.complex64)
    for index, tap in enumerate(taps.T):
        aligned += tap[:, None] * nearby[:, index : index + len(edge.depth)]
    return aligned


def _bin(
    part: FloatArray, usable: BoolArray, edge: Edge, variance: FloatArray, bias: FloatArray
) -> Measurements:
    """The mean of a bin's usable samples. It is trusted less the more of them are missing."""
    count = usable.astype(np.float32) @ edge.bins
    missing = 1 - count / np.diff(edge.bounds)
    divisor = np.maximum(count, 1)
    values, bias = (part * usable) @ edge.bins / divisor, bias + (MASKING_BIAS * missing) ** 2
    return Measurements.where_seen(count > 0, values, variance / divisor, bias)

"""The complex envelope around each edge, aligned to a fraction of a sample.

It is averaged in bins that widen away from the edge, so that the same few numbers describe an edge
one sample long and a transient of a hundred. Averages are coherent: noise adds nothing to their
means, and so gives no clue.
"""

from dataclasses import dataclass
from functools import cache, cached_property
from itertools import pairwise

import numpy as np

from pulseprint.files.arrays import Array, BoolArray, ComplexArray, FloatArray, IntArray
from pulseprint.identification.fingerprint.front_end.frames import MARGIN, Frames, column, windows
from pulseprint.identification.fingerprint.front_end.modulation import Demodulated, Law
from pulseprint.identification.fingerprint.front_end.signals import phasor, power
from pulseprint.identification.fingerprint.measurements import Measurements

SEARCH = 16
SMOOTHING_REACHES = (10, 4, 1)
SHARP = (0.62, 0.85)
"""Over this range of slopes, as shares of a perfect step's, an edge passes to less smoothing."""
TAPS = np.arange(-3, 5, dtype=np.float32)
FAR_EDGE_SAMPLES = 24
PLATEAU_SAMPLES = 6
NOISE_SAMPLES = 12
SLOPE_SAMPLES = 16
TIMING_BIAS = 0.3
KEYING_BIAS = 0.5
CURVED_LAW_BIAS = 0.1
UNKNOWN_LAW_BIAS = 0.05
LOCAL_LAW_RAD = 0.5
MASKING_ERROR = 0.1


@dataclass(frozen=True)
class Edge:
    """`bounds` are the bins' limits in samples of depth: negative outside the pulse."""

    name: str
    inward: int
    bounds: tuple[int, ...]

    @property
    def names(self) -> tuple[str, ...]:
        spans = [f"{low}..{high}" for low, high in pairwise(self.bounds)]
        return tuple(f"{self.name}_{part}[{span}]" for part in "iq" for span in spans)

    @cached_property
    def depth(self) -> FloatArray:
        """Where the aligned envelope is sampled."""
        return np.arange(self.bounds[0], self.bounds[-1], dtype=np.float32) + 0.5

    @cached_property
    def middles(self) -> FloatArray:
        return np.mean([*pairwise(self.bounds)], axis=1)

    @cached_property
    def bins(self) -> FloatArray:
        """Shape (depths, bins): ones where a depth falls in a bin."""
        index = np.searchsorted(self.bounds, self.depth) - 1
        return np.eye(len(self.bounds) - 1, dtype=np.float32)[index]

    def around(self, rows: Array, time: FloatArray, low: int, high: int) -> Array:
        """Whole samples from depth `low` up to `high`, counted from the sample at `time`."""
        first = low if self.inward > 0 else 1 - high
        return windows(rows, MARGIN + time.astype(int) + first, high - low)[:, :: self.inward]


RISE = Edge(
    "rise",
    +1,
    (-40, -16, -10, -6, -4, *range(-2, 5), *range(6, 25, 3), 28, 32, 36, 40, 45, 50, 56, 64, 80),
)
FALL = Edge("fall", -1, (-40, -16, -11, -7, -4, -2, -1, 0, 1, 2, 4, 7, 11, 16, 24, 40))
EDGES = (RISE, FALL)
NAMES = RISE.names + FALL.names


def time_edges(residual: ComplexArray, frames: Frames) -> tuple[FloatArray, FloatArray]:
    """When the smoothed envelope passes one half on its way up, and on its way down.

    Smoothing keeps noise out of the timing of a slow edge, and lets it into that of a sharp one.
    So each edge is smoothed less for as long as that makes it much steeper.
    """
    times = []
    reach = SEARCH + SMOOTHING_REACHES[0]
    for edge, coarse in ((RISE, np.zeros(len(frames))), (FALL, frames.width - 1.0)):
        nearby = edge.around(residual, coarse, -reach, reach + 1)
        smoothed = nearby @ _smoother(SMOOTHING_REACHES[0])
        sharp = np.ones(len(frames))
        for wider, narrower in pairwise(SMOOTHING_REACHES):
            slope = _crossing(smoothed, frames.width)[1] * (wider + 1)
            sharp = np.maximum(sharp * np.interp(slope, SHARP, (0, 1)), frames.width < 3 * wider)
            smoothed += column(sharp) * (nearby @ _smoother(narrower) - smoothed)
        times.append(coarse + edge.inward * _crossing(smoothed, frames.width)[0])
    return times[0], times[1]


@cache
def _smoother(reach: int) -> ComplexArray:
    """A Hann filter as a matrix, from the samples near an edge to the depths that are searched."""
    widest = SEARCH + SMOOTHING_REACHES[0]
    lag = np.arange(-widest, widest + 1)[:, None] - np.arange(-SEARCH, SEARCH + 1)
    taps = np.cos(np.pi / 2 * lag / (reach + 1)) ** 2 * (np.abs(lag) <= reach)
    return (taps / (reach + 1)).astype(np.complex64)


def _crossing(smoothed: ComplexArray, width: IntArray) -> tuple[FloatArray, FloatArray]:
    """The depth that best parts low from high, and the slope there."""
    rows = np.arange(len(smoothed))
    excess = np.abs(smoothed) - 0.5
    beyond_middle = np.arange(-SEARCH, SEARCH + 1) > width[:, None] // 2
    below = np.argmin(np.cumsum(np.where(beyond_middle, 1, excess)[:, :-1], axis=1), axis=1)
    low = excess[rows, below]
    slope = np.maximum(excess[rows, below + 1] - low, 1e-6)
    return below - SEARCH + np.clip(-low / slope, 0, 1), slope


def measure_edges(
    flattened: ComplexArray, noise: FloatArray, frames: Frames, pulse: Demodulated, swept: BoolArray
) -> Measurements:
    """In-phase and quadrature means in each bin of the leading edge, then of the trailing one."""
    times = time_edges(flattened, frames)
    width = column(times[1] - times[0])
    deepest = np.maximum(width - FAR_EDGE_SAMPLES, width / 2)
    known = pulse.steady & frames.between(frames.first - MARGIN, frames.last - MARGIN)
    curved = pulse.law == Law.CURVED
    parts = []
    for edge, time in zip(EDGES, times, strict=True):
        envelope = _align(flattened, edge, time)
        low, high = edge.bounds[0], edge.bounds[-1]
        nearest = np.rint(time + edge.inward / 2)
        usable = edge.around(known, nearest, low, high) & (edge.depth < deepest)
        # Each chip has a phase of its own, so only the outermost one says anything about phase.
        inside_chip = edge.around(pulse.steady, nearest, low, high) | (edge.depth < 0)
        phased = usable & np.logical_and.accumulate(inside_chip, axis=1)
        phased &= (pulse.law != Law.UNKNOWN)[:, None]
        plateau = phased & (edge.depth > np.minimum(PLATEAU_SAMPLES, width / 4))
        if (rows := curved & ~swept).any():  # a carrier that wanders: that is the hardware's doing
            law = edge.around(pulse.phase, nearest, low, high)[rows]
            envelope[rows] *= phasor(law - _parabola(law, plateau[rows], edge, 1e-12))
        envelope = _level(envelope, plateau, edge, noise)
        gain = usable & (edge.depth > np.minimum(PLATEAU_SAMPLES, width / 4))
        envelope /= column(np.maximum(_masked_mean(envelope.real, gain, empty=1), 0.5))

        variance = _sample_variance(envelope, usable, edge, noise)
        on_slope = np.abs(edge.middles) < SLOPE_SAMPLES
        bias = (TIMING_BIAS * noise[:, None] * np.where(on_slope, 1, 0.3)) ** 2
        keyed = np.mean(~inside_chip, axis=1) ** 2 * KEYING_BIAS
        bias += column(keyed + UNKNOWN_LAW_BIAS * (pulse.law == Law.UNKNOWN)) ** 2
        bend = np.where(edge.middles < PLATEAU_SAMPLES, 1, 0.2) * CURVED_LAW_BIAS
        parts.append(_bin(envelope.real, usable, edge, variance, bias))
        parts.append(
            _bin(envelope.imag, phased, edge, variance, bias + column(curved & swept) * bend**2)
        )
    return Measurements.side_by_side(parts)


def _masked_mean(values: FloatArray, mask: BoolArray, empty: float) -> FloatArray:
    count = np.count_nonzero(mask, axis=1)
    return np.where(count > 0, np.sum(values * mask, axis=1) / np.maximum(count, 1), empty)


def _level(
    envelope: ComplexArray, plateau: BoolArray, edge: Edge, noise: FloatArray
) -> ComplexArray:
    """Divide by the mean of the plateau next to the edge, and by a parabola through its phase.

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
    low, high = edge.bounds[0] + int(TAPS[0]), edge.bounds[-1] + int(TAPS[-1])
    nearby = edge.around(signal, edge.inward * whole, low, high)
    return _filter(nearby, taps / taps.sum(axis=1, keepdims=True))


def _filter(signal: ComplexArray, taps: FloatArray) -> ComplexArray:
    """Correlate each row with its own taps, where they overlap fully."""
    length = signal.shape[1] - taps.shape[1] + 1
    result = np.zeros((len(signal), length), np.complex64)
    for index, tap in enumerate(taps.T.astype(np.complex64)):
        result += tap[:, None] * signal[:, index : index + length]
    return result


def _bin(
    part: FloatArray, usable: BoolArray, edge: Edge, variance: FloatArray, bias: FloatArray
) -> Measurements:
    """The mean of a bin's usable samples. It is trusted less the more of them are missing."""
    count = usable.astype(np.float32) @ edge.bins
    missing = 1 - count / np.diff(edge.bounds)
    divisor = np.maximum(count, 1)
    values, bias = (part * usable) @ edge.bins / divisor, bias + (MASKING_ERROR * missing) ** 2
    return Measurements.where_seen(count > 0, values, variance / divisor, bias)

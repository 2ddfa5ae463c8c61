"""The complex envelope around each edge, aligned to a fraction of a sample.

It is averaged in bins that widen away from the edge, so that the same few numbers describe an edge
one sample long and a transient of a hundred. Averages are coherent: noise adds nothing to their
means, and so gives no clue.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from pulseprint.files.arrays import Array, BoolArray, ComplexArray, FloatArray
from pulseprint.identification.fingerprint.front_end.frames import MARGIN, Frames, column, windows
from pulseprint.identification.fingerprint.front_end.modulation import Demodulated, Law
from pulseprint.identification.fingerprint.front_end.signals import phasor
from pulseprint.identification.fingerprint.measurements import Measurements

SEARCH = 16
SMOOTHING = np.hanning(11)[1:-1].astype(np.float32) / 5
TAPS = np.arange(-3, 5, dtype=np.float32)
FAR_EDGE_SAMPLES = 24
REFERENCE = (6, 30)
"""The depths into the pulse, in samples, whose mean phase is an edge's zero of phase."""
CURVED_PHASE_ERROR = 0.05
MASKING_ERROR = 0.1
LAW_ERROR = 0.05
GAIN_ERROR = 0.005
LAW_ERROR_SAMPLES = 64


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
    (-40, -16, -10, -6, -4, -2, -1, 0, 1, 2, 4, 6, 9, 12, 15, 18, 21, 24)
    + (28, 32, 36, 40, 45, 50, 56, 64, 80, 128),
)
FALL = Edge("fall", -1, (-40, -16, -11, -7, -4, -2, 0, 2, 4, 7, 11, 16, 24, 48))
EDGES = (RISE, FALL)
NAMES = RISE.names + FALL.names


def time_edges(residual: ComplexArray, frames: Frames) -> tuple[FloatArray, FloatArray]:
    """When the smoothed envelope passes one half on its way up, and on its way down."""
    rows, times = np.arange(len(frames)), []
    reach = SEARCH + len(SMOOTHING) // 2
    for edge, coarse in ((RISE, np.zeros(len(frames))), (FALL, frames.width - 1.0)):
        nearby = edge.around(residual, coarse, -reach, reach + 1)
        excess = np.abs(_filter(nearby, SMOOTHING[None])) - 0.5
        beyond_middle = np.arange(-SEARCH, SEARCH + 1) > frames.width[:, None] // 2
        below = np.argmin(np.cumsum(np.where(beyond_middle, 1, excess)[:, :-1], axis=1), axis=1)
        low, high = excess[rows, below], excess[rows, below + 1]
        depth = below - SEARCH + np.clip(-low / np.maximum(high - low, 1e-6), 0, 1)
        times.append(coarse + edge.inward * depth)
    return times[0], times[1]


def measure_edges(
    flattened: ComplexArray, noise: FloatArray, frames: Frames, pulse: Demodulated
) -> Measurements:
    """In-phase and quadrature means in each bin of the leading edge, then of the trailing one."""
    times = time_edges(flattened, frames)
    width = column(times[1] - times[0])
    deepest = np.maximum(width - FAR_EDGE_SAMPLES, width / 2)
    known = pulse.steady & frames.between(frames.first - MARGIN, frames.last - MARGIN)
    parts = []
    for edge, time in zip(EDGES, times, strict=True):
        envelope = _align(flattened, edge, time)
        low, high = edge.bounds[0], edge.bounds[-1]
        nearest = np.rint(time + edge.inward / 2)
        usable = edge.around(known, nearest, low, high) & (edge.depth < deepest)
        # Each chip has a phase of its own, so only the outermost one says anything about phase.
        inside_chip = edge.around(pulse.steady, nearest, low, high) | (edge.depth < 0)
        in_phase_law = usable & np.logical_and.accumulate(inside_chip, axis=1)
        in_phase_law &= (pulse.law != Law.UNKNOWN)[:, None]
        reference = in_phase_law & (edge.depth > np.minimum(REFERENCE[0], width / 4))
        reference &= edge.depth < REFERENCE[1]
        envelope *= phasor(-np.angle(np.sum(envelope * reference, axis=1)))[:, None]
        law_error = CURVED_PHASE_ERROR * (pulse.law == Law.CURVED)
        parts.append(_bin(envelope.real, usable, edge, noise, np.zeros(len(frames))))
        parts.append(_bin(envelope.imag, in_phase_law, edge, noise, law_error))
    return Measurements.side_by_side(parts)


def law_errors(mean: FloatArray) -> FloatArray:
    """How the features move, about their `mean`, when the fitted law errs by `LAW_ERROR`.

    A slow transient pulls the fit differently at each width. The error is smooth, so at an edge it
    is a constant, a slope and a bend of phase, and a constant and a slope of gain. A row each.
    """
    rows, first = [], 0
    for edge in EDGES:
        span = slice(first, first + len(edge.names))
        in_phase, quadrature = np.split(mean[span], 2)
        depth = edge.depth @ edge.bins / np.diff(edge.bounds) / LAW_ERROR_SAMPLES
        turns = [1j * LAW_ERROR * depth**degree for degree in range(3)]
        gains = [GAIN_ERROR * depth**degree for degree in range(2)]
        for change in np.array(turns + gains) * (in_phase + 1j * quadrature):
            rows.append(np.zeros(len(NAMES)))
            rows[-1][span] = np.concatenate([change.real, change.imag])
        first = span.stop
    return np.array(rows)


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
    part: FloatArray, usable: BoolArray, edge: Edge, noise: FloatArray, error: FloatArray
) -> Measurements:
    """The mean of a bin's usable samples. It is trusted less the more of them are missing."""
    count = usable.astype(np.float32) @ edge.bins
    missing = 1 - count / np.diff(edge.bounds)
    divisor = np.maximum(count, 1)
    variances = noise[:, None] / 2 / divisor + (MASKING_ERROR * missing) ** 2 + error[:, None] ** 2
    return Measurements.where_seen(count > 0, (part * usable) @ edge.bins / divisor, variances)

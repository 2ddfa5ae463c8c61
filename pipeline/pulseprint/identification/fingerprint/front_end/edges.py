"""A pulse's two edges: the bins that describe each, and when each passes."""

from dataclasses import dataclass
from functools import cache, cached_property
from itertools import pairwise

import numpy as np

from pulseprint.files.arrays import Array, BoolArray, ComplexArray, FloatArray, IntArray
from pulseprint.identification.fingerprint.front_end.frames import MARGIN, Frames, column, windows

SEARCH = 16
SMOOTHING_REACHES = (10, 4, 1)
SHARP = (0.62, 0.85)
"""Over this range of slopes, as shares of a perfect step's, an edge passes to less smoothing."""
SLOPE_SAMPLES = 16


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
    def on_slope(self) -> BoolArray:
        """The bins that are near enough to the edge to hold its slope."""
        return np.abs(self.middles) < SLOPE_SAMPLES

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

"""Finds each pulse in its cut, and stacks pulses of similar width for batched arithmetic."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pulseprint.files.arrays import Array, BoolArray, ComplexArray, FloatArray, IntArray
from pulseprint.identification.fingerprint.measurements import members
from pulseprint.pulses.batch import Pulses

MARGIN = 64
SHORTEST_FRAME = 192
SHORTEST_PULSE = 6
LONGEST_CUT = 1 << 21
SAMPLES_PER_STACK = 1 << 17
RAYLEIGH_MEAN_OVER_STEP = 1.71


@dataclass(frozen=True)
class Frames:
    """A row a pulse, scaled to a mean magnitude of one, with the leading edge at column `MARGIN`.

    The cut fills the columns from `first` up to `last`, and the rest are zero.
    """

    samples: ComplexArray
    width: IntArray
    first: IntArray
    last: IntArray

    def __len__(self) -> int:
        return len(self.samples)

    @property
    def time(self) -> FloatArray:
        """Each column's time in samples from the first sample of the pulse."""
        return np.arange(-MARGIN, self.samples.shape[1] - MARGIN, dtype=np.float32)

    def between(self, start: Array | int, stop: Array) -> BoolArray:
        """The mask of each row's times from `start` up to `stop`."""
        time = self.time
        return (time >= column(start)) & (time < column(stop))

    def take(self, which: IntArray) -> "Frames":
        return Frames(self.samples[which], self.width[which], self.first[which], self.last[which])


def column(values: Array | float) -> FloatArray:
    """A value a row as float32, shaped to broadcast along the rows."""
    return np.asarray(values, np.float32)[..., None]


def windows(rows: Array, start: IntArray, length: int) -> Array:
    """`length` columns of each row from its own `start`."""
    view = np.lib.stride_tricks.sliding_window_view(rows, length, axis=1)
    return view[np.arange(len(rows)), start]


def frame(pulses: Pulses) -> Iterator[tuple[IntArray, Frames]]:
    """Yield positions in `pulses` with their frames. Cuts that hold no pulse are left out.

    A frame's length follows from its own pulse alone, so no result depends on the batch.
    """
    bounds = locate(pulses)
    start, width = bounds.start, bounds.stop - bounds.start
    usable = np.flatnonzero((width >= SHORTEST_PULSE) & (bounds.on > 0))
    for rows, length in _stacks(usable, np.maximum(width[usable] + 2 * MARGIN, SHORTEST_FRAME)):
        shift = start[rows] - MARGIN
        samples = _stack(pulses, rows, shift, length)
        samples *= column(1 / bounds.on[rows])
        yield rows, Frames(samples, width[rows], -shift, pulses.lengths[rows] - shift)


@dataclass(frozen=True)
class Bounds:
    """Each pulse's first sample and the one past its last, and its mean magnitude."""

    start: IntArray
    stop: IntArray
    on: FloatArray


def locate(pulses: Pulses) -> Bounds:
    """The run of each cut that stands out most above a threshold halfway up the pulse."""
    lengths = pulses.lengths
    bounds = Bounds(np.zeros_like(lengths), np.zeros_like(lengths), np.zeros(len(lengths)))
    usable = np.flatnonzero((lengths >= SHORTEST_PULSE) & (lengths <= LONGEST_CUT))
    for rows, length in _stacks(usable, lengths[usable]):
        magnitude = np.abs(_stack(pulses, rows, np.zeros_like(rows), length))
        magnitude[~np.isfinite(magnitude.sum(axis=1))] = 0
        found = _locate(magnitude, lengths[rows])
        bounds.start[rows], bounds.stop[rows], bounds.on[rows] = found.start, found.stop, found.on
    return bounds


def _locate(magnitude: FloatArray, lengths: IntArray) -> Bounds:
    """Alternate between the run and its threshold, on a coarse grid and last on the full one.

    The level outside is capped by what the sample-to-sample scatter allows of noise, so that a
    pulse that fills its cut is still found whole.
    """
    rows, length = np.arange(len(magnitude)), magnitude.shape[1]
    area = np.zeros((len(rows), length + 1))
    np.cumsum(magnitude, axis=1, dtype=float, out=area[:, 1:])
    noise_cap = RAYLEIGH_MEAN_OVER_STEP * np.abs(np.diff(magnitude)).sum(axis=1) / lengths
    threshold = area[:, -1] / lengths
    coarse = max(1, length // 128)
    for stride in (coarse, coarse, coarse, 1):
        grid = np.arange(0, length + 1, stride, dtype=float)
        excess = area[:, ::stride] - threshold[:, None] * grid
        stop = np.argmax(excess - np.minimum.accumulate(excess, axis=1), axis=1)
        start = np.argmin(np.where(grid <= stride * stop[:, None], excess, np.inf), axis=1)
        start, stop = start * stride, np.minimum(stop * stride, lengths)
        inside = area[rows, stop] - area[rows, start]
        on = inside / np.maximum(stop - start, 1)
        off = (area[:, -1] - inside) / np.maximum(lengths - (stop - start), 1)
        threshold = (on + np.minimum(off, noise_cap)) / 2
    return Bounds(start, stop, on)


def _stacks(rows: IntArray, lengths: IntArray) -> Iterator[tuple[IntArray, int]]:
    """Groups that fit the processor's cache, each with a length that FFTs like: 4 to 7 times 2ⁿ."""
    step = 1 << np.maximum(np.log2(lengths).astype(int) - 2, 0)
    padded = -(-lengths // step) * step
    for group in members(padded):
        length = int(padded[group[0]])
        size = max(1, SAMPLES_PER_STACK // length)
        for first in range(0, len(group), size):
            yield rows[group[first : first + size]], length


def _stack(pulses: Pulses, rows: IntArray, shift: IntArray, length: int) -> ComplexArray:
    """Shape (rows, length): each cut from its sample `shift`, with zeros where it has none."""
    stack = np.zeros((len(rows), length), np.complex64)
    spans = zip(pulses.offsets[rows].tolist(), pulses.offsets[rows + 1].tolist(), strict=True)
    for row, (begin, end), skip in zip(stack, spans, shift.tolist(), strict=True):
        piece = pulses.samples[begin + max(skip, 0) : min(end, begin + skip + length)]
        row[max(-skip, 0) :][: len(piece)] = piece
    return stack

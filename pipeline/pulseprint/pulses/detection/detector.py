"""Detection on a stream: samples go in as they come, and each pulse comes out once."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pulseprint.files.arrays import ComplexArray, FloatArray
from pulseprint.pulses.detection.search import CONTEXT, Found, Spans, search
from pulseprint.pulses.detection.spectrogram import HOP

FEWEST, MOST = 1 << 17, 1 << 21  # samples in a block: about half a second's, within these
LONGEST = 1 << 22  # a signal that stays on for longer is continuous


@dataclass(frozen=True)
class Settled:
    """The pulses that start in samples `start:stop` of the stream. `found` begins at `first`."""

    found: Found
    spans: Spans
    first: int
    start: int
    stop: int


class Detector:
    """Searches overlapping blocks whose bounds depend on the samples alone, not on how they came.

    A block grows while a pulse in it is unfinished. What is yielded holds the detector's own
    buffer, so it must be used before the next is asked for.
    """

    def __init__(self, sample_rate_hz: float, step: float = 0.0, real: bool = False) -> None:
        self._step, self._real = step, real
        self._usual = int(np.clip(2 ** np.round(np.log2(sample_rate_hz / 2)), FEWEST, MOST))
        self._buffer: ComplexArray = np.empty(self._usual + 2 * CONTEXT, np.complex64)
        self._held: FloatArray | None = None
        self._filled = self._done = 0
        self.first = 0  # the stream's sample at the start of the buffer

    def push(self, block: ComplexArray) -> Iterator[Settled]:
        while len(block):
            if self._filled == len(self._buffer):
                yield from self._advance()
            taken = block[: len(self._buffer) - self._filled]
            self._buffer[self._filled : self._filled + len(taken)] = taken
            block, self._filled = block[len(taken) :], self._filled + len(taken)

    def finish(self) -> Iterator[Settled]:
        """The rest, once the stream has ended."""
        if self._filled:
            found = self._search()
            whole = (found.spans.start < 2) & (found.spans.stop >= max(self._filled - 1, CONTEXT))
            yield self._settle(found.as_signals(whole), self._filled)
            self.first, self._filled, self._done = self.first + self._filled, 0, 0

    def _search(self) -> Found:
        return search(self._buffer[: self._filled], self._step, self._real, self._held)

    def _settle(self, found: Found, stop: int) -> Settled:
        own = (found.spans.start >= self._done) & (found.spans.start < stop)
        spans = found.spans.take(own)
        return Settled(found, spans, self.first, self.first + self._done, self.first + stop)

    def _advance(self) -> Iterator[Settled]:
        found, end = self._search(), self._filled - CONTEXT
        spans = found.spans
        begun = (spans.start < max(self._done, 2)) | (spans.start < end - LONGEST)
        found = found.as_signals(begun & (spans.stop > end))
        limit = int(found.spans.start[found.spans.stop > end].min(initial=end))
        self._held = None
        if end - limit > CONTEXT:
            self._held = found.floor.spectrum * found.floor.gain_at(limit)
        # Part the blocks far from any start, since the next search may move one a little.
        since, starts = max(limit - CONTEXT // 2, self._done), found.spans.start
        marks = np.concatenate([[since], starts[(starts > since) & (starts < limit)], [limit]])
        widest = int(np.diff(marks).argmax())
        stop = int(marks[widest] + marks[widest + 1] + 1) // 2
        if stop > self._done:
            yield self._settle(found, stop)
        dropped = max(stop - CONTEXT, 0) // HOP * HOP
        rest = self._buffer[dropped : self._filled]
        size = 2 * CONTEXT + max(self._usual, min(2 * len(rest), LONGEST + self._usual))
        if size != len(self._buffer):
            self._buffer = np.empty(max(size, len(rest) + CONTEXT), np.complex64)
        self._buffer[: len(rest)] = rest
        self.first, self._filled, self._done = self.first + dropped, len(rest), stop - dropped

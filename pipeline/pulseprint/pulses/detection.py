"""Finds pulses in a recording of any length, a block at a time, with no threshold to set."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pulseprint.files.arrays import ComplexArray, FloatArray, IntArray, TextArray
from pulseprint.files.errors import InputError
from pulseprint.pulses.recording import Capture, Recording
from pulseprint.pulses.runs import offsets_of
from pulseprint.pulses.search import LARGEST, Found, NotFiniteError, search

BLOCK = 1 << 22
LONGEST_BLOCK = 1 << 24
LEAD = 1 << 17  # samples of context on each side of a block's own pulses


@dataclass(frozen=True)
class Block:
    """Samples from `first` on, and the pulses in them.

    `starts` and `stops` index `samples`, and list the neighbours too: the pulses in `own` belong to
    this block and to no other. `floor` is the noise power in each tile. Only pulses that come from
    annotations have `labels`.
    """

    samples: ComplexArray
    first: int
    dc: complex
    floor: FloatArray
    starts: IntArray
    stops: IntArray
    own: slice
    labels: TextArray | None = None


def detect(recording: Recording, capture: Capture, channel: int = 0) -> Iterator[Block]:
    """The blocks of one capture. They overlap, so that each pulse lies whole in one of them."""
    first = done = capture.start
    size = BLOCK
    while True:
        last = first + size if first + size + 8 * LEAD < capture.stop else capture.stop
        samples, (dc, floor, starts, stops) = _search(recording, first, last, channel)

        begin = int(np.searchsorted((starts + stops) // 2, done - first))
        end, settled = len(starts), len(samples)
        if last < capture.stop:
            end = max(int(np.searchsorted(stops, len(samples) - LEAD)), begin)
            settled = int(min([len(samples) - LEAD, *starts[end : end + 1]]))
            if settled < 2 * LEAD + max(done - first, 0):  # one pulse fills the block
                if size < LONGEST_BLOCK and end == begin:
                    size *= 2
                    continue
                if end == begin:
                    end, settled = end + 1, int(stops[end])
        yield Block(samples, first, dc, floor, starts, stops, slice(begin, end))
        if last == capture.stop:
            return
        done = first + settled
        first, size = max(done - LEAD, first), BLOCK


def annotated(recording: Recording, capture: Capture, channel: int = 0) -> Iterator[Block]:
    """As `detect`, with the annotations that start in the capture for its pulses."""
    if not recording.annotations:
        raise InputError(recording.name, "has no annotations to take pulses from")
    low, high = (
        bisect_left(recording.annotations, at, key=lambda mark: mark.start)
        for at in (capture.start, capture.stop)
    )
    marks = [mark for mark in recording.annotations[low:high] if mark.stop > mark.start]
    starts = np.array([mark.start for mark in marks], int)
    stops = np.minimum(np.array([mark.stop for mark in marks], int), capture.stop)
    if np.any(stops - starts > LONGEST_BLOCK):
        raise InputError(recording.name, f"has an annotation of over {LONGEST_BLOCK:,} samples")
    labels = np.array([mark.label for mark in marks], str)
    batches = (starts - capture.start + offsets_of(stops - starts)[:-1]) // BLOCK
    for own in np.split(np.arange(len(marks)), np.flatnonzero(np.diff(batches)) + 1):
        first = max(int(min(starts[own], default=0)) - LEAD, capture.start)
        last = min(int(max(stops[own], default=first)) + LEAD, capture.stop)
        samples, (dc, floor, *_) = _search(recording, first, last, channel)
        bounds = starts[own] - first, stops[own] - first
        yield Block(samples, first, dc, floor, *bounds, slice(None), labels[own])


def _search(
    recording: Recording, first: int, last: int, channel: int
) -> tuple[ComplexArray, Found]:
    samples = recording.read(first, last, channel)
    try:
        return samples, search(samples, recording.step)
    except NotFiniteError:
        stored = recording.stored(first, last)[:, channel]
        index = int(np.argmin((np.abs(stored) < np.float32(LARGEST / 4)).all(axis=1)))
        cause = "NaN" if np.isnan(stored[index]).any() else "infinite, or absurdly large"
        raise InputError(recording.name, f"sample {first + index:,} is {cause}") from None

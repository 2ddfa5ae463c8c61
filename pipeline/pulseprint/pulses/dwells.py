"""Dwells: the stretches of a recording or a stream whose pulses are sorted together.

Files, pipes and arrays take this one path. Samples are read once, and their length is not needed.
"""

import gc
import math
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import TypeVar

import numpy as np

from pulseprint.files.arrays import BoolArray, ComplexArray, IntArray
from pulseprint.files.errors import InputError
from pulseprint.pulses.batch import Pulses
from pulseprint.pulses.descriptors import Continuous, Descriptors
from pulseprint.pulses.extraction import Extract, Extractor, scan
from pulseprint.pulses.jobs import Advance, for_each, one_thread
from pulseprint.pulses.manifest import Entry
from pulseprint.pulses.pipe import STDIN, is_pipe, open_pipe
from pulseprint.pulses.recording import Capture, Recording
from pulseprint.pulses.reservoir import Reservoir
from pulseprint.pulses.trains.deinterleaving import Trains, deinterleave

Result = TypeVar("Result")
STREAM_DWELL_S = 1.0
LEAST_DWELL = 1000  # samples


@dataclass(frozen=True)
class Search:
    """Where pulses are sought. By default a file is one dwell, and a stream has one a second.

    With `annotations`, a recording's own marks give the pulses. `band_hz` is absolute where the
    tuning is known.
    """

    annotations: bool = False
    band_hz: tuple[float, float] | None = None
    every_s: float | None = None

    def __post_init__(self) -> None:
        if self.every_s is not None and not 0 < self.every_s < math.inf:
            raise InputError("--every", f"{self.every_s:g} is not a positive number of seconds")


@dataclass(frozen=True)
class Dwell:
    """All the pulses of a dwell in trains, and the `cuts` of those whose rows are `kept`.

    `start_s` is the time of the first of its `samples`, from 1970 if `dated`.
    """

    pulses: Descriptors
    trains: Trains
    cuts: Pulses
    kept: IntArray
    continuous: Continuous
    samples: range
    start_s: float
    dated: bool

    def clean(self, members: BoolArray) -> tuple[Pulses, Descriptors]:
        """The kept cuts of the typical pulses among `members`, and their descriptors.

        Those that had to be filtered from another signal are left out, if a third need not be.
        """
        chosen = (members & self.trains.typical)[self.kept]
        alone = chosen & ~self.pulses.overlapped[self.kept]
        chosen = alone if 3 * alone.sum() >= chosen.sum() else chosen
        return self.cuts.take(chosen), self.pulses.take(self.kept[chosen])


def each_dwell(
    work: Callable[[Entry, Dwell], Result],
    entries: Sequence[Entry],
    search: Search,
    advance: Advance | None = None,
    workers: int | None = 1,
) -> Iterator[Result | InputError]:
    """The result for each dwell in order, or the fault of its recording. A pipe's come live."""
    if is_pipe(entries):
        entry = replace(entries[0], name=STDIN)
        with open_pipe(entry) as (blocks, step):
            yield from each_live(work, blocks, entry, search, step)
        return
    for results in for_each(partial(_on_dwells, work, search), entries, advance, workers):
        yield from [results] if isinstance(results, InputError) else results


def each_live(
    work: Callable[[Entry, Dwell], Result],
    blocks: Iterable[ComplexArray],
    entry: Entry,
    search: Search,
    step: float = 0.0,
) -> Iterator[Result]:
    """The result for each of `stream_dwells`, as soon as it ends."""
    for each in stream_dwells(blocks, entry, search, step):
        with one_thread():
            result = work(entry, each)
        del each  # or it would be held while the next is gathered
        gc.collect(1)  # a few objects in cycles can hold large arrays, and never reach a threshold
        yield result


def dwell(recording: Recording, search: Search | None = None) -> Dwell:
    """A whole recording as one dwell."""
    return next(dwells(recording, replace(search or Search(), every_s=None)))


def dwells(recording: Recording, search: Search) -> Iterator[Dwell]:
    """The dwells of a recording. Its channels are pooled, unless `every_s` divides them."""
    apart = [(channel,) for channel in recording.channels]
    for channels in apart if search.every_s else [recording.channels]:
        parts = scan(
            replace(recording, channels=channels),
            annotations=search.annotations,
            band_hz=search.band_hz,
        )
        timeline = _Timeline(recording.sample_rate_hz, recording.captures, recording.dated)
        yield from _gather(parts, timeline, search)


def stream_dwells(
    blocks: Iterable[ComplexArray], entry: Entry, search: Search, step: float = 0.0
) -> Iterator[Dwell]:
    """The dwells of samples that come a block at a time, each as soon as it ends.

    `entry` gives their rate and tuning, and their start if the computer's clock is not to.
    `step` is as in `Recording`.
    """
    if entry.sample_rate_hz is None or not 0 < entry.sample_rate_hz < math.inf:
        raise InputError(entry.name, "a stream has no sample rate of its own: give --sample-rate")
    if search.annotations:
        raise InputError(entry.name, "a stream has no annotations")
    blocks, rate_hz = iter(blocks), entry.sample_rate_hz
    first = next(blocks, None)
    if first is None:
        raise InputError(entry.name, "ended before its first sample")
    dated = entry.dated or entry.start_time_s is None
    start_s = (
        time.time() - np.size(first) / rate_hz if entry.start_time_s is None else entry.start_time_s
    )
    capture = Capture(0, 0, entry.center_frequency_hz, start_s)
    extractor = Extractor(
        rate_hz, capture=capture, step=step, band_hz=search.band_hz, name=entry.name
    )

    def parts() -> Iterator[Extract]:
        for block in chain([first], blocks):
            yield from extractor.push(_checked(block, entry.name))
        yield from extractor.finish()

    timeline = _Timeline(rate_hz, (capture,), dated)
    yield from _gather(parts(), timeline, replace(search, every_s=search.every_s or STREAM_DWELL_S))


@dataclass(frozen=True)
class _Timeline:
    """What places a sample in time, for a recording or a stream."""

    rate_hz: float
    captures: tuple[Capture, ...]
    dated: bool

    def time_s(self, sample: int) -> float:
        capture = [each for each in self.captures if each.start <= sample][-1]
        if capture.time_s is None:
            return sample / self.rate_hz
        return capture.time_s + (sample - capture.start) / self.rate_hz


def _checked(block: ComplexArray, name: str) -> ComplexArray:
    block = np.asarray(block)
    if block.ndim != 1 or block.dtype.kind != "c":
        raise InputError(
            name, f"a block is no row of complex samples: {block.dtype}, {block.shape}"
        )
    return block.astype(np.complex64, copy=False)


def _on_dwells(
    work: Callable[[Entry, Dwell], Result], search: Search, entry: Entry, recording: Recording
) -> list[Result]:
    return [work(entry, each) for each in dwells(recording, search)]


def _gather(parts: Iterable[Extract], timeline: _Timeline, search: Search) -> Iterator[Dwell]:
    """Deal the detector's parts into dwells. A pulse belongs to the dwell in which it starts."""
    every_s = search.every_s
    length = round(every_s * timeline.rate_hz) if every_s else math.inf
    if length < LEAST_DWELL:
        raise InputError("--every", f"{every_s:g} s is under {LEAST_DWELL} samples")
    first = searched = timeline.captures[0].start
    pulses: list[Descriptors] = []
    reservoir, signals = Reservoir(), Continuous.empty()
    for part in parts:
        cuts, described = part.pulses, part.descriptors
        # Annotations, and a band that some captures lack, skip samples.
        searched = max(
            searched + part.span * (not search.annotations), int(described.start.max(initial=0))
        )
        if len(part.continuous):
            signals = Continuous.concatenate([signals, part.continuous]).merged()
        while searched >= (stop := first + length):
            own = described.start < stop
            reservoir.add(cuts.take(own), described.take(own))
            pulses.append(described.take(own))
            yield _sorted(pulses, reservoir, signals, range(first, int(stop)), timeline)
            cuts, described = cuts.take(~own), described.take(~own)
            first, pulses, reservoir = int(stop), [], Reservoir()
            signals = signals.take(signals.stop_s > first / timeline.rate_hz)
        if len(described) or not pulses:
            reservoir.add(cuts, described)
            pulses.append(described)
    last = timeline.captures[-1].stop or searched  # a stream's is known only now
    if last > first or any(map(len, pulses)):
        yield _sorted(pulses, reservoir, signals, range(first, last), timeline)


def _sorted(
    parts: list[Descriptors],
    reservoir: Reservoir,
    signals: Continuous,
    span: range,
    timeline: _Timeline,
) -> Dwell:
    pulses, (cuts, rows) = Descriptors.concatenate(parts), reservoir.sample()
    order = np.lexsort((pulses.toa_s, pulses.channel))
    pulses = pulses.take(order)
    trains = deinterleave(pulses)
    pulses = replace(pulses, kind=np.where(trains.echo, "echo", pulses.kind))
    bounds_s = span.start / timeline.rate_hz, span.stop / timeline.rate_hz
    signals = replace(
        signals, start_s=signals.start_s.clip(*bounds_s), stop_s=signals.stop_s.clip(*bounds_s)
    )
    signals = signals.take(signals.stop_s > signals.start_s)
    kept, start_s = np.argsort(order)[rows], timeline.time_s(span.start)
    return Dwell(pulses, trains, cuts, kept, signals, span, start_s, timeline.dated)

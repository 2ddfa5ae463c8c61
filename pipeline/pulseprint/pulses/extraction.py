"""From a recording to its pulses: a cut of samples and a descriptor for each."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pulseprint.files.arrays import Array, BoolArray, FloatArray, IntArray
from pulseprint.pulses.batch import Pulses
from pulseprint.pulses.descriptors import Descriptors
from pulseprint.pulses.detection import Block, annotated, detect
from pulseprint.pulses.floor import TILE, power_of
from pulseprint.pulses.manifest import Entry
from pulseprint.pulses.modulation import measure_modulation
from pulseprint.pulses.reading import open_recording
from pulseprint.pulses.recording import Recording
from pulseprint.pulses.runs import offsets_of, reduce_runs

MARGIN = 48  # samples of noise on each side of a cut, or a quarter of the pulse if that is more


@dataclass(frozen=True)
class Extract:
    """Row `i` of `descriptors` describes `pulses[i]`.

    Cuts have the DC offset removed and are otherwise as recorded. A cut's margins end halfway to
    its neighbours. `span` is the number of samples that were searched.
    """

    pulses: Pulses
    descriptors: Descriptors
    span: int

    @property
    def whole(self) -> Pulses:
        """The pulses that no end of a capture cuts."""
        partial = self.descriptors.partial
        return self.pulses.take(~partial) if partial.any() else self.pulses


def extract(
    source: Entry | Recording, recording_id: int = 0, *, annotations: bool = False
) -> Extract:
    """All the pulses of a recording. `scan` gives them a block at a time."""
    if isinstance(source, Entry):
        with open_recording(source) as recording:
            return extract(recording, recording_id, annotations=annotations)
    parts = list(scan(source, recording_id, annotations=annotations))
    return Extract(
        Pulses.concatenate([part.pulses for part in parts]),
        Descriptors.concatenate([part.descriptors for part in parts]),
        sum(part.span for part in parts),
    )


def scan(
    recording: Recording, recording_id: int = 0, *, annotations: bool = False
) -> Iterator[Extract]:
    """The pulses of each channel in order of arrival, in at least one part.

    With `annotations`, the recording's own marks give the bounds and labels of the pulses.
    """
    find = annotated if annotations else detect
    for channel in recording.channels:
        for index, capture in enumerate(recording.captures):
            for block in find(recording, capture, channel):
                lows, highs = _cut_bounds(block)
                pulses = _cuts(block, lows, highs, recording, recording_id)
                leads = block.starts[block.own] - lows
                described = _describe(block, pulses, leads, recording, index, channel)
                yield Extract(pulses, described, len(block.samples))


def _cut_bounds(block: Block) -> tuple[IntArray, IntArray]:
    starts, stops = block.starts, block.stops
    margins = np.maximum(MARGIN, (stops - starts) // 4)
    room = np.maximum(starts[1:] - stops[:-1], 0) // 2
    before = np.minimum(margins, np.concatenate([starts[:1], room]))
    after = np.minimum(margins, np.concatenate([room, len(block.samples) - stops[-1:]]))
    return (starts - before)[block.own], (stops + after)[block.own]


def _cuts(
    block: Block, lows: IntArray, highs: IntArray, recording: Recording, recording_id: int
) -> Pulses:
    cuts = [block.samples[a:b] for a, b in zip(lows.tolist(), highs.tolist(), strict=True)]
    samples = np.concatenate([block.samples[:0], *cuts])
    samples -= np.complex64(block.dc)
    ids = np.full(len(cuts), recording_id)
    return Pulses(samples, offsets_of(highs - lows), recording.sample_rate_hz, ids)


def _describe(
    block: Block, cuts: Pulses, leads: IntArray, recording: Recording, index: int, channel: int
) -> Descriptors:
    rate, capture = recording.sample_rate_hz, recording.captures[index]
    starts, stops = block.starts[block.own], block.stops[block.own]
    lengths, firsts = stops - starts, cuts.offsets[:-1] + leads
    noise = block.floor[(starts + stops) // 2 // TILE].astype(float)
    power = power_of(cuts.samples)
    signal = reduce_runs(np.add, power, firsts, firsts + lengths) / lengths - noise
    signal = np.maximum(signal, noise / 100)
    frequency, bandwidth, modulation = measure_modulation(
        cuts.samples, firsts, lengths, signal / noise, noise
    )

    rise, fall = (block.first + starts).astype(float), (block.first + stops).astype(float)
    if block.labels is None:
        half = np.sqrt(signal / 4 + noise / 2)
        rise = np.maximum(rise - _overshoot(power, firsts, firsts - 1, half), capture.start)
        fall -= 1 - _overshoot(power, firsts + lengths - 1, firsts + lengths, half)
    start_s = capture.start / rate if capture.time_s is None else capture.time_s
    return Descriptors(
        toa_s=rise / rate,
        width_s=np.maximum(fall - rise, 1) / rate,
        frequency_hz=frequency * rate + (capture.center_frequency_hz or 0),
        bandwidth_hz=bandwidth * rate,
        amplitude_db=10 * np.log10(signal),
        snr_db=10 * np.log10(signal / noise),
        modulation=modulation,
        clipped=_clipped(cuts.samples, firsts, lengths, block, noise, signal, recording.step),
        partial=(starts <= 1) | (stops >= len(block.samples) - 1),
        overlapped=np.zeros(len(starts), bool),
        time_s=start_s + (rise - capture.start) / rate,
        channel=np.full(len(starts), channel),
        capture=np.full(len(starts), index),
        start=block.first + starts,
        stop=block.first + stops,
        label=np.full(len(starts), "") if block.labels is None else block.labels,
        kind=np.full(len(starts), "pulse"),
    )


def _overshoot(
    power: FloatArray, inside: IntArray, outside: IntArray, half: FloatArray
) -> FloatArray:
    """How far past the sample `inside` an edge the amplitude crosses `half`, from 0 to 1."""
    high, low = (np.sqrt(power.take(at, mode="clip")) for at in (inside, outside))
    return np.clip(
        np.divide(high - half, high - low, np.full(len(half), 0.5), where=high > low), 0, 1
    )


def _clipped(
    samples: Array,
    firsts: IntArray,
    lengths: IntArray,
    block: Block,
    noise: FloatArray,
    signal: FloatArray,
    step: float,
) -> BoolArray:
    """Pulses that reach the converter's full scale, or whose peaks noise cannot have left so level.

    The second test serves floating-point files, and converters with fewer bits than their files.
    """
    clipped = np.zeros(len(firsts), bool)
    bounds = np.column_stack([firsts, firsts + lengths]).ravel()
    stretches = np.diff(np.concatenate([[0], bounds, [len(samples)]]))
    noisy = (noise > 16 * step**2) & (signal < 1e5 * noise)
    for part, dc in ((samples.real, block.dc.real), (samples.imag, block.dc.imag)):
        size = np.abs(part + np.float32(dc))
        peaks = reduce_runs(np.maximum, size, firsts, firsts + lengths)
        limits = np.full(len(stretches), np.inf, np.float32)
        limits[1::2] = peaks * (1 - 1e-6)
        level = (size >= limits.repeat(stretches)).astype(np.int32)
        ties = reduce_runs(np.add, level, firsts, firsts + lengths)
        clipped |= noisy & (ties >= 4 + lengths // 50)
        clipped |= (step > 0) & (peaks >= 1 - 1.5 * step) & (ties >= 2)
    return clipped

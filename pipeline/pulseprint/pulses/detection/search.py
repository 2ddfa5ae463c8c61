"""Finds, cuts and measures the pulses in one block of samples."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from pulseprint.files.arrays import Array, BoolArray, ComplexArray, FloatArray, IntArray
from pulseprint.pulses.batch import Pulses, Table
from pulseprint.pulses.detection.boxes import Boxes, bins_of_others, widened
from pulseprint.pulses.detection.cfar import active_cells
from pulseprint.pulses.detection.channels import Channels, clear_band, cut_out, isolate, passed
from pulseprint.pulses.detection.continuous import Signal, bins_to_stop, in_floor, of_spectrum
from pulseprint.pulses.detection.converter import Converter, inspect, noisy_share
from pulseprint.pulses.detection.edges import find_pulses
from pulseprint.pulses.detection.floor import TILE, Floor, estimate
from pulseprint.pulses.detection.products import find_boxes
from pulseprint.pulses.detection.spectrogram import (
    BINS,
    CELL,
    FREQUENCIES,
    HOP,
    Spectrogram,
    bits_of,
    spectrogram,
)
from pulseprint.pulses.detection.sweeps import sweeping, uncover
from pulseprint.pulses.measurement import clip_levels, measure_between
from pulseprint.pulses.runs import offsets_of

MARGIN = 48  # samples of noise on each side of a cut, or a quarter of the pulse if that is more
CONTEXT = 1 << 14  # the most margin, and more than any window reaches
LEAK = 4  # a pulse this much stronger than its box, or a blip this much weaker, got past a filter


@dataclass(frozen=True)
class Spans(Table):
    """Pulses as samples `start:stop` of a block, in a `channel`, with cuts `low:high`."""

    start: IntArray
    stop: IntArray
    channel: IntArray
    low: IntArray
    high: IntArray
    overlapped: BoolArray


@dataclass(frozen=True)
class Found:
    """What a block holds. `spans` are in order of their start. `spectra` has a row a channel."""

    samples: ComplexArray
    dc: complex
    rail: float
    floor: Floor
    channels: Channels
    spans: Spans
    signals: list[Signal]
    spectra: FloatArray

    def as_signals(self, endless: BoolArray) -> "Found":
        """With the `endless` spans taken for continuous signals."""
        signals = [of_spectrum(self.spectra[each]) for each in self.spans.channel[endless]]
        return replace(self, spans=self.spans.take(~endless), signals=self.signals + signals)

    def measured(self, spans: Spans, rate_hz: float, recording: int) -> tuple[Pulses, FloatArray]:
        """The cuts of some spans, and the share of the band that the filter leaves to each."""
        channels = self.channels
        offsets = offsets_of(spans.high - spans.low)
        firsts = channels.offsets[spans.channel] + spans.low - channels.starts[spans.channel]
        cuts = cut_out(channels.samples, firsts, offsets, np.complex64(0))
        pulses = Pulses(cuts, offsets, rate_hz, np.full(len(spans), recording))
        middle = (spans.start + spans.stop) // 2
        stops = channels.during(channels.stops, spans.channel, middle, middle)
        sets, kinds = np.unique(stops, return_inverse=True)
        gains = passed(sets) ** 2
        noise = (gains @ self.floor.spectrum / BINS)[kinds] * self.floor.gain_at(middle)
        rails = np.full(len(spans), self.rail)
        clipping = clip_levels(self.samples, spans.start, spans.stop, rails)
        starts, ends = (offsets[:-1] + at - spans.low for at in (spans.start, spans.stop))
        measurement = measure_between(pulses, starts, ends, noise, clipping)
        stops = channels.during(channels.stops, spans.channel, spans.start, spans.stop)
        low, high = clear_band(stops, measurement.carrier_hz / rate_hz)
        dc = np.full(len(spans), self.dc, np.complex64)
        measurement = replace(
            measurement, clear_low_hz=low * rate_hz, clear_high_hz=high * rate_hz, dc_offset=dc
        )
        return replace(pulses, measurement=measurement), gains.mean(axis=1)[kinds]


def search(
    samples: ComplexArray, step: float, real: bool = False, held: FloatArray | None = None
) -> Found:
    """`step` is that of the file's datatype, and `held` is as for `floor.estimate`."""

    return _in_noise_or_silence(samples, step, held, partial(_search, samples, real))


def marked(
    samples: ComplexArray, step: float, starts: IntArray, stops: IntArray, bands: FloatArray
) -> Found:
    """As `search`, for given pulses. Their `bands` are (pulses, 2), in cycles a sample."""

    def against(seen: Spectrogram, converter: Converter, floor: Floor) -> Found:
        low, high = bands[:, :1] - 0.5 / BINS, bands[:, 1:] + 0.5 / BINS
        inside = bits_of((low <= FREQUENCIES) & (high >= FREQUENCIES) | (high < -0.5) | (low > 0.5))
        shared = (inside[1:] & inside[:-1]) > 0
        lows, highs = _margins(starts, stops, shared, 0, len(samples))
        first, last = lows // HOP, -(-highs // HOP) + 1
        outside = (~widened(widened(inside))).repeat(last - first)
        channels = isolate(samples, converter.dc, first, last, outside)
        early = np.append(False, starts[1:] < np.maximum.accumulate(stops)[:-1])[: len(starts)]
        overlapped = early | np.append(stops[:-1] > starts[1:], False)[: len(starts)]
        spans = Spans(starts, stops, np.arange(len(starts)), lows, highs, overlapped)
        rail = converter.rail(samples, floor.level)
        return Found(samples, converter.dc, rail, floor, channels, spans, [], np.empty((0, BINS)))

    return _in_noise_or_silence(samples, step, None, against)


def _in_noise_or_silence(
    samples: ComplexArray,
    step: float,
    held: FloatArray | None,
    against: Callable[[Spectrogram, Converter, Floor], Found],
) -> Found:
    """Runs of exact zeros are lost samples if pulses stand out of noise between them."""
    converter = inspect(samples, step)
    blank = converter.blank
    noisy = noisy_share(samples) if blank.mean() > 0.1 or (blank[0] and blank[-1]) else 1.0
    if noisy > 0.04:
        seen = spectrogram(samples, converter.dc)
        if blank.any():
            seen.power[blank] = 0
            seen.cells[blank.repeat(HOP // CELL)[: len(seen.cells)]] = 0
        found = against(seen, converter, estimate(seen, converter, held))
        bursts_alone = noisy < 0.4 or (blank.mean() > 0.35 and blank[0] and blank[-1])
        if len(found.spans) or not bursts_alone:
            return found
    silent = Floor.flat(converter.least_noise, len(blank))
    return against(spectrogram(samples, 0j), replace(converter, dc=0j), silent)


def _search(
    samples: ComplexArray, real: bool, seen: Spectrogram, converter: Converter, floor: Floor
) -> Found:
    rail, signals = converter.rail(samples, floor.level), in_floor(floor, real)
    active = active_cells(seen, floor, converter.reaching(rail))
    boxes = find_boxes(active, seen.power, floor, samples, converter.dc)
    swept, sweepers = sweeping(boxes, floor.level)
    first, last, others = bins_of_others(boxes, CONTEXT // HOP)
    masked = bins_to_stop(signals, boxes.ridge)
    channels = isolate(samples, converter.dc, first, last, others | masked.repeat(last - first))
    sets, kinds = np.unique(masked, return_inverse=True)
    tiles = np.column_stack([first // TILE, (last - 1) // TILE + 1]).ravel()
    gain = np.maximum.reduceat(np.append(floor.guarded.gain, 0), tiles)[::2]
    noise = (passed(sets) ** 2 * floor.spectrum)[kinds] * gain[:, None]

    shift = channels.offsets[:-1] - channels.starts
    within = _stretches(boxes, channels, swept, noise)
    own = within.channel
    at, start, stop, top = find_pulses(
        channels.samples, within.start, within.stop, within.power, boxes.spectrum[own], noise[own]
    )
    box = own[at]
    start, stop = start - shift[box], stop - shift[box]
    filtered = channels.during(others, box, start, stop) > 0
    share = top * np.minimum((stop - start) / HOP, 1) / np.maximum(within.power[at], 1e-300)
    plausible = (share < LEAK) & ((share > 1 / LEAK) | (stop - start >= HOP))
    # Filtering another box out of a sweep dents the sweep, as a pulse would.
    real = np.where(swept[box], ~filtered & (share > 1 / LEAK), ~filtered | plausible)
    overlapped = filtered | swept[box]
    at, box, start, stop, overlapped = (each[real] for each in (at, box, start, stop, overlapped))
    bounds = within.low[at] - shift[box], within.high[at] - shift[box]
    low, high = _margins(start, stop, at[1:] == at[:-1], *bounds)
    spans = Spans(start, stop, box, low, high, overlapped).take(np.argsort(start, kind="stable"))
    signals = signals + sweepers
    return Found(samples, converter.dc, rail, floor, channels, spans, signals, boxes.spectrum)


@dataclass(frozen=True)
class _Stretches(Table):
    """Pulses of about this `power` are sought in `start:stop` of the channels' samples, and are
    cut within `low:high`."""

    channel: IntArray
    start: IntArray
    stop: IntArray
    low: IntArray
    high: IntArray
    power: FloatArray


def _stretches(boxes: Boxes, channels: Channels, swept: BoolArray, noise: FloatArray) -> _Stretches:
    """Each box's own frames, and of a sweep's, those where subtracting it leaves a pulse."""
    low, high = channels.offsets[:-1], channels.offsets[1:]
    start = np.maximum(HOP * (boxes.first - 1) + low - channels.starts, low)
    stop = np.minimum(HOP * boxes.last + low - channels.starts, high)
    whole = _Stretches(np.arange(len(low)), start, stop, low, high, boxes.power)
    rows = [
        (box, *[start[box] + first, start[box] + last] * 2, power)
        for box in np.flatnonzero(swept)
        for first, last, power in uncover(
            channels.samples[start[box] : stop[box]], noise[box].mean()
        )
    ]
    uncovered = [_Stretches(*map(np.array, zip(*rows, strict=True)))] if rows else []
    return _Stretches.concatenate([whole.take(~swept), *uncovered])


def _margins(
    starts: IntArray, stops: IntArray, shared: BoolArray, first: Array | int, last: Array | int
) -> tuple[IntArray, IntArray]:
    """The bounds of the cuts. They end halfway to the next pulse where their band is `shared`."""
    margins = np.clip((stops - starts) // 4, MARGIN, CONTEXT)
    room = np.where(shared, np.maximum(starts[1:] - stops[:-1], 0) // 2, CONTEXT)
    before = np.minimum(margins, np.append(CONTEXT, room)[: len(starts)])
    after = np.minimum(margins, np.append(room, CONTEXT)[: len(starts)])
    return np.maximum(starts - before, first), np.minimum(stops + after, last)

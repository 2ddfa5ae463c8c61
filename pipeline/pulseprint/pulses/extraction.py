"""From a recording or a stream to its pulses: a cut of samples and a descriptor for each."""

from bisect import bisect_left
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass, field

import numpy as np

from pulseprint.files.arrays import BoolArray, ComplexArray, FloatArray, TextArray
from pulseprint.files.errors import InputError
from pulseprint.pulses.batch import Pulses
from pulseprint.pulses.descriptors import Continuous, Descriptors
from pulseprint.pulses.detection.converter import NotFiniteError
from pulseprint.pulses.detection.detector import MOST, Detector, Settled
from pulseprint.pulses.detection.search import CONTEXT, marked, search
from pulseprint.pulses.manifest import Entry
from pulseprint.pulses.measurement import measure
from pulseprint.pulses.reading import open_recording
from pulseprint.pulses.recording import Capture, Recording
from pulseprint.pulses.runs import offsets_of

Band = tuple[float, float]
READ = 1 << 18  # samples at a time
LONGEST_ANNOTATION = 1 << 24
SYMBOLS, MANY_SYMBOLS = 16, 128  # bandwidth times width: of a burst that fades, and of any
FADING = 0.05  # the variance of a burst's amplitude, noise aside, over its power; OFDM has 0.21


@dataclass(frozen=True)
class Extract:
    """Row `i` of `descriptors` describes `pulses[i]`. `span` is the number of samples searched.

    Cuts keep the recording's rate and tuning, less its DC offset and other signals' bands. A cut's
    margins end halfway to its neighbours in the same band.
    """

    pulses: Pulses
    descriptors: Descriptors
    span: int
    continuous: Continuous = field(default_factory=Continuous.empty)

    @property
    def whole(self) -> Pulses:
        """The pulses that no end of a capture cuts."""
        partial = self.descriptors.partial
        return self.pulses.take(~partial) if partial.any() else self.pulses


def extract(
    source: Entry | Recording,
    recording_id: int = 0,
    *,
    annotations: bool = False,
    band_hz: Band | None = None,
) -> Extract:
    """All the pulses of a recording. `scan` gives them a block at a time."""
    if isinstance(source, Entry):
        with open_recording(source) as recording:
            return extract(recording, recording_id, annotations=annotations, band_hz=band_hz)
    parts = list(scan(source, recording_id, annotations=annotations, band_hz=band_hz))
    return Extract(
        Pulses.concatenate([part.pulses for part in parts]),
        Descriptors.concatenate([part.descriptors for part in parts]),
        sum(part.span for part in parts),
        Continuous.concatenate([part.continuous for part in parts]).merged(),
    )


def scan(
    recording: Recording,
    recording_id: int = 0,
    *,
    annotations: bool = False,
    band_hz: Band | None = None,
) -> Iterator[Extract]:
    """The pulses of each channel in order of arrival, in at least one part.

    With `annotations`, the recording's own marks give the bounds, bands and labels of the pulses.
    """
    rate_hz, real = recording.sample_rate_hz, recording.stored(0, 1).shape[2] == 1
    captures = list(enumerate(recording.captures))
    captures = [each for each in captures if _tunes_to(each[1], rate_hz, band_hz)] or captures
    for channel in recording.channels:
        for index, capture in captures:
            extractor = Extractor(
                rate_hz,
                capture=capture,
                step=recording.step,
                band_hz=band_hz,
                name=recording.name,
                channel=channel,
                index=index,
                recording_id=recording_id,
                real=real,
            )
            if annotations:
                yield from extractor.annotated(recording)
                continue
            for start in range(capture.start, capture.stop, READ):
                stop = min(start + READ, capture.stop)
                yield from extractor.push(recording.read(start, stop, channel))
            yield from extractor.finish()


@dataclass
class Extractor:
    """The pulses of one capture, whose samples are pushed in blocks of any size as they come.

    `capture` gives the number, tuning and time of the first sample, and `index` is its own number.
    `step` is the quantiser's. Only pulses and signals whose `frequency_hz` lies in `band_hz` are
    given. The samples are `real` if they are the analytic signal of real ones.
    """

    sample_rate_hz: float
    _: KW_ONLY
    capture: Capture = Capture(0, 0)  # noqa: RUF009
    step: float = 0.0
    band_hz: Band | None = None
    name: str = "samples"
    channel: int = 0
    index: int = 0
    recording_id: int = 0
    real: bool = False

    def __post_init__(self) -> None:
        self._tuning_hz = self.capture.center_frequency_hz or 0.0
        if self.band_hz and not _tunes_to(self.capture, self.sample_rate_hz, self.band_hz):
            sampled = (self._tuning_hz + side * self.sample_rate_hz / 2 for side in (-1, 1))
            cause = "holds {:.10g} to {:.10g} Hz, and none of the band from {:.10g} to {:.10g} Hz"
            raise InputError(self.name, cause.format(*sampled, *self.band_hz))
        self._detector = Detector(self.sample_rate_hz, self.step, self.real)

    def push(self, block: ComplexArray) -> list[Extract]:
        """What these samples settle, which is often nothing yet."""
        with self._finite():
            return [self._describe(each) for each in self._detector.push(block)]

    def finish(self) -> list[Extract]:
        """The rest, in at least one part."""
        with self._finite():
            parts = [self._describe(each) for each in self._detector.finish()]
        if parts:
            return parts
        nothing = search(np.zeros(1, np.complex64), 0.0)
        return [self._describe(Settled(nothing, nothing.spans, 0, 0, 0))]

    def annotated(self, recording: Recording) -> Iterator[Extract]:
        """The annotations that start in the capture, as pulses."""
        if not recording.annotations:
            raise InputError(self.name, "has no annotations to take pulses from")
        capture = self.capture
        low, high = (
            bisect_left(recording.annotations, at, key=lambda mark: mark.start)
            for at in (capture.start, capture.stop)
        )
        marks = [mark for mark in recording.annotations[low:high] if mark.stop > mark.start]
        starts = np.array([mark.start for mark in marks], int)
        stops = np.minimum(np.array([mark.stop for mark in marks], int), capture.stop)
        if np.any(stops - starts > LONGEST_ANNOTATION):
            raise InputError(self.name, f"has an annotation of over {LONGEST_ANNOTATION:,} samples")
        edges = np.array([(mark.low_hz, mark.high_hz) for mark in marks], float).reshape(-1, 2)
        bands = np.where(np.isnan(edges), [-0.5, 0.5], edges / self.sample_rate_hz)
        labels = np.array([mark.label for mark in marks], str)
        batches = (starts - capture.start + offsets_of(stops - starts)[:-1]) // MOST
        for own in np.split(np.arange(len(marks)), np.flatnonzero(np.diff(batches)) + 1):
            first = max(int(min(starts[own], default=0)) - 8 * CONTEXT, capture.start)
            last = min(int(max(stops[own], default=first)) + 8 * CONTEXT, capture.stop)
            samples = np.ascontiguousarray(recording.read(first, last, self.channel))
            at = first - capture.start
            with self._finite(at):
                found = marked(
                    samples, self.step, starts[own] - first, stops[own] - first, bands[own]
                )
            yield self._describe(
                Settled(found, found.spans, at, at, at + len(samples)), labels[own]
            )

    def _describe(self, settled: Settled, labels: TextArray | None = None) -> Extract:
        rate, capture, spans = self.sample_rate_hz, self.capture, settled.spans
        pulses, shares = settled.found.measured(spans, rate, self.recording_id)
        measured, first, count = measure(pulses), capture.start + settled.first, len(spans)
        toa_s = np.maximum((first + spans.low) / rate + measured.rise_s, capture.start / rate)
        width_s = measured.fall_s - measured.rise_s
        if labels is not None:
            toa_s, width_s = (first + spans.start) / rate, (spans.stop - spans.start) / rate
        delay_s = 0.0 if capture.time_s is None else capture.time_s - capture.start / rate
        described = Descriptors(
            toa_s=toa_s,
            width_s=width_s,
            frequency_hz=measured.carrier_hz + self._tuning_hz,
            bandwidth_hz=measured.bandwidth_hz,
            amplitude_db=10 * np.log10(measured.signal_power),
            snr_db=10 * np.log10(measured.signal_power * shares / measured.noise_power),
            modulation=measured.modulation,
            clipped=np.isfinite(measured.clip_level),
            partial=(spans.start <= 1) | (spans.stop >= len(settled.found.samples) - 1),
            overlapped=spans.overlapped,
            time_s=toa_s + delay_s,
            channel=np.full(count, self.channel),
            capture=np.full(count, self.index),
            start=first + spans.start,
            stop=first + spans.stop,
            label=np.full(count, "") if labels is None else labels,
            kind=np.where(_are_bursts(pulses), "burst", "pulse"),
        )
        if self.band_hz:
            inside = self._in_band(described.frequency_hz, described.frequency_hz)
            pulses, described = pulses.take(inside), described.take(inside)
        return Extract(pulses, described, settled.stop - settled.start, self._continuous(settled))

    def _continuous(self, settled: Settled) -> Continuous:
        signals, rate = settled.found.signals, self.sample_rate_hz
        count, first = len(signals), self.capture.start
        rows = Continuous(
            kind=np.array([signal.kind for signal in signals], str),
            low_hz=np.array([signal.low for signal in signals]) * rate + self._tuning_hz,
            high_hz=np.array([signal.high for signal in signals]) * rate + self._tuning_hz,
            start_s=np.full(count, (first + settled.start) / rate),
            stop_s=np.full(count, (first + settled.stop) / rate),
            amplitude_db=10 * np.log10([signal.power for signal in signals]),
            masking_db=10 * np.log10([signal.masking for signal in signals]),
            channel=np.full(count, self.channel),
        )
        return rows.take(self._in_band(rows.low_hz, rows.high_hz))

    def _in_band(self, low_hz: FloatArray, high_hz: FloatArray) -> BoolArray:
        lowest, highest = self.band_hz or (-np.inf, np.inf)
        return (high_hz >= lowest) & (low_hz <= highest)

    @contextmanager
    def _finite(self, first: int = 0) -> Iterator[None]:
        try:
            yield
        except NotFiniteError as error:
            index, value = error.args
            at = self.capture.start + self._detector.first + first + index
            cause = "NaN" if np.isnan(value) else "infinite, or absurdly large"
            raise InputError(self.name, f"sample {at:,} is {cause}") from None


def _tunes_to(capture: Capture, rate_hz: float, band_hz: Band | None) -> bool:
    low, high = np.subtract(band_hz or (-np.inf, np.inf), capture.center_frequency_hz or 0)
    return bool(low < high and low < rate_hz / 2 and high > -rate_hz / 2)


def _are_bursts(pulses: Pulses) -> BoolArray:
    """Communication fits no radar's law, and has many symbols, or some and a varying amplitude."""
    measured = measure(pulses)
    symbols = measured.bandwidth_hz * (measured.fall_s - measured.rise_s)
    bursts = (measured.modulation == "other") & (symbols > SYMBOLS)
    for row in np.flatnonzero(bursts & (symbols < MANY_SYMBOLS)).tolist():
        edges = np.ceil(
            np.array([measured.rise_s[row], measured.fall_s[row]]) * pulses.sample_rate_hz
        )
        varying = np.abs(pulses[row][int(edges[0]) : int(edges[1])]).var(dtype=float)
        bursts[row] = varying - measured.noise_power[row] / 2 > FADING * measured.signal_power[row]
    return bursts

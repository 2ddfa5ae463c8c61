"""Recovers the pulses of interleaved trains that overlap, and so were detected as one."""

from dataclasses import dataclass, replace

import numpy as np

from pulseprint.files.arrays import ComplexArray, FloatArray, IntArray
from pulseprint.pulses.descriptors import Descriptors
from pulseprint.pulses.floor import power_of
from pulseprint.pulses.recording import Recording
from pulseprint.pulses.timing import rank
from pulseprint.pulses.trains import Trains

LEAST_TRAIN = 4
LONGEST_TEMPLATE = 1 << 16
GAINS = (0.6, 1.6)  # the amplitude of a recovered pulse against its template's
UNEXPLAINED = 0.3  # the share of a collision's energy that may be left over


@dataclass(frozen=True)
class _Match:
    """A copy of the pulse in row `template` that starts at sample `start`."""

    template: int
    start: int
    gain: float


def resolve(
    recording: Recording, pulses: Descriptors, trains: Trains
) -> tuple[Descriptors, Trains, IntArray]:
    """The pulses and trains with collisions taken apart, and where each old row went, or -1.

    A recovered pulse is `overlapped`. Its arrival and amplitude are measured, by a filter matched
    to its train's nearest pulse, and the rest of its descriptor is that pulse's.
    """
    cores = [
        np.flatnonzero(trains.typical & (trains.train == number))
        for number in np.flatnonzero(np.bincount(trains.train[trains.typical]) >= LEAST_TRAIN)
    ]
    if len(cores) < 2:
        return pulses, trains, np.arange(len(pulses))
    timed = [(rows, trains.time[rows], rank(np.diff(trains.time[rows]), 0.1)) for rows in cores]
    matches, resolved = [], np.zeros(len(pulses), bool)
    for stray in np.flatnonzero(~trains.typical & ~pulses.partial).tolist():
        templates = [_template(pulses, stray, trains.time[stray], *each) for each in timed]
        found = _explain(recording, pulses, stray, [row for row in templates if row >= 0])
        matches += found
        resolved[stray] = bool(found)
    if not matches:
        return pulses, trains, np.arange(len(pulses))

    sources = np.array([match.template for match in matches])
    copies = pulses.take(sources)
    shift = np.array([match.start for match in matches]) - copies.start
    gain_db = 20 * np.log10([match.gain for match in matches])
    copies = replace(
        copies,
        toa_s=copies.toa_s + shift / recording.sample_rate_hz,
        time_s=copies.time_s + shift / recording.sample_rate_hz,
        start=copies.start + shift,
        stop=copies.stop + shift,
        amplitude_db=copies.amplitude_db + gain_db,
        snr_db=copies.snr_db + gain_db,
        overlapped=np.ones(len(copies), bool),
    )
    kept = np.flatnonzero(~resolved)
    time = np.concatenate([trains.time[kept], trains.time[sources] + shift])
    order = np.argsort(time, kind="stable")
    rows, original = np.concatenate([kept, sources])[order], order < len(kept)
    moved = np.full(len(pulses), -1)
    moved[rows[original]] = np.flatnonzero(original)
    return (
        Descriptors.concatenate([pulses.take(kept), copies]).take(order),
        Trains(trains.train[rows], trains.typical[rows] & original, time[order]),
        moved,
    )


def _template(
    pulses: Descriptors, stray: int, time: float, rows: IntArray, times: FloatArray, interval: float
) -> int:
    """A train's nearest pulse, if the train could be missing one at `time`, and otherwise -1."""
    around = np.clip(np.searchsorted(times, time) - np.array([1, 0]), 0, len(rows) - 1)
    nearest = around[np.abs(times[around] - time).argmin()]
    row = int(rows[nearest])
    missing = 0.5 * interval < abs(times[nearest] - time) < 20 * interval
    near = pulses.capture[row] == pulses.capture[stray]
    return (
        row if missing and near and pulses.stop[row] - pulses.start[row] < LONGEST_TEMPLATE else -1
    )


def _explain(
    recording: Recording, pulses: Descriptors, stray: int, templates: list[int]
) -> list[_Match]:
    """Matching pursuit: two or more templates that account for the stray, or none."""
    start, stop = int(pulses.start[stray]), int(pulses.stop[stray])
    if len(templates) < 2 or stop - start > 3 * LONGEST_TEMPLATE:
        return []
    channel, capture = int(pulses.channel[stray]), recording.captures[pulses.capture[stray]]
    shapes = {
        row: recording.read(int(pulses.start[row]), int(pulses.stop[row]), channel)
        for row in templates
    }
    reach = max(map(len, shapes.values()))
    first, last = max(start - reach, capture.start), min(stop + reach, capture.stop)
    rest = recording.read(first, last, channel).copy()
    inside = slice(start - first, stop - first)
    energy = power_of(rest[inside]).sum()
    matches = []
    while shapes:
        fits = {row: _best_fit(rest, shape, inside) for row, shape in shapes.items()}
        row = min(fits, key=lambda row: abs(abs(fits[row][1]) - 1))
        (at, gain), shape = fits[row], shapes.pop(row)
        if not GAINS[0] < abs(gain) < GAINS[1]:
            break
        rest[at : at + len(shape)] -= gain * shape
        matches.append(_Match(row, first + at, abs(gain)))
    allowed = UNEXPLAINED + 2 * 10 ** (-pulses.snr_db[stray] / 10)
    return matches if len(matches) > 1 and power_of(rest[inside]).sum() < allowed * energy else []


def _best_fit(samples: ComplexArray, shape: ComplexArray, inside: slice) -> tuple[int, complex]:
    """Where `shape` fits best while reaching `inside`, and its complex gain there."""
    size = 1 << (len(samples) - 1).bit_length()
    gains = np.fft.ifft(np.fft.fft(samples, size) * np.fft.fft(shape, size).conj())
    low = max(inside.start - len(shape), 0)
    high = max(min(inside.stop, len(samples) - len(shape)), low) + 1
    at = low + int(np.abs(gains[low:high]).argmax())
    return at, complex(gains[at] / power_of(shape).sum()) * (at + len(shape) <= len(samples))

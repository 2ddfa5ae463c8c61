"""Reads a recording once, and keeps of its pulses only what identification needs."""

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from pulseprint.files.arrays import IntArray
from pulseprint.files.errors import InputError
from pulseprint.identification.fingerprint.decisions import RATE_TOLERANCE
from pulseprint.identification.fingerprint.measurements import evenly, members
from pulseprint.pulses.batch import Pulses
from pulseprint.pulses.collisions import resolve
from pulseprint.pulses.descriptors import Descriptors
from pulseprint.pulses.extraction import Extract, scan
from pulseprint.pulses.recording import Recording
from pulseprint.pulses.trains import Trains, separate

KEPT_SAMPLES = 1 << 23
KEPT_PULSES = 1 << 13
LEAST_RATE = 0.95  # of the library's: a slower receiver blurs the edges that tell emitters apart


@dataclass(frozen=True)
class Heard:
    """All the pulses of a recording in trains, and the `cuts` of those whose rows are `kept`.

    A long recording keeps cuts of only some pulses, spread over its length and its widths.
    """

    pulses: Descriptors
    trains: Trains
    cuts: Pulses
    kept: IntArray


def listen(
    recording: Recording, sample_rate_hz: float | None = None, *, annotations: bool = False
) -> Heard:
    """Detect, cut and sort the pulses. The cuts are brought to `sample_rate_hz`, if given."""
    own_rate_hz = recording.sample_rate_hz
    rate_hz = sample_rate_hz or own_rate_hz
    if own_rate_hz < LEAST_RATE * rate_hz:
        raise InputError(
            recording.name,
            f"its sample rate of {own_rate_hz:.10g} S/s is below the library's {rate_hz:.10g}, and "
            "resampling cannot restore the detail that identifies an emitter; enrol at this rate",
        )
    parts, cuts, kept, seen, credit = [], [], [], 0, 0.0
    for part in scan(recording, annotations=annotations):
        share = part.span / (len(recording) * len(recording.channels))
        credit += share
        rows = _worth_keeping(part, credit)
        credit -= max(len(rows) / KEPT_PULSES, part.pulses.lengths[rows].sum() / KEPT_SAMPLES)
        parts.append(part.descriptors)
        cuts.append(part.pulses.take(rows))
        kept.append(seen + rows)
        seen += len(part.descriptors)
    pulses = Descriptors.concatenate(parts)
    joined = Pulses.concatenate(cuts)
    if not math.isclose(own_rate_hz, rate_hz, rel_tol=RATE_TOLERANCE):
        _check_band(recording, pulses, rate_hz)
        joined = _resampled(joined, rate_hz)
    joined = Pulses(joined.samples, joined.offsets, rate_hz, joined.recording)
    trains, rows = separate(pulses, own_rate_hz), np.concatenate(kept)
    if not annotations:
        pulses, trains, moved = resolve(recording, pulses, trains)
        rows = moved[rows]
    return Heard(pulses, trains, joined.take(rows >= 0), rows[rows >= 0])


def _worth_keeping(part: Extract, share: float) -> IntArray:
    """The rows that use about `share` of the budget, with each octave of width represented."""
    lengths = part.pulses.lengths
    if share <= 0:
        return np.empty(0, int)
    if len(lengths) <= share * KEPT_PULSES and lengths.sum() <= share * KEPT_SAMPLES:
        return np.arange(len(lengths))
    octaves = members(np.log2(lengths).astype(int))
    chosen = []
    for rows in octaves:
        most = min(KEPT_PULSES, KEPT_SAMPLES / lengths[rows].mean()) * share / len(octaves)
        chosen.append(rows[evenly(len(rows), math.ceil(most))])
    return np.sort(np.concatenate(chosen))


def _check_band(recording: Recording, pulses: Descriptors, rate_hz: float) -> None:
    tuning_hz = np.array([capture.center_frequency_hz or 0 for capture in recording.captures])
    reach_hz = np.abs(pulses.frequency_hz - tuning_hz[pulses.capture]) + pulses.bandwidth_hz / 2
    if np.sum(reach_hz > 0.48 * rate_hz) > 0.1 * len(pulses):
        raise InputError(
            recording.name,
            f"cannot be resampled from {recording.sample_rate_hz:.10g} S/s to the library's "
            f"{rate_hz:.10g}: its pulses reach {reach_hz.max():.4g} Hz from the centre",
        )


def _resampled(cuts: Pulses, rate_hz: float) -> Pulses:
    """Cuts meet in their margins, so they pass through the filter as one signal."""
    from scipy.signal import firwin, resample_poly  # slow to import, and seldom needed

    if not len(cuts):
        return cuts
    ratio = Fraction(cuts.sample_rate_hz / rate_hz).limit_denominator(2000)
    down, up = ratio.numerator, ratio.denominator
    samples = cuts.samples
    if up != down:
        taps = firwin(64 * max(up, down) + 1, 1 / max(up, down), window=("kaiser", 7))
        samples = resample_poly(samples, up, down, window=taps).astype(np.complex64)
    return Pulses(samples, -(-cuts.offsets * up // down), rate_hz, cuts.recording)

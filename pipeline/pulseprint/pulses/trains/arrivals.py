"""Times of arrival, and how well they are known."""

from dataclasses import dataclass

import numpy as np

from pulseprint.files.arrays import BoolArray, FloatArray, IntArray
from pulseprint.pulses.descriptors import Descriptors

SIGMAS = 5.0  # standard errors within which two spans of time are the same
CONSTANT = 0.01  # an interval that varies by less than this share counts as constant (Wiley, 2006)
CHANCE = 1e-3  # a pattern that chance would give less often is real


@dataclass(frozen=True)
class Arrivals:
    """Times in order. A `segment` is one capture on one channel: no interval spans two."""

    time_s: FloatArray
    error_s: FloatArray
    segment: IntArray

    @classmethod
    def of(cls, pulses: Descriptors) -> "Arrivals":
        """`pulses` are in order of channel and arrival. Channels follow each other in time."""
        breaks = (np.diff(pulses.channel) != 0) | (np.diff(pulses.capture) != 0)
        time_s = pulses.toa_s + pulses.channel * 2 * pulses.toa_s.max(initial=0)
        return cls(time_s, edge_error_s(pulses), np.cumsum(np.append(0, breaks))[: len(pulses)])

    def __len__(self) -> int:
        return len(self.time_s)

    def take(self, which: IntArray | BoolArray | slice) -> "Arrivals":
        return Arrivals(self.time_s[which], self.error_s[which], self.segment[which])

    def spans(self, order: int = 1) -> FloatArray:
        """From each pulse to the one `order` later, or infinity where a segment ends between."""
        unbroken = self.segment[order:] == self.segment[:-order]
        return np.where(unbroken, self.time_s[order:] - self.time_s[:-order], np.inf)

    def intervals(self) -> FloatArray:
        """The times between neighbours within a segment."""
        spans = self.spans()
        return spans[np.isfinite(spans)]

    @property
    def tolerance_s(self) -> float:
        """The most by which error moves the span between two of these pulses."""
        return SIGMAS * np.sqrt(2) * rank(self.error_s, 0.75)

    def following(self, span_s: float, tolerance_s: float) -> IntArray:
        """The position of the pulse that comes `span_s` after each, or -1."""
        due = self.time_s + span_s
        at = np.minimum(np.searchsorted(self.time_s, due - tolerance_s), len(self) - 1)
        found = (np.abs(self.time_s[at] - due) <= tolerance_s) & (self.segment[at] == self.segment)
        return np.where(found & (at != np.arange(len(self))), at, -1)


def edge_error_s(pulses: Descriptors) -> FloatArray:
    """The standard error of an edge's time: its rise time over the root of twice the SNR.

    That is Skolnik's rule. The rise time is taken as two samples and a fiftieth of the width.
    Interpolating between samples adds a tenth of one, and a weak edge slips by whole samples.
    """
    sample_s = pulses.width_s / np.maximum(pulses.stop - pulses.start, 1)
    snr = 10 ** (pulses.snr_db / 10)
    return (2 * sample_s + pulses.width_s / 50) / np.sqrt(2 * snr) + sample_s * (0.1 + 4 / snr)


def rank(values: FloatArray, share: float) -> float:
    """The value that `share` of the others lie below."""
    at = round(share * (len(values) - 1))
    return float(np.partition(values, at)[at])


def recurrences(values: FloatArray, tolerance: FloatArray | float) -> IntArray:
    """For each value, how many others lie within `tolerance` of it."""
    ordered = np.sort(values)
    above = np.searchsorted(ordered, values + tolerance, "right")
    return above - np.searchsorted(ordered, values - tolerance) - 1

"""Each box's own samples: a stretch of the block, with other signals' bins filtered out."""

from dataclasses import dataclass

import numpy as np

from pulseprint.files.arrays import Array, ComplexArray, FloatArray, IntArray
from pulseprint.files.compiling import njit
from pulseprint.pulses.detection.spectrogram import (
    BINS,
    CACHED_FRAMES,
    HOP,
    bins_of,
    parts_in_bins,
)
from pulseprint.pulses.runs import indices_of, offsets_of


@dataclass(frozen=True)
class Channels:
    """Channel `i` is `samples[offsets[i]:offsets[i + 1]]`, from sample `starts[i]` of the block.

    `stops` has the bins filtered out of each frame of each channel. A channel of `n` frames starts
    at the middle of its first and has `n - 1` hops, unless the block ends sooner.
    """

    samples: ComplexArray
    offsets: IntArray
    starts: IntArray
    stops: Array
    stop_offsets: IntArray

    def during(self, sets: Array, which: IntArray, starts: IntArray, stops: IntArray) -> Array:
        """The union of `sets`, laid out as `stops`, over samples `starts:stops` of the block."""
        base, last = self.stop_offsets[which], self.stop_offsets[which + 1] - 1
        lows = np.minimum(base + (starts - self.starts[which] + HOP // 2) // HOP, last)
        highs = np.minimum(base + (stops - self.starts[which] + HOP // 2) // HOP, last) + 1
        if not sets.any() or not len(which):
            return np.zeros(len(which), np.uint64)
        return np.bitwise_or.reduceat(sets[indices_of(lows, highs)], offsets_of(highs - lows)[:-1])


def isolate(
    samples: ComplexArray, dc: complex, first: IntArray, last: IntArray, stops: Array
) -> Channels:
    """The channels that span frames `first:last`, by weighted overlap and add."""
    starts, ends = HOP * first, np.minimum(HOP * (last - 1), len(samples))
    offsets, stop_offsets = offsets_of(np.maximum(ends - starts, 0)), offsets_of(last - first)
    kept = cut_out(samples, starts, offsets, np.complex64(dc))
    filtered = np.flatnonzero(stops)
    sets, kinds = np.unique(stops[filtered], return_inverse=True)
    gains = (1 - passed(sets)).repeat(2, axis=1)
    for at in range(0, len(filtered), CACHED_FRAMES):
        rows, kind = filtered[at : at + CACHED_FRAMES], kinds[at : at + CACHED_FRAMES]
        which = np.searchsorted(stop_offsets, rows, "right") - 1
        hops = rows - stop_offsets[which]
        parts = parts_in_bins(samples, dc, first[which] + hops, gains[kind])
        _subtract(
            kept, parts, offsets[which] + HOP * (hops - 1), offsets[which], offsets[which + 1]
        )
    return Channels(kept, offsets, starts, stops, stop_offsets)


def passed(stops: Array) -> FloatArray:
    """The gain of each bin, (sets, BINS). It is tapered, to keep the filter's response short."""
    gains = (~bins_of(stops)).astype(np.float32)
    return gains / 2 + (np.roll(gains, 1, axis=-1) + np.roll(gains, -1, axis=-1)) / 4


def clear_band(stops: Array, carrier: FloatArray) -> tuple[FloatArray, FloatArray]:
    """The frequencies about each carrier that pass whole, in cycles a sample."""
    low, high = np.full(len(stops), -np.inf), np.full(len(stops), np.inf)
    rows = np.flatnonzero(stops)
    centre = np.rint((carrier[rows] + 0.5) * BINS).astype(np.int64)
    turn = (centre % BINS).astype(np.uint64)
    flags = bins_of(stops[rows] >> turn | stops[rows] << (BINS - turn) % BINS)
    high[rows] = np.maximum((centre + flags.argmax(axis=1) - 1.5) / BINS - 0.5, carrier[rows])
    low[rows] = np.minimum(
        (centre - flags[:, ::-1].argmax(axis=1) + 0.5) / BINS - 0.5, carrier[rows]
    )
    return low, high


@njit(cache=True)
def cut_out(samples: Array, starts: Array, offsets: Array, dc: complex) -> Array:
    """Stretches of `samples`, less `dc`, laid end to end at `offsets`."""
    cuts = np.empty(offsets[-1], np.complex64)
    for index, start in enumerate(starts):
        source, cut = samples[start:], cuts[offsets[index] : offsets[index + 1]]
        for n in range(len(cut)):
            cut[n] = source[n] - dc
    return cuts


@njit(cache=True)
def _subtract(samples: Array, parts: Array, starts: Array, lows: Array, highs: Array) -> None:
    for row, start in enumerate(starts):
        skipped = max(lows[row] - start, 0)
        part, these = parts[row, skipped:], samples[start + skipped : min(start + BINS, highs[row])]
        for n in range(len(these)):
            these[n] -= part[n]

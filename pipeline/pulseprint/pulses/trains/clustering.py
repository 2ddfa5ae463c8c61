"""Sorts pulses by waveform: their width, carrier and sweep."""

from dataclasses import dataclass

import numpy as np

from pulseprint.files.arrays import BoolArray, FloatArray, IntArray
from pulseprint.pulses.descriptors import Descriptors
from pulseprint.pulses.trains.arrivals import edge_error_s

WIDTH, FREQUENCY, SWEEP, AMPLITUDE = range(4)
VALLEY = 7.0  # how much sparser than both of its sides a cut must be
OUTLYING = 6.0  # spreads from a cluster's median
PROPAGATION_DB = 0.4  # how much the amplitude of a steady train varies


@dataclass(frozen=True)
class Signatures:
    """Shape (pulses, 4): what tells trains apart, and roughly how well each is measured."""

    values: FloatArray
    errors: FloatArray

    @classmethod
    def of(cls, pulses: Descriptors) -> "Signatures":
        """A waveform that no simple law fits has a less certain centre, as data may move it."""
        width, bandwidth = pulses.width_s, pulses.bandwidth_hz
        down = pulses.modulation == "lfm_down"
        lawful = down | (pulses.modulation == "lfm_up") | (pulses.modulation == "none")
        edges = 2 * edge_error_s(pulses) + width * np.where(lawful, 0, 0.01)
        energy = 10 ** (pulses.snr_db / 10) * np.maximum(pulses.stop - pulses.start, 1)
        frequency = (0.02 + energy**-0.5) / width
        frequency += bandwidth * np.where(lawful, edges / width, 0.05)
        sweep = np.where(down, -bandwidth, bandwidth)
        values = [width, pulses.frequency_hz, sweep, pulses.amplitude_db]
        errors = [edges, frequency, 3 * frequency + 0.3 / width, 0 * width + PROPAGATION_DB]
        return cls(np.column_stack(values), np.column_stack(errors))

    def take(self, which: IntArray) -> "Signatures":
        return Signatures(self.values.take(which, axis=0), self.errors.take(which, axis=0))

    def division(self, *axes: int) -> BoolArray | None:
        """One side of the deepest valley along any of `axes`, if there is one."""
        valleys = [(*_valley(self.values[:, axis], self.errors[:, axis]), axis) for axis in axes]
        depth, cut, axis = max(valleys)
        return self.values[:, axis] < cut if depth > VALLEY else None

    def outlying(self) -> BoolArray:
        """The pulses whose waveform is far from the rest's, even for their own error."""
        values = self.values[:, :AMPLITUDE]
        middle, upper = len(values) // 2, 3 * len(values) // 4
        distance = np.abs(values - np.partition(values, middle, axis=0)[middle])
        spread = np.partition(distance, upper, axis=0)[upper]
        error = np.partition(self.errors[:, :AMPLITUDE], middle, axis=0)[middle]
        outlying = np.any(distance > OUTLYING * (spread + error / 2), axis=1)
        return outlying & ~outlying.all()

    def centre(self) -> FloatArray:
        step = len(self.values) // 2000 + 1
        return np.median(self.values[::step], axis=0)


def band_hz(values: FloatArray) -> FloatArray:
    return np.abs(values[..., SWEEP]) + 1 / values[..., WIDTH]


def detuning(values: FloatArray, centre: FloatArray) -> FloatArray:
    """How far carriers lie from that of `centre`, in its bandwidths."""
    return np.abs(values[..., FREQUENCY] - centre[..., FREQUENCY]) / band_hz(centre)


def octaves(values: FloatArray, centre: FloatArray) -> FloatArray:
    """How far widths lie from that of `centre`."""
    return np.abs(np.log2(values[..., WIDTH] / centre[..., WIDTH]))


def _valley(values: FloatArray, errors: FloatArray) -> tuple[float, float]:
    """The depth and place of the sparsest stretch that has a dense one on each side.

    Density is that of the k nearest neighbours, and no finer than the errors allow.
    """
    order = np.argsort(values)
    ordered, k = values[order], max(2, int(np.sqrt(len(values)) / 3))
    if len(values) < 3 * k:
        return 0.0, 0.0
    spans = ordered[k:] - ordered[:-k]
    dense = spans + 0.2 * (errors[order[k:]] + errors[order[:-k]])
    left, right = np.minimum.accumulate(dense), np.minimum.accumulate(dense[::-1])[::-1]
    # Stretches of k - 1 steps, between a dense stretch that ends and one that begins there.
    sparse = ordered[2 * k - 1 : -k] - ordered[k : 1 - 2 * k]
    depths = sparse / np.maximum(left[: len(sparse)], right[2 * k - 1 :])
    stretch = ordered[k + depths.argmax() :][:k]
    return float(depths.max()), float(stretch[np.diff(stretch).argmax() + 1])

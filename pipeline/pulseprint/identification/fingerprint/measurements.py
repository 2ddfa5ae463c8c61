"""Feature values that carry their own noise variances."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pulseprint.files.arrays import BoolArray, FloatArray, IntArray

UNSEEN = 1e6
"""The variance of a feature that a pulse does not show. Features are of order one or less."""
LARGEST = 4.0


@dataclass(frozen=True)
class Measurements:
    """Three arrays of shape (rows, features). A row is a pulse, or the pool of several.

    `variances` are those of noise, which pooling averages away. `biases` are the variances of the
    errors that it does not: those that pulses of one waveform and SNR have in common.
    """

    values: FloatArray
    variances: FloatArray
    biases: FloatArray

    @classmethod
    def where_seen(
        cls,
        seen: BoolArray | bool,
        values: FloatArray,
        variances: FloatArray,
        biases: FloatArray | float = 0.0,
    ) -> "Measurements":
        """Measurements that count only where `seen`, and where they make sense. All broadcast."""
        seen = seen & (np.abs(values) < LARGEST) & (variances > 0) & (variances + biases < LARGEST)
        return cls(
            np.where(seen, values, 0), np.where(seen, variances, UNSEEN), np.where(seen, biases, 0)
        )

    @classmethod
    def side_by_side(cls, parts: Sequence["Measurements"]) -> "Measurements":
        return cls(*map(np.hstack, zip(*(part.arrays for part in parts), strict=True)))

    @classmethod
    def unpack(cls, features: FloatArray) -> "Measurements":
        return cls(*np.hsplit(features, 3))

    def pack(self) -> FloatArray:
        """The three arrays side by side, as float32: the form that is cached and stored."""
        return np.hstack(self.arrays, dtype=np.float32)

    def __len__(self) -> int:
        return len(self.values)

    @property
    def arrays(self) -> tuple[FloatArray, FloatArray, FloatArray]:
        return self.values, self.variances, self.biases

    @property
    def seen(self) -> BoolArray:
        return self.variances < UNSEEN / 2

    def quieter(self, share: FloatArray) -> "Measurements":
        """With each row's noise variances scaled by its `share`."""
        variances = np.where(self.seen, self.variances * share[:, None], UNSEEN)
        return Measurements(self.values, variances, self.biases)

    def biased(self, more: FloatArray) -> "Measurements":
        """With `more` added to the bias variances."""
        return Measurements(self.values, self.variances, self.biases + more * self.seen)

    def take(self, which: IntArray | BoolArray | slice) -> "Measurements":
        return Measurements(*(array[which] for array in self.arrays))

    def columns(self, which: slice) -> "Measurements":
        return Measurements(*(array[:, which] for array in self.arrays))


def members(groups: IntArray) -> list[IntArray]:
    """The rows of each distinct value of `groups`, in ascending order of that value."""
    order = np.argsort(groups, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(groups[order])) + 1) if len(order) else []


def evenly(count: int, most: int) -> IntArray:
    """Up to `most` positions, spread over `count`."""
    kept = min(count, most)
    return np.arange(kept) * count // max(kept, 1)


def weighted_mean(values: FloatArray, weights: FloatArray) -> FloatArray:
    """The mean of each column, and zero for a column that has no weight."""
    return np.sum(values * weights, axis=0) / (weights.sum(axis=0) + 1e-30)

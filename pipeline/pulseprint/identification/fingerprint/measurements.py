"""Feature values that carry their own noise variances."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pulseprint.files.arrays import BoolArray, FloatArray, IntArray

UNSEEN = 1e6
"""The variance of a feature that a pulse does not show. Features are of order one or less."""


@dataclass(frozen=True)
class Measurements:
    """Two arrays of shape (rows, features). A row is a pulse, or the pool of several."""

    values: FloatArray
    variances: FloatArray

    @classmethod
    def where_seen(
        cls, seen: BoolArray | bool, values: FloatArray, variances: FloatArray
    ) -> "Measurements":
        """Measurements that count only where `seen`, which is broadcast, and where finite."""
        seen = seen & np.isfinite(values) & (variances > 0) & (variances < 1)
        return cls(np.where(seen, values, 0), np.where(seen, variances, UNSEEN))

    @classmethod
    def side_by_side(cls, parts: Sequence["Measurements"]) -> "Measurements":
        return cls(np.hstack([p.values for p in parts]), np.hstack([p.variances for p in parts]))

    @classmethod
    def unpack(cls, features: FloatArray) -> "Measurements":
        return cls(*np.hsplit(features, 2))

    def pack(self) -> FloatArray:
        """One float32 array of values and then variances: the form that is cached and stored."""
        return np.hstack([self.values, self.variances], dtype=np.float32)

    def __len__(self) -> int:
        return len(self.values)

    @property
    def seen(self) -> BoolArray:
        return self.variances < UNSEEN / 2

    def take(self, which: IntArray | BoolArray | slice) -> "Measurements":
        return Measurements(self.values[which], self.variances[which])


def members(groups: IntArray) -> list[IntArray]:
    """The rows of each distinct value of `groups`, in ascending order of that value."""
    order = np.argsort(groups, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(groups[order])) + 1) if len(order) else []


def evenly(count: int, most: int) -> IntArray:
    """Up to `most` positions, spread over `count`."""
    kept = min(count, most)
    return np.arange(kept) * count // max(kept, 1)

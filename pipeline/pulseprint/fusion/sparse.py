"""A sparse matrix for tracks by platforms, which changes shape and pattern with every scan.

SciPy's formats cost more to build than a scan of a few targets costs in all.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np

from pulseprint.files.arrays import BoolArray, FloatArray, IntArray


@dataclass(frozen=True)
class Sparse:
    """Entries in the order of their rows, and then of their columns, each place at most once."""

    rows: IntArray = field(default_factory=lambda: np.empty(0, dtype=int))
    columns: IntArray = field(default_factory=lambda: np.empty(0, dtype=int))
    values: FloatArray = field(default_factory=lambda: np.empty(0))

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def _keys(self) -> IntArray:
        return self.rows << 32 | self.columns

    def plus(self, rows: IntArray, columns: IntArray, values: FloatArray) -> Self:
        """With more entries added, which may repeat places and come in any order."""
        if not len(values):
            return self
        keys = np.concatenate([self._keys, rows << 32 | columns])
        order = np.argsort(keys, kind="stable")
        starts = np.flatnonzero(np.diff(keys[order], prepend=-1))
        keys, values = keys[order[starts]], np.concatenate([self.values, values])[order]
        return type(self)(keys >> 32, keys & 0xFFFFFFFF, np.add.reduceat(values, starts))

    def holding(self, values: FloatArray) -> Self:
        """The same places with other values."""
        return type(self)(self.rows, self.columns, values)

    def where(self, kept: BoolArray) -> Self:
        """Only the `kept` entries."""
        return type(self)(self.rows[kept], self.columns[kept], self.values[kept])

    def largest(self, count: int) -> Self:
        """Only the `count` largest entries of each row."""
        kept = np.empty(len(self), dtype=bool)
        rank = np.arange(len(self)) - np.searchsorted(self.rows, self.rows)
        kept[np.lexsort((-self.values, self.rows))] = rank < count
        return self.where(kept)

    def take(self, rows: IntArray) -> Self:
        """The matrix whose row i is row `rows[i]` of this one."""
        starts, ends = np.searchsorted(self.rows, [rows, rows + 1])
        new = np.repeat(np.arange(len(rows)), ends - starts)
        entries = np.arange(len(new)) + (ends - np.cumsum(ends - starts))[new]
        return type(self)(new, self.columns[entries], self.values[entries])

    def at(self, rows: IntArray, columns: IntArray, otherwise: FloatArray) -> FloatArray:
        """The values at some places, and `otherwise` where there is no entry."""
        if not len(self):
            return otherwise
        keys = rows << 32 | columns
        found = np.minimum(np.searchsorted(self._keys, keys), len(self) - 1)
        return np.where(self._keys[found] == keys, self.values[found], otherwise)

    def row_sums(self, count: int) -> FloatArray:
        """For each of `count` rows."""
        return np.bincount(self.rows, self.values, count).astype(float)

    def row_maxima(self, least: FloatArray) -> FloatArray:
        """Each row's largest entry, or its value in `least` if that is larger."""
        result = least.copy()
        np.maximum.at(result, self.rows, self.values)
        return result

    def grouped(self, group: IntArray, shape: tuple[int, ...]) -> FloatArray:
        """A dense matrix, in which each column is added to its `group`."""
        cells = self.rows * shape[1] + group[self.columns]
        return np.bincount(cells, self.values, shape[0] * shape[1]).astype(float).reshape(shape)

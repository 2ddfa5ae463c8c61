"""Many stretches of one array, handled together. A run is `starts[i]:stops[i]`."""

import numpy as np

from pulseprint.files.arrays import Array, BoolArray, IntArray


def runs_of(mask: BoolArray) -> tuple[IntArray, IntArray]:
    """The starts and stops of the stretches where `mask` holds."""
    changes = np.flatnonzero(np.diff(mask, prepend=False, append=False))
    return changes[::2], changes[1::2]


def offsets_of(lengths: IntArray) -> IntArray:
    """Where each of consecutive runs starts, and where the last one stops."""
    return np.concatenate([[0], np.cumsum(lengths)])


def indices_of(starts: IntArray, stops: IntArray) -> IntArray:
    """Every index of every run, in order."""
    offsets = offsets_of(stops - starts)
    return np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], stops - starts)


def running_sum(values: Array) -> Array:
    """Sums in double precision, such that a run adds up to `sums[stop] - sums[start]`."""
    sums = np.zeros(len(values) + 1)
    np.cumsum(values, dtype=float, out=sums[1:])
    return sums


def reduce_runs(operation: np.ufunc, values: Array, starts: IntArray, stops: IntArray) -> Array:
    """Reduce each run. The runs are in order, apart, and none is empty."""
    bounds = np.column_stack([starts, stops]).ravel()
    return operation.reduceat(values, bounds[bounds < len(values)])[::2]


def join_runs(starts: IntArray, stops: IntArray, joined: BoolArray) -> tuple[IntArray, IntArray]:
    """Close the gaps marked in `joined`, which has an item for each gap between runs."""
    return starts[np.append(True, ~joined)], stops[np.append(~joined, True)]

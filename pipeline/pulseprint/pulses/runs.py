"""Many stretches of one array, handled together. A run is `starts[i]:stops[i]`."""

import numpy as np

from pulseprint.files.arrays import IntArray

GOLDEN = (5**0.5 - 1) / 2  # its multiples, modulo 1, spread more evenly than random numbers


def offsets_of(lengths: IntArray) -> IntArray:
    """Where each of consecutive runs starts, and where the last one stops."""
    return np.concatenate([[0], np.cumsum(lengths)])


def indices_of(starts: IntArray, stops: IntArray) -> IntArray:
    """Every index of every run, in order."""
    offsets = offsets_of(stops - starts)
    return np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], stops - starts)

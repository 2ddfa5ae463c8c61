"""Choosing and grouping the rows of measurements."""

import numpy as np

from pulseprint.files.arrays import Array, IntArray


def members(groups: Array) -> list[IntArray]:
    """The rows of each distinct value of `groups`, in ascending order of that value."""
    order = np.argsort(groups, kind="stable")
    ordered = groups[order]
    return np.split(order, np.flatnonzero(ordered[1:] != ordered[:-1]) + 1) if len(order) else []


def alike(*columns: Array) -> list[IntArray]:
    """The rows of each distinct combination of values in `columns`."""
    order = np.lexsort(columns[::-1])
    changes = np.any([column[order][1:] != column[order][:-1] for column in columns], axis=0)
    return np.split(order, np.flatnonzero(changes) + 1) if len(order) else []


def evenly(count: int, most: int) -> IntArray:
    """Up to `most` positions, spread over `count`."""
    kept = min(count, most)
    return np.arange(kept) * count // max(kept, 1)

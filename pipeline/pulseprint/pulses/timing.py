"""What arrival times say about who sent the pulses. Times are sorted, and in samples."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pulseprint.files.arrays import BoolArray, FloatArray

SEARCHED_PULSES, SEARCHED_ORDERS = 300, 10
LEAST_SEQUENCE = 5


def rank(values: FloatArray, share: float) -> float:
    """The value that `share` of the others lie below."""
    at = round(share * (len(values) - 1))
    return float(np.partition(values, at)[at])


def is_regular(times: FloatArray) -> bool:
    """Whether one transmitter could keep this time: no interval is far below the usual one."""
    intervals = np.diff(times)
    return len(intervals) < 4 or rank(intervals, 0.1) > 0.4 * rank(intervals, 0.5)


def are_independent(first: FloatArray, second: FloatArray) -> bool:
    """Whether two trains slide past each other, as those of two clocks do.

    The modes of one transmitter take turns, or interleave at a few fixed spacings.
    """
    if min(len(first), len(second)) < 3 or not (is_regular(first) and is_regular(second)):
        return False
    times = np.concatenate([first, second])
    order = np.argsort(times)
    handovers = np.diff(times[order])[np.diff(order < len(first))]
    crossings = np.sort(handovers)
    if len(crossings) < 5:
        return False
    own = min(rank(np.diff(first), 0.1), rank(np.diff(second), 0.1))
    closest, close = crossings[len(crossings) // 50], crossings[max(2, len(crossings) // 5)]
    if closest < 0.3 * own and close > 1.3 * closest:
        return True
    precise = max(_recurring(np.diff(train), own) for train in (first, second)) > 0.7
    return precise and len(crossings) >= 12 and _recurring(handovers[::2], own) < 0.3


def fill_each_other(first: FloatArray, second: FloatArray) -> bool:
    """Whether two trains, each full of holes, make one even train, as a hopper's modes do."""

    def unevenness(times: FloatArray) -> float:
        return rank(np.diff(times), 0.85) / max(rank(np.diff(times), 0.1), 1)

    if min(len(first), len(second)) < 8:
        return False
    together = np.sort(np.concatenate([first, second]))
    return unevenness(together) < 1.3 and min(unevenness(first), unevenness(second)) > 1.8


def _recurring(intervals: FloatArray, scale: float) -> float:
    """The share of `intervals` that another one equals, as far as timing can tell."""
    same = np.diff(np.sort(intervals)) < 3 + 5e-4 * scale
    return float(np.mean(np.append(same, False) | np.append(False, same)))


def in_holes(times: FloatArray, train: FloatArray, most: int = 3) -> BoolArray:
    """Which of `times` fall where `train` misses up to `most` pulses in a row."""
    if len(train) < 4:
        return np.zeros(len(times), bool)
    usual = rank(np.diff(train), 0.5)
    after = np.clip(np.searchsorted(train, times), 1, len(train) - 1)
    since, until = times - train[after - 1], train[after] - times
    return (np.minimum(since, until) > 0.6 * usual) & (since + until < (most + 1.5) * usual)


def periodic_sequence(times: FloatArray, tolerance: float) -> BoolArray:
    """The pulses that repeat at the commonest period, which for a stagger is its whole frame."""
    head = times[:SEARCHED_PULSES]
    spans = np.sort(np.concatenate([head[k:] - head[:-k] for k in range(1, SEARCHED_ORDERS)]))
    votes = np.searchsorted(spans, spans + 2 * tolerance) - np.arange(len(spans))
    best = np.argmax(votes >= 0.5 * votes.max())
    period = spans[best + votes[best] // 2]

    def has(step: int) -> BoolArray:
        due = times + step * period
        return np.searchsorted(times, due + tolerance) > np.searchsorted(times, due - tolerance)

    members = np.sum([has(step) for step in (-2, -1, 1, 2)], axis=0) >= 2
    return members & (members.sum() >= LEAST_SEQUENCE and is_regular(times[members]))


def without_holes(intervals: FloatArray) -> FloatArray:
    """Drop the intervals that span a lost pulse or a silence, unless they are part of a pattern."""
    if len(intervals) < 3:
        return intervals
    nearby = sliding_window_view(np.pad(intervals, 3, mode="reflect"), 7)
    holes = intervals > 1.6 * np.sort(nearby, axis=1)[:, 3]
    return intervals if holes.mean() > 0.3 else intervals[~holes]

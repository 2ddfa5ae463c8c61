"""Whether one transmitter's clock could time two sets of pulses."""

import numpy as np

from pulseprint.files.arrays import BoolArray, FloatArray, IntArray
from pulseprint.pulses.trains.arrivals import CONSTANT, Arrivals, rank, recurrences
from pulseprint.pulses.trains.intervals import HOLE, MOST_MISSED, shows_two_clocks, spans_a_hole

COMPARED_PULSES = 2000  # of each set: more add nothing to these tests


def is_regular(arrivals: Arrivals) -> bool:
    """Whether these could all be one train's pulses."""
    return not shows_two_clocks(arrivals.intervals(), 0.01)


def is_unbroken(arrivals: Arrivals) -> bool:
    """Whether nearly every interval is the usual one: a train that needs no other's pulses."""
    intervals = arrivals.intervals()
    return len(intervals) >= 4 and rank(intervals, 0.8) < HOLE * rank(intervals, 0.05)


def is_scattered(arrivals: Arrivals) -> bool:
    """Whether intervals may have the long tail of one carrier that a hopper visits at random."""
    intervals = arrivals.intervals()
    return len(intervals) < 24 or rank(intervals, 0.9) > 1.9 * rank(intervals, 0.4)


def is_one_hopper(arrivals: Arrivals, carriers: int) -> bool:
    """Whether the pulses of several carriers never cross.

    Two radars of one model may not cross for a long while, so two carriers must also make an
    unbroken train.
    """
    enough = len(arrivals.intervals()) >= 7
    return enough and is_regular(arrivals) and (carriers > 2 or is_unbroken(arrivals))


def _creeps(spans: FloatArray, tolerance_s: float) -> bool:
    """Whether the commonest of `spans` changes, from their first third to their last."""
    usual = spans[recurrences(spans, tolerance_s).argmax()]
    like = spans[np.abs(spans - usual) < 4 * tolerance_s]
    if not (third := len(like) // 3):
        return False
    error = np.sqrt(np.mean(np.diff(like) ** 2) / third)
    return bool(abs(like[:third].mean() - like[-third:].mean()) > 4 * error + 0.01 * tolerance_s)


def are_locked(arrivals: Arrivals, first: IntArray, second: IntArray, alike: bool) -> bool:
    """Whether each pulse of one train is followed at one delay by the other, as in a frame.

    Trains that are `alike` may be two radars of one model, whose crystals let the delay creep.
    """
    both, is_first = _together(arrivals, first, second)
    own = [both.take(side).intervals() for side in (is_first, ~is_first)]
    fewest = min(map(len, own)) + 1
    if fewest < 3 or not 1 / HOLE < rank(own[0], 0.1) / max(rank(own[1], 0.1), 1e-300) < HOLE:
        return False
    spans, tolerance_s = both.spans(), both.tolerance_s
    for leads in (is_first, ~is_first):
        delays = spans[leads[:-1] & ~leads[1:] & np.isfinite(spans)]
        if recurrences(delays, tolerance_s).max(initial=0) + 1 >= max(3, 0.7 * fewest):
            return not (alike and _creeps(delays, tolerance_s))
    return False


def continues(arrivals: Arrivals, first: IntArray, second: IntArray) -> bool:
    """Whether one set comes where the other misses pulses or leaves off, and on its beat.

    So do the clipped and the faint pulses of a turning antenna, and a radar's next mode.
    """
    return _keeps_beat(arrivals, first, second) or _keeps_beat(arrivals, second, first)


def _keeps_beat(arrivals: Arrivals, train: IntArray, others: IntArray) -> bool:
    own = arrivals.take(train[:COMPARED_PULSES])
    both, is_own = _together(arrivals, train, others)
    intervals, spans = own.intervals(), both.spans()
    handovers = spans[(is_own[:-1] != is_own[1:]) & np.isfinite(spans)]
    if len(intervals) < 3 or not len(handovers) or not is_regular(both):
        return False
    intervals = intervals[~spans_a_hole(intervals)]
    low_s, high_s = rank(intervals, 0.02), rank(intervals, 0.98)
    if high_s > 3 * low_s:  # no beat to keep
        return False
    slack_s = max(own.tolerance_s, arrivals.take(others).tolerance_s) + 0.25 * (high_s - low_s)
    low_s, high_s = low_s - slack_s, high_s + slack_s
    most = MOST_MISSED if high_s - low_s < 2 * CONSTANT * low_s else 1  # beats that can be counted
    beats = np.clip(np.round(handovers / high_s), 1, most)
    on_beat = (handovers > beats * low_s) & (handovers < beats * high_s)
    return bool(np.mean(handovers < low_s) <= 0.1 and on_beat.mean() >= 0.3)


def are_concurrent(arrivals: Arrivals, first: IntArray, second: IntArray) -> bool:
    """Whether two sets interleave, where the modes of one transmitter would take turns."""
    both, is_first = _together(arrivals, first, second)
    return np.sum((is_first[:-1] != is_first[1:]) & np.isfinite(both.spans())) >= 5


def in_holes(time_s: FloatArray, train_s: FloatArray, most: int = 3) -> BoolArray:
    """Which of `time_s` fall where a train misses up to `most` pulses in a row."""
    if len(train_s) < 4:
        return np.zeros(len(time_s), bool)
    usual = rank(np.diff(train_s), 0.5)
    after = np.clip(np.searchsorted(train_s, time_s), 1, len(train_s) - 1)
    since, until = time_s - train_s[after - 1], train_s[after] - time_s
    return (np.minimum(since, until) > 0.6 * usual) & (since + until < (most + 1.5) * usual)


def _together(arrivals: Arrivals, first: IntArray, second: IntArray) -> tuple[Arrivals, BoolArray]:
    """Both sets in order, from about where the later begins, and which are of the first."""
    begin = max(first[0], second[0])
    parts = [
        each[max(np.searchsorted(each, begin) - 1, 0) :][:COMPARED_PULSES]
        for each in (first, second)
    ]
    end = min((each[-1] for each in parts if len(each) == COMPARED_PULSES), default=np.inf)
    positions = np.concatenate(parts)
    order = np.argsort(positions)
    order = order[positions[order] <= end]
    return arrivals.take(positions[order]), order < len(parts[0])

"""Finds periods among interleaved arrivals, and the pulses that keep them.

This is the cumulative difference histogram with a sequence search (Mardia, 1989; Milojević and
Popović, 1992), with each difference's near neighbours counted in place of bins.
"""

import numpy as np

from pulseprint.files.arrays import BoolArray
from pulseprint.pulses.trains.arrivals import Arrivals, rank, recurrences

SEARCHED_PULSES, SEARCHED_ORDERS = 400, 33  # so a stagger may have 32 levels
MOST_CANDIDATES = 4
STABILITY = 1e-3  # how far a crystal-timed interval may vary, with its modulator's own jitter
LEAST_SEQUENCE = 5


def tolerance_s(arrivals: Arrivals) -> float:
    """Within this, two spans of one clock are equal."""
    intervals = arrivals.intervals()
    usual_s = rank(intervals, 0.25) if len(intervals) else 0.0
    return max(arrivals.tolerance_s, STABILITY * usual_s)


def frame_periods(arrivals: Arrivals, share: float) -> list[float]:
    """The shortest spans that recur at least `share` as often as the commonest, in order.

    The period of a stagger is its whole frame.
    """
    head, tolerance = arrivals.take(slice(SEARCHED_PULSES)), tolerance_s(arrivals)
    spans = np.sort(np.concatenate([head.spans(order) for order in range(1, SEARCHED_ORDERS)]))
    spans = spans[np.isfinite(spans) & (spans > 2 * tolerance)]
    votes = recurrences(spans, tolerance)
    spans = spans[votes >= max(share * votes.max(initial=0), 1)]
    peaks = np.split(spans, np.flatnonzero(np.diff(spans) > tolerance) + 1)
    return [float(np.median(peak)) for peak in peaks[:MOST_CANDIDATES] if len(peak)]


def periodic_sequence(arrivals: Arrivals) -> BoolArray | None:
    """The pulses of one precise clock, if that leaves others among them that it does not time."""
    tolerance = tolerance_s(arrivals)
    for period_s in frame_periods(arrivals, 0.5):
        beats = [arrivals.following(step * period_s, tolerance) >= 0 for step in (-2, -1, 1, 2)]
        members = np.sum(beats, axis=0) >= 2
        whole = np.sum(np.all(beats, axis=0))  # chance seldom gives five in a row
        if members.sum() < LEAST_SEQUENCE or whole < 0.25 * members.sum():
            continue
        # Two clocks meet at any spacing. A keyed transmitter leaves its beat by a few fixed steps.
        handovers = arrivals.spans()[members[:-1] != members[1:]]
        handovers = handovers[np.isfinite(handovers)]
        fixed = recurrences(handovers, tolerance) >= max(1, 0.1 * len(handovers))
        apart = np.sum(~members) >= LEAST_SEQUENCE and fixed.sum() < 0.7 * len(fixed)
        return members if apart else None
    return None

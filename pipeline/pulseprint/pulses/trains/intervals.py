"""The pulse repetition interval of one emitter: its kind, its levels and its clock.

The kinds are those of Wiley, *ELINT: The Interception and Analysis of Radar Signals* (2006).
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pulseprint.files.arrays import BoolArray, FloatArray, IntArray
from pulseprint.pulses.descriptors import Descriptors
from pulseprint.pulses.trains.arrivals import CHANCE, CONSTANT, Arrivals, rank
from pulseprint.pulses.trains.sequences import STABILITY, frame_periods, tolerance_s

MOST_MISSED = 4  # frames across which a pulse is still linked to its like
HOLE = 1.5  # an interval this many times its neighbours' spans a lost pulse
STRAYS = 0.1  # the share of a train's intervals that pulses of others may spoil
LONGEST_STAGGER = 16  # levels, that must be ruled out before an interval is called jittered
SILENCE = 10.0  # medians: a thousandth of random intervals are longer


@dataclass(frozen=True)
class Intervals:
    """`kind` is `fixed`, `staggered`, `jittered`, or empty if there are too few pulses to say.
    It is `irregular` for random traffic or several radars at once, which have only a `mean_s`.

    `error_s` is the standard error of `mean_s`. A stagger's `levels_s` are in the order sent, from
    the shortest, or ascending if no order repeats. `low_s` and `high_s` are the 1st and 99th
    percentiles. `clock_s` is what would be measured again another day: the mean, or the shortest
    level where data chooses among the levels. Intervals that span a lost pulse count for nothing.
    """

    kind: str = ""
    mean_s: float = math.nan
    error_s: float = math.nan
    levels_s: tuple[float, ...] = ()
    low_s: float = math.nan
    high_s: float = math.nan
    clock_s: float = math.nan
    clock_error_s: float = math.nan


def measure_intervals(pulses: Descriptors) -> Intervals:
    """`pulses` are one emitter's, without echoes. A frame of several widths is timed by one."""
    if np.any(np.diff(pulses.toa_s) < 0):
        pulses = pulses.take(np.lexsort((pulses.toa_s, pulses.channel)))
    arrivals = Arrivals.of(pulses).take(_one_of_each_frame(pulses.width_s))
    intervals = arrivals.intervals()
    if not len(intervals):
        return Intervals()
    if found := _periodic(arrivals) or _keyed(intervals, tolerance_s(arrivals)):
        return found
    if len(intervals) > LONGEST_STAGGER and shows_two_clocks(intervals, STRAYS):
        return Intervals("irregular", *_mean(intervals[intervals < SILENCE * rank(intervals, 0.5)]))
    singles = intervals[~spans_a_hole(intervals)]
    odd = np.abs(np.log(singles.clip(1e-300) / max(rank(singles, 0.5), 1e-300))) > math.log(HOLE)
    if odd.mean() < STRAYS:  # from a stray pulse, or from where a faint train is mostly lost
        singles = singles[~odd]
    mean_s, error_s = _mean(singles)
    steady = rank(singles, 0.95) - rank(singles, 0.05) < 2 * CONSTANT * rank(singles, 0.5)
    kind, fewest = ("fixed", 4) if steady else ("jittered", LONGEST_STAGGER + 2)
    kind = kind if len(singles) >= fewest else ""
    return Intervals(kind, mean_s, error_s, (), *_range(singles), mean_s, error_s)


def shows_two_clocks(intervals: FloatArray, share: float) -> bool:
    """Whether two trains cross, which leaves a `share` of short intervals, or else alternate.

    Trains that alternate divide their interval in two parts, which drift as their clocks do.
    """
    if len(intervals) >= 4 and rank(intervals, share) <= 0.5 * rank(intervals, 0.3):
        return True
    if len(intervals) <= LONGEST_STAGGER:
        return False
    changes = [np.abs(intervals[lag:] - intervals[:-lag]) for lag in range(1, 9)]
    if min(rank(each, 0.25) for each in changes) < STABILITY * rank(intervals, 0.5):
        return False  # a stagger's levels come again
    # One clock's steps are twice its small turns, even where it loses pulses.
    turn, step, drift = rank(changes[0], 0.25), rank(changes[1], 0.5), rank(changes[7], 0.5)
    return step < 0.6 * turn and drift > 1.3 * step


def spans_a_hole(intervals: FloatArray) -> BoolArray:
    """The intervals that span a lost pulse or a silence, judged by the short ones around them."""
    nearby = sliding_window_view(np.pad(intervals, 6, mode="reflect"), 13)
    single = nearby <= HOLE * nearby.min(axis=1, keepdims=True)
    return intervals > HOLE * np.sum(nearby * single, axis=1) / single.sum(axis=1)


def _one_of_each_frame(width_s: FloatArray) -> BoolArray:
    """The pulses of the commonest width where widths alternate, and otherwise all."""
    ordered = np.sort(width_s)
    group = np.searchsorted(ordered[1:][ordered[1:] > 1.5 * ordered[:-1]], width_s, "right")
    if len(group) < 4 or np.mean(np.diff(group) != 0) < 0.6:
        return np.ones(len(group), bool)
    counts = np.bincount(group)
    return group == np.flatnonzero(counts >= 0.8 * counts.max())[-1]


def _periodic(arrivals: Arrivals) -> Intervals | None:
    """A fixed interval, or a stagger whose frame repeats."""
    tolerance, intervals = tolerance_s(arrivals), arrivals.intervals()
    for period_s in frame_periods(arrivals, 0.7):
        later, frames = np.full(len(arrivals), -1), np.zeros(len(arrivals), int)
        for step in range(MOST_MISSED, 0, -1):
            found = arrivals.following(step * period_s, tolerance * math.sqrt(step))
            later, frames = np.where(found >= 0, found, later), np.where(found >= 0, step, frames)
        due = _heard_on(arrivals, period_s - tolerance)
        if not due.any() or np.mean(later[due] >= 0) < 0.9:
            continue
        frame_s, error_s = _fit_period(arrivals.time_s, later, frames)
        brief = np.ptp(arrivals.time_s) < 3 * frame_s  # some levels are then heard only once
        levels = _levels(arrivals.time_s[(later >= 0) | brief], frame_s, tolerance)
        sent = np.abs(intervals[:, None] - levels) <= tolerance
        if not _repeats(levels, int(np.sum(later >= 0)), tolerance) or not sent.any(axis=0).all():
            continue
        mean_s, error_s = frame_s / len(levels), error_s / len(levels)
        means = intervals @ sent / sent.sum(axis=0)
        shown = tuple(np.roll(means, -means.argmin()).tolist()) if np.ptp(means) > tolerance else ()
        kind, extremes = "staggered" if shown else "fixed", _range(intervals[sent.any(axis=1)])
        return Intervals(kind, mean_s, error_s, shown, *extremes, mean_s, error_s)
    return None


def _repeats(levels: FloatArray, links: int, tolerance: float) -> bool:
    """Whether a frame is heard twice, or enough of it that jitter would hardly have matched so.

    Each link from a pulse to its like, after the first, is one more interval that came again. A
    level heard only once must not be one that spans a lost pulse.
    """
    if links >= 2 * len(levels):
        return True
    matched = 2 * tolerance / max(float(np.ptp(levels)), 2 * tolerance)
    return bool(matched ** (links - 1) < CHANCE and levels.max() < HOLE * np.median(levels))


def _heard_on(arrivals: Arrivals, period_s: float) -> BoolArray:
    """The pulses whose train is still heard one to two periods later."""
    at = np.searchsorted(arrivals.time_s, arrivals.time_s + period_s)
    inside = at < len(arrivals)
    at = np.minimum(at, len(arrivals) - 1)
    soon = arrivals.time_s[at] - arrivals.time_s < 2 * period_s
    return inside & soon & (arrivals.segment[at] == arrivals.segment)


def _levels(time_s: FloatArray, period_s: float, tolerance: float) -> FloatArray:
    """The intervals of a frame, from the fullest few frames folded onto each other."""
    ends = np.searchsorted(time_s, time_s + (MOST_MISSED + 1) * period_s)
    first = np.argmax(ends - np.arange(len(time_s)))
    phases = np.sort((time_s[first : ends[first]] - time_s[first] + 2 * tolerance) % period_s)
    places = np.split(phases, np.flatnonzero(np.diff(phases) > 2 * tolerance) + 1)
    centres = [place.mean() for place in places]
    return np.diff(centres, append=centres[0] + period_s)


def _fit_period(time_s: FloatArray, later: IntArray, frames: IntArray) -> tuple[float, float]:
    """The period and its standard error, from arrivals against frame numbers by least squares.

    Pulse `later[i]` comes `frames[i]` periods after pulse `i`. Each chain so linked has its own
    intercept. Error of measurement averages out as n^-1.5; a clock that wanders shows as residuals
    larger than their own steps explain, and averages out as n^-0.5.
    """
    linked = np.flatnonzero(later >= 0)
    last, number = np.where(later >= 0, later, np.arange(len(later))), -frames.astype(float)
    while np.any(last[last] != last):  # pointer jumping, to the end of each chain
        number, last = number + number[last], last[last]
    _, chain, sizes = np.unique(last, return_inverse=True, return_counts=True)
    x, y = (v - (np.bincount(chain, v) / sizes)[chain] for v in (number, time_s - time_s[last]))
    period_s = float(x @ y / (x @ x))
    residuals = y - period_s * x
    variance = residuals @ residuals / max(len(linked) - 1, 1)
    white = np.mean((residuals[later[linked]] - residuals[linked]) ** 2) / 2
    wander = max(variance - white * (1 + 2 / math.sqrt(len(linked))), 0)
    # A random walk of n steps leaves n / 15 of a step's variance, and gives the slope 1.2 / n.
    return period_s, math.sqrt(variance / (x @ x) + 18 * wander / float(sizes @ sizes))


def _keyed(intervals: FloatArray, tolerance: float) -> Intervals | None:
    """A few sharp levels in no fixed order, as a random stagger or a keyed transmitter sends."""
    ordered = np.sort(intervals)
    apart = np.diff(ordered) > np.maximum(tolerance, CONSTANT * ordered[1:])
    clusters = np.split(ordered, np.flatnonzero(apart) + 1)
    levels = [each for each in clusters if len(each) >= max(3, 0.05 * len(ordered))]
    spreads = [rank(each, 0.9) - rank(each, 0.1) for each in levels]
    if not levels or any(
        spread > max(2 * tolerance, 2 * CONSTANT * each[0])
        for each, spread in zip(levels, spreads, strict=True)
    ):
        return None
    base_s, base_error_s = _mean(levels[0])

    def is_multiple(level: FloatArray) -> bool:
        times = round(level.mean() / base_s)
        return times > 1 and abs(level.mean() / times - base_s) <= max(tolerance, spreads[0])

    levels = [each for each in levels if not is_multiple(each)]
    sent = np.concatenate(levels)
    unexplained = np.sum(~spans_a_hole(intervals) & ~np.isin(intervals, sent))
    means = np.array([each.mean() for each in levels])
    if len(levels) < 2 or unexplained > 0.15 * len(sent) or np.diff(means).min() < 3 * max(spreads):
        return None
    shown = tuple(means.tolist())
    return Intervals("staggered", *_mean(sent), shown, *_range(sent), base_s, base_error_s)


def _mean(values: FloatArray) -> tuple[float, float]:
    error = values.std(ddof=1) / math.sqrt(len(values)) if len(values) > 1 else math.nan
    return float(values.mean()), float(error)


def _range(values: FloatArray) -> tuple[float, float]:
    return rank(values, 0.01), rank(values, 0.99)

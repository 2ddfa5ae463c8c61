"""Holds a sensor's reports until their turn, so that the order of arrival does not matter."""

import numpy as np

from pulseprint.files.arrays import BoolArray, FloatArray
from pulseprint.fusion.reports.batch import Reports


class FeedClock:
    """How far a live feed has got, which one mistyped time must not decide.

    A time that leaps ahead, by more than the window and twice the step before, is believed only
    when another follows it.
    """

    def __init__(self, late_window_s: float) -> None:
        self._window_s = late_window_s
        self._last, self._step_s = -np.inf, 0.0
        self._now = -np.inf

    def settled(self, times: FloatArray) -> float:
        """The time before which no more reports are expected, now that these have come."""
        for time in sorted(set(times.tolist()))[-2:]:
            if step_s := time - self._last:
                leap = step_s > max(self._window_s, 2 * self._step_s)
                self._now = self._last if leap else time
                self._last, self._step_s = time, 0.0 if step_s == np.inf else step_s
        return self._now - self._window_s


class Inbox:
    """Reports that wait, and come out in time order."""

    def __init__(self) -> None:
        self._parts: list[Reports] = []
        self._sorted = True
        self.earliest = np.inf

    def put(self, reports: Reports) -> None:
        """Add reports, in any order."""
        if len(reports):
            self._parts.append(reports)
            self._sorted = False
            self.earliest = min(self.earliest, reports.time.min())

    def waiting(self) -> Reports:
        """All that wait, of which there must be some."""
        if not self._sorted:
            self._parts, self._sorted = [Reports.joined(self._parts).in_order()], True
        return self._parts[0]

    def pop(self, until: float) -> tuple[Reports, BoolArray]:
        """Remove the reports up to `until`. Also says which of them repeat an earlier one."""
        waiting = self.waiting()
        count = int(np.searchsorted(waiting.time, until, side="right"))
        due, rest = waiting.take(slice(count)), waiting.take(slice(count, None))
        self._parts, self.earliest = ([rest], rest.time[0]) if len(rest) else ([], np.inf)
        return due, _repeats(due)


def _repeats(ordered: Reports) -> BoolArray:
    time, digest = ordered.time, ordered.digest
    return np.concatenate([[False], (time[1:] == time[:-1]) & (digest[1:] == digest[:-1])])

"""Holds a sensor's reports until their turn, so that the order of arrival does not matter."""

import numpy as np

from pulseprint.files.arrays import BoolArray, FloatArray
from pulseprint.fusion.reports.batch import Reports
from pulseprint.tracking.scans import SAMPLE_PLOTS, ScanClock, infer_clock

FIRST_LOOK = 32  # plots after which a live feed's scans are first looked for, and again at doubles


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
        for time in np.unique(times)[-2:].tolist():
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


class PlotInbox(Inbox):
    """Plots, which come out a scan at a time. `clock` is learnt from them as they pass."""

    def __init__(self, period_s: float | None) -> None:
        super().__init__()
        self.clock = ScanClock(period_s)
        self._period_s = period_s
        self._sample = np.empty((SAMPLE_PLOTS, 4))  # time, x, y and bearing of the first plots
        self._sampled, self._next_look = 0, FIRST_LOOK

    @property
    def due(self) -> float:
        """When the earliest waiting scan ends."""
        return self.clock.end_of(self.earliest) if self.earliest < np.inf else np.inf

    def settle_clock(self) -> None:
        """Fix the clock from all that wait, as when a whole file has been put in."""
        if self.earliest < np.inf:
            waiting = self.waiting()
            self._infer(_timing(waiting)[~_repeats(waiting)])
            self._sampled = SAMPLE_PLOTS

    def learn_clock(self, scan: Reports) -> bool:
        """Learn from a scan that has passed. True if plots turn out to be spread, or not to be."""
        if self._sampled == SAMPLE_PLOTS:
            return False
        rows = _timing(scan)[: SAMPLE_PLOTS - self._sampled]
        self._sample[self._sampled : self._sampled + len(rows)] = rows
        self._sampled += len(rows)
        was_spread = self.clock.period_s is not None
        if self._sampled >= self._next_look:
            self._infer(self._sample[: self._sampled])
            self._next_look = min(2 * self._sampled, SAMPLE_PLOTS)
        return was_spread != (self.clock.period_s is not None)

    def _infer(self, rows: FloatArray) -> None:
        self.clock = infer_clock(rows[:, 0], rows[:, 1:3], rows[:, 3], self._period_s)


def _timing(plots: Reports) -> FloatArray:
    return np.column_stack([plots.time, plots.plot, plots.bearing])


def _repeats(ordered: Reports) -> BoolArray:
    return np.append(False, (np.diff(ordered.time) == 0) & (np.diff(ordered.digest) == 0))

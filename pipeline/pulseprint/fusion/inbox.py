"""Holds a sensor's reports until their turn, so that the order of arrival does not matter."""

import numpy as np

from pulseprint.fusion.reports.batch import Reports
from pulseprint.tracking.scans import SAMPLE_PLOTS, ScanClock, infer_clock

FIRST_LOOK = 32  # plots after which a live feed's scans are first looked for, and again at doubles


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

    def pop(self, until: float) -> tuple[Reports, Reports]:
        """Remove the reports up to `until`: the distinct ones, and the repeats of those."""
        waiting = self.waiting()
        count = int(np.searchsorted(waiting.time, until, side="right"))
        due, rest = waiting.take(slice(count)), waiting.take(slice(count, None))
        self._parts, self.earliest = ([rest], rest.time[0]) if len(rest) else ([], np.inf)
        repeated = np.append(False, (np.diff(due.time) == 0) & (np.diff(due["digest"]) == 0))
        return due.take(~repeated), due.take(repeated)


class PlotInbox(Inbox):
    """Plots, which come out a scan at a time. `clock` is learnt from them as they pass."""

    def __init__(self, period_s: float | None) -> None:
        super().__init__()
        self.clock = ScanClock(period_s)
        self._period_s = period_s
        self._seen: list[Reports] | None = []
        self._seen_count, self._next_look = 0, FIRST_LOOK

    @property
    def due(self) -> float:
        """When the earliest waiting scan ends."""
        return self.clock.end_of(self.earliest) if self.earliest < np.inf else np.inf

    def settle_clock(self) -> None:
        """Fix the clock from all that wait, as when a whole file has been put in."""
        if self.earliest < np.inf:
            self._infer(self.waiting())
            self._seen = None

    def learn_clock(self, scan: Reports) -> bool:
        """Learn from a scan that has passed. True if plots turn out to be spread, or not to be."""
        if self._seen is None:
            return False
        self._seen.append(scan)
        self._seen_count += len(scan)
        if self._seen_count < self._next_look:
            return False
        was_spread = self.clock.period_s is not None
        seen = Reports.joined(self._seen)
        self._infer(seen)
        self._seen, self._next_look = [seen] if len(seen) < SAMPLE_PLOTS else None, 2 * len(seen)
        return was_spread != (self.clock.period_s is not None)

    def _infer(self, plots: Reports) -> None:
        distinct = plots.take(np.append(True, np.diff(plots["digest"]) != 0))
        self.clock = infer_clock(
            distinct.time, distinct["plot"], distinct["bearing"], self._period_s
        )

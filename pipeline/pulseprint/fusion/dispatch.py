"""Hands the reports that wait to the picture in time order, and records where each one went."""

from collections.abc import Callable

import numpy as np

from pulseprint.files.arrays import BoolArray, FloatArray, IntArray
from pulseprint.fusion.inbox import Inbox, PlotInbox
from pulseprint.fusion.picture import Picture
from pulseprint.fusion.reports.batch import Reports
from pulseprint.fusion.results import Block
from pulseprint.fusion.scenario import Scenario

MOST_TRIES = 8  # scans for which a report waits for its track to be confirmed
LONGEST_WAIT_S = 600.0  # of a report with no position, for a scan to follow it
PROGRESS_STEPS = 50


class Dispatcher:
    """Sensors go by their number. Rows of output gather by table until they are collected."""

    def __init__(self, scenario: Scenario, picture: Picture) -> None:
        self._picture = picture
        self._names = list(scenario.sensors)
        self.plots = [PlotInbox(each.scan_period_s) for each in scenario.sensors.values()]
        self._others = [Inbox() for _ in self._names]
        self._unclaimed: dict[int, tuple[Reports, IntArray]] = {}  # with how often each was tried
        self._done = -np.inf
        self._rows: dict[str, list[Block]] = {}

    def put(self, sensor: int, reports: Reports) -> bool:
        """Queue reports. False if any is late: it is from a time that has been acted on."""
        late, placed = reports.time <= self._done, ~np.isnan(reports.plot[:, 0])
        self._set_aside(sensor, reports, late, "late")
        for inbox, rows in ((self.plots[sensor], placed), (self._others[sensor], ~placed)):
            if (rows := rows & ~late).any():
                inbox.put(reports if rows.all() else reports.take(rows))
        return not late.any()

    def advance(self, until: float) -> None:
        """Act on the scans that end before `until`, each with the other reports up to its end."""
        while True:
            due = [inbox.due for inbox in self.plots]
            now = min(*due, *(inbox.earliest + LONGEST_WAIT_S for inbox in self._others))
            if now >= until:
                return
            self._done = max(self._done, now)
            scanned = [sensor for sensor, end in enumerate(due) if end == now]
            for sensor in scanned:
                self._scan(sensor, now)
            self._share_out(now)
            if scanned:
                rows = self._picture.track_rows()
                self._add("tracks", rows)

    def finish(self, progress: Callable[[float], None]) -> None:
        """Act on all that waits, and declare every track. `progress` hears of each share done."""
        times = [inbox.waiting().time for inbox in self.plots if inbox.earliest < np.inf]
        shares = np.linspace(0, 1, PROGRESS_STEPS)
        for until in np.quantile(np.concatenate(times), shares) if times else ():
            self.advance(until)
            progress(1 / PROGRESS_STEPS)
        self.advance(np.inf)
        self._share_out(np.inf)
        self._add("declarations", self._picture.declaration_rows())

    def collect(self) -> dict[str, list[Block]]:
        """The rows that have gathered since the last call."""
        rows, self._rows = self._rows, {}
        return rows

    def _scan(self, sensor: int, end: float) -> None:
        plots = self._pop(sensor, self.plots[sensor], end)
        track, weight, ended = self._picture.take_scan(sensor, plots)
        self._add("associations", association_rows(self._names[sensor], plots, track, weight))
        if ended:
            self._add("declarations", ended)
        if self.plots[sensor].learn_clock(plots):
            self._picture.forget_background(sensor)

    def _share_out(self, until: float) -> None:
        """Give the tracks the reports with no position. Those that fit none try again later."""
        for sensor, inbox in enumerate(self._others):
            parts = [self._unclaimed.pop(sensor)] if sensor in self._unclaimed else []
            if inbox.earliest <= until < np.inf:
                fresh = self._pop(sensor, inbox, until)
                parts.append((fresh, np.zeros(len(fresh), dtype=int)))
            if not parts:
                continue
            reports = Reports.joined([reports for reports, _ in parts])
            tries = np.concatenate([tries for _, tries in parts]) + 1
            track, weight = self._picture.take_reports(sensor, reports)
            over = (track > 0) | (tries >= MOST_TRIES) | (until == np.inf)
            if over.any():
                settled = reports.take(over), track[over], weight[over]
                self._add("associations", association_rows(self._names[sensor], *settled))
            if not over.all():
                self._unclaimed[sensor] = reports.take(~over), tries[~over]

    def _pop(self, sensor: int, inbox: Inbox, until: float) -> Reports:
        reports, repeated = inbox.pop(until)
        self._set_aside(sensor, reports, repeated, "repeated")
        return reports.take(~repeated) if repeated.any() else reports

    def _set_aside(self, sensor: int, reports: Reports, unused: BoolArray, status: str) -> None:
        if count := int(unused.sum()):
            nothing = np.zeros(count, dtype=int), np.zeros(count)
            rows = association_rows(self._names[sensor], reports.take(unused), *nothing, status)
            self._add("associations", rows)

    def _add(self, table: str, rows: Block) -> None:
        self._rows.setdefault(table, []).append(rows)


def association_rows(
    sensor: str, reports: Reports, track: IntArray, weight: FloatArray, status: str = "unassigned"
) -> Block:
    """A row for each report. `status` is that of the ones whose `track` is 0."""
    return {
        "time": reports.time,
        "sensor": np.full(len(reports), sensor, dtype=object),
        "row": reports.row,
        "track": track,
        "weight": np.where(track > 0, weight, np.nan),
        "x": reports.plot[:, 0],
        "y": reports.plot[:, 1],
        "status": np.array([status, "assigned"], dtype=object)[np.sign(track)],
    }

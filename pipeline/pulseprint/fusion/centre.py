"""The fusion centre: reports go in, in any order, and tracks and declarations come out."""

import warnings
from collections.abc import Callable, Mapping
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from pulseprint.files.arrays import FloatArray, IntArray
from pulseprint.files.errors import InputError
from pulseprint.files.reading import did_you_mean, quoted
from pulseprint.files.tables import Table
from pulseprint.fusion.hypotheses import Hypotheses
from pulseprint.fusion.inbox import Inbox, PlotInbox
from pulseprint.fusion.picture import Picture
from pulseprint.fusion.reports.batch import Reports
from pulseprint.fusion.reports.columns import table_of
from pulseprint.fusion.reports.geometry import Plane
from pulseprint.fusion.reports.reader import ReportReader
from pulseprint.fusion.results import Block, Results
from pulseprint.fusion.scenario import Scenario, load_scenario, scenario_from

MOST_TRIES = 8  # scans for which a report waits for its track to be confirmed
LONGEST_WAIT_S = 600.0  # of a report with no position, for a scan to follow it
PROGRESS_STEPS = 50

ScenarioLike = Scenario | Mapping[str, Any] | str | PathLike[str]


class FusionCentre:
    """Takes one report at a time, and keeps only what its current tracks need.

    A report is acted on once the feed is `late_window_s` past it, so reports that arrive within
    that window give the same results in any order.
    """

    def __init__(self, scenario: ScenarioLike) -> None:
        if isinstance(scenario, Mapping):
            scenario = scenario_from(dict(scenario))
        self.scenario = scenario if isinstance(scenario, Scenario) else load_scenario(scenario)
        hypotheses = Hypotheses(self.scenario.classes, self.scenario.unknown_prior)
        self.plane = Plane(self.scenario)
        self.reader = ReportReader(hypotheses, self.plane)
        self._picture = Picture(self.scenario, hypotheses)
        self._names = list(self.scenario.sensors)
        self._plots = [PlotInbox(each.scan_period_s) for each in self.scenario.sensors.values()]
        self._others = [Inbox() for _ in self._names]
        self._unclaimed: dict[int, tuple[Reports, IntArray]] = {}  # with how often each was tried
        self._received = [0] * len(self._names)
        self._newest = self._done = -np.inf
        no_reports = {"time": np.empty(0), "row": np.empty(0, dtype=int), "plot": np.empty((0, 2))}
        self._empty = {
            "tracks": self._picture.track_rows(),
            "declarations": self._picture.declaration_rows(),
            "associations": self._association_rows(0, Reports(no_reports, {}), "unassigned"),
        }
        self._results = Results(self._empty)

    def submit(
        self, sensor: str, report: Mapping[str, Any] | None = None, /, **more: Any
    ) -> Results:
        """Take a report: a row of the sensor's table, as a mapping or as keywords.

        Returns the rows of whatever that completed, which is often nothing. A faulty report raises
        `InputError` and changes nothing. One that is too late is listed as such, with a warning.
        """
        cells = {**(report or {}), **more}
        return self._submit(sensor, {name: [value] for name, value in cells.items()})

    def submit_table(self, sensor: str, reports: pd.DataFrame) -> Results:
        """Take several reports at once, such as a scan, which is many times quicker."""
        return self._submit(sensor, reports)

    def load(self, sensor: str, table: Table) -> Reports:
        """Queue all of a sensor's reports at once, for `finish` to act on."""
        index = self._index(sensor)
        reports = self._receive(index, table)
        self._plots[index].settle_clock()
        return reports

    def finish(self, progress: Callable[[float], None] = lambda share: None) -> Results:
        """Act on every report that still waits, and declare every track that remains."""
        start = min(self._newest, *(inbox.earliest for inbox in self._plots))
        for until in np.linspace(start, self._newest, PROGRESS_STEPS) if start > -np.inf else ():
            self._advance(until)
            progress(1 / PROGRESS_STEPS)
        self._advance(np.inf)
        self._share_out(np.inf, last=True)
        self._results.add("declarations", self._picture.declaration_rows())
        return self._hand_over()

    def tracks(self) -> pd.DataFrame:
        """The confirmed tracks as of the last scan that has been acted on."""
        return self._fresh(tracks=[self._picture.track_rows()]).tracks

    def declarations(self) -> pd.DataFrame:
        """The declarations of the tracks that have not ended, as they stand."""
        return self._fresh(declarations=[self._picture.declaration_rows()]).declarations

    def scan_period_s(self, sensor: str) -> float | None:
        """The period over which a scan's plots are spread; None while each time is a scan."""
        return self._plots[self._index(sensor)].clock.period_s

    def _submit(self, sensor: str, columns: Mapping[str, list[Any]] | pd.DataFrame) -> Results:
        index = self._index(sensor)
        table = table_of(sensor, columns, self._received[index] + 1)
        self._receive(index, table)
        self._received[index] += len(table)
        if table.unused:
            warnings.warn(f"{sensor}: nothing uses {', '.join(table.unused)}", stacklevel=3)
        self._advance(self._newest - self.scenario.late_window_s)
        return self._hand_over()

    def _index(self, sensor: str) -> int:
        if sensor not in self._names:
            hint = did_you_mean(str(sensor), self._names)
            raise InputError("scenario", f"has no sensor {quoted(sensor)}{hint}")
        return self._names.index(sensor)

    def _receive(self, index: int, table: Table) -> Reports:
        reports = self.reader.read(table, self.scenario.sensors[self._names[index]])
        late, placed = reports.time <= self._done, ~np.isnan(reports["plot"][:, 0])
        if late.any():
            warnings.warn(f"{self._names[index]}: a report came after late_window_s", stacklevel=4)
            self._record(index, reports.take(late), "late")
        for inbox, rows in (
            (self._plots[index], placed & ~late),
            (self._others[index], ~placed & ~late),
        ):
            if rows.any():
                inbox.put(reports if rows.all() else reports.take(rows))
        self._newest = max(self._newest, reports.time.max(initial=-np.inf))
        return reports

    def _advance(self, until: float) -> None:
        """Act on the scans that end before `until`, each with the other reports up to its end."""
        while True:
            due = [inbox.due for inbox in self._plots]
            overdue = min(inbox.earliest for inbox in self._others) + LONGEST_WAIT_S
            now = min([*due, overdue])
            if now >= until:
                return
            self._done = max(self._done, now)
            scanned = [index for index, end in enumerate(due) if end == now]
            for index in scanned:
                self._scan(index, now)
            self._share_out(now)
            if scanned:
                self._results.add("tracks", self._picture.track_rows())

    def _scan(self, index: int, end: float) -> None:
        plots = self._pop(index, self._plots[index], end)
        number, weight, ended = self._picture.take_scan(index, plots)
        self._record(index, plots, "unassigned", number, weight)
        if ended:
            self._results.add("declarations", ended)
        if self._plots[index].learn_clock(plots):
            self._picture.forget_background(index)

    def _share_out(self, until: float, last: bool = False) -> None:
        """Give the tracks the reports with no position. Those that fit none try again later."""
        for index, inbox in enumerate(self._others):
            parts = [self._unclaimed.pop(index)] if index in self._unclaimed else []
            if inbox.earliest <= until and inbox.earliest < np.inf:
                fresh = self._pop(index, inbox, until)
                parts.append((fresh, np.zeros(len(fresh), dtype=int)))
            if not parts:
                continue
            reports = Reports.joined([reports for reports, _ in parts])
            tries = np.concatenate([tries for _, tries in parts]) + 1
            number, weight = self._picture.take_reports(index, reports)
            over = (number > 0) | (tries >= MOST_TRIES) | last
            self._record(index, reports.take(over), "unassigned", number[over], weight[over])
            if not over.all():
                self._unclaimed[index] = reports.take(~over), tries[~over]

    def _pop(self, index: int, inbox: Inbox, until: float) -> Reports:
        reports, repeats = inbox.pop(until)
        self._record(index, repeats, "repeated")
        return reports

    def _record(self, index: int, reports: Reports, status: str, *assigned: Any) -> None:
        if len(reports):
            self._results.add(
                "associations", self._association_rows(index, reports, status, *assigned)
            )

    def _association_rows(
        self,
        index: int,
        reports: Reports,
        status: str,
        number: IntArray | None = None,
        weight: FloatArray | float = np.nan,
    ) -> Block:
        number = np.zeros(len(reports), dtype=int) if number is None else number
        return {
            "time": reports.time,
            "sensor": np.full(len(reports), self._names[index], dtype=object),
            "row": reports["row"],
            "track": number,
            "weight": np.where(number > 0, weight, np.nan),
            "x": reports["plot"][:, 0],
            "y": reports["plot"][:, 1],
            "status": np.array([status, "assigned"], dtype=object)[np.sign(number)],
        }

    def _fresh(self, **blocks: list[Block]) -> Results:
        return Results(self._empty, self.plane.origin and self.plane.to_degrees, blocks)

    def _hand_over(self) -> Results:
        results, self._results = self._fresh(**self._results.blocks), Results(self._empty)
        return results

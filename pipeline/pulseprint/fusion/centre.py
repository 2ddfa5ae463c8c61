"""The fusion centre: reports go in, in any order, and tracks and declarations come out."""

import warnings
from collections.abc import Callable, Mapping
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from pulseprint.files.errors import InputError
from pulseprint.files.reading import did_you_mean, quoted
from pulseprint.fusion.dispatch import Dispatcher, association_rows
from pulseprint.fusion.hypotheses import Hypotheses
from pulseprint.fusion.inbox import FeedClock
from pulseprint.fusion.picture import Picture
from pulseprint.fusion.reports.batch import Reports
from pulseprint.fusion.reports.columns import Columns
from pulseprint.fusion.reports.plane import Plane
from pulseprint.fusion.reports.reader import ReportReader
from pulseprint.fusion.reports.values import ColumnsLike, Values
from pulseprint.fusion.results import Block, Results
from pulseprint.fusion.scenario import Scenario, Sensor, load_scenario, scenario_from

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
        self._dispatcher = Dispatcher(self.scenario, self._picture)
        self._clock = FeedClock(self.scenario.late_window_s)
        self._received = [0] * len(self._names)
        no_values = Values("", {"time": np.empty(0)})
        nothing = self.reader.read(Columns(no_values, Sensor()))
        self._empty = {
            "tracks": self._picture.track_rows(),
            "declarations": self._picture.declaration_rows(),
            "associations": association_rows("", nothing, nothing.row, nothing.time),
        }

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

    def load(self, sensor: str, reports: Reports) -> None:
        """Queue all of a sensor's reports at once, for `finish` to act on."""
        index = self._index(sensor)
        self._dispatcher.put(index, reports)
        self._dispatcher.plots[index].settle_clock()

    def finish(self, progress: Callable[[float], None] = lambda share: None) -> Results:
        """Act on every report that still waits, and declare every track that remains."""
        self._dispatcher.finish(progress)
        return self._results(self._dispatcher.collect())

    def tracks(self) -> pd.DataFrame:
        """The confirmed tracks as of the last scan that has been acted on."""
        return self._results({"tracks": [self._picture.track_rows()]}).tracks

    def declarations(self) -> pd.DataFrame:
        """The declarations of the tracks that have not ended, as they stand."""
        return self._results({"declarations": [self._picture.declaration_rows()]}).declarations

    def notes(self, sensor: str) -> list[str]:
        """What a user should know of how a sensor's reports were tracked."""
        period_s = self._dispatcher.plots[self._index(sensor)].clock.period_s
        return [f"Plots were grouped into scans of {period_s:.4g} s"] if period_s else []

    def _submit(self, sensor: str, columns: ColumnsLike) -> Results:
        index = self._index(sensor)
        first_row, settings = self._received[index] + 1, self.scenario.sensors[sensor]
        reports = self.reader.read_values(sensor, columns, first_row, settings)
        self._received[index] += len(reports)
        if not self._dispatcher.put(index, reports):
            warnings.warn(f"{sensor}: a report came after late_window_s", stacklevel=3)
        self._dispatcher.advance(self._clock.settled(reports.time))
        return self._results(self._dispatcher.collect())

    def _index(self, sensor: str) -> int:
        if sensor not in self._names:
            hint = did_you_mean(str(sensor), self._names)
            raise InputError("scenario", f"has no sensor {quoted(sensor)}{hint}")
        return self._names.index(sensor)

    def _results(self, blocks: dict[str, list[Block]]) -> Results:
        return Results(self._empty, self.plane.origin and self.plane.to_degrees, blocks)

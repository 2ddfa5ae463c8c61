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
from pulseprint.fusion.reports.batch import Reports
from pulseprint.fusion.reports.columns import Columns
from pulseprint.fusion.reports.plane import Plane
from pulseprint.fusion.reports.reader import ReportReader
from pulseprint.fusion.reports.values import ColumnsLike, Values
from pulseprint.fusion.results import ALERTS, Block, Results
from pulseprint.fusion.scenario import Scenario, Sensor, load_scenario, scenario_from
from pulseprint.tracking.sensors import MATERIAL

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
        self._names = list(self.scenario.sensors)
        self._dispatcher = Dispatcher(self.scenario, hypotheses)
        self._clock = FeedClock(self.scenario.late_window_s)
        self._received = [0] * len(self._names)
        no_values = Values("", {"time": []})
        nothing = self.reader.read(Columns(no_values, Sensor()))
        self._empty = {
            "tracks": self._dispatcher.fuser.track_rows(0.0),
            "declarations": self._dispatcher.fuser.declaration_rows(),
            "sensors": {name: c[:0] for name, c in self._dispatcher.sensor_rows().items()},
            "associations": association_rows("", nothing, nothing.row, nothing.time),
            "alerts": {name: np.empty(0, kind) for name, kind in ALERTS.items()},
        }

    def submit(
        self, sensor: str, report: Mapping[str, Any] | None = None, /, **more: Any
    ) -> Results:
        """Take a report: a row of the sensor's table, as a mapping or as keywords.

        Returns the rows of whatever that completed, which is often nothing. A faulty report raises
        `InputError` and changes nothing. One that is too late is listed as such, with a warning.
        """
        cells = {**(report or {}), **more}
        return self._submit(sensor, {name: [value] for name, value in cells.items()}, 1)

    def submit_table(self, sensor: str, reports: pd.DataFrame) -> Results:
        """Take several reports at once, such as a scan, which is many times quicker."""
        return self._submit(sensor, reports, len(reports))

    def load(self, sensor: str, reports: Reports) -> None:
        """Queue all of a sensor's reports at once, for `finish` to act on."""
        self._dispatcher.put(self._index(sensor), reports)

    def finish(self, progress: Callable[[float], None] = lambda share: None) -> Results:
        """Act on every report that still waits, and declare every track that remains."""
        self._dispatcher.finish(progress)
        self._dispatcher.fuser.watch.save()
        return self._results(self._dispatcher.collect())

    def tracks(self) -> pd.DataFrame:
        """The confirmed tracks as of the last report that has been acted on."""
        return self._results({"tracks": [self._dispatcher.track_rows()]}).tracks

    def declarations(self) -> pd.DataFrame:
        """The declarations of the tracks that have not ended, as they stand."""
        return self._results(
            {"declarations": [self._dispatcher.fuser.declaration_rows()]}
        ).declarations

    def sensors(self) -> pd.DataFrame:
        """Each sensor's biases, noise and rates, as they have been found so far."""
        return self._results({"sensors": [self._dispatcher.sensor_rows()]}).sensors

    def notes(self, sensor: str) -> list[str]:
        """What a user should know of how a sensor's reports were tracked."""
        factors = self._dispatcher.sensors[self._index(sensor)].noise_factors
        factor = max(factors, key=lambda each: abs(np.log(each)))
        note = (
            f"Its noise is about {factor:.2g} times what was stated or assumed, and was corrected"
        )
        return [] if 1 / MATERIAL < factor < MATERIAL else [note]

    def _submit(self, sensor: str, columns: ColumnsLike, rows: int) -> Results:
        index = self._index(sensor)
        first_row, settings = self._received[index] + 1, self.scenario.sensors[sensor]
        reports = self.reader.read_values(sensor, columns, first_row, settings)
        self._received[index] += rows
        if not self._dispatcher.put(index, reports):
            warnings.warn(f"{sensor}: a report came after late_window_s", stacklevel=3)
        self._dispatcher.advance(self._clock.settled(reports.time))
        self._dispatcher.fuser.watch.save(ended_only=True)
        return self._results(self._dispatcher.collect())

    def _index(self, sensor: str) -> int:
        if sensor not in self._names:
            hint = did_you_mean(str(sensor), self._names)
            raise InputError("scenario", f"has no sensor {quoted(sensor)}{hint}")
        return self._names.index(sensor)

    def _results(self, blocks: dict[str, list[Block]]) -> Results:
        return Results(self._empty, self.plane.origin and self.plane.to_degrees, blocks)

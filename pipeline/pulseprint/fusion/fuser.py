"""The tracker and the evidence on its confirmed tracks, kept in step."""

from collections.abc import Sequence
from dataclasses import fields
from operator import attrgetter

import numpy as np

from pulseprint.files.arrays import BoolArray, FloatArray, IntArray
from pulseprint.fusion.declarations import declarations, verdicts
from pulseprint.fusion.features import Features
from pulseprint.fusion.hypotheses import Hypotheses
from pulseprint.fusion.reports.batch import Reports
from pulseprint.fusion.results import Block
from pulseprint.fusion.scenario import Scenario
from pulseprint.fusion.track_evidence import TrackEvidence
from pulseprint.fusion.watch import Watch
from pulseprint.tracking.measurements import Measurements
from pulseprint.tracking.sensors import BEARING, SensorModel
from pulseprint.tracking.speed import speed_estimate, speed_sums
from pulseprint.tracking.tracker import Outcome, Tracker
from pulseprint.tracking.tracks import Tracks

SURPRISE = 0.02  # added to a plot's affinity, so that odd features alone cannot starve a track

_GEOMETRY = attrgetter(*(each.name for each in fields(Measurements)))


class Fuser:
    """Takes batches of reports in time order. Rows of output gather in `blocks`, by table."""

    def __init__(
        self, scenario: Scenario, hypotheses: Hypotheses, sensors: Sequence[SensorModel]
    ) -> None:
        self._scenario = scenario
        top_speed = scenario.tracker.top_speed or hypotheses.top_speed
        self.tracker = Tracker(
            hypotheses.motions, sensors, scenario.tracker, top_speed, hypotheses.longest_m
        )
        self._evidence = TrackEvidence(hypotheses, list(scenario.sensors.values()))
        self.watch = Watch(scenario)
        self.blocks: dict[str, list[Block]] = {}

    def take_plots(self, sensor: int, plots: Reports) -> tuple[IntArray, FloatArray]:
        """Each plot's track (0 for none), and the probability that it is that track's own."""
        before, measured = self.tracker.confirmed, self._prepared(sensor, plots)
        features = Features(self._evidence, sensor, plots.said, len(plots)) if plots.said else None

        def affinity(tracks: IntArray, reports: IntArray) -> FloatArray:
            assert features is not None
            return features.affinity(tracks, reports) + SURPRISE

        outcome = self.tracker.take_plots(sensor, measured, affinity if features else None)
        numbers = self._follow(before, outcome)
        taken = np.flatnonzero(outcome.row >= 0)
        tracks, hit = self.tracker.confirmed, outcome.row[taken]  # a track's echoes count once
        speeds = speed_estimate(*tracks.bank.estimate(tracks.motion_weights()))
        self._evidence.speeds[hit] += speed_sums(*speeds)[hit]
        if features:
            features.give(outcome.row[taken], taken, outcome.weight[taken])
        self.watch.see(sensor, plots, numbers)
        return numbers, outcome.weight

    def take_bearings(
        self, sensor: int, reports: Reports, fresh: BoolArray
    ) -> tuple[IntArray, FloatArray]:
        """The same for reports with no position, of which the `fresh` ones have not been tried."""
        before, measured = self.tracker.confirmed, self._prepared(sensor, reports)
        features = Features(self._evidence, sensor, reports.said, len(reports))
        outcome = self.tracker.take_bearings(sensor, measured, fresh, features)
        numbers, model = self._follow(before, outcome), self.tracker.sensors[sensor]
        self.watch.see(sensor, reports, numbers)
        found = model.alignment.bias, model.alignment.spread, model.noise[BEARING]
        self.watch.hear(sensor, reports.take(fresh), *found)
        return numbers, outcome.weight

    def publish(self, time: float) -> None:
        """Add the tracks as of `time` to the output."""
        rows = self._rows(time)
        if alerts := self.watch.step(time, rows):
            self.add("alerts", alerts)
        self.add("tracks", self._shown(time, rows))

    def add(self, table: str, rows: Block) -> None:
        """Add rows to the output."""
        self.blocks.setdefault(table, []).append(rows)

    def track_rows(self, time: float) -> Block:
        """A row for each confirmed track that probably exists."""
        self.watch.name(rows := self._rows(time))
        return self._shown(time, rows)

    def _shown(self, time: float, rows: Block) -> Block:
        shown = self.tracker.shown(time)
        return rows if shown.all() else {name: column[shown] for name, column in rows.items()}

    def _rows(self, time: float) -> Block:
        tracks = self.tracker.confirmed
        mean, covariance = tracks.estimate(time)
        return {
            "time": np.full(len(tracks), time),
            "track": tracks.number,
            "x": mean[:, 0] + tracks.to_centre[:, 0],
            "y": mean[:, 3] + tracks.to_centre[:, 1],
            "vx": mean[:, 1],
            "vy": mean[:, 4],
            **verdicts(self._evidence, self._scenario),
            "existence": tracks.existence.copy(),
            "reported_id": tracks.claim,
            "var_x": covariance[:, 0, 0],
            "cov_xy": covariance[:, 0, 3],
            "var_y": covariance[:, 3, 3],
            "height": tracks.height(),
        }

    def declaration_rows(self) -> Block:
        """The declaration of every confirmed track."""
        return self._declared(self.tracker.confirmed, np.arange(len(self.tracker.confirmed)))

    def _declared(self, tracks: Tracks, rows: IntArray) -> Block:
        block = declarations(
            self._evidence, self._scenario, tracks.number, tracks.time, tracks.hits, rows
        )
        self.watch.name(block)
        return block | {"reported_id": tracks.claim[rows]}

    def _prepared(self, sensor: int, reports: Reports) -> Measurements:
        """The geometry alone, which is quicker to handle, once the tracker is ready for it."""
        measured = Measurements(*_GEOMETRY(reports))
        for misled in self.tracker.prepare(sensor, measured):
            self._evidence.forget(misled)
            self.watch.forget()
        return measured

    def _follow(self, before: Tracks, outcome: Outcome) -> IntArray:
        """Declare the tracks that ended, and follow the rest. Returns each report's track."""
        evidence, tracks, now = self._evidence, self.tracker.confirmed, self.tracker.time
        if len(outcome.kept) < len(before):
            gone = np.delete(np.arange(len(before)), outcome.kept)
            self.add("declarations", self._declared(before, gone))
        evidence.realign(outcome.kept, len(tracks), now)
        evidence.confuse(outcome.confusion)
        evidence.motion, evidence.shown = tracks.motion, self.tracker.shown(now)
        self.watch.follow(tracks.number, outcome.confusion)
        return np.append(tracks.number, 0)[outcome.row]

"""The fusion centre's picture of the scene, which takes scans and other reports in time order."""

import numpy as np

from pulseprint.files.arrays import Array, FloatArray, IntArray
from pulseprint.fusion.attribution import Features, Sightings
from pulseprint.fusion.declarations import declarations, verdicts
from pulseprint.fusion.dossiers import Dossiers
from pulseprint.fusion.habits import Habits
from pulseprint.fusion.hypotheses import Hypotheses
from pulseprint.fusion.reports.batch import READING, Reports
from pulseprint.fusion.results import Block
from pulseprint.fusion.scenario import Scenario
from pulseprint.tracking.background import Background
from pulseprint.tracking.speed import speed_estimate, speed_sums
from pulseprint.tracking.tracker import Tracker
from pulseprint.tracking.tracks import Scan

SURPRISE = 0.02  # added to a plot's affinity, so that odd features alone cannot starve a track
LIKELY = 0.05  # the existence above which a tentative track may be the cause of a bearing
MOST_PAIRS = 60_000  # of tracks and reports, weighed at once


class Picture:
    """The tracker and the dossiers on its confirmed tracks, kept in step."""

    def __init__(self, scenario: Scenario, hypotheses: Hypotheses) -> None:
        self._scenario = scenario
        self._sensors = list(scenario.sensors.values())
        self._tracker = Tracker(
            hypotheses.motions,
            [Background(sensor.detection_probability) for sensor in self._sensors],
            scenario.tracker.top_speed or hypotheses.top_speed,
            scenario.tracker,
        )
        self._dossiers = Dossiers(hypotheses, self._sensors)
        self._habits = [Habits(hypotheses) for _ in self._sensors]
        self._look(0.0)

    def forget_background(self, sensor: int) -> None:
        """Start afresh on what has been learnt of a sensor's scans."""
        self._tracker.backgrounds[sensor] = Background(self._sensors[sensor].detection_probability)

    def take_scan(self, sensor: int, plots: Reports) -> tuple[IntArray, FloatArray, Block | None]:
        """Each plot's track (0 for none) and weight, and the declarations of tracks that ended."""
        dossiers, before = self._dossiers, self._tracker.confirmed
        habits = self._habits[sensor]
        features = Features(dossiers, sensor, habits.with_noise(plots)) if plots.said else None

        def affinity(tracks: IntArray, reports: IntArray) -> FloatArray:
            assert features is not None
            return features.affinity(tracks, reports) + SURPRISE

        scan = Scan(sensor, plots.time, plots["plot"], plots["noise"])
        outcome = self._tracker.update(scan, affinity if features else None)
        gone = np.delete(np.arange(len(before)), outcome.kept)
        ended = declarations(dossiers, self._scenario, before, gone) if len(gone) else None

        tracks = self._tracker.confirmed
        self._look(plots.time[-1])
        dossiers.realign(outcome.kept, len(tracks), plots.time[-1])
        dossiers.confuse(outcome.confusion)
        dossiers.motion = tracks.motion
        dossiers.shown = tracks.existence > self._scenario.tracker.show
        hit = np.flatnonzero(outcome.plot >= 0)
        estimates = speed_estimate(self._seen.mean[hit], self._seen.covariance[hit])
        dossiers.speeds[hit] += speed_sums(*estimates)
        taken = outcome.plot[hit]
        number, weight = np.zeros(len(plots), dtype=int), np.zeros(len(plots))
        number[taken], weight[taken] = tracks.number[hit], outcome.weight[hit]
        if features:
            features.give(hit, taken, weight[taken])
            self._learn_noise(sensor, plots, number)
        return number, weight, ended

    def take_reports(self, sensor: int, reports: Reports) -> tuple[IntArray, FloatArray]:
        """Share out reports with no position. Returns each one's likeliest track and weight."""
        number, weight = np.zeros(len(reports), dtype=int), np.zeros(len(reports))
        confirmed, habits, now = self._tracker.confirmed, self._habits[sensor], self._seen.time
        if not len(confirmed):
            return number, weight
        tentative = self._tracker.tentative.take(self._tracker.tentative.existence > LIKELY)
        hopefuls = Sightings(now, *tentative.estimate(now), tentative.existence)
        size = max(MOST_PAIRS // len(confirmed), 1)
        for start in range(0, len(reports), size):
            block = slice(start, start + size)
            some = reports.take(block)
            density = self._seen.bearing_density(some)
            unconfirmed = hopefuls.bearing_density(some).sum(axis=0)
            clearly_of = habits.learn_bearings(some, density, unconfirmed, confirmed.number)
            self._learn_noise(sensor, some, clearly_of)
            features = Features(self._dossiers, sensor, habits.with_noise(some))
            rows, weight[block] = features.share(density, unconfirmed, habits.untracked)
            number[block] = np.append(confirmed.number, 0)[rows]
        return number, weight

    def track_rows(self) -> Block:
        """A row for each confirmed track that probably exists, as of the last scan."""
        tracks, mean = self._tracker.confirmed, self._seen.mean
        columns: dict[str, Array] = {
            "time": np.full(len(tracks), self._seen.time),
            "track": tracks.number,
            **{name: mean[:, at] for name, at in (("x", 0), ("y", 3), ("vx", 1), ("vy", 4))},
            **verdicts(self._dossiers, self._scenario),
            "existence": tracks.existence,
        }
        return {name: column[self._dossiers.shown] for name, column in columns.items()}

    def declaration_rows(self) -> Block:
        """The declaration of every confirmed track."""
        tracks = self._tracker.confirmed
        return declarations(self._dossiers, self._scenario, tracks, np.arange(len(tracks)))

    def _learn_noise(self, sensor: int, reports: Reports, tracks: IntArray) -> None:
        current = self._tracker.confirmed.number
        for name in self._habits[sensor].learn_noise(reports, tracks, current):
            self._dossiers.channels.pop((sensor, name, READING), None)

    def _look(self, time: float) -> None:
        tracks = self._tracker.confirmed
        self._seen = Sightings(time, *tracks.estimate(time), tracks.existence)

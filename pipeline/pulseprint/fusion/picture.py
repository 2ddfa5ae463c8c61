"""The fusion centre's picture of the scene, which takes scans and other reports in time order."""

from dataclasses import dataclass

import numpy as np

from pulseprint.files.arrays import Array, FloatArray, IntArray
from pulseprint.fusion.declarations import declarations, verdicts
from pulseprint.fusion.features import Features
from pulseprint.fusion.habits import Habits
from pulseprint.fusion.hypotheses import Hypotheses
from pulseprint.fusion.reports.batch import Reports
from pulseprint.fusion.results import Block
from pulseprint.fusion.scenario import Scenario
from pulseprint.fusion.track_evidence import TrackEvidence
from pulseprint.tracking.background import Background
from pulseprint.tracking.conversion import bearing_of, unbiased_conversion, wrap
from pulseprint.tracking.imm import POSITION, VELOCITY
from pulseprint.tracking.speed import speed_estimate, speed_sums
from pulseprint.tracking.tracker import Tracker
from pulseprint.tracking.tracks import Scan, Tracks

SURPRISE = 0.02  # added to a plot's affinity, so that odd features alone cannot starve a track
LIKELY = 0.05  # the existence above which a tentative track may be the cause of a bearing
MOST_PAIRS = 60_000  # of tracks and reports, weighed at once
CAUTION = 10.0  # a report waits unless confirmed tracks explain it so much better than others
LEAST_DENSITY = 1e-3  # per radian, at a report's bearing, for a track to be a candidate
STALE_S = 1200.0  # tracks explain no report that is so far from their last scan
DRIFT = 0.01  # the acceleration, over speed, that widens a prediction


@dataclass(frozen=True)
class Sightings:
    """Tracks as of `time`: states (n, 6), covariances (n, 6, 6), and how likely each exists."""

    time: float
    mean: FloatArray
    covariance: FloatArray
    existence: FloatArray

    def bearing_density(self, reports: Reports) -> FloatArray:
        """p(report's bearing | track) × existence, as (tracks, reports). No bearing is uniform."""
        ahead = reports.time - self.time
        velocity, cov = self.mean[:, None, VELOCITY], self.covariance
        offset = self.mean[:, None, POSITION] + velocity * ahead[:, None] - reports.sensor_position
        east, north = offset[..., 0], offset[..., 1]
        square = east**2 + north**2 + 1
        across = cov[:, 0, 0, None] * north**2 + cov[:, 3, 3, None] * east**2
        across = (across - 2 * cov[:, 0, 3, None] * east * north) / square
        across += (cov[:, 1, 1, None] + cov[:, 4, 4, None]) / 2 * ahead**2
        across += (velocity**2).sum(axis=2) * (DRIFT * ahead**2) ** 2
        variance = np.nan_to_num(reports.bearing_noise, nan=np.radians(2)) ** 2 + across / square
        miss = wrap(reports.bearing - bearing_of(offset))
        density = np.exp(-np.minimum(miss**2 / (2 * variance), 50)) / np.sqrt(2 * np.pi * variance)
        density = np.where(np.isnan(miss), 1 / (2 * np.pi), density)
        return density * self.existence[:, None] * (np.abs(ahead) < STALE_S)


def _converted(plots: Reports) -> tuple[FloatArray, FloatArray]:
    along = np.hypot(np.nan_to_num(plots.range_noise, nan=30), plots.reduction_noise)
    across = np.nan_to_num(plots.bearing_noise[0], nan=np.radians(0.3))
    offset, noise = unbiased_conversion(plots.range, plots.bearing, along, across)
    direct = np.isnan(plots.range)
    stated = np.nan_to_num(plots.position_noise, nan=30)[:, None] ** 2 * np.eye(2)
    return (
        np.where(direct[:, None], plots.position, plots.sensor_position + offset),
        np.where(direct[:, None, None], stated, noise + 1e-6 * np.eye(2)),
    )


class Picture:
    """The tracker and the evidence on its confirmed tracks, kept in step."""

    def __init__(self, scenario: Scenario, hypotheses: Hypotheses) -> None:
        self._scenario = scenario
        self._sensors = list(scenario.sensors.values())
        self._tracker = Tracker(
            hypotheses.motions,
            [Background(sensor.detection_probability) for sensor in self._sensors],
            scenario.tracker.top_speed or hypotheses.top_speed,
            scenario.tracker,
        )
        self._evidence = TrackEvidence(hypotheses, self._sensors)
        self._habits = [Habits() for _ in self._sensors]
        self._look(0.0)

    def forget_background(self, sensor: int) -> None:
        """Start afresh on what has been learnt of a sensor's scans."""
        self._tracker.backgrounds[sensor] = Background(self._sensors[sensor].detection_probability)

    def take_scan(self, sensor: int, plots: Reports) -> tuple[IntArray, FloatArray, Block | None]:
        """Each plot's track (0 for none) and weight, and the declarations of tracks that ended."""
        evidence, before = self._evidence, self._tracker.confirmed
        features = Features(evidence, sensor, plots) if plots.said else None

        def affinity(tracks: IntArray, reports: IntArray) -> FloatArray:
            assert features is not None
            return features.affinity(tracks, reports) + SURPRISE

        scan = Scan(sensor, plots.time, *_converted(plots))
        outcome = self._tracker.update(scan, affinity if features else None)
        gone = np.delete(np.arange(len(before)), outcome.kept)
        ended = self._declared(before, gone) if len(gone) else None

        tracks = self._tracker.confirmed
        self._look(plots.time[-1])
        evidence.realign(outcome.kept, len(tracks), plots.time[-1])
        evidence.confuse(outcome.confusion)
        evidence.motion = tracks.motion
        evidence.shown = tracks.existence > self._scenario.tracker.show
        hit = np.flatnonzero(outcome.plot >= 0)
        estimates = speed_estimate(self._seen.mean[hit], self._seen.covariance[hit])
        evidence.speeds[hit] += speed_sums(*estimates)
        taken = outcome.plot[hit]
        number, weight = np.zeros(len(plots), dtype=int), np.zeros(len(plots))
        number[taken], weight[taken] = tracks.number[hit], outcome.weight[hit]
        if features:
            features.give(hit, taken, weight[taken])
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
            habits.learn_bearings(some, density, unconfirmed, confirmed.number)
            features = Features(self._evidence, sensor, some)
            columns, rows = np.nonzero(density.T > LEAST_DENSITY)
            geometry, stray = density[rows, columns], habits.untracked / (2 * np.pi)
            taken = np.bincount(columns, geometry, len(some)) > stray + (1 + CAUTION) * unconfirmed
            rest = unconfirmed + stray * features.stray
            chance = features.share(rows, columns, geometry, rest, taken)
            order = np.lexsort((chance, columns))  # so that each report's best comes last
            number[block][columns[order]] = confirmed.number[rows[order]] * taken[columns[order]]
            weight[block][columns[order]] = chance[order]
        return number, weight

    def track_rows(self) -> Block:
        """A row for each confirmed track that probably exists, as of the last scan."""
        tracks, mean = self._tracker.confirmed, self._seen.mean
        columns: dict[str, Array] = {
            "time": np.full(len(tracks), self._seen.time),
            "track": tracks.number,
            **{name: mean[:, at] for name, at in (("x", 0), ("y", 3), ("vx", 1), ("vy", 4))},
            **verdicts(self._evidence, self._scenario),
            "existence": tracks.existence,
        }
        return {name: column[self._evidence.shown] for name, column in columns.items()}

    def declaration_rows(self) -> Block:
        """The declaration of every confirmed track."""
        tracks = self._tracker.confirmed
        return self._declared(tracks, np.arange(len(tracks)))

    def _declared(self, tracks: Tracks, rows: IntArray) -> Block:
        numbers, times, hits = tracks.number, tracks.time, tracks.hits
        return declarations(self._evidence, self._scenario, numbers, times, hits, rows)

    def _look(self, time: float) -> None:
        tracks = self._tracker.confirmed
        self._seen = Sightings(time, *tracks.estimate(time), tracks.existence)

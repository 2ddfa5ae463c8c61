"""Keeps watch on what tracks claim to be, and raises an alert on one that is dark or false."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

import numpy as np
from scipy.spatial import KDTree

from pulseprint.files.arrays import BoolArray, FloatArray, IntArray
from pulseprint.fusion.carriers import Capture
from pulseprint.fusion.library import UNDECIDED, UNKNOWN
from pulseprint.fusion.ownership import Finding, Ownership
from pulseprint.fusion.reports.batch import Reports
from pulseprint.fusion.results import ALERTS, Block
from pulseprint.fusion.scenario import Scenario
from pulseprint.fusion.silence import AT_REST, REACHES_M, SLOWEST_S, Coverage
from pulseprint.tracking.conversion import bearing_of, wrap

GATE = 5.0  # standard deviations of a bearing
SITE_ERROR = 0.5  # of a bearing's noise: what one target's bearings share, as from reflections
HALF_HULL_M = 150.0  # of a large ship, whose antennas and echoes lie anywhere along it
MISALIGNED = 0.1  # rad; so far may a ship's echo stand from its claim while a bias is unknown
RECENT_S = 60.0  # for a sighting, and for the average of a velocity
UNDER_WAY, AIRBORNE = 1.0, 50.0  # m/s
APART_M, LEAST_TURNS = 500.0, 3  # for two tracks that take turns to send one id to be two ships
GARBLED = 0.1  # the chance that one such turn is only a faulty position
SAVE_EVERY_S = 600.0

DARK, CONTRADICTED = "dark", "contradicted"


@dataclass
class Watched:
    """What the watch keeps of one track."""

    claim: str = ""
    claimed: float = -np.inf  # when it last did
    sighted: float = -np.inf  # when a sensor that needs no claim last reported it
    first_time: float = np.inf
    velocity: FloatArray | None = None  # averaged
    silence_s: FloatArray | None = None  # as `Coverage.dark` takes it
    turns: Counter[int] = field(default_factory=Counter)  # by the other track that sent its claim
    finding: Finding | None = None
    raised: dict[str, str] = field(default_factory=dict)  # by kind, the identity that was given


class Watch:
    """Tracks go by their numbers. Only `save` writes to the register."""

    def __init__(self, scenario: Scenario) -> None:
        self._scenario = scenario
        self._ownership, self._coverage = Ownership(scenario), Coverage()
        self._watched: dict[int, Watched] = defaultdict(Watched)
        self._senders: dict[str, int] = {}  # the track that last sent each claim
        self._claimed = False
        self._live: IntArray = np.empty(0, dtype=int)
        self._rows: Block | None = None  # the tracks at the last step
        self._born: dict[int, float] = {}
        self._time, self._listened_s, self._saved = -np.inf, 0.0, np.nan

    def see(self, sensor: int, reports: Reports, tracks: IntArray) -> None:
        """Note reports of any kind, and the track of each, or 0."""
        claims = reports.reported_id != ""
        if claims.any():
            self._note_claims(sensor, reports.take(claims), tracks[claims])
        if self._claimed:
            for track in set(tracks[~claims].tolist()) - {0}:
                self._watched[track].sighted = reports.time[-1]

    def hear(self, sensor: int, reports: Reports, bias: float, spread: float, noise: float) -> None:
        """Take bearings of named emitters, given their sensor's bias, its spread, and its noise."""
        if (rows := self._rows) is None or not self._ownership:
            return
        places, velocities = _places(rows), np.column_stack([rows["vx"], rows["vy"]])
        shared_error = spread**2 + (SITE_ERROR * noise) ** 2
        for at in np.flatnonzero((reports.emitter >= 0) & ~np.isnan(reports.bearing)):
            time, bearing = reports.time[at], reports.bearing[at] - bias
            offset = places + velocities * (time - self._time) - reports.sensor_position[at]
            (x, y), square = offset.T, (offset**2).sum(axis=1) + 1
            across = (
                rows["var_x"] * y**2 + rows["var_y"] * x**2 - 2 * rows["cov_xy"] * x * y
            ) / square
            own = (across + (HALF_HULL_M / 3) ** 2) / square
            miss = wrap(bearing - bearing_of(offset))
            near = np.flatnonzero(miss**2 < GATE**2 * (noise**2 + shared_error + 2 * own))
            misses = {int(rows["track"][i]): (float(miss[i]), float(own[i])) for i in near}
            misnamed = 1 - reports.emitter_probability[at]
            capture = Capture(sensor, time, bearing, misnamed, noise**2, shared_error, misses)
            names = reports.emitter_name[at], reports.emitter_formerly[at]
            self._ownership.hear(*names, capture, self._born)

    def follow(self, tracks: IntArray, confusion: FloatArray) -> None:
        """Note the confirmed tracks, and the chance that each has just been swapped."""
        self._live = tracks
        if self._rows is not None and (rows := np.flatnonzero(confusion > 1e-3)).size:
            shares = np.minimum(2 * confusion[rows], 1)
            self._ownership.doubt(dict(zip(tracks[rows].tolist(), shares, strict=True)))

    def forget(self) -> None:
        """Drop what bearings have shown, as when their sensor proves far out of true."""
        self._ownership.forget(set(self._live.tolist()))

    def step(self, time: float, rows: Block) -> Block | None:
        """Take the rows of the tracks at `time`, name them in place, and return any new alerts."""
        if not (self._claimed or self._scenario.register_path):
            return None
        numbers, live = rows["track"].tolist(), set(self._live.tolist())
        for track in self._watched.keys() - live:
            gone = self._watched.pop(track)
            if self._senders.get(gone.claim) == track:
                del self._senders[gone.claim]
        watched = [self._watched[track] for track in numbers]
        self._born = {track: self._born.get(track, time) for track in numbers}
        elapsed_s, self._time, self._rows = time - self._time, time, rows
        twins = self._twins(rows, watched)
        barred = {t for t, each in self._watched.items() if CONTRADICTED in each.raised}
        self._ownership.retract(barred | twins.keys())
        claims = {track: each.claim for track, each in zip(numbers, watched, strict=True)}
        sending = {track for track in numbers if time - self._watched[track].claimed < SLOWEST_S}
        findings = self._ownership.assess(time, claims, sending - barred - twins.keys())
        for track, each in zip(numbers, watched, strict=True):
            each.finding, each.first_time = findings.get(track), min(each.first_time, time)
        self.name(rows)
        alerts = self._dark(rows, watched, elapsed_s) + self._contradicted(rows, watched, twins)
        return self._new(rows, watched, alerts)

    def name(self, rows: Block) -> None:
        """Give each row the identity that the register finds, unless the class library has one."""
        for at, track in enumerate(rows["track"].tolist() if self._watched else ()):
            finding = self._watched[track].finding if track in self._watched else None
            if finding and rows["identity"][at] in (UNKNOWN, UNDECIDED):
                sure = finding.probability >= self._scenario.name_at
                rows["identity"][at] = finding.ship if sure else UNDECIDED
                rows["identity_probability"][at] = finding.probability

    def save(self, ended_only: bool = False) -> None:
        """Update the register; if `ended_only`, now and then, from the tracks that ended."""
        if not ended_only:
            self._ownership.save(set())
        elif np.isfinite(self._time) and not abs(self._time - self._saved) < SAVE_EVERY_S:
            self._saved = self._time
            self._ownership.save(set(self._live.tolist()))

    def _note_claims(self, sensor: int, reports: Reports, tracks: IntArray) -> None:
        self._claimed, time = True, reports.time[-1]
        metres = np.hypot(*(reports.plot - reports.sensor_position).T)
        if (placed := ~np.isnan(metres)).any():
            farthest = dict(zip(reports.reported_id[placed], metres[placed], strict=True))
            self._coverage.hear(sensor, time, reports.sensor_position[placed][-1], farthest)
        for track, claim in zip(tracks.tolist(), reports.reported_id, strict=True):
            if not track:
                continue
            each = self._watched[track]
            each.claim, each.claimed, each.silence_s = claim, time, None
            each.raised.pop(DARK, None)
            other, self._senders[claim] = self._senders.get(claim, track), track
            if other != track:
                each.turns[other] += 1
                self._watched[other].turns[track] += 1

    def _twins(self, rows: Block, watched: list[Watched]) -> dict[int, tuple[float, str]]:
        """The tracks whose claim is in two places: the probability of that, and its words."""
        twins, row = {}, {track: at for at, track in enumerate(rows["track"].tolist())}
        for track, at in row.items():
            for other, turns in watched[at].turns.items():
                if turns >= LEAST_TURNS and other in row:
                    metres = np.hypot(*(rows[axis][at] - rows[axis][row[other]] for axis in "xy"))
                    if metres > APART_M and watched[row[other]].claim == watched[at].claim:
                        words = f"which track {other} sends too, {metres / 1e3:.1f} km away"
                        twins[track] = 1 - GARBLED ** (turns - 1), words
        return twins

    def _contradicted(
        self, rows: Block, watched: list[Watched], twins: dict[int, tuple[float, str]]
    ) -> list[tuple[int, str, float, str]]:
        alerts = []
        for at, each in enumerate(watched):
            probability, words = twins.get(int(rows["track"][at]), (0.0, ""))
            if (finding := each.finding) and finding.ship == each.claim:
                probability *= 1 - finding.probability  # its radars vouch for it
            elif finding and each.claim:
                probability = 1 - (1 - probability) * (1 - finding.against_claim)
                words = ", ".join(filter(None, [words, f"but it carries {_radars(finding)}"]))
            if probability:
                alerts.append((at, CONTRADICTED, probability, f"It claims {each.claim}, {words}"))
        return alerts

    def _dark(
        self, rows: Block, watched: list[Watched], elapsed_s: float
    ) -> list[tuple[int, str, float, str]]:
        coverage, places = self._coverage, _places(rows)
        listened_s, self._listened_s = coverage.listened_s - self._listened_s, coverage.listened_s
        if not (coverage.listened_s and watched):
            return []
        coverage.forget(self._time)
        for each, velocity in zip(watched, np.column_stack([rows["vx"], rows["vy"]]), strict=True):
            earlier = velocity if each.velocity is None else each.velocity
            each.velocity = velocity + (earlier - velocity) * np.exp(-elapsed_s / RECENT_S)
        speed = np.hypot(*np.array([each.velocity for each in watched]).T)
        since, unseen = self._time - np.array([(w.claimed, w.sighted) for w in watched]).T
        distance = coverage.distances(places)
        # What lies still, with no radar that is known and no claim so far, may be a buoy.
        vessel = np.array([bool(each.claim or each.finding) for each in watched])
        weight = np.where(speed > UNDER_WAY, 1, AT_REST * vessel) * (unseen < RECENT_S)
        sending = since < SLOWEST_S
        weight *= np.isin(speed > AIRBORNE, speed[np.isfinite(since)] > AIRBORNE)
        weight *= ~_beside(places, sending, HALF_HULL_M)
        weight *= ~_beside(
            places, sending & (unseen > RECENT_S), HALF_HULL_M + MISALIGNED * distance
        )
        for at in np.flatnonzero((weight > 0) & (since > elapsed_s)):
            gained = min(listened_s, RECENT_S) * weight[at] * (distance[at] <= REACHES_M)
            earlier = watched[at].silence_s
            watched[at].silence_s = gained if earlier is None else earlier + gained
        silent = [at for at, each in enumerate(watched) if each.silence_s is not None]
        chances = coverage.dark(
            np.reshape([watched[at].silence_s for at in silent], (-1, len(REACHES_M)))
        )
        alerts = []
        for at, chance in zip(silent, chances * rows["existence"][silent], strict=True):
            if chance >= self._scenario.alert_at:
                each = watched[at]
                seconds = min(since[at], self._time - each.first_time)
                words = f"It has sent no identity for {seconds:.0f} s, "
                words += f"{distance[at] / 1e3:.1f} km from a receiver that hears others"
                words += f"; it last claimed {each.claim}" * bool(each.claim)
                if each.finding and each.finding.ship == rows["identity"][at]:
                    words += f"; it carries {_radars(each.finding)}"
                elif rows["identity"][at] not in (UNKNOWN, UNDECIDED):
                    words += f"; by its radars it is {rows['identity'][at]}"
                alerts.append((at, DARK, chance, words))
        return alerts

    def _new(
        self, rows: Block, watched: list[Watched], alerts: list[tuple[int, str, float, str]]
    ) -> Block | None:
        """The alerts that are probable, and have not been raised, or now come with a new name."""
        new = []
        for at, kind, probability, words in alerts:
            name = rows["identity"][at] * (rows["identity"][at] not in (UNKNOWN, UNDECIDED))
            raised = watched[at].raised
            if probability >= self._scenario.alert_at and raised.get(kind) != (
                name or raised.get(kind, "")
            ):
                raised[kind] = name
                new.append((self._time, rows["track"][at], kind, probability, words))
        self._ownership.retract({track for _, track, kind, _, _ in new if kind == CONTRADICTED})
        columns = zip(ALERTS.items(), zip(*new, strict=True), strict=False)
        return {name: np.array(values, dtype=kind) for (name, kind), values in columns} or None


def _places(rows: Block) -> FloatArray:
    return np.column_stack([rows["x"], rows["y"]])


def _beside(places: FloatArray, others: BoolArray, within_m: FloatArray | float) -> BoolArray:
    """Which places have one of the `others`, apart from themselves, so near."""
    if not others.any():
        return others
    nearest = KDTree(places[others]).query(places, k=2)[0]
    return np.where(others, nearest[:, 1], nearest[:, 0]) < within_m


def _radars(finding: Finding) -> str:
    return f"{' and '.join(finding.emitters)}, known from {finding.ship}"

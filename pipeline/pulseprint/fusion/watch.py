"""Keeps watch on what tracks claim to be, and raises an alert on one that is dark or false."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from pulseprint.files.arrays import FloatArray, IntArray
from pulseprint.files.errors import InputError, caution
from pulseprint.fusion.carriers import Capture
from pulseprint.fusion.coverage import SLOWEST_S
from pulseprint.fusion.library import UNDECIDED, UNKNOWN
from pulseprint.fusion.ownership import Finding, Ownership
from pulseprint.fusion.reports.batch import Reports
from pulseprint.fusion.results import ALERTS, Block
from pulseprint.fusion.scenario import Scenario
from pulseprint.fusion.silence import HALF_HULL_M, Silence
from pulseprint.tracking.conversion import bearing_of, wrap

GATE = 5.0  # standard deviations of a bearing
SITE_ERROR = 0.5  # of a bearing's noise: what one target's bearings share, as from reflections
APART_M, LEAST_TURNS = 500.0, 3  # for two tracks that take turns to send one id to be two ships
GARBLED = 0.1  # the chance that one such turn is only a faulty position
LOST_S = 1.2 * SLOWEST_S
FIRMER = 1.5  # the factor by which the doubt of an alert must fall for it to be given again
SAVE_EVERY_S = 600.0
DARK, CONTRADICTED = "dark", "contradicted"

Alert = tuple[int, str, float, str]  # a row of the tracks, a kind, a probability, and the evidence


@dataclass
class Watched:
    """What the watch keeps of one track."""

    claim: str = ""
    turns: Counter[int] = field(default_factory=Counter)  # by the other track that sent its claim
    located: float = np.inf  # when a report last gave its position
    finding: Finding | None = None
    taken_for: str = ""  # the ship whose radars alone contradict its claim
    raised: dict[str, tuple[float, float, str]] = field(default_factory=dict)  # time, chance, name


class Watch:
    """Tracks go by their numbers. Only `save` writes to the register."""

    def __init__(self, scenario: Scenario) -> None:
        self._scenario = scenario
        self._ownership, self._silence = Ownership(scenario), Silence()
        self._watched: dict[int, Watched] = defaultdict(Watched)
        self._senders: dict[str, int] = {}  # the track that last sent each claim
        self._live: IntArray = np.empty(0, dtype=int)
        self._rows: Block | None = None  # the tracks at the last step
        self._born: dict[int, float] = {}  # and since when each has been among them
        self._time = self._saved = -np.inf

    def see(self, sensor: int, reports: Reports, tracks: IntArray) -> None:
        """Note reports of any kind, and the track of each, or 0."""
        if self._rows is not None:
            self._locate(reports.time[-1], tracks[(tracks > 0) & ~np.isnan(reports.plot[:, 0])])
        self._silence.see(sensor, reports, tracks)
        sent = (reports.reported_id != "") & (tracks > 0)
        for track, claim in zip(tracks[sent].tolist(), reports.reported_id[sent], strict=True):
            self._watched[track].claim = claim
            self._watched[track].raised.pop(DARK, None)
            other, self._senders[claim] = self._senders.get(claim, track), track
            if other != track:
                self._watched[track].turns[other] += 1
                self._watched[other].turns[track] += 1

    def hear(self, sensor: int, reports: Reports, bias: float, spread: float, noise: float) -> None:
        """Take bearings of named emitters, given their sensor's bias, its spread, and its noise."""
        if (rows := self._rows) is None or not self._ownership:
            return
        shared_error = spread**2 + (SITE_ERROR * noise) ** 2
        for at in np.flatnonzero((reports.emitter >= 0) & ~np.isnan(reports.bearing)):
            time, bearing = reports.time[at], reports.bearing[at] - bias
            seen, own, hull = _bearings(rows, time - self._time, reports.sensor_position[at])
            miss, shared = wrap(bearing - seen), shared_error + hull
            near = miss**2 < GATE**2 * (noise**2 + shared + 2 * own)
            found = zip(*(each[near].tolist() for each in (miss, own, shared)), strict=True)
            misses = dict(zip(rows["track"][near].tolist(), found, strict=True))
            misnamed = 1 - reports.emitter_probability[at]
            capture = Capture(sensor, time, bearing, misnamed, noise**2, misses)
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
        """Take the rows of all confirmed tracks, name them in place, and return any new alerts.

        One that has grown firmer, gained a name or been withdrawn comes again, with the time that
        it was raised. A track that is not shown just now may still be what carries a radar.
        """
        if not (self._silence or self._scenario.register_path):
            return None
        numbers, quiet = rows["track"].tolist(), self._silence.tracks
        self._drop_ended()
        self._born = {track: self._born.get(track, time) for track in numbers}
        elapsed_s, self._time, self._rows = max(time - self._time, 0), time, rows

        twins = self._twins(rows)
        barred = {t for t, each in self._watched.items() if CONTRADICTED in each.raised} | {*twins}
        self._ownership.retract(barred)
        claims = {track: self._watched[track].claim for track in numbers}
        sending = {track for track in numbers if time - quiet[track].claimed < SLOWEST_S}
        findings = self._ownership.assess(time, claims, sending - barred)
        for track in numbers:
            self._watched[track].finding = findings.get(track)
        self.name(rows)

        new = []
        for at, kind, chance, words in (
            *self._dark(rows, elapsed_s),
            *self._false(rows, twins, sending),
        ):
            name, raised = _name(rows, at), self._watched[numbers[at]].raised
            if kind in raised:
                since, before, named = raised[kind]
                news = name not in ("", named) or 1 - before > max(FIRMER * (1 - chance), 0.01)
            else:
                since, news = time, True
            if news and chance >= self._scenario.alert_at:
                raised[kind] = since, chance, name
                if kind == CONTRADICTED:
                    found = None if numbers[at] in twins else findings.get(numbers[at])
                    self._watched[numbers[at]].taken_for = found.ship if found else ""
                new.append((since, numbers[at], kind, chance, words))
                if kind == DARK and (gap := quiet[numbers[at]].gap):
                    gap.alerted = since
        self._ownership.retract({track for _, track, kind, _, _ in new if kind == CONTRADICTED})
        new += self._withdrawn(findings)
        columns = zip(ALERTS.items(), zip(*new, strict=True), strict=False)
        return {name: np.array(values, dtype=kind) for (name, kind), values in columns} or None

    def name(self, rows: Block) -> None:
        """Give each row the identity that the register finds, unless the class library has one."""
        for at, track in enumerate(rows["track"].tolist() if self._watched else ()):
            finding = self._watched[track].finding if track in self._watched else None
            if finding and not _name(rows, at):
                sure = finding.probability >= self._scenario.name_at
                rows["identity"][at] = finding.ship if sure else UNDECIDED
                rows["identity_probability"][at] = finding.probability

    def save(self, ended_only: bool = False) -> None:
        """Update the register; if `ended_only`, now and then, from the tracks that ended."""
        if not ended_only:
            self._ownership.save(set())
        elif self._time > self._saved + SAVE_EVERY_S:
            self._saved = self._time
            try:
                self._ownership.save(set(self._live.tolist()))
            except InputError as error:  # someone may be editing it; the links are kept till later
                caution(error.source, error.cause)

    def _withdrawn(
        self, findings: dict[int, Finding]
    ) -> Iterator[tuple[float, int, str, float, str]]:
        """The alerts that later evidence has explained away."""
        least = self._scenario.alert_at
        for gap in self._silence.gaps:
            if gap.alerted is not None and gap.dark < least < gap.shadowed:
                words = "Withdrawn: other ships are not heard there either"
                yield gap.alerted, gap.track, DARK, gap.dark, words
                self._watched[gap.track].raised.pop(DARK, None)
                gap.alerted = None
        found = {each.ship: (track, each.probability) for track, each in findings.items()}
        for track, each in self._watched.items():
            other, chance = found.get(each.taken_for, (track, 0.0))
            if other != track and chance >= self._scenario.name_at and 1 - chance < least:
                words = f"Withdrawn: the radars of {each.taken_for} are on track {other}"
                yield each.raised.pop(CONTRADICTED)[0], track, CONTRADICTED, 1 - chance, words
                each.taken_for = ""

    def _locate(self, time: float, tracks: IntArray) -> None:
        """A track that is found again after long may now follow another ship, so it starts anew."""
        numbers = set(tracks.tolist())
        if back := {track for track in numbers if time - self._watched[track].located > LOST_S}:
            self._ownership.renew(back)
            for track in back:
                del self._watched[track]
                self._silence.tracks.pop(track, None)
        for track in numbers:
            self._watched[track].located = time

    def _drop_ended(self) -> None:
        live = set(self._live.tolist())
        for kept in (self._watched, self._silence.tracks):
            for track in kept.keys() - live:
                del kept[track]
        self._senders = {claim: track for claim, track in self._senders.items() if track in live}

    def _twins(self, rows: Block) -> dict[int, tuple[float, str]]:
        """The tracks whose claim is in two places: the probability of that, and its words."""
        twins, row = {}, {track: at for at, track in enumerate(rows["track"].tolist())}
        for track, at in row.items():
            for other, turns in self._watched[track].turns.items():
                if turns >= LEAST_TURNS and other in row:
                    metres = np.hypot(*(rows[axis][at] - rows[axis][row[other]] for axis in "xy"))
                    if (
                        metres > APART_M
                        and self._watched[other].claim == self._watched[track].claim
                    ):
                        words = f"which track {other} sends too, {metres / 1e3:.1f} km away"
                        twins[track] = 1 - GARBLED ** (turns - 1), words
        return twins

    def _false(
        self, rows: Block, twins: dict[int, tuple[float, str]], sending: set[int]
    ) -> Iterator[Alert]:
        for at, track in enumerate(rows["track"].tolist()):
            each, (chance, words) = self._watched[track], twins.get(track, (0.0, ""))
            if (finding := each.finding) and finding.ship == each.claim:
                chance *= 1 - finding.probability  # its radars vouch for it
            elif finding and each.claim:
                chance = 1 - (1 - chance) * (1 - finding.against_claim)
                words = ", ".join(filter(None, [words, f"but it carries {_radars(finding)}"]))
            if chance and track in sending:
                yield at, CONTRADICTED, chance, f"It claims {each.claim}, {words}"

    def _dark(self, rows: Block, elapsed_s: float) -> Iterator[Alert]:
        watched = [self._watched[track] for track in rows["track"].tolist()]
        vessel = np.array([bool(each.claim or each.finding) for each in watched], dtype=bool)
        chances, metres = self._silence.step(self._time, elapsed_s, rows, vessel)
        for at in np.flatnonzero(chances > self._scenario.alert_at).tolist():
            each, name = watched[at], _name(rows, at)
            gap = self._silence.tracks[rows["track"][at]].gap
            assert gap is not None
            words = f"It has sent no identity for {self._time - gap.since:.0f} s, "
            words += f"{metres[at] / 1e3:.1f} km from a receiver that hears others"
            if each.claim:
                words += f"; it last claimed {each.claim}"
            if each.finding and each.finding.ship == name:
                words += f"; it carries {_radars(each.finding)}"
            elif name:
                words += f"; by its radars it is {name}"
            yield at, DARK, chances[at], words


def _bearings(rows: Block, ahead_s: float, place: FloatArray) -> tuple[FloatArray, ...]:
    """Each track's bearing from a place, its variance, and that of an antenna along its hull."""
    x, y = (
        rows[axis] + rows[f"v{axis}"] * ahead_s - at for axis, at in zip("xy", place, strict=True)
    )
    square = x**2 + y**2 + 1
    across = (rows["var_x"] * y**2 + rows["var_y"] * x**2 - 2 * rows["cov_xy"] * x * y) / square
    return bearing_of(np.column_stack([x, y])), across / square, (HALF_HULL_M / 3) ** 2 / square


def _name(rows: Block, at: int) -> str:
    return "" if rows["identity"][at] in (UNKNOWN, UNDECIDED) else rows["identity"][at]


def _radars(finding: Finding) -> str:
    return f"{' and '.join(finding.emitters)}, known from {finding.ship}"

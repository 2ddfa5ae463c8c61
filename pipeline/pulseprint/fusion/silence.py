"""How long each track has gone without claiming an identity, while it should have been heard."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from pulseprint.files.arrays import BoolArray, FloatArray, IntArray
from pulseprint.fusion.coverage import MEMORY_S, SLOWEST_S, Coverage, Gap, cell_of, ring_of
from pulseprint.fusion.reports.batch import Reports
from pulseprint.fusion.results import Block

AT_REST = 0.3  # what a second counts for if the ship lies still, and sends at the slowest rate
RECENT_S = 60.0  # for a sighting, and for the average of a velocity
UNDER_WAY, AIRBORNE = 1.0, 50.0  # m/s
HALF_HULL_M = 150.0  # of a large ship, whose antennas and echoes lie anywhere along it
MISALIGNED = 0.1  # rad; so far may a ship's echo stand from its claim while a bias is unknown
BURST = 4  # messages that may be lost together, and so count as one interval
JUDGE_EVERY_S = 15.0
MOST_ENDED = 100  # gaps that are remembered


@dataclass
class Quiet:
    """How one track has been heard and seen."""

    claimed: float = -np.inf  # when it last sent an identity
    interval_s: float = np.nan  # since the time before
    sighted: float = -np.inf  # when a sensor that needs none last reported it
    velocity: FloatArray | None = None  # averaged
    gap: Gap | None = None


class Silence:
    """When claims are heard, and which `tracks`, by number, send none.

    `gaps` are the silences of late that were long enough to mean something, whether over or not.
    """

    def __init__(self) -> None:
        self.tracks: dict[int, Quiet] = defaultdict(Quiet)
        self.gaps: list[Gap] = []
        self._listened_s = 0.0  # since the last step, by a clock that stops while no claim comes
        self._last_claim = self._judged = -np.inf
        self._receivers: dict[int, tuple[float, FloatArray]] = {}  # last time, and place
        self._origin: FloatArray | None = None  # of shadows: the first receiver
        self._coverage = Coverage()

    def __bool__(self) -> bool:
        return bool(self._receivers)

    def see(self, sensor: int, reports: Reports, tracks: IntArray) -> None:
        """Note reports of any kind, and the track of each, or 0."""
        claims, time = reports.reported_id != "", reports.time[-1]
        for track in set(tracks[~claims].tolist()) - {0} if self else ():
            self.tracks[track].sighted = time
        if not claims.any():
            return
        placed = np.flatnonzero(claims & ~np.isnan(reports.plot[:, 0]))
        if len(placed):
            places, receivers = reports.plot[placed], reports.sensor_position[placed]
            self._receivers[sensor] = time, receivers[-1]
            self._origin = receivers[0] if self._origin is None else self._origin
            rings, cells = (
                ring_of(np.hypot(*(places - receivers).T)),
                cell_of(places - self._origin),
            )
            for at, *where in zip(placed, rings, cells, strict=True):
                interval_s = self._coverage.hear(reports.reported_id[at], reports.time[at], *where)
                if tracks[at]:
                    self._end_gap(each := self.tracks[tracks[at]])
                    each.claimed, each.interval_s = time, interval_s
        self._listened_s += np.clip(time - self._last_claim, 0, SLOWEST_S / 6)
        self._last_claim = max(time, self._last_claim)

    def step(
        self, time: float, elapsed_s: float, rows: Block, vessel: BoolArray
    ) -> tuple[FloatArray, FloatArray]:
        """The probability that each track is dark, and its distance from a working receiver.

        What lies still may be a buoy, unless it is known to be a `vessel`.
        """
        tracks = [self.tracks[track] for track in rows["track"].tolist()]
        places, chance = np.column_stack([rows["x"], rows["y"]]), np.zeros(len(tracks))
        listened_s, self._listened_s = min(self._listened_s, RECENT_S), 0.0
        working = [at for last, at in self._receivers.values() if time - last < SLOWEST_S]
        if not (working and tracks):
            return chance, chance
        distance = np.linalg.norm(places[:, None] - working, axis=2).min(axis=1)
        for each, velocity in zip(tracks, np.column_stack([rows["vx"], rows["vy"]]), strict=True):
            earlier = velocity if each.velocity is None else each.velocity
            each.velocity = velocity + (earlier - velocity) * np.exp(-elapsed_s / RECENT_S)
        speed = np.hypot(*np.array([each.velocity for each in tracks]).T)
        unheard_s, unseen_s = time - np.array([(each.claimed, each.sighted) for each in tracks]).T
        sending, seen = unheard_s < SLOWEST_S, unseen_s < RECENT_S
        weight = np.where(speed > UNDER_WAY, 1, AT_REST * vessel) * seen * (unheard_s > elapsed_s)
        # A receiver of ships hears no aircraft, nor the other way round.
        weight *= np.isin(speed > AIRBORNE, speed[np.isfinite(unheard_s)] > AIRBORNE)
        # A second track of one ship, or the echo of a ship whose claims have a track of their own.
        weight *= ~_beside(places, sending, HALF_HULL_M)
        weight *= ~_beside(places, sending & ~seen, HALF_HULL_M + MISALIGNED * distance)
        # One that sends slowly must miss more than two messages.
        intervals_s = np.array([each.interval_s for each in tracks])
        weight *= np.fmin(SLOWEST_S / 2 / intervals_s, 1).clip(AT_REST)
        rings, cells = ring_of(distance), cell_of(places - self._origin)
        for at in np.flatnonzero(weight * listened_s):
            each, seconds = tracks[at], listened_s * weight[at]
            gap = each.gap = each.gap or Gap(rows["track"][at], time - min(elapsed_s, RECENT_S), 0)
            gap.until, before_s = time, gap.rings.sum()
            gap.rings[rings[at]] += seconds
            gap.cells[cells[at]] += seconds
            if before_s <= SLOWEST_S < gap.rings.sum():
                self.gaps.append(gap)
        if time >= self._judged + JUDGE_EVERY_S:
            going = {id(each.gap) for each in self.tracks.values()}
            ended = [g for g in self.gaps if id(g) not in going and time - g.until < MEMORY_S]
            self.gaps = ended[-MOST_ENDED:] + [gap for gap in self.gaps if id(gap) in going]
            self._coverage.judge(time, self.gaps)
            self._judged = time
        chance = np.array([each.gap.dark if each.gap else 0.0 for each in tracks])
        return chance * rows["existence"], distance

    def _end_gap(self, track: Quiet) -> None:
        """A ship that is heard again has missed messages at its own rate, and may show a shadow."""
        if gap := track.gap:
            listed = gap.rings.sum() > SLOWEST_S
            gap.rings *= np.fmax(SLOWEST_S / (BURST * track.interval_s), 1)
            gap.heard_again, track.gap = True, None
            if not listed and gap.rings.sum() > 2 * SLOWEST_S:
                self.gaps.append(gap)


def _beside(places: FloatArray, others: BoolArray, within_m: FloatArray | float) -> BoolArray:
    """Which places have one of the `others`, apart from themselves, so near."""
    if not others.any():
        return others
    nearest = KDTree(places[others]).query(places, k=2)[0]
    return np.where(others, nearest[:, 1], nearest[:, 0]) < within_m

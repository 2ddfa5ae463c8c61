"""How long each track has gone without claiming an identity, while it should have been heard."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from pulseprint.files.arrays import BoolArray, FloatArray, IntArray
from pulseprint.fusion.coverage import RINGS_M, SLOWEST_S, Coverage
from pulseprint.fusion.reports.batch import Reports
from pulseprint.fusion.results import Block

AT_REST = 0.3  # what a second counts for if the ship lies still, and sends at the slowest rate
RECENT_S = 60.0  # for a sighting, and for the average of a velocity
UNDER_WAY, AIRBORNE = 1.0, 50.0  # m/s
HALF_HULL_M = 150.0  # of a large ship, whose antennas and echoes lie anywhere along it
MISALIGNED = 0.1  # rad; so far may a ship's echo stand from its claim while a bias is unknown


@dataclass
class Quiet:
    """How one track has been heard and seen."""

    claimed: float = -np.inf  # when it last sent an identity
    gap_s: float = np.nan  # since the time before
    sighted: float = -np.inf  # when a sensor that needs none last reported it
    velocity: FloatArray | None = None  # averaged
    silence_s: FloatArray | None = None  # how long it has been silent in each of `RINGS_M`
    since: float = np.nan  # when that began


class Silence:
    """When claims are heard, and which `tracks`, by number, send none."""

    def __init__(self) -> None:
        self.tracks: dict[int, Quiet] = defaultdict(Quiet)
        self._listened_s = 0.0  # since the last step, by a clock that stops while no claim comes
        self._last_claim = -np.inf
        self._receivers: dict[int, tuple[float, FloatArray]] = {}  # last time, and place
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
        rings = _ring(np.hypot(*(reports.plot - reports.sensor_position).T))
        for at in np.flatnonzero(claims & ~np.isnan(reports.plot[:, 0])):
            self._coverage.hear(reports.reported_id[at], reports.time[at], rings[at])
            self._receivers[sensor] = time, reports.sensor_position[at]
            if tracks[at]:
                each = self.tracks[tracks[at]]
                each.claimed, each.silence_s = time, None
                each.gap_s = self._coverage.gap_s(reports.reported_id[at])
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
        weight *= np.fmin(SLOWEST_S / 2 / np.array([each.gap_s for each in tracks]), 1).clip(
            AT_REST
        )
        rings = _ring(distance)
        for at in np.flatnonzero(weight):
            each = tracks[at]
            if each.silence_s is None:
                each.silence_s, each.since = np.zeros(len(RINGS_M)), time - min(elapsed_s, RECENT_S)
            each.silence_s[rings[at]] += listened_s * weight[at]
        self._coverage.forget(time)
        silent = {
            at: each.silence_s for at, each in enumerate(tracks) if each.silence_s is not None
        }
        if long := {at: each for at, each in silent.items() if each.sum() > SLOWEST_S}:
            chance[list(long)] = self._coverage.dark(np.array(list(long.values())))
        return chance * rows["existence"], distance


def _ring(metres: FloatArray) -> IntArray:
    return np.searchsorted(RINGS_M[:-1], metres)


def _beside(places: FloatArray, others: BoolArray, within_m: FloatArray | float) -> BoolArray:
    """Which places have one of the `others`, apart from themselves, so near."""
    if not others.any():
        return others
    nearest = KDTree(places[others]).query(places, k=2)[0]
    return np.where(others, nearest[:, 1], nearest[:, 0]) < within_m

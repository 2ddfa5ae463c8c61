"""Whether a target that claims no identity is dark, or only unheard.

An honest ship is silent while its messages are lost, while the receiver is down, and while it is
out of reach. The reach is not known. Ships that are heard from afar speak for a long one, and
several silent ones beyond them for a short one, so it is inferred along with the share of ships
that are dark.
"""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from pulseprint.evidence.bayes import relative
from pulseprint.files.arrays import BoolArray, FloatArray, IntArray
from pulseprint.fusion.reports.batch import Reports
from pulseprint.fusion.results import Block

SLOWEST_S = 180.0  # between the position reports of AIS, at most (ITU-R M.1371-5, table 1)
LOST = 0.1  # the chance that a ship under way goes unheard for one more such interval
AT_REST = 0.3  # what a second counts for if the ship lies still, and sends at that slowest rate
DARK = 0.03  # the share of ships that are dark, as a rule
DARK_SHARES, DARK_WEIGHTS = np.array([0.02, 0.1, 0.3]), np.array([0.6, 0.3, 0.1])  # in one scene
FREAK = 0.05  # the chance that a ship is heard from beyond the reach, as by ducting
MEMORY_S = 3600.0  # of how far ships were heard from
RECENT_S = 60.0  # for a sighting, and for the average of a velocity
UNDER_WAY, AIRBORNE = 1.0, 50.0  # m/s
HALF_HULL_M = 150.0  # of a large ship, whose antennas and echoes lie anywhere along it
MISALIGNED = 0.1  # rad; so far may a ship's echo stand from its claim while a bias is unknown

# A priori the reach is near the radio horizon of two masts, 40 km, within a factor of 2.5.
REACHES_M = np.geomspace(1e3, 5e5, 128)
_REACH_PRIOR = -0.5 * (np.log(REACHES_M / 4e4) / np.log(2.5)) ** 2


@dataclass
class Quiet:
    """How one track has been heard and seen."""

    claimed: float = -np.inf  # when it last sent an identity
    sighted: float = -np.inf  # when a sensor that needs none last reported it
    velocity: FloatArray | None = None  # averaged
    silence_s: FloatArray | None = None  # how long it has been silent within each of `REACHES_M`
    since: float = np.nan  # when that began


class Silence:
    """When and how far claims are heard, and which `tracks`, by number, send none."""

    def __init__(self) -> None:
        self.tracks: dict[int, Quiet] = defaultdict(Quiet)
        self._listened_s = 0.0  # since the last step, by a clock that stops while no claim comes
        self._last_claim = -np.inf
        self._receivers: dict[int, tuple[float, FloatArray]] = {}  # last time, and place
        self._farthest: dict[str, tuple[float, float]] = {}  # by claim: last time, and metres

    def __bool__(self) -> bool:
        return bool(self._receivers)

    def see(self, sensor: int, reports: Reports, tracks: IntArray) -> None:
        """Note reports of any kind, and the track of each, or 0."""
        claims, time = reports.reported_id != "", reports.time[-1]
        for track in set(tracks[~claims].tolist()) - {0} if self else ():
            self.tracks[track].sighted = time
        if not claims.any():
            return
        for track in set(tracks[claims].tolist()) - {0}:
            self.tracks[track].claimed, self.tracks[track].silence_s = time, None
        metres = np.hypot(*(reports.plot - reports.sensor_position).T)
        for at in np.flatnonzero(claims & ~np.isnan(metres)):
            claim = reports.reported_id[at]
            self._farthest[claim] = time, max(metres[at], self._farthest.get(claim, (0, 0))[1])
            self._receivers[sensor] = time, reports.sensor_position[at]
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
        for at in np.flatnonzero(weight):
            each, gained = tracks[at], listened_s * weight[at] * (distance[at] <= REACHES_M)
            if each.silence_s is None:
                each.silence_s, each.since = gained, time - min(elapsed_s, RECENT_S)
            else:
                each.silence_s += gained
        if silent := [at for at, each in enumerate(tracks) if each.silence_s is not None]:
            chance[silent] = self._dark(time, np.array([tracks[at].silence_s for at in silent]))
        return chance * rows["existence"], distance

    def _dark(self, now: float, silence_s: FloatArray) -> FloatArray:
        """The probability that each silent track is dark, averaged over the reach."""
        self._farthest = {c: each for c, each in self._farthest.items() if now - each[0] < MEMORY_S}
        heard = np.sort([metres for _, metres in self._farthest.values()])
        beyond = len(heard) - np.searchsorted(heard, REACHES_M, side="right")
        unheard = LOST ** np.maximum(silence_s / SLOWEST_S - 1, 0)  # if it is honest
        shares = DARK_SHARES[:, None]
        scores = np.log(DARK_WEIGHTS)[:, None] + len(heard) * np.log(1 - shares)
        scores = scores + _REACH_PRIOR + beyond * np.log(FREAK)
        scores += np.log(shares + (1 - shares) * unheard[:, None]).sum(axis=0)
        reach = relative(scores.ravel()).reshape(scores.shape).sum(axis=0)
        return DARK / (DARK + (1 - DARK) * unheard) @ (reach / reach.sum())


def _beside(places: FloatArray, others: BoolArray, within_m: FloatArray | float) -> BoolArray:
    """Which places have one of the `others`, apart from themselves, so near."""
    if not others.any():
        return others
    nearest = KDTree(places[others]).query(places, k=2)[0]
    return np.where(others, nearest[:, 1], nearest[:, 0]) < within_m

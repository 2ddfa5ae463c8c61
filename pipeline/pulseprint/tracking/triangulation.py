"""Starts tracks from bearings alone: where several sensors' cross, or one sensor's as it moves.

Most crossings are ghosts. So the recent bearings are explained as a mixture of straight paths,
several times over from different starts. A path of the best mixture starts a track, or moves one,
only if no mixture without it does nearly as well. A track lasts while the best mixture has it.
"""

from dataclasses import dataclass

import numpy as np

from pulseprint.files.arrays import BoolArray, FloatArray, IntArray
from pulseprint.tracking.association import best_assignment
from pulseprint.tracking.imm import KINEMATIC
from pulseprint.tracking.measurements import Measurements
from pulseprint.tracking.path_mixture import fit_paths

CROSSING_S, MOVING_S = 150.0, 1200.0  # the bearings used, of several sensors and of one
TRIES = 8  # in each such span
MOST_BEARINGS, MOST_SEEDS, MOST_RIVALS = 1200, 200, 12
FEW_BEARINGS = 8
NEAREST_M, FARTHEST_M = 1e3, 5e5  # the latter is the radio horizon of a high aircraft
RANGE_KNOWN = 0.15  # the largest spread of a new track's position, over its range
# Nats that a path must gain: ln of its prior volume over its posterior one, as from 10 km to 150 m
# and from 8 to 2 m/s along each axis. A track has less to gain, since its past has placed it.
PATH_COST, TRACK_COST = 11.0, 9.0
MARGIN = 8.0  # nats, by which every mixture without a path must be worse
SAME_PATH = 18.0  # χ² of position
DOUBT_RAD = np.radians(0.25)  # for a sensor's bias and a target's weaving
TOLLS = np.concatenate([np.full(20, 1e-9), np.geomspace(1e-3, 1, 75)])  # over the highest
SETTLING, NOWHERE = np.zeros(8), np.array([1e9, 1e9, 1, 0, 1])


@dataclass(frozen=True)
class Mixture:
    """Paths as of now, with the `shares` of `fit_paths`."""

    score: float
    states: FloatArray
    shares: FloatArray
    emitter: IntArray
    covariance: FloatArray
    track: IntArray  # the one that each began as, or -1
    chance: FloatArray  # β (paths, bearings)

    def distances(self, places: FloatArray) -> FloatArray:
        """The χ² (paths, places) of places, by each path's covariance."""
        miss = places - self.states[:, None, ::2]
        return ((miss @ np.linalg.inv(self.covariance[:, ::2, ::2])) * miss).sum(axis=2)

    def shared_with(self, other: "Mixture") -> BoolArray:
        """Which paths the other has too."""
        return self.distances(other.states[:, ::2]).min(axis=1, initial=np.inf) < SAME_PATH


@dataclass(frozen=True)
class Verdict:
    """What the recent bearings say of the tracks that were offered, and of new ones."""

    ghosts: BoolArray
    astray: IntArray  # tracks whose place is wrong. Their paths come first in what follows.
    states: FloatArray  # (n, 4): x, vx, y and vy
    covariance: FloatArray
    emitter: IntArray


class Triangulator:
    """Holds recent bearings of all sensors."""

    def __init__(self, top_speed: float) -> None:
        self._prior = np.array([FARTHEST_M, top_speed / 2] * 2) ** -2
        self._parts: list[FloatArray] = []
        self._next_try = -np.inf
        self._rng = np.random.default_rng(0)  # of starts, which the answer should not depend on

    def hear(
        self, sensor: int, reports: Measurements, tracked: FloatArray, stray: BoolArray
    ) -> None:
        """Keep bearings, each with its mean density from the tracks that plots began.

        Those tracks probably did not send the `stray` ones.
        """
        sight = np.sin(reports.bearing), np.cos(reports.bearing)
        variance, source = reports.bearing_noise**2 + DOUBT_RAD**2, np.full(len(reports), sensor)
        columns = reports.time, reports.sensor_position, *sight, variance, tracked
        self._parts.append(np.column_stack([*columns, reports.emitter, source, stray]))

    def judge(self, now: float, mean: FloatArray, emitters: IntArray) -> Verdict | None:
        """Now and then, a verdict. The tracks that came from earlier ones are at `mean`."""
        if now < self._next_try:
            return None
        heard = self._recent(now)
        if heard[:, -1].sum() < FEW_BEARINGS or not np.ptp(heard[:, 1:3], axis=0).any():
            return None
        self._bearings = np.column_stack([now - heard[:, 0], heard[:, 1:7]])
        self._named, self._sensor, self._stray = np.ascontiguousarray(heard[:, 7:].T, dtype=int)
        tracks = mean[:, KINEMATIC]
        held = self._search(tracks, emitters)
        mixtures = [held, self._search(tracks[:0], emitters[:0])] if len(tracks) else [held]
        tested = np.empty((0, 2))
        while True:
            best = max(mixtures, key=lambda each: each.score)
            track = _tracks_of(best, held)
            rivals = [each for each in mixtures if each.score > best.score - MARGIN]
            sure = np.all([best.shared_with(each) for each in rivals], axis=0)
            on_track = track[:, None] == np.arange(len(tracks))
            in_place = (on_track & (best.distances(tracks[:, ::2]) < SAME_PATH / 2)).any(axis=1)
            new = sure & self._sound(best) & ~in_place
            untested = new & ~(best.distances(tested) < SAME_PATH).any(axis=1)
            if not untested.any() or len(tested) == MOST_RIVALS:
                break
            path = untested.argmax()
            form = np.linalg.inv(SAME_PATH * best.covariance[path, ::2, ::2]).ravel()[[0, 1, 3]]
            tested = np.vstack([tested, best.states[path, ::2]])
            mixtures.append(self._search(tracks[:0], emitters[:0], np.append(tested[-1], form)))
        astray, born = (np.flatnonzero(new & ~untested & each) for each in (track >= 0, track < 0))
        paths, ghosts = np.append(astray, born), ~on_track.any(axis=0)
        found = best.states[paths], best.covariance[paths], best.emitter[paths]
        return Verdict(ghosts, track[astray], *found)

    def _recent(self, now: float) -> FloatArray:
        """The bearings that are still of use, thinned to `MOST_BEARINGS`. The rest are dropped."""
        kept = np.concatenate(self._parts)
        several = len(np.unique(kept[kept[:, 0] > now - CROSSING_S, -2])) > 1
        span_s, earliest = CROSSING_S if several else MOVING_S, kept[:, 0].min(initial=now)
        kept = kept[kept[:, 0] > now - span_s]
        kept = kept[np.argsort(kept[:, 0], kind="stable")]
        if len(kept) > MOST_BEARINGS:  # as many from each moment, whatever was thinned before
            marks = np.linspace(kept[0, 0], kept[-1, 0], MOST_BEARINGS)
            kept = kept[np.unique(np.searchsorted(kept[:, 0], marks))]
        self._parts = [kept]
        self._next_try = now + min(span_s, 4 * (now - earliest) + CROSSING_S) / TRIES
        return kept

    def _search(
        self, tracks: FloatArray, emitters: IntArray, barred: FloatArray = NOWHERE
    ) -> Mixture:
        """The best mixture that EM finds from some tracks and from random seeds."""
        seeds, named = self._seeds(MOST_SEEDS // 4 if len(tracks) else MOST_SEEDS)
        shares = np.concatenate([np.full(len(tracks), 20.0), np.ones(len(seeds)), [20, 5]])
        track = np.append(np.arange(len(tracks)), np.full(len(seeds), -1))
        tolls = np.append(TOLLS * min(len(self._named) / 50, 2 * FEW_BEARINGS), SETTLING)
        start = np.vstack([tracks, seeds]), shares / shares.sum(), np.append(emitters, named), track
        best, at = self._fit(*start, tolls, barred), 0
        while at < len(best.states):  # try without each path, the latest seeds first
            shares = best.shares.copy()
            shares[len(best.states) - 1 - at] = 0
            shares[-1] += 0.01
            fewer = self._fit(
                best.states.copy(), shares, best.emitter, best.track, SETTLING, barred
            )
            best, at = (fewer, at) if fewer.score > best.score else (best, at + 1)
        return best

    def _fit(
        self,
        states: FloatArray,
        shares: FloatArray,
        emitter: IntArray,
        track: IntArray,
        tolls: FloatArray,
        barred: FloatArray,
    ) -> Mixture:
        score, precision, chance = fit_paths(
            states, shares, emitter, self._bearings, self._named, self._prior, tolls, barred
        )
        at = np.flatnonzero(shares[:-2])
        score -= (states[at, 1::2] ** 2 @ self._prior[1::2]).sum() / 2
        score -= np.where(track[at] < 0, PATH_COST, TRACK_COST).sum()
        shares, covariance = shares[np.append(at, [-2, -1])], np.linalg.inv(precision[at])
        return Mixture(score, states[at], shares, emitter[at], covariance, track[at], chance[at])

    def _seeds(self, count: int) -> tuple[FloatArray, IntArray]:
        """States on stray bearings, where another sensor's crosses if any does, and emitters."""
        rng, strays = self._rng, np.flatnonzero(self._stray)
        count = min(count, 8 * len(strays))
        age, origin, sight = self._bearings[:, 0], self._bearings[:, 1:3], self._bearings[:, 3:5]
        one = rng.choice(strays, 50 * count)
        ranges = NEAREST_M * (FARTHEST_M / NEAREST_M) ** rng.random(len(one))
        if np.ptp(self._sensor):
            other = (one + rng.integers(-40, 41, len(one))).clip(0, len(age) - 1)
            baseline, sine = origin[other] - origin[one], _cross(sight[one], sight[other]) + 1e-12
            ranges, beyond = (_cross(baseline, sight[each]) / sine for each in (other, one))
            named = self._named[[one, other]]
            good = (named[0] == named[1]) | (named.min(axis=0) < 0)
            good &= (self._sensor[one] != self._sensor[other]) & (np.minimum(ranges, beyond) > 1)
            one, ranges = (each[good & (ranges < FARTHEST_M)] for each in (one, ranges))
        one, ranges = one[:count], ranges[:count, None]
        velocity = rng.normal(0, self._prior[1] ** -0.5 / 2, (len(one), 2))
        places = origin[one] + ranges * sight[one] + velocity * age[one, None]
        return np.stack([places, velocity], axis=2).reshape(-1, 4), self._named[one]

    def _sound(self, mixture: Mixture) -> BoolArray:
        """Which paths have a known range, and strays of their own, also of late."""
        spread = np.sqrt(mixture.covariance[:, 0, 0] + mixture.covariance[:, 2, 2])
        metres = np.hypot(*(mixture.states[:, ::2] - self._bearings[-1, 1:3]).T)
        own = mixture.chance * self._stray
        going = own[:, -own.shape[1] // 4 :].sum(axis=1) > own.sum(axis=1) / 8
        placed = (spread < RANGE_KNOWN * metres) & (metres < FARTHEST_M)
        return placed & going & (own.sum(axis=1) > FEW_BEARINGS)


def _tracks_of(best: Mixture, held: Mixture) -> IntArray:
    """The track that each path of `best` is, or -1, by way of the mixture that began from them."""
    if best is held:
        return held.track
    distances = best.distances(held.states[:, ::2])
    rows, columns = np.nonzero((distances < 2 * SAME_PATH) & (held.track >= 0))
    chosen = best_assignment(rows, columns, np.exp(SAME_PATH - distances[rows, columns] / 2))
    track = np.full(len(best.states), -1)
    track[rows[chosen]] = held.track[columns[chosen]]
    return track


def _cross(one: FloatArray, other: FloatArray) -> FloatArray:
    return one[:, 0] * other[:, 1] - one[:, 1] * other[:, 0]

"""Starts tracks from bearings alone: where several sensors' cross, or one sensor's as it moves.

Straight paths are fitted to the recent bearings, as in ML-PDA (Kirubarajan and Bar-Shalom, IEEE
Trans. AES 32(4), 1996). Most crossings are ghosts, so the bearings are then explained as a mixture
of all the paths. A path becomes a track, and stays one, only while no mixture without it explains
them nearly as well.
"""

from dataclasses import dataclass

import numpy as np

from pulseprint.files.arrays import BoolArray, FloatArray, IntArray
from pulseprint.tracking.imm import KINEMATIC, POSITION
from pulseprint.tracking.measurements import Measurements, bearing_model, normal

CROSSING_S, MOVING_S = 120.0, 1200.0  # the bearings used, of several sensors and of one
TRIES = 8  # in each such span
MOST_BEARINGS, MOST_SEEDS, MOST_PATHS = 600, 240, 80
FEW_BEARINGS = 8
RANGES_M = np.geomspace(1e3, 2.5e5, 9)  # tried along the bearing of a moving sensor
FARTHEST_M = 5e5  # the radio horizon of a high aircraft
RANGE_KNOWN = 0.15  # the largest spread of a new track's position, over its range
MARGIN, LEAST_MARGIN = 12.0, 2.0  # nats, for a path to become a track and to stay one
OTHER_EMITTER = 0.02  # the likelihood of a bearing that names another emitter than the path's
SAME_PATH = 18.0  # χ² of position
DOUBT_RAD = np.radians(0.25)  # for a sensor's bias and a target's weaving


@dataclass(frozen=True)
class Bearings:
    """Reports, their sensors, and each one's mean density from the tracks that plots began."""

    reports: Measurements
    sensor: IntArray
    tracked: FloatArray
    stray: BoolArray  # whether those tracks probably did not send it

    def take(self, rows: BoolArray | IntArray) -> "Bearings":
        """Those that an index array or a mask picks."""
        return Bearings(
            self.reports.take(rows), self.sensor[rows], self.tracked[rows], self.stray[rows]
        )


@dataclass(frozen=True)
class Verdict:
    """What the recent bearings say."""

    ghosts: BoolArray  # which of the tracks that were offered they can do without
    mean: FloatArray  # (n, 6), of new tracks
    covariance: FloatArray  # (n, 4, 4), of their x, vx, y and vy
    emitter: IntArray


class Triangulator:
    """Holds recent bearings of all sensors."""

    def __init__(self, top_speed: float) -> None:
        self._prior = np.diag([FARTHEST_M, top_speed / 2] * 2) ** 2
        self._parts: list[Bearings] = []
        self._next_try = -np.inf

    def take(
        self, now: float, bearings: Bearings, mean: FloatArray, emitters: IntArray
    ) -> Verdict | None:
        """Keep some bearings, and now and then judge them.

        The tracks that came from earlier verdicts are at `mean`, and are judged again.
        """
        self._parts.append(bearings)
        if now < self._next_try:
            return None
        heard = self._recent(now)
        if heard.stray.sum() < FEW_BEARINGS or not np.ptp(heard.reports.sensor_position, 0).any():
            return None
        places, named = _seeds(heard)
        states = np.vstack([mean, np.insert(places, [1, 1, 2, 2], 0, axis=1)])
        paths = _Paths(now, heard.reports, states, np.append(emitters, named), self._prior)
        return _judged(paths, heard, len(mean)) if len(states) else None

    def _recent(self, now: float) -> Bearings:
        """The bearings that are still of use, thinned to `MOST_BEARINGS`. The rest are dropped."""
        reports, *rest = zip(*(vars(part).values() for part in self._parts), strict=True)
        kept = Bearings(Measurements.joined(reports), *map(np.concatenate, rest))
        several = len(np.unique(kept.sensor[kept.reports.time > now - CROSSING_S])) > 1
        span_s = CROSSING_S if several else MOVING_S
        rows = np.flatnonzero((kept.reports.time > now - span_s) & ~np.isnan(kept.reports.bearing))
        if len(rows) > MOST_BEARINGS:  # as many from each moment, whatever was thinned before
            times = kept.reports.time[rows]
            rows = rows[np.argsort(times, kind="stable")]
            marks = np.linspace(times.min(), times.max(), MOST_BEARINGS)
            rows = rows[np.unique(np.searchsorted(np.sort(times), marks))]
        self._parts = [kept.take(rows)]
        self._next_try = (
            now + min(span_s, 4 * (now - kept.reports.time.min(initial=now)) + CROSSING_S) / TRIES
        )
        return self._parts[0]


class _Paths:
    """Straight paths, each of one emitter or -1, that are fitted to `reports` by Gauss-Newton."""

    def __init__(
        self,
        now: float,
        reports: Measurements,
        mean: FloatArray,
        emitter: IntArray,
        prior: FloatArray,
    ) -> None:
        self.mean, self.emitter, self.age = mean, emitter, now - reports.time
        self._reports, self._precision = reports, np.linalg.inv(prior)
        self._variance = reports.bearing_noise**2 + DOUBT_RAD**2
        self.covariance = np.tile(prior, (len(mean), 1, 1))
        self.keep(np.arange(len(mean)))

    def refit(self, weights: FloatArray) -> None:
        """One step, with each bearing counted by its weight (paths, reports)."""
        jacobian = self._jacobian[..., KINEMATIC]
        weighted = (jacobian * (weights / self._variance)[..., None]).transpose(0, 2, 1)
        self.covariance = np.linalg.inv(weighted @ jacobian + self._precision)
        pull = (self.mean[:, KINEMATIC] * [0, 1, 0, 1]) @ self._precision
        step = (self.covariance @ (weighted @ self._miss[..., None] - pull[..., None]))[..., 0]
        stride = np.hypot(step[:, 0], step[:, 2]) / (self._range() / 2)
        self.mean[:, KINEMATIC] += step / np.maximum(stride, 1)[:, None]
        self.keep(np.arange(len(self.mean)))

    def keep(self, rows: IntArray) -> None:
        """Drop the other paths, and find the `density` of each bearing, (paths, reports)."""
        self.mean, self.covariance = self.mean[rows], self.covariance[rows]
        self.emitter, reports = self.emitter[rows], self._reports
        self._miss, self._jacobian = bearing_model(
            self.mean[:, None], -self.age, reports.sensor_position, reports.bearing
        )
        agree = _may_be_one(self.emitter[:, None], reports.emitter)
        self.density = np.where(agree, 1, OTHER_EMITTER) * normal(self._miss, self._variance)

    def alike(self, limit: float) -> BoolArray:
        """Which paths (paths, paths) lie within a χ² of `limit` by the covariances of both."""
        miss = self.mean[:, None, POSITION] - self.mean[:, POSITION]
        near = ((miss @ np.linalg.inv(self.covariance[:, ::2, ::2])) * miss).sum(axis=2) < limit
        return near & near.T & _may_be_one(self.emitter[:, None], self.emitter)

    def placed(self) -> BoolArray:
        """Which paths have a range that the bearings show."""
        spread = np.sqrt(self.covariance[:, 0, 0] + self.covariance[:, 2, 2])
        return (spread < RANGE_KNOWN * self._range()) & (self._range() < FARTHEST_M)

    def _range(self) -> FloatArray:
        return np.hypot(*(self.mean[:, POSITION] - self._reports.sensor_position[-1]).T) + 1


def _judged(paths: _Paths, heard: Bearings, old: int) -> Verdict:
    """Explain the bearings by `paths`, of which the first `old` are tracks already."""
    tracks = paths.mean[:old].copy()
    for share in (0.12, 0.3, 0.6, 1):  # further back, as the velocity becomes known
        recent = paths.age <= np.quantile(paths.age, share)
        paths.refit(paths.density / (paths.density + 1) * recent)
        paths.mean[:old] = tracks
    twins, kept = paths.alike(SAME_PATH / 4), list(range(old))
    for path in old + np.argsort(-np.log1p(paths.density[old:]) @ heard.stray):
        kept += [path] * (len(kept) < MOST_PATHS and not twins[path, kept].any())
    paths.keep(np.array(kept))

    def explained(shares: FloatArray, rounds: int) -> tuple[FloatArray, FloatArray, FloatArray]:
        """EM from each row of `shares`: the shares, the log-likelihoods, and the first row's β."""
        densities = np.vstack(
            [paths.density, heard.tracked, np.full(len(heard.tracked), 1 / (2 * np.pi))]
        )
        for _ in range(rounds):
            shares = shares * ((1 / (shares @ densities)) @ densities.T) / densities.shape[1]
            shares[:, -1] += 1e-9
        total = shares @ densities
        return shares, np.log(total).sum(axis=1), shares[0, :-2, None] * paths.density / total[0]

    shares: FloatArray = np.ones((1, len(kept) + 2))
    for _ in range(3):
        shares, _, chance = explained(shares + 1e-3 * shares.sum(), 20)
        paths.refit(chance + 0.02 * paths.density / (paths.density + 1))
    alike, own = paths.alike(SAME_PATH), chance @ heard.stray
    new = (own >= (alike * own).max(axis=1)) & (alike @ own > FEW_BEARINGS) & paths.placed()
    tried = np.append(np.arange(old), np.flatnonzero(new & ~alike[:old].any(axis=0)))
    allowed = np.pad(~alike[tried], ((1, 0), (0, 2)), constant_values=True)
    scores = explained(allowed * (shares + 0.01), 100)[1]
    margins = scores[0] - scores[1:]
    born = tried[old:][margins[old:] > MARGIN]
    return Verdict(
        margins[:old] < LEAST_MARGIN, paths.mean[born], paths.covariance[born], paths.emitter[born]
    )


def _may_be_one(emitters: IntArray, others: IntArray) -> BoolArray:
    return (emitters == others) | (np.minimum(emitters, others) < 0)


def _seeds(heard: Bearings) -> tuple[FloatArray, IntArray]:
    """Places on the latest stray bearings, where other sensors' cross them, and their emitters."""
    reports = heard.reports
    sight = np.column_stack([np.sin(reports.bearing), np.cos(reports.bearing)])
    latest = np.argsort(-reports.time, kind="stable")[:100]
    if len(np.unique(heard.sensor[latest])) == 1:
        one = np.repeat(latest[heard.stray[latest]][: MOST_SEEDS // len(RANGES_M)], len(RANGES_M))
        ranges = np.resize(RANGES_M, len(one))
    else:
        one, other = (each.ravel() for each in np.meshgrid(latest[heard.stray[latest]], latest))
        baseline = reports.sensor_position[other] - reports.sensor_position[one]
        sine = _cross(sight[one], sight[other]) + 1e-12
        ranges, beyond = _cross(baseline, sight[other]) / sine, _cross(baseline, sight[one]) / sine
        agree = _may_be_one(reports.emitter[one], reports.emitter[other])
        good = agree & (heard.sensor[one] != heard.sensor[other]) & (np.minimum(ranges, beyond) > 1)
        good = np.flatnonzero(good & (ranges < FARTHEST_M))
        good = good[
            np.argsort(-np.minimum(reports.time[one], reports.time[other])[good], kind="stable")
        ]
        one, ranges = one[good[:MOST_SEEDS]], ranges[good[:MOST_SEEDS]]
    return reports.sensor_position[one] + ranges[:, None] * sight[one], reports.emitter[one]


def _cross(one: FloatArray, other: FloatArray) -> FloatArray:
    return one[:, 0] * other[:, 1] - one[:, 1] * other[:, 0]

"""Starts tracks from bearings alone: where several sensors' cross, or one sensor's as it moves.

Straight paths are fitted to the recent bearings, as in ML-PDA (Kirubarajan and Bar-Shalom, IEEE
Trans. AES 32(4), 1996). Most crossings are ghosts, so the bearings are then explained as a mixture
of all the paths. A path becomes a track only if no mixture without it explains them nearly as well.
"""

from dataclasses import dataclass

import numpy as np

from pulseprint.files.arrays import BoolArray, FloatArray, IntArray
from pulseprint.tracking.imm import KINEMATIC, POSITION
from pulseprint.tracking.measurements import Measurements, bearing_model

CROSSING_S, MOVING_S = 120.0, 1200.0  # the bearings used, of several sensors and of one
TRIES = 12  # in each such span
MOST_BEARINGS, MOST_SEEDS, MOST_PATHS = 600, 240, 48
FEW_BEARINGS = 8
RANGES_M = np.geomspace(1e3, 2.5e5, 9)  # tried along the bearing of a moving sensor
FARTHEST_M = 5e5  # the radio horizon of a high aircraft
RANGE_KNOWN = 0.15  # the largest spread of a new track's position, over its range
MARGIN = 12.0  # nats
OTHER_EMITTER = 0.02  # the likelihood of a bearing that names another emitter than the path's
SAME_PATH = 9.0  # χ² of position
DOUBT_RAD = np.radians(0.25)  # for a sensor's bias and a target's weaving


@dataclass(frozen=True)
class Bearings:
    """Reports, their sensors, and each one's mean density from the tracks that there were."""

    reports: Measurements
    sensor: IntArray
    tracked: FloatArray
    stray: BoolArray  # whether those tracks probably did not send it

    def take(self, rows: BoolArray | IntArray) -> "Bearings":
        """Those that an index array or a mask picks."""
        return Bearings(
            self.reports.take(rows), self.sensor[rows], self.tracked[rows], self.stray[rows]
        )


class Triangulator:
    """Holds recent bearings of all sensors."""

    def __init__(self, top_speed: float) -> None:
        self._prior = np.diag([FARTHEST_M, top_speed / 2] * 2) ** 2
        self._parts: list[Bearings] = []
        self._next_try = -np.inf

    def take(self, now: float, bearings: Bearings) -> tuple[FloatArray, FloatArray] | None:
        """Keep some bearings, and now and then look for new tracks.

        Returns their means (n, 6), and the covariances (n, 4, 4) of x, vx, y and vy.
        """
        self._parts.append(bearings)
        return self._found(now, self._recent(now)) if now >= self._next_try else None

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

    def _found(self, now: float, heard: Bearings) -> tuple[FloatArray, FloatArray] | None:
        reports = heard.reports
        if heard.stray.sum() < FEW_BEARINGS or not np.ptp(reports.sensor_position, axis=0).any():
            return None
        places, emitters = _seeds(heard)
        if not len(places):
            return None
        mean = np.zeros((len(places), 6))
        mean[:, POSITION] = places
        named = (emitters[:, None] >= 0) & (reports.emitter >= 0)
        fit = np.where(named & (emitters[:, None] != reports.emitter), OTHER_EMITTER, 1)
        paths = _Paths(now, reports, mean, fit, self._prior)
        age = now - reports.time
        for share in (0.12, 0.25, 0.5, 1, 1):  # further back, as the velocity becomes known
            density = paths.density()
            paths.refit(density / (density + 1) * (age <= np.quantile(age, share)))
        gain = np.log1p(paths.density()) @ heard.stray
        paths.keep(paths.unlike(np.argsort(-gain)))
        if not len(paths.mean):
            return None

        def components() -> FloatArray:
            return np.vstack([paths.density(), heard.tracked, np.full(len(age), 1 / (2 * np.pi))])

        shares = np.ones((1, len(paths.mean) + 2))
        for _ in range(4):
            densities = components()
            shares = _mixture(shares + 1e-3 * shares.sum(), densities, 15)[0]
            paths.refit((shares.T * densities / (shares @ densities))[:-2])
        densities, alike = components(), paths.alike()
        allowed = np.pad(~alike, ((1, 0), (0, 2)), constant_values=True)
        shares, scores = _mixture(allowed * (shares + 0.01), densities, 80)
        own = alike @ (shares[:1].T * densities / (shares[0] @ densities))[:-2]
        sure = (scores[0] - scores[1:] > MARGIN) & (own @ heard.stray > FEW_BEARINGS)
        sure &= paths.spread_over_range() < RANGE_KNOWN
        sure &= shares[0, :-2] >= (alike * shares[0, :-2]).max(axis=1)
        heard.stray[own[sure].sum(axis=0) > 0.5] = False
        if sure.any():
            heard.tracked[:] = (heard.tracked + densities[:-2][sure].mean(axis=0)) / 2
        return paths.mean[sure], paths.covariance[sure]


class _Paths:
    """Straight paths, fitted to `reports` by Gauss-Newton. `fit` is how their emitters agree."""

    def __init__(
        self,
        now: float,
        reports: Measurements,
        mean: FloatArray,
        fit: FloatArray,
        prior: FloatArray,
    ) -> None:
        self.mean, self._fit, self._reports = mean, fit, reports
        self._ahead, self._precision = reports.time - now, np.linalg.inv(prior)
        self._variance = reports.bearing_noise**2 + DOUBT_RAD**2
        self.covariance = np.tile(prior, (len(mean), 1, 1))
        self._look()

    def density(self) -> FloatArray:
        """Of each bearing, (paths, reports)."""
        square = np.minimum(self._miss**2 / self._variance, 100)
        return self._fit * np.exp(-square / 2) / np.sqrt(2 * np.pi * self._variance)

    def refit(self, weights: FloatArray) -> None:
        """One step, with each bearing counted by its weight (paths, reports)."""
        jacobian = self._jacobian[..., KINEMATIC]
        weighted = (jacobian * (weights / self._variance)[..., None]).transpose(0, 2, 1)
        self.covariance = np.linalg.inv(weighted @ jacobian + self._precision)
        pull = (self.mean[:, KINEMATIC] * [0, 1, 0, 1]) @ self._precision
        step = (self.covariance @ (weighted @ self._miss[..., None] - pull[..., None]))[..., 0]
        stride = np.hypot(step[:, 0], step[:, 2]) / (self._range() / 2)
        self.mean[:, KINEMATIC] += step / np.maximum(stride, 1)[:, None]
        self._look()

    def keep(self, rows: IntArray) -> None:
        """Drop the other paths."""
        self.mean, self.covariance = self.mean[rows], self.covariance[rows]
        self._fit, self._miss, self._jacobian = (
            self._fit[rows],
            self._miss[rows],
            self._jacobian[rows],
        )

    def alike(self) -> BoolArray:
        """Which paths (paths, paths) are the same but for noise."""
        miss = (self.mean[:, None, POSITION] - self.mean[:, POSITION])[..., None]
        spread = self.covariance[:, ::2, ::2]
        known = self.spread_over_range() < RANGE_KNOWN
        square = (np.linalg.solve(spread[:, None] + spread, miss) * miss).sum(axis=(2, 3))
        same_emitter = (self._fit[:, None] == self._fit).all(axis=2)
        return (square < SAME_PATH) & (known[:, None] == known) & same_emitter

    def unlike(self, order: IntArray) -> IntArray:
        """The first `MOST_PATHS` in `order` that are not much like an earlier one."""
        miss = self.mean[:, None, POSITION] - self.mean[:, POSITION]
        precision = np.linalg.inv(self.covariance[:, ::2, ::2])
        alike = ((miss @ precision) * miss).sum(axis=2) < SAME_PATH / 2
        kept: list[int] = []
        for path in order[self._range()[order] < FARTHEST_M]:
            twins = np.array(kept, dtype=int)[alike[kept, path] & alike[path, kept]]
            if (
                len(kept) < MOST_PATHS
                and not (self._fit[twins] == self._fit[path]).all(axis=1).any()
            ):
                kept.append(path)
        return np.array(kept, dtype=int)

    def spread_over_range(self) -> FloatArray:
        """How poorly each position is known."""
        return np.sqrt(self.covariance[:, 0, 0] + self.covariance[:, 2, 2]) / self._range()

    def _range(self) -> FloatArray:
        return np.hypot(*(self.mean[:, POSITION] - self._reports.sensor_position[-1]).T) + 1

    def _look(self) -> None:
        self._miss, self._jacobian = bearing_model(
            self.mean[:, None], self._ahead, self._reports.sensor_position, self._reports.bearing
        )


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
        emitters = reports.emitter[one], reports.emitter[other]
        agree = (emitters[0] == emitters[1]) | (np.minimum(*emitters) < 0)
        good = agree & (heard.sensor[one] != heard.sensor[other]) & (np.minimum(ranges, beyond) > 1)
        good = np.flatnonzero(good & (ranges < FARTHEST_M))
        good = good[
            np.argsort(-np.minimum(reports.time[one], reports.time[other])[good], kind="stable")
        ]
        one, ranges = one[good[:MOST_SEEDS]], ranges[good[:MOST_SEEDS]]
    return reports.sensor_position[one] + ranges[:, None] * sight[one], reports.emitter[one]


def _cross(one: FloatArray, other: FloatArray) -> FloatArray:
    return one[:, 0] * other[:, 1] - one[:, 1] * other[:, 0]


def _mixture(
    shares: FloatArray, densities: FloatArray, rounds: int
) -> tuple[FloatArray, FloatArray]:
    """EM from each row of `shares`: the shares of the components, and the log-likelihoods."""
    for _ in range(rounds):
        shares = shares * ((1 / (shares @ densities + 1e-300)) @ densities.T) / densities.shape[1]
    return shares, np.log(shares @ densities + 1e-300).sum(axis=1)

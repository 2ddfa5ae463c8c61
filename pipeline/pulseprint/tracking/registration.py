"""The bearing, range and clock biases of sensors that give plots, from targets that they share.

Each sensor's recent plots of each track are fitted with a line, a *tracklet*, which owes nothing to
the other sensors. Two sensors' tracklets are matched as patterns, together with the biases that
would align them (Levedahl, "An explicit pattern matching assignment algorithm", Proc. SPIE 4728,
2002), so a bias may be far larger than a gate. All matches feed one least-squares problem.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from pulseprint.files.arrays import FloatArray, IntArray
from pulseprint.tracking.association import best_for_each
from pulseprint.tracking.height import FLYING_M_S, USUAL_HEIGHT_M, projected
from pulseprint.tracking.measurements import log_normal, outer
from pulseprint.tracking.rates import SMALLEST_AREA_M2
from pulseprint.tracking.sensors import CLOCK, SensorModel

# Of a bearing, a range and a clock: the bias of a sensor in good order, and of one that is not.
USUAL_BIAS, GROSS_BIAS = np.array([0.001, 5, 0.2]), np.array([np.radians(3), 200, 30])
TARGET_SIZE_M = 10.0  # by which two sensors may differ on where one target is
STEERING = 0.05  # by how much of its speed two tracklets' velocities may differ, besides noise
MEMORY_S = 3600.0
MOST_TRACKLETS, SEEDS = 40, 6
LEAST_EVIDENCE = 6.0  # nats, that a match is no coincidence
OUTLIER = 6.0  # the squared Mahalanobis distance at which a match counts half


@dataclass(frozen=True)
class Tracklets:
    """Lines through one sensor's plots, each given at its mean `time`."""

    track: IntArray
    time: FloatArray
    position: FloatArray
    covariance: FloatArray
    velocity: FloatArray
    velocity_covariance: FloatArray
    offset: FloatArray  # from the sensor; 0 unless it measures range and bearing
    height_square: FloatArray
    slope: FloatArray  # of the position with that


class Registration:
    """Keeps the normal equations of every sensor's three biases."""

    def __init__(self, sensors: Sequence[SensorModel]) -> None:
        self._sensors = sensors
        self._matrix, self._vector = np.zeros((3 * len(sensors),) * 2), np.zeros(3 * len(sensors))
        self._held = any(sensor.held for sensor in sensors)

    def learn(self, since: float, now: float) -> FloatArray:
        """Correct the sensors by their plots of some time. Returns the changes (sensors, 3)."""
        before = np.array([sensor.bias for sensor in self._sensors])
        if self._held:
            return np.zeros_like(before)
        lines = {i: _tracklets(s, since) for i, s in enumerate(self._sensors) if s.has_log}
        kept = np.exp((since - now) / MEMORY_S).clip(0.5)
        self._matrix, self._vector = kept * self._matrix, kept * self._vector
        for one, other in combinations(lines, 2):
            if found := _match(lines[one], lines[other]):
                at = np.r_[3 * one : 3 * one + 3, 3 * other : 3 * other + 3]
                self._matrix[np.ix_(at, at)] += found[0]
                self._vector[at] += found[1] + found[0] @ before.ravel()[at]
        if not self._matrix.any():
            return np.zeros_like(before)

        at = np.flatnonzero(self._matrix.diagonal())
        reference = at[at % 3 == CLOCK][0]
        self._sensors[reference // 3].spread[CLOCK] = 0
        at = at[at != reference]
        matrix, vector = self._matrix[np.ix_(at, at)], self._vector[at]
        variance = GROSS_BIAS[at % 3] ** 2
        spread = np.sqrt(np.linalg.inv(matrix + np.diag(1 / variance)).diagonal())
        # A Cauchy prior, by EM: a bias that the plots do not demand stays near zero.
        for _ in range(20):
            covariance = np.linalg.inv(matrix + np.diag(1 / variance))
            bias = covariance @ vector
            variance = (USUAL_BIAS[at % 3] ** 2 + bias**2 + covariance.diagonal()) / 2
        for index, value, deviation in zip(at, bias, spread, strict=True):
            sensor = self._sensors[index // 3]
            sensor.bias[index % 3], sensor.spread[index % 3] = value, deviation
        return np.array([sensor.bias for sensor in self._sensors]) - before


def bias_jacobian(offset: FloatArray, velocity: FloatArray) -> FloatArray:
    """How far (n, 2, 3) each bias moves the plots of targets at `offset` from the sensor."""
    sight = offset / (np.hypot(*offset.T)[:, None] + 1e-9)
    return np.stack([offset[:, ::-1] * [1, -1], sight, -velocity], axis=-1)


def _tracklets(sensor: SensorModel, since: float) -> Tracklets:
    raw, tracks, heights = sensor.logged()
    scan = sensor.corrected(0, raw)
    recent = scan.reports.time > since
    numbers, counts = np.unique(tracks[recent], return_counts=True)
    numbers, counts = numbers[counts >= 3], counts[counts >= 3]
    at = np.flatnonzero(recent & np.isin(tracks, numbers))
    group = np.searchsorted(numbers, tracks[at])
    plots, noises, slope = projected(scan, at, heights[at])
    shares = (group == np.arange(len(numbers))[:, None]) / counts[:, None]

    def mean(values: FloatArray) -> FloatArray:
        return np.tensordot(shares, values, 1)

    time, position = mean(scan.reports.time[at] - since), mean(plots)
    lag = (scan.reports.time[at] - since - time[group])[:, None]
    leverage = mean(lag**2) + 1e-6
    velocity = mean(lag * (plots - position[group])) / leverage
    scatter = mean(outer(plots - position[group] - lag * velocity[group]))
    covariance = (mean(noises) + scatter) / counts[:, None, None]
    ranged = ~np.isnan(scan.reports.range[at, None])
    offset = mean(np.where(ranged, plots - scan.reports.sensor_position[at], 0))
    lines = time, position, covariance, velocity, covariance / leverage[:, :, None]
    return Tracklets(numbers, *lines, offset, mean(heights[at]), mean(slope))


def _match(one: Tracklets, other: Tracklets) -> tuple[FloatArray, FloatArray] | None:
    """The normal equations of the two sensors' remaining biases, if their tracklets match."""
    if not len(one.track) or not len(other.track):
        return None
    apart = np.linalg.norm(one.position[:, None] - other.position, axis=2)
    some = np.argsort(apart.min(axis=1))[: 2 * MOST_TRACKLETS]
    some = some[:: 1 + len(some) // (MOST_TRACKLETS + 1)]
    nearest = np.argsort(apart[some], axis=1)[:, :16]
    a, b = np.repeat(some, nearest.shape[1]), nearest.ravel()

    velocity = (one.velocity[a] + other.velocity[b]) / 2
    speed, lag = np.hypot(*velocity.T), (one.time[a] - other.time[b])[:, None]
    unsteady = one.velocity_covariance[a] + other.velocity_covariance[b]
    unsteady += (STEERING * speed[:, None, None]) ** 2 * np.eye(2)
    miss = one.position[a] - other.position[b] - velocity * lag
    rise = (other.height_square[b] - one.height_square[a])[:, None]
    miss += np.maximum(rise, 0) * one.slope[a] + np.minimum(rise, 0) * other.slope[b]
    noise = one.covariance[a] + other.covariance[b] + unsteady * (1 + lag[..., None] ** 2)
    noise += TARGET_SIZE_M**2 * np.eye(2)
    noise += outer(
        (one.slope[a] - other.slope[b]) * (speed[:, None] > FLYING_M_S) * USUAL_HEIGHT_M**2
    )
    jacobians = bias_jacobian(one.offset[a], velocity), -bias_jacobian(other.offset[b], velocity)
    gross = np.tile(GROSS_BIAS, 2)
    jacobian = np.concatenate(jacobians, axis=2) * gross  # so that the biases' prior is N(0, I)
    weighted = np.linalg.solve(noise, jacobian).transpose(0, 2, 1)
    matrices, vectors = weighted @ jacobian, (weighted @ miss[..., None])[..., 0]
    pace = log_normal(one.velocity[a] - other.velocity[b], unsteady)

    def solved(pairs: IntArray) -> tuple[FloatArray, FloatArray]:
        covariance = np.linalg.inv(np.eye(6) + matrices[pairs].sum(axis=0))
        return covariance @ vectors[pairs].sum(axis=0), covariance

    def fit(bias: FloatArray, covariance: FloatArray) -> FloatArray:
        spread = noise + jacobian @ covariance @ jacobian.transpose(0, 2, 1)
        return log_normal(miss - jacobian @ bias, spread) + pace

    # A coincidence is as likely as the other tracklets around make it.
    loose = np.exp(fit(np.zeros(6), np.eye(6)))
    area = max(
        np.ptp(np.concatenate([one.position, other.position]), axis=0).prod(), SMALLEST_AREA_M2
    )
    anywhere = len(other.track) / (area * np.pi * (speed**2 + unsteady[:, 0, 0] + 25))
    chance = np.log(np.maximum(np.bincount(a, loose)[a] - loose, 0) + anywhere)

    def grown(pairs: IntArray) -> tuple[float, IntArray]:
        """Add the pairs that fit best, a few at a time. Returns the set's log-likelihood ratio."""
        for _ in range(6):
            gain = fit(*solved(pairs)) - chance
            best = best_for_each(a, gain, gain > 0)
            best = best[best_for_each(b[best], gain[best], gain[best] > 0)]
            pairs = best[np.argsort(-gain[best])[: 2 * len(pairs)]]
        bias, covariance = solved(pairs)
        gain = (fit(bias, 0 * covariance) - chance)[pairs].sum()
        return gain - bias @ bias / 2 + np.linalg.slogdet(covariance)[1] / 2, pairs

    seeds = [np.flatnonzero(one.track[a] == other.track[b])]
    if 2 * len(seeds[0]) <= min(len(some), len(other.track)):
        seeds += list(np.argsort(chance - np.log(loose + 1e-300))[:SEEDS, None])
    evidence, pairs = max(map(grown, seeds), key=lambda each: each[0])
    if evidence < LEAST_EVIDENCE:
        return None
    left = (miss - jacobian @ solved(pairs)[0])[pairs]
    worth = 1 / (
        1 + 2 * (log_normal(0 * left, noise[pairs]) - log_normal(left, noise[pairs])) / OUTLIER
    )
    return np.tensordot(worth, matrices[pairs], 1) / outer(gross), worth @ vectors[pairs] / gross

"""How pulses of one recording differ from each other, and what their mean is worth."""

from dataclasses import dataclass, replace

import numpy as np

from pulseprint.files.arrays import BoolArray, FloatArray, IntArray
from pulseprint.identification.fingerprint.measurements import (
    UNSEEN,
    Measurements,
    members,
    weighted_mean,
)

OUTLIER = 2.0
"""A pulse whose mean squared error passes this many variances is trusted less in a pool."""
LARGEST_ERROR = 5.0
PULSES_FOR_FIT = 20_000
PRIOR_PULSES = 10
CHANCE = 3.0
LEAST_VARIANCE = 0.05


@dataclass(frozen=True)
class Noise:
    """A pulse's error has covariance S `shape` S, with S² its own variances plus `floor`.

    The front end's variances follow SNR and length. `floor` is the jitter that no SNR removes, and
    `shape` corrects their scale and holds their correlations.
    """

    floor: FloatArray
    shape: FloatArray

    def pool(self, pulses: Measurements, groups: IntArray | None) -> Measurements:
        """Each group's weighted mean, with its S². Without groups each pulse stands alone."""
        if groups is None:
            return replace(pulses, variances=pulses.variances + self.floor)
        rows = members(groups)
        pooled = Measurements(*np.zeros((3, len(rows), len(self.floor))))
        scale = np.diag(self.shape)
        for index, group in enumerate(rows):
            one = pulses.take(group)
            seen, variances = one.seen, one.variances + self.floor
            trust = weights = seen / (variances + one.biases)
            for _ in range(2 if len(group) > 2 else 0):
                errors = (one.values - weighted_mean(one.values, weights)) ** 2 * trust / scale
                misfit = errors.sum(axis=1) / np.maximum(seen.sum(axis=1), 1)
                weights = trust / np.maximum(misfit / OUTLIER, 1)[:, None]
            shares = weights / (weights.sum(axis=0) + 1e-30)
            pooled.values[index] = np.sum(shares * one.values, axis=0)
            pooled.biases[index] = np.sum(shares * one.biases, axis=0)
            pooled.variances[index] = np.sum(shares**2 * variances, axis=0)
            pooled.variances[index, ~seen.any(axis=0)] = UNSEEN
        return pooled

    def errors(self, pooled: Measurements) -> FloatArray:
        """The variance of each value's noise and bias together."""
        return pooled.variances * np.diag(self.shape) + pooled.biases

    def covariance(self, pooled: Measurements, weights: FloatArray) -> FloatArray:
        """The covariance of the errors of a sum of rows, weighted feature by feature."""
        spread = weights * np.sqrt(pooled.variances) * pooled.seen
        return self.shape * (spread.T @ spread) + np.diag(np.sum(weights**2 * pooled.biases, 0))


def fit_noise(pulses: Measurements, recording: IntArray) -> Noise:
    """Moment estimates from each pulse's distance to the mean of its recording."""
    features = pulses.values.shape[1]
    stride = -(-len(pulses) // PULSES_FOR_FIT)
    rows = [group[:: min(stride, max(len(group) // 8, 1))] for group in members(recording)]
    pulses = pulses.take(np.concatenate(rows))
    group = np.repeat(np.arange(len(rows)), list(map(len, rows)))

    pooled = Noise(np.zeros(features), np.eye(features)).pool(pulses, group).take(group)
    freedom = np.maximum(1 - pooled.variances / pulses.variances, 0) * pulses.seen
    repeated = freedom > 0.1
    errors = (pulses.values - pooled.values) * repeated / np.sqrt(np.maximum(freedom, 0.1))
    floor = _floor(errors**2, pulses.variances, repeated)

    errors /= np.sqrt(pulses.variances + floor)
    count = repeated.sum(axis=0)
    limit = LARGEST_ERROR * np.sqrt(np.maximum(np.sum(errors**2, axis=0) / (count + 1), 1))
    errors = np.clip(errors, -limit, limit)
    scatter = errors.T @ errors + PRIOR_PULSES * np.eye(features)
    shape = scatter / np.sqrt(np.outer(count + PRIOR_PULSES, count + PRIOR_PULSES))
    return Noise(floor, _without_chance(shape, max(freedom.sum(axis=0).max(), 1)))


def _without_chance(covariance: FloatArray, samples: float) -> FloatArray:
    """Drop the correlations that chance would give, and keep what remains positive definite."""
    scale = np.sqrt(np.outer(np.diag(covariance), np.diag(covariance)))
    correlation = covariance / scale
    correlation[np.abs(correlation) < CHANCE / np.sqrt(samples)] = 0
    np.fill_diagonal(correlation, 1)
    variances, axes = np.linalg.eigh(correlation)
    least = len(variances) / (len(variances) + samples) + LEAST_VARIANCE
    return (axes * np.maximum(variances, least)) @ axes.T * scale


def _floor(squares: FloatArray, variances: FloatArray, repeated: BoolArray) -> FloatArray:
    """The excess of squared errors over stated variances, judged by the quietest pulses."""
    floor = np.zeros(squares.shape[1])
    for _ in range(4):
        expected = variances + floor
        excess = np.minimum(squares, LARGEST_ERROR**2 * expected) - variances
        floor = np.maximum(weighted_mean(excess, repeated / expected**2), 0)
    return floor

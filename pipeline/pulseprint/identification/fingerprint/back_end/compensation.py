"""Takes out what a change of intermediate frequency does to every emitter alike.

Retuning slides the harmonics along the slopes of filters. The slopes are learned within each
emitter, never between emitters, so frequency does not become a clue.
"""

from dataclasses import dataclass, replace

import numpy as np

from pulseprint.files.arrays import FloatArray, IntArray
from pulseprint.identification.fingerprint.measurements import Measurements, members, weighted_mean

SIGNIFICANT = 3.0
"""A slope is halved when it stands this many standard errors from zero."""
SMALLEST_RETUNING = 1e-3
LARGEST_GAIN_CHANGE = 0.1
FEWEST_DEGREES = 4


@dataclass(frozen=True)
class Compensation:
    """Each feature's slope, `slopes + gains × value`, and the span of frequencies that taught it.

    The frequency is the first column of measurements. A slope is followed for one more span on
    either side, and no further.
    """

    slopes: FloatArray
    gains: FloatArray
    span: FloatArray

    def apply(self, pulses: Measurements) -> Measurements:
        """The other columns, as they would be in the middle of the span."""
        rest = pulses.columns(slice(1, None))
        reach = 1.5 * np.ptp(self.span)
        retuning = np.clip(pulses.values[:, :1] - self.span.mean(), -reach, reach)
        retuning = (retuning * pulses.seen[:, :1]).astype(np.float32)
        slopes = self.slopes.astype(np.float32) + self.gains.astype(np.float32) * rest.values
        return replace(rest, values=rest.values - retuning * slopes)


def fit_compensation(pulses: Measurements, recording: IntArray, emitter: IntArray) -> Compensation:
    """Regress recordings' means on their frequencies, with an intercept for each emitter."""
    features = pulses.values.shape[1] - 1
    tuned = pulses.seen[:, 0]
    frequencies, means, precisions, owners = [], [], [], []
    for owner, rows in zip(emitter, members(recording), strict=True):
        if tuned[rows].mean() > 0.9:
            one = pulses.take(rows[tuned[rows]])
            trust = one.seen[:, 1:] / one.variances[:, 1:]
            frequencies.append(np.median(one.values[:, 0]))
            precisions.append(trust.sum(axis=0, dtype=float))
            means.append(weighted_mean(one.values[:, 1:], trust))
            owners.append(owner)
    freedom = len(owners) - len(set(owners)) - 2
    if freedom < FEWEST_DEGREES:
        return Compensation(np.zeros(features), np.zeros(features), np.zeros(2))

    weights = np.minimum(precisions, np.median(precisions, axis=0))
    x, y = np.outer(frequencies, np.ones(features)), np.array(means, float)
    levels = np.zeros_like(y)
    for rows in members(np.array(owners)):
        x[rows] -= weighted_mean(x[rows], weights[rows])
        levels[rows] = weighted_mean(y[rows], weights[rows])
    y -= levels
    span = np.quantile(frequencies, [0.02, 0.98]).astype(float)
    middle = weighted_mean(levels, weights * x**2)
    slopes = _slope(x, y, weights, freedom, SMALLEST_RETUNING)
    # A filter scales a harmonic, so a strong one slides faster than a weak one.
    gains = _slope(x * (levels - middle), y - slopes * x, weights, freedom, SMALLEST_RETUNING / 100)
    gains *= np.abs(gains) * np.ptp(span) < LARGEST_GAIN_CHANGE
    return Compensation(slopes - gains * middle, gains, span)


def _slope(
    x: FloatArray, y: FloatArray, weights: FloatArray, freedom: int, least_x: float
) -> FloatArray:
    """Each column's weighted regression through the origin, shrunk unless it is significant."""
    leverage = weighted_mean(x**2, weights) + least_x**2
    slopes = weighted_mean(x * y, weights) / leverage
    error = weighted_mean((y - slopes * x) ** 2, weights) / freedom / leverage
    return slopes**3 / (slopes**2 + SIGNIFICANT**2 * error + 1e-30)

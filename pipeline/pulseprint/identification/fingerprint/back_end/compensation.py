"""Takes out what a change of intermediate frequency does to every emitter alike.

Retuning slides the harmonics along the slopes of filters. The slopes are learned within each
emitter, never between emitters, so frequency does not become a clue.
"""

from dataclasses import dataclass

import numpy as np

from pulseprint.files.arrays import FloatArray, IntArray
from pulseprint.identification.fingerprint.measurements import Measurements, members

SIGNIFICANT = 4.0
"""A slope is halved when it stands this many standard errors from zero."""
SMALLEST_RETUNING = 1e-3
FEWEST_RECORDINGS = 4


@dataclass(frozen=True)
class Compensation:
    """Each feature's slope, and the range of frequencies over which it was learned.

    The frequency is the first column of measurements. A slope is followed for one more range's
    width on either side, and no further.
    """

    slopes: FloatArray
    span: FloatArray

    def apply(self, pulses: Measurements) -> Measurements:
        """The other columns, as they would be in the middle of the range."""
        low, high = self.span
        retuning = pulses.values[:, :1] - (low + high) / 2
        retuning = np.clip(retuning, 1.5 * (low - high), 1.5 * (high - low)) * pulses.seen[:, :1]
        shift = retuning.astype(np.float32) * self.slopes.astype(np.float32)
        return Measurements(
            pulses.values[:, 1:] - shift, pulses.variances[:, 1:], pulses.biases[:, 1:]
        )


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
            means.append(np.sum(trust * one.values[:, 1:], axis=0) / (precisions[-1] + 1e-30))
            owners.append(owner)
    freedom = len(owners) - len(set(owners)) - 1
    if freedom < FEWEST_RECORDINGS:
        return Compensation(np.zeros(features), np.zeros(2))

    weights = np.minimum(precisions, np.median(precisions, axis=0))
    x, y = np.array(frequencies, float)[:, None] * np.ones(features), np.array(means)
    for rows in members(np.array(owners)):
        shares = weights[rows] / (weights[rows].sum(axis=0) + 1e-30)
        x[rows] -= np.sum(shares * x[rows], axis=0)
        y[rows] -= np.sum(shares * y[rows], axis=0)
    leverage = np.sum(weights * (x**2 + SMALLEST_RETUNING**2), axis=0) + 1e-30
    slopes = np.sum(weights * x * y, axis=0) / leverage
    error = np.sum(weights * (y - slopes * x) ** 2, axis=0) / freedom / leverage
    slopes *= slopes**2 / (slopes**2 + SIGNIFICANT**2 * error + 1e-30)
    return Compensation(slopes, np.quantile(frequencies, [0.02, 0.98]).astype(float))

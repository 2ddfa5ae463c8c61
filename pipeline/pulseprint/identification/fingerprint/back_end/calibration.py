"""What recordings held out from fitting say about confidence and about strangers."""

from dataclasses import dataclass

import numpy as np
from scipy.special import log_softmax, stdtrit

from pulseprint.files.arrays import FloatArray, IntArray

POOL_SIZES = np.array([1, 4, 16, 64])
RATES = np.array([1e-4, 1e-3, 0.003, 0.01, 0.02, 0.03, 0.05, 0.07, 0.1, 0.15, 0.2, 0.3, 0.5])
WEIGHTS = np.geomspace(0.02, 2, 81)
PRIOR_RECORDINGS = 3
PRIOR_LOG_MISFIT = 0.0
PRIOR_LOG_SPREAD = 0.6
TAIL_RECORDINGS = 5


@dataclass(frozen=True)
class Trials:
    """Decisions on held-out recordings, a row each. `size` indexes `POOL_SIZES`."""

    size: IntArray
    recording: IntArray
    truth: IntArray
    log_ratio: FloatArray
    misfit: FloatArray

    @property
    def answer(self) -> IntArray:
        return np.argmax(self.log_ratio, axis=1)


@dataclass(frozen=True)
class Calibration:
    """For each of `POOL_SIZES`: a weight for log-likelihoods, and ln misfit at each of `RATES`."""

    weights: FloatArray
    limits: FloatArray

    def weight(self, pulses: IntArray) -> FloatArray:
        return np.interp(np.log(pulses), np.log(POOL_SIZES), self.weights)

    def limit(self, pulses: IntArray, false_rejection: float) -> FloatArray:
        """The misfit that this share of an enrolled emitter's recordings exceed."""
        if false_rejection == 0:
            return np.full(len(pulses), np.inf)
        limits = [np.interp(np.log(false_rejection), np.log(RATES), row) for row in self.limits]
        return np.exp(np.interp(np.log(pulses), np.log(POOL_SIZES), limits))


def calibrate(trials: Trials) -> Calibration:
    """With no trials of a size, the next smaller size stands in. With none at all, the prior."""
    weights, limits = [], []
    rows = np.zeros(0, int)
    for size in range(len(POOL_SIZES)):
        rows = np.flatnonzero(trials.size == size) if np.any(trials.size == size) else rows
        recordings = len(np.unique(trials.recording[rows]))
        weights.append(_weight(trials.log_ratio[rows], trials.truth[rows], recordings))
        limits.append(_limits(np.log(trials.misfit[rows]), recordings))
    return Calibration(np.array(weights), np.array(limits))


def _weight(log_ratio: FloatArray, truth: IntArray, recordings: int) -> float:
    """The most probable inverse temperature. Where no decision was close, that is one."""
    rows = np.arange(len(truth))
    worth = min(1.0, 4 * recordings / max(len(truth), 1))
    losses = [-log_softmax(weight * log_ratio, axis=1)[rows, truth].sum() for weight in WEIGHTS]
    return float(WEIGHTS[np.argmin(worth * np.array(losses) + 2 * np.log(WEIGHTS) ** 2)])


def _limits(log_misfit: FloatArray, recordings: int) -> FloatArray:
    """Quantiles where enough recordings lie beyond them, and a prediction interval further out."""
    count = recordings + PRIOR_RECORDINGS
    weights = np.full(len(log_misfit), recordings / max(len(log_misfit), 1))
    mean = (weights @ log_misfit + PRIOR_RECORDINGS * PRIOR_LOG_MISFIT) / count
    scatter = weights @ (log_misfit - mean) ** 2
    scatter += PRIOR_RECORDINGS * (PRIOR_LOG_SPREAD**2 + (PRIOR_LOG_MISFIT - mean) ** 2)
    limits = mean - stdtrit(count, RATES) * np.sqrt(scatter / count * (1 + 1 / count))
    counted = RATES * recordings >= TAIL_RECORDINGS
    if counted.any():
        measured = np.quantile(log_misfit, 1 - RATES[counted])
        limits += max(measured[0] - limits[counted][0], 0)
        limits[counted] = measured
    return limits

"""What recordings held out from fitting say about confidence and about strangers."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, log_softmax, ndtri, stdtrit

from pulseprint.files.arrays import FloatArray, IntArray

POOL_SIZES = np.array([1, 4, 16, 64])
RATES = np.array([1e-4, 1e-3, 0.003, 0.01, 0.02, 0.03, 0.05, 0.07, 0.1, 0.15, 0.2, 0.3, 0.5])
WEIGHTS = np.geomspace(0.02, 2, 81)
TAIL_RECORDINGS = 5
"""A quantile is counted rather than extrapolated once this many recordings lie beyond it."""

# What is assumed before any recording is held out, and how much that weighs. The misfit is like a
# scaled χ², whose cube root is near normal.
PRIOR_RECORDINGS = 3
PRIOR_DEGREES = 8
PRIOR_ROOT_SPREAD = 0.06
PRIOR_STRANGERS = 3
_DECILES = ndtri(np.arange(0.05, 1, 0.1))
PRIOR_KNOWN_MISFITS = (1 + PRIOR_ROOT_SPREAD * _DECILES) ** 3
PRIOR_STRANGER_MISFITS = 4 * np.exp(0.7 * _DECILES)


@dataclass(frozen=True)
class Trials:
    """Decisions on held-out recordings, a row each. `size` indexes `POOL_SIZES`.

    `log_likelihood` has a column an emitter. `misfit` is that of the likeliest one, and
    `stranger_misfit` that of the likeliest but the true one, as if that were not enrolled.
    """

    size: IntArray
    recording: IntArray
    truth: IntArray
    log_likelihood: FloatArray
    misfit: FloatArray
    stranger_misfit: FloatArray

    @property
    def answer(self) -> IntArray:
        return np.argmax(self.log_likelihood, axis=1)


@dataclass(frozen=True)
class Calibration:
    """For each of `POOL_SIZES`: what turns likelihoods and misfits into answers.

    `weights` scale log-likelihoods, and `limits` are the misfits exceeded at each of `RATES`.
    `odds` are the intercept and slope, in ln misfit, of the log-likelihood ratio of a stranger.
    """

    weights: FloatArray
    limits: FloatArray
    odds: FloatArray

    def weight(self, pulses: IntArray) -> FloatArray:
        return _at_size(pulses, self.weights)

    def limit(self, pulses: IntArray, false_rejection: float) -> FloatArray:
        """The misfit that this share of an enrolled emitter's recordings exceed."""
        if false_rejection == 0:
            return np.full(len(pulses), np.inf)
        limits = [np.interp(np.log(false_rejection), np.log(RATES), row) for row in self.limits]
        return _at_size(pulses, np.array(limits))

    def stranger_log_ratio(self, pulses: IntArray, misfit: FloatArray) -> FloatArray:
        intercept, slope = (_at_size(pulses, values) for values in self.odds.T)
        return intercept + slope * np.log(misfit)


def _at_size(pulses: IntArray, values: FloatArray) -> FloatArray:
    return np.interp(np.log(pulses), np.log(POOL_SIZES), values)


def calibrate(trials: Trials) -> Calibration:
    """With no trials of a size, the next smaller size stands in. With none at all, the prior."""
    known, stranger = trials.misfit, trials.stranger_misfit
    emitters = len(np.unique(trials.truth)) if trials.log_likelihood.shape[1] > 1 else 0
    weights, limits, odds = [], [], []
    rows = np.arange(len(trials.truth))
    for size in range(len(POOL_SIZES)):
        rows = np.flatnonzero(trials.size == size) if np.any(trials.size == size) else rows
        recordings = len(np.unique(trials.recording[rows]))
        weights.append(_weight(trials.log_likelihood[rows], trials.truth[rows], recordings))
        limits.append(_limits(known[rows], recordings))
        odds.append(
            _logistic(
                _with_prior(known[rows], recordings, PRIOR_KNOWN_MISFITS, PRIOR_RECORDINGS),
                _with_prior(stranger[rows], emitters, PRIOR_STRANGER_MISFITS, PRIOR_STRANGERS),
            )
        )
    return Calibration(np.array(weights), np.array(limits), np.array(odds))


def _weight(scores: FloatArray, truth: IntArray, recordings: int) -> float:
    """The most probable inverse temperature. Where no decision was close, that is one."""
    rows = np.arange(len(truth))
    worth = min(1.0, 4 * recordings / max(len(truth), 1))
    losses = [-log_softmax(weight * scores, axis=1)[rows, truth].sum() for weight in WEIGHTS]
    return float(WEIGHTS[np.argmin(worth * np.array(losses) + 2 * np.log(WEIGHTS) ** 2)])


def _with_prior(
    misfits: FloatArray, worth: int, prior: FloatArray, prior_worth: int
) -> tuple[FloatArray, FloatArray]:
    """Both samples as one, with shares that sum to one and follow what each is worth."""
    counts = [len(misfits), len(prior)]
    shares = np.repeat(np.array([worth, prior_worth]) / np.maximum(counts, 1), counts)
    return np.concatenate([misfits, prior]), shares / shares.sum()


def _limits(misfits: FloatArray, recordings: int) -> FloatArray:
    """Quantiles where enough recordings lie beyond them, and a prediction interval further out."""
    sample, shares = _with_prior(misfits, recordings, PRIOR_KNOWN_MISFITS, PRIOR_RECORDINGS)
    mean = shares @ np.cbrt(sample)
    variance = shares @ (np.cbrt(sample) - mean) ** 2 * (1 + 1 / (recordings + PRIOR_RECORDINGS))
    roots = mean - stdtrit(recordings + PRIOR_DEGREES, RATES) * np.sqrt(variance)
    counted = RATES * recordings >= TAIL_RECORDINGS
    if counted.any():
        measured = np.cbrt(np.quantile(misfits, 1 - RATES[counted]))
        roots += max(measured[0] - roots[counted][0], 0)
        roots[counted] = measured
    return roots**3


def _logistic(
    known: tuple[FloatArray, FloatArray], strangers: tuple[FloatArray, FloatArray]
) -> FloatArray:
    """The intercept and slope of a logistic regression on ln misfit, by Newton's method."""
    misfits, shares = np.concatenate([known, strangers], axis=1)
    design = np.column_stack([np.ones(len(misfits)), np.log(misfits)])
    is_stranger = np.arange(len(misfits)) >= len(known[0])
    line, ridge = np.zeros(2), 1e-4
    for _ in range(20):
        predicted = expit(design @ line)
        curvature = design.T * (shares * predicted * (1 - predicted)) @ design + ridge * np.eye(2)
        gradient = design.T @ (shares * (is_stranger - predicted)) - ridge * line
        line += np.linalg.solve(curvature, gradient)
    return line

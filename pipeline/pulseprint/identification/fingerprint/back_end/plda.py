"""Probabilistic linear discriminant analysis with a noise of its own for each pulse.

    pulse = mean + emitter + recording + noise

The three terms are independent and Gaussian. Pulses of one recording share its term, so pooling
them shrinks the noise alone: no number of them is worth more than one noiseless recording.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pulseprint.files.arrays import FloatArray, IntArray
from pulseprint.identification.fingerprint.back_end.noise import Noise
from pulseprint.identification.fingerprint.measurements import (
    UNSEEN,
    Measurements,
    members,
    weighted_mean,
)

FOLDS = 5
RECORDING_FLOOR = 5e-4
"""The least standard deviation between recordings: no measurement repeats better."""
PRIOR_RECORDINGS = 2.0
PRIOR_DRIFT = 0.003
PRIOR_SHARE = 0.01
"""Until recordings show otherwise, they differ by `PRIOR_DRIFT`, and by this share of the variance
between emitters."""
PRIOR_EMITTERS = 1.0
PRIOR_SPREAD = 0.02


@dataclass(frozen=True)
class Plda:
    """`between` is the covariance of the emitter term, and `within` that of the recording term."""

    mean: FloatArray
    between: FloatArray
    within: FloatArray
    noise: Noise

    def posterior(self, recordings: Measurements) -> tuple[FloatArray, FloatArray]:
        """The mean and covariance of an emitter's features, given its pooled recordings."""
        weights = _shares(recordings, np.diag(self.within), self.noise)
        unseen = ~recordings.seen.any(axis=0)
        error = self.within * (weights.T @ weights) + self.noise.covariance(recordings, weights)
        gain = np.linalg.solve(self.between + error + np.diag(UNSEEN * unseen), self.between).T
        offset = np.sum(weights * (recordings.values - self.mean), axis=0)
        covariance = self.between - gain @ self.between
        return self.mean + gain @ offset, (covariance + covariance.T) / 2


def fit_plda(
    recordings: Measurements,
    emitter: IntArray,
    noise: Noise,
    nuisance: Callable[[FloatArray], FloatArray],
) -> Plda:
    """Fit to pooled recordings, a row each, by weighted moments.

    `nuisance` maps the mean to a covariance by which recordings are known to differ, whether or not
    these ones do.
    """
    groups = members(emitter)
    owner = np.unique(emitter, return_inverse=True)[1]
    errors = noise.errors(recordings)
    drift = np.full(errors.shape[1], PRIOR_DRIFT**2)
    for _ in range(3):
        shares = np.zeros_like(errors)
        for rows in groups:
            shares[rows] = _shares(recordings.take(rows), drift, noise)
        centres = np.array([np.sum(shares[rows] * recordings.values[rows], 0) for rows in groups])
        freedom = (1 - shares) * recordings.seen
        deviations = (recordings.values - centres[owner]) / np.sqrt(np.maximum(freedom, 0.05))
        weights = freedom / (drift + errors) ** 2
        excess = weighted_mean(deviations**2 - errors, weights)
        drift = np.maximum(excess, RECORDING_FLOOR**2)

    known = np.array([recordings.seen[rows].any(axis=0) for rows in groups])
    emitters = known.sum(axis=0)
    mean = centres.sum(axis=0) / np.maximum(emitters, 1)
    offsets = (centres - mean) * known / np.sqrt(np.maximum(emitters - 1, 1))
    spread = np.sum(offsets**2, axis=0)

    weights = np.sqrt(weights / (weights.sum(axis=0) + 1e-30))
    within = _covariance(weights * deviations, owner, noise.covariance(recordings, weights))
    doubt = PRIOR_RECORDINGS / (PRIOR_RECORDINGS + freedom.sum(axis=0) ** 2)
    within += np.diag(RECORDING_FLOOR**2 + doubt * (PRIOR_DRIFT**2 + PRIOR_SHARE * spread))
    within += nuisance(mean)

    between = _covariance(offsets, np.arange(len(groups)), np.zeros_like(within))
    doubt = PRIOR_EMITTERS / (PRIOR_EMITTERS + np.maximum(emitters - 1, 0) ** 2)
    between += np.diag(doubt * (spread + PRIOR_SPREAD**2) + RECORDING_FLOOR**2)
    # Emitters may differ by as much as the biases could hide, and by anything where no one is seen.
    between += np.diag(np.sum(shares * recordings.biases, axis=0) / len(groups) + (emitters == 0))
    return Plda(mean, between, within, noise)


def _shares(recordings: Measurements, drift: FloatArray, noise: Noise) -> FloatArray:
    """Each recording's weight in its emitter's mean, feature by feature."""
    precision = recordings.seen / (drift + noise.errors(recordings))
    return precision / (precision.sum(axis=0) + 1e-30)


def _covariance(rows: FloatArray, owner: IntArray, noise: FloatArray) -> FloatArray:
    """The scatter of `rows` less `noise`, with cross-validated eigenvalues.

    A scatter of few rows overstates its large eigenvalues and has none in the directions that it
    missed. So the axes come from some emitters and the variances along them from the others, as in
    Lam's NERCOME estimator.
    """
    scale = np.sqrt(np.sum(rows**2, axis=0)) + RECORDING_FLOOR
    rows, noise = rows / scale, noise / np.outer(scale, scale)
    fold = owner % FOLDS
    total = np.zeros_like(noise)
    for held in np.unique(fold):
        kept, left = rows[fold != held], rows[fold == held]
        strengths, axes = np.linalg.eigh(kept.T @ kept)
        variances = np.sum((left @ axes) ** 2, axis=0)
        missed = strengths < 1e-9
        if missed.any():
            variances[missed] = variances[missed].mean()
        total += (axes * variances) @ axes.T
    variances, axes = np.linalg.eigh(total - noise)
    return (axes * np.maximum(variances, 0)) @ axes.T * np.outer(scale, scale)

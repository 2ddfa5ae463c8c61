"""Likelihoods of pooled measurements under enrolled emitters, and under an arbitrary one."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.linalg.blas import dtrsm
from scipy.linalg.lapack import dpotrf

from pulseprint.files.arrays import FloatArray, IntArray
from pulseprint.identification.fingerprint.back_end.plda import Plda
from pulseprint.identification.fingerprint.measurements import UNSEEN, Measurements, members

TAIL_DEGREES = 20.0
"""Past the expected distance, likelihoods have Student's tails: a wild pulse is weak evidence."""
SAME_COHORT = 0.3


@dataclass(frozen=True)
class Enrolled:
    """Each emitter's expected features, and the covariance of a new recording about them.

    Emitters that are known about equally well form a cohort and share a covariance, so that a row
    costs one factorisation for each cohort rather than for each emitter.
    """

    plda: Plda
    means: FloatArray
    cohorts: list[IntArray]
    covariances: list[FloatArray]


@dataclass(frozen=True)
class Comparison:
    """Shape (rows, emitters). `misfit` is near one for the right emitter, at any SNR."""

    log_ratio: FloatArray
    misfit: FloatArray


def enrol(plda: Plda, recordings: Measurements, emitter: IntArray) -> Enrolled:
    """One emitter for each distinct value of `emitter`, from its pooled recordings."""
    means, cohort, profiles, totals = [], [], [], []
    for rows in members(emitter):
        mean, covariance = plda.posterior(recordings.take(rows))
        covariance += plda.within
        profile = np.log(np.diag(covariance))
        gaps = [np.sqrt(np.mean((profile - other) ** 2)) for other in profiles]
        if not gaps or min(gaps) > SAME_COHORT:
            gaps.append(0.0)
            profiles.append(profile)
            totals.append(np.zeros_like(covariance))
        means.append(mean)
        cohort.append(np.argmin(gaps))
        totals[cohort[-1]] += covariance
    cohorts = members(np.array(cohort))
    covariances = [total / len(rows) for total, rows in zip(totals, cohorts, strict=True)]
    return Enrolled(plda, np.array(means), cohorts, covariances)


def log_likelihoods(enrolled: Enrolled, pooled: Measurements) -> FloatArray:
    """Shape (rows, emitters), up to a constant in each row."""
    distance, volume = np.zeros((2, len(pooled), len(enrolled.means)))
    for row, (values, noise) in enumerate(_rows(enrolled.plda, pooled)):
        for cohort, covariance in zip(enrolled.cohorts, enrolled.covariances, strict=True):
            root = _root(covariance + noise)
            distance[row, cohort] = _distances(root, values - enrolled.means[cohort])
            volume[row, cohort] = np.log(root.diagonal()).sum()
    return _student(distance, volume, pooled)


def compare(enrolled: Enrolled, pooled: Measurements) -> Comparison:
    """Log-likelihood ratios against an arbitrary emitter, and how badly each emitter fits.

    The misfit is the part of the squared distance that a different emitter would explain, over its
    expected value. Features in which emitters do not differ add nothing to it.
    """
    plda = enrolled.plda
    shape = (len(pooled), len(enrolled.means))
    distance, volume, misfit = np.zeros((3, *shape))
    anyone_distance, anyone_volume = np.zeros((2, len(pooled), 1))
    anyone = plda.between + plda.within
    for row, (values, noise) in enumerate(_rows(plda, pooled)):
        root = _root(anyone + noise)
        anyone_distance[row] = _distances(root, (values - plda.mean)[None])
        anyone_volume[row] = np.log(root.diagonal()).sum()
        for cohort, covariance in zip(enrolled.cohorts, enrolled.covariances, strict=True):
            errors = values - enrolled.means[cohort]
            root, wide = _root(covariance + noise), _root(covariance + noise + plda.between)
            distance[row, cohort] = _distances(root, errors)
            volume[row, cohort] = np.log(root.diagonal()).sum()
            expected = len(values) - _distances(wide, np.tril(root).T).sum()
            explained = distance[row, cohort] - _distances(wide, errors)
            misfit[row, cohort] = (np.maximum(explained, 0) + 1e-3) / (expected + 1e-3)
    log_ratio = _student(distance, volume, pooled) - _student(
        anyone_distance, anyone_volume, pooled
    )
    return Comparison(log_ratio, misfit)


def _rows(plda: Plda, pooled: Measurements) -> Iterator[tuple[FloatArray, FloatArray]]:
    """Each row's values and noise covariance. What it does not show is drowned in noise."""
    seen = pooled.seen
    spreads, diagonals = (
        np.sqrt(pooled.variances * seen, dtype=float),
        pooled.biases + UNSEEN * ~seen,
    )
    for values, spread, diagonal in zip(pooled.values, spreads, diagonals, strict=True):
        noise = plda.noise.shape * spread
        noise *= spread[:, None]
        noise.ravel()[:: len(spread) + 1] += diagonal
        yield values, noise


def _root(covariance: FloatArray) -> FloatArray:
    """The Cholesky factor, in the lower triangle. `covariance` is overwritten."""
    root, failed = dpotrf(covariance.T, lower=True, clean=False, overwrite_a=True)
    if failed:
        raise ValueError("the model's covariances are not positive definite")
    return root


def _distances(root: FloatArray, errors: FloatArray) -> FloatArray:
    """The squared Mahalanobis length of each row of `errors`."""
    whitened = dtrsm(1.0, root, errors.T, lower=True)
    return np.vecdot(whitened, whitened, axis=0)


def _student(distance: FloatArray, volume: FloatArray, pooled: Measurements) -> FloatArray:
    expected = pooled.seen.sum(axis=1, keepdims=True)
    excess, reach = np.maximum(distance - expected, 0), TAIL_DEGREES + expected
    return -volume - (distance - excess + reach * np.log1p(excess / reach)) / 2

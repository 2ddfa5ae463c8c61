"""Likelihoods of pooled measurements under enrolled emitters, and under an arbitrary one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg.blas import dtrsm
from scipy.linalg.lapack import dpotrf

from pulseprint.files.arrays import BoolArray, FloatArray, IntArray
from pulseprint.identification.fingerprint.back_end.plda import Plda
from pulseprint.identification.fingerprint.measurements import UNSEEN, Measurements, members

TAIL_DEGREES = 20.0
"""Past the expected distance, likelihoods have Student's tails: a wild pulse is weak evidence."""
SAME_COHORT = 0.3


@dataclass(frozen=True)
class Enrolled:
    """Each emitter's expected features, and the covariance of a new recording about them.

    Emitters that are known about equally well form a cohort and share a covariance, so that a row
    costs one factorisation for each cohort rather than for each emitter. `known` marks the
    features that each emitter has shown, and is None where all have shown the same.
    """

    plda: Plda
    means: FloatArray
    cohorts: list[IntArray]
    covariances: Sequence[FloatArray]
    known: BoolArray | None


@dataclass(frozen=True)
class Comparison:
    """Shape (rows, emitters). `misfit` is near one for the right emitter, at any SNR."""

    log_ratio: FloatArray
    misfit: FloatArray


def enrol(plda: Plda, recordings: Measurements, emitter: IntArray) -> Enrolled:
    """One emitter for each distinct value of `emitter`, from its pooled recordings."""
    means, cohort, totals = [], [], []
    profiles: list[FloatArray] = []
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
    known = np.array([recordings.take(rows).seen.any(axis=0) for rows in members(emitter)])
    uneven = np.any(known != known[0])
    return Enrolled(plda, np.array(means), cohorts, covariances, known if uneven else None)


def log_likelihoods(enrolled: Enrolled, pooled: Measurements) -> FloatArray:
    """Shape (rows, emitters), up to a constant in each row."""
    distance, volume = np.zeros((2, len(pooled), len(enrolled.means)))
    for row, (values, noise) in enumerate(_rows(enrolled.plda, pooled)):
        roots = [_root(covariance + noise) for covariance in enrolled.covariances]
        distance[row], volume[row] = _fit(enrolled, values, roots)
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
        anyone_distance[row] = _squares(root, (values - plda.mean)[None]).sum()
        anyone_volume[row] = np.log(root.diagonal()).sum()
        roots = [_root(covariance + noise) for covariance in enrolled.covariances]
        distance[row], volume[row] = _fit(enrolled, values, roots)
        for cohort, covariance, root in zip(
            enrolled.cohorts, enrolled.covariances, roots, strict=True
        ):
            errors, wide = values - enrolled.means[cohort], _root(covariance + noise + plda.between)
            expected = len(values) - _squares(wide, np.tril(root).T).sum()
            explained = np.sum(_squares(root, errors) - _squares(wide, errors), axis=1)
            misfit[row, cohort] = (np.maximum(explained, 0) + 1e-3) / (expected + 1e-3)
    log_ratio = _student(distance, volume, pooled) - _student(
        anyone_distance, anyone_volume, pooled
    )
    return Comparison(log_ratio, misfit)


def _fit(
    enrolled: Enrolled, values: FloatArray, roots: list[FloatArray]
) -> tuple[FloatArray, FloatArray]:
    """Each emitter's squared Mahalanobis distance, and half its covariance's log-determinant.

    Both are sums over features. In a feature that an emitter has never shown, it ties with the best
    emitter that has. Otherwise a long pulse would favour the emitters enrolled with long pulses.
    """
    terms = np.empty((2, *enrolled.means.shape))
    for cohort, root in zip(enrolled.cohorts, roots, strict=True):
        terms[0, cohort] = _squares(root, values - enrolled.means[cohort])
        terms[1, cohort] = np.log(root.diagonal())
    if enrolled.known is not None:
        cost = np.sum(terms[0] / 2 + terms[1], axis=1, keepdims=True)
        best = np.argmin(np.where(enrolled.known, cost, np.inf), axis=0)
        terms = np.where(enrolled.known, terms, terms[:, best, np.arange(len(values))][:, None])
    distance, volume = terms.sum(axis=2)
    return distance, volume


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


def _squares(root: FloatArray, errors: FloatArray) -> FloatArray:
    """The squares of the whitened `errors`. A row's sum is its squared Mahalanobis length."""
    return np.square(dtrsm(1.0, root, errors.T, lower=True).T)


def _student(distance: FloatArray, volume: FloatArray, pooled: Measurements) -> FloatArray:
    expected = pooled.seen.sum(axis=1, keepdims=True)
    excess, reach = np.maximum(distance - expected, 0), TAIL_DEGREES + expected
    return -volume - (distance - excess + reach * np.log1p(excess / reach)) / 2

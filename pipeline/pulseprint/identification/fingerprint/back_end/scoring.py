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
LEAST_DISTINCTNESS = 0.01


@dataclass(frozen=True)
class Enrolled:
    """Each emitter's expected features, and the covariance of a new recording about them.

    Emitters that are known about equally well form a cohort and share a covariance, so that a row
    costs one factorisation for each cohort rather than for each emitter. `known` marks the
    features that each emitter has shown, and is None where all have shown the same.
    """

    plda: Plda
    means: FloatArray
    cohort: IntArray
    covariances: Sequence[FloatArray]
    known: BoolArray | None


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
    covariances = [total / size for total, size in zip(totals, np.bincount(cohort), strict=True)]
    known = np.array([recordings.take(rows).seen.any(axis=0) for rows in members(emitter)])
    uneven = np.any(known != known[0])
    return Enrolled(plda, np.array(means), np.array(cohort), covariances, known if uneven else None)


def log_likelihoods(enrolled: Enrolled, pooled: Measurements) -> FloatArray:
    """Shape (rows, emitters), up to a constant in each row."""
    distance, volume = np.zeros((2, len(pooled), len(enrolled.means)))
    for row, (values, noise) in enumerate(_rows(enrolled.plda, pooled)):
        roots = [_root(covariance + noise) for covariance in enrolled.covariances]
        distance[row], volume[row] = _fit(enrolled, values, roots)
    return _student(distance, volume, pooled)


def log_ratios(enrolled: Enrolled, pooled: Measurements) -> FloatArray:
    """Shape (rows, emitters): log-likelihoods less that of an arbitrary emitter."""
    plda = enrolled.plda
    anyone = Enrolled(plda, plda.mean[None], np.zeros(1, int), [plda.between + plda.within], None)
    return log_likelihoods(enrolled, pooled) - log_likelihoods(anyone, pooled)


def misfits(enrolled: Enrolled, pooled: Measurements, emitter: IntArray) -> FloatArray:
    """How badly each row fits its `emitter`: near one for the right emitter, at any SNR."""
    misfit = np.zeros(len(pooled))
    for row, (values, noise) in enumerate(_rows(enrolled.plda, pooled)):
        covariance = enrolled.covariances[enrolled.cohort[emitter[row]]] + noise
        error = values - enrolled.means[emitter[row], None]
        misfit[row] = _misfit(enrolled.plda, covariance, error)[0]
    return misfit


def distinctness(enrolled: Enrolled) -> FloatArray:
    """Shape (emitters, emitters): the share of each pair's difference that is real.

    Identical emitters differ too, by the errors of their enrolment, and over a hundred features
    that looks like strong evidence. This is James and Stein's shrinkage for it.
    """
    plda, covariances = enrolled.plda, enrolled.covariances
    usual = np.average(covariances, axis=0, weights=np.bincount(enrolled.cohort))
    apart = [
        _misfit(plda, covariances[cohort] + usual - 2 * plda.within, enrolled.means - mean)
        for mean, cohort in zip(enrolled.means, enrolled.cohort, strict=True)
    ]
    return np.maximum(1 - 1 / np.array(apart), LEAST_DISTINCTNESS)


def _misfit(plda: Plda, covariance: FloatArray, errors: FloatArray) -> FloatArray:
    """The part of each squared distance that another emitter would explain, over its expectation.

    Features in which emitters do not differ add nothing to it. `covariance` is overwritten.
    """
    wide, root = _root(covariance + plda.between), _root(covariance)
    expected = len(root) - _squares(wide, np.tril(root).T).sum()
    explained = np.sum(_squares(root, errors) - _squares(wide, errors), axis=1)
    return (np.maximum(explained, 0) + 1e-3) / (expected + 1e-3)


def _fit(
    enrolled: Enrolled, values: FloatArray, roots: list[FloatArray]
) -> tuple[FloatArray, FloatArray]:
    """Each emitter's squared Mahalanobis distance, and half its covariance's log-determinant.

    Both are sums over features. In a feature that an emitter has never shown, it ties with the best
    emitter that has. Otherwise a long pulse would favour the emitters enrolled with long pulses.
    """
    terms = np.empty((2, *enrolled.means.shape))
    for number, root in enumerate(roots):
        cohort = enrolled.cohort == number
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

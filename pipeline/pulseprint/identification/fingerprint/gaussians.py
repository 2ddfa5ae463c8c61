"""Gaussian likelihoods in information form, exp(bᵀh - hᵀJh / 2), for stacks of any shape."""

from typing import NamedTuple

import numpy as np
from scipy.linalg.blas import dtrsm
from scipy.linalg.lapack import dtrtri

from pulseprint.files.arrays import FloatArray, IntArray

Normal = tuple[FloatArray, FloatArray]  # a mean and a covariance


class Message(NamedTuple):
    """J, of shape (..., terms, terms), and b, of shape (..., terms)."""

    precision: FloatArray
    linear: FloatArray

    def widened(self, covariance: FloatArray) -> "Message":
        """The likelihood of a mean about which h is drawn with this covariance."""
        both = np.concatenate([self.precision, self.linear[..., None]], axis=-1)
        both = np.linalg.solve(np.eye(len(covariance)) + self.precision @ covariance, both)
        return Message(both[..., :-1], both[..., -1])

    def summed(self, groups: list[IntArray]) -> "Message":
        """The product of the likelihoods in each group."""
        return Message(*(np.array([part[rows].sum(axis=0) for rows in groups]) for part in self))

    def posterior(self, mean: FloatArray, covariance: FloatArray) -> Normal:
        """The mean and covariance of h, from this likelihood and that prior."""
        after = np.linalg.solve(np.eye(len(mean)) + covariance @ self.precision, covariance)
        return mean + after @ (self.linear - self.precision @ mean), (after + after.T) / 2


class Whitener:
    """Makes rows of errors with this covariance white. `volume` is half its log determinant."""

    def __init__(self, covariance: FloatArray) -> None:
        self._upper = np.linalg.cholesky(covariance).T
        self.volume = float(np.log(np.diag(self._upper)).sum())

    def __call__(self, rows: FloatArray) -> FloatArray:
        return dtrsm(1.0, self._upper, rows.T, trans_a=True).T


def inverse_roots(covariances: FloatArray) -> FloatArray:
    """The inverse of each one's lower Cholesky factor."""
    return np.array([dtrtri(lower.T)[0].T for lower in np.linalg.cholesky(covariances)])


def root(covariance: FloatArray) -> FloatArray:
    """Orthogonal columns L, as few as will do, with L Lᵀ equal to the covariance."""
    variances, axes = np.linalg.eigh(covariance)
    kept = variances > 1e-10 * variances[-1]
    return axes[:, kept] * np.sqrt(variances[kept])


def mixture_weights(log_likelihoods: FloatArray, counts: FloatArray) -> FloatArray:
    """The weights of a mixture's components, the columns, by EM from prior pseudo-counts."""
    likelihoods = np.exp(log_likelihoods - log_likelihoods.max(axis=1, keepdims=True))
    weights = counts / counts.sum()
    for _ in range(50):
        shares = weights * np.sum(likelihoods / (likelihoods @ weights)[:, None], axis=0)
        weights = (counts + shares) / (counts + shares).sum()
    return weights

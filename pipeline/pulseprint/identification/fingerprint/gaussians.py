"""Gaussian likelihoods in information form, exp(bᵀh - hᵀJh / 2), for stacks of any shape."""

from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dtrtri

from pulseprint.files.arrays import FloatArray, IntArray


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

    def posterior(self, mean: FloatArray, covariance: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The mean and covariance of h, from this likelihood and that prior."""
        after = np.linalg.solve(np.eye(len(mean)) + covariance @ self.precision, covariance)
        return mean + after @ (self.linear - self.precision @ mean), (after + after.T) / 2


def inverse_root(covariance: FloatArray) -> FloatArray:
    """The inverse of the lower Cholesky factor, which makes errors white."""
    return dtrtri(np.linalg.cholesky(covariance), lower=True)[0]


def root(covariance: FloatArray) -> FloatArray:
    """A factor L with L Lᵀ equal to a covariance that may be singular."""
    variances, axes = np.linalg.eigh(covariance)
    return axes * np.sqrt(np.maximum(variances, 0))


def mixture_weights(log_likelihoods: FloatArray, counts: FloatArray) -> FloatArray:
    """The weights of a mixture's components, the columns, by EM from prior pseudo-counts."""
    likelihoods = np.exp(log_likelihoods - log_likelihoods.max(axis=1, keepdims=True))
    weights = counts / counts.sum()
    for _ in range(50):
        shares = weights * np.sum(likelihoods / (likelihoods @ weights)[:, None], axis=0)
        weights = (counts + shares) / (counts + shares).sum()
    return weights

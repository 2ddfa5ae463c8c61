"""Bayesian attribute estimates: equations 9 to 14 of the fusion paper, in logs."""

import numpy as np

from pulseprint.files.arrays import FloatArray


class TotalConflictError(ValueError):
    """The evidence rules out every hypothesis, so that no normalised result exists."""


def normalise(log_weights: FloatArray) -> FloatArray:
    """Log probabilities in proportion to the weights, along the last axis."""
    top = np.max(log_weights, axis=-1, keepdims=True)
    if np.isneginf(top).any():
        raise TotalConflictError("the evidence rules out every hypothesis")
    shifted = log_weights - top
    return shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True))


def update(log_prior: FloatArray, log_likelihood: FloatArray) -> FloatArray:
    """Log probabilities of an attribute's values after one measurement (equations 11 to 14).

    Both are (..., values). Measurements must be independent given the attribute: a quantity that
    is drawn once for a target, such as its length, needs the likelihood of their mean instead.
    """
    return normalise(log_prior + log_likelihood)

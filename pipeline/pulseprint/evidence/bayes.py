"""Bayesian attribute estimates: equations 9 to 14 of the fusion paper, in logs."""

import numpy as np

from pulseprint.files.arrays import FloatArray

LEAST_NATS = -600.0  # below the best, which keeps later logarithms and ratios finite


class TotalConflictError(ValueError):
    """The evidence rules out every hypothesis, so that no normalised result exists."""


def relative(log_weights: FloatArray) -> FloatArray:
    """Weights from their logarithms, scaled so that the largest of each row is 1 and none is 0."""
    return np.exp(np.maximum(log_weights - log_weights.max(axis=-1, keepdims=True), LEAST_NATS))


def normalised(log_weights: FloatArray) -> FloatArray:
    """Probabilities along the last axis, from logarithms of weights."""
    weights = relative(log_weights)
    return weights / weights.sum(axis=-1, keepdims=True)


def posterior(prior: FloatArray, log_likelihood: FloatArray) -> FloatArray:
    """Probabilities of an attribute's values after one measurement (equations 11 to 14).

    Both are (..., values). Measurements must be independent given the attribute: a quantity that
    is drawn once for a target, such as its length, needs the likelihood of their mean instead.
    """
    with np.errstate(divide="ignore"):
        log_weights = np.log(prior) + log_likelihood
    if np.isneginf(log_weights.max(axis=-1)).any():
        raise TotalConflictError("the evidence rules out every hypothesis")
    return normalised(log_weights)

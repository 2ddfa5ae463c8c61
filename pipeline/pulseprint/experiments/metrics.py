"""Scores and intervals that every experiment reports."""

from statistics import NormalDist

import numpy as np

from pulseprint.files.arrays import BoolArray, FloatArray, IntArray

Z_95 = NormalDist().inv_cdf(0.975)
CALIBRATION_BINS = 15
STUDY_COLUMNS = ["study", "setting", "method", "metric", "value", "ci_low", "ci_high"]


def wilson_interval(share: float, count: float) -> tuple[float, float]:
    """The 95% Wilson score interval of a share among `count` independent trials."""
    pull = Z_95**2 / count
    centre = (share + pull / 2) / (1 + pull)
    half = np.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    return max(0.0, float(centre - half)), min(1.0, float(centre + half))


def log_loss(probabilities: FloatArray, truth: IntArray) -> float:
    """Mean of -ln p(true class), with p floored at the float64 epsilon as scikit-learn does."""
    chosen = probabilities[np.arange(len(truth)), truth]
    return float(-np.log(np.maximum(chosen, np.finfo(float).eps)).mean())


def reliability(
    confidence: FloatArray, correct: BoolArray
) -> tuple[IntArray, FloatArray, FloatArray]:
    """Count, mean confidence and accuracy of each occupied bin, of 15 equal ones."""
    bins = np.minimum((confidence * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
    _, index, count = np.unique(bins, return_inverse=True, return_counts=True)
    return count, np.bincount(index, confidence) / count, np.bincount(index, correct) / count


def calibration_error(confidence: FloatArray, correct: BoolArray) -> float:
    """Expected calibration error of decisions, given the probability that each claimed."""
    count, claimed, achieved = reliability(confidence, correct)
    return float(np.average(np.abs(claimed - achieved), weights=count))

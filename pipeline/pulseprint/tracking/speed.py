"""A target's cruise speed, from a tracker's successive estimates of its velocity."""

import numpy as np

from pulseprint.files.arrays import FloatArray
from pulseprint.files.compiling import njit

CORRELATED_UPDATES = 4  # how many successive estimates are worth one independent one


@njit(cache=True, error_model="numpy")
def speed_estimate(mean: FloatArray, covariance: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Speed and its variance, from states (n, 6) and covariances (n, 6, 6).

    Error across the heading lengthens a velocity vector. Only half of its variance is taken off
    the square, since an IMM allows for manoeuvres that most targets are not making.
    """
    vx, vy = mean[:, 1], mean[:, 4]
    xx, xy, yy = covariance[:, 1, 1], covariance[:, 1, 4], covariance[:, 4, 4]
    square = vx**2 + vy**2
    along = (xx * vx**2 + 2 * xy * vx * vy + yy * vy**2) / (square + 1e-12)
    across = xx + yy - along
    return np.sqrt(np.maximum(square - across / 2, 0)), along + across**2 / (2 * (square + across))


def speed_sums(speed: FloatArray, variance: FloatArray) -> FloatArray:
    """What one estimate adds to a track's running sums (n, 3)."""
    return np.array([np.ones(len(speed)), 1 / variance, speed / variance]).T


def cruise_speed(sums: FloatArray) -> tuple[FloatArray, FloatArray]:
    """The precision-weighted mean speed and its variance, from sums of `speed_sums`.

    Successive estimates share most of their plots, so their errors do not average out as
    independent ones would.
    """
    count, precision, weighted = sums.T
    precision = precision + 1e-12
    return weighted / precision, count.clip(1, CORRELATED_UPDATES) / precision

"""Between what sensors measure and the tracker's plane: x east, y north, bearings from north."""

import numpy as np

from pulseprint.files.arrays import FloatArray


def wrap(angle_rad: FloatArray) -> FloatArray:
    """The same angle within [-π, π)."""
    return (angle_rad + np.pi) % (2 * np.pi) - np.pi


def bearing_of(offset: FloatArray) -> FloatArray:
    """The bearing in radians of (..., 2) offsets, clockwise from north."""
    return np.arctan2(offset[..., 0], offset[..., 1])


def unbiased_conversion(
    range_m: FloatArray,
    bearing_rad: FloatArray,
    range_noise_m: FloatArray | float,
    bearing_noise_rad: FloatArray | float,
) -> tuple[FloatArray, FloatArray]:
    """Offsets (n, 2) from the sensor and their covariances (n, 2, 2), free of bias.

    These are the fusion paper's equations 15 to 20, arranged along and across the line of sight.
    The covariance stays consistent where the linearised one is far too thin.
    """
    variance = bearing_noise_rad**2
    power = (range_m**2 + range_noise_m**2) / 2
    narrowing = np.expm1(-2 * variance)
    along = range_noise_m**2 + power * narrowing + np.expm1(variance) * range_m**2
    across = -power * narrowing
    sin, cos, excess = np.sin(bearing_rad), np.cos(bearing_rad), along - across
    xx, xy, yy = across + excess * sin**2, excess * sin * cos, across + excess * cos**2
    offsets = np.exp(variance / 2) * range_m * np.array([sin, cos])
    return offsets.T, np.array([[xx, xy], [xy, yy]]).T

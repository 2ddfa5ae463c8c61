"""What sensors measure, and the model of each measurement: h(x), its Jacobian H and its noise R.

A position, or a range with a bearing, is a *plot*, which is linear in the state once converted.
A bearing, a velocity and a range rate are *scalars*, linearised about the track as in an EKF.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from pulseprint.files.arrays import Array, FloatArray, IntArray
from pulseprint.tracking.conversion import bearing_of, wrap
from pulseprint.tracking.imm import POSITION, VELOCITY

DRIFT = 0.01  # the acceleration, over speed, that widens a straight prediction


@dataclass(frozen=True)
class Measurements:
    """A row a report, in SI units and radians. NaN is absent, or a noise that is not stated."""

    time: FloatArray
    sensor_position: FloatArray  # (n, 2)
    sensor_height: FloatArray
    position: FloatArray  # (n, 2)
    position_noise: FloatArray  # (n, 2)
    range: FloatArray
    range_noise: FloatArray
    slant: Array  # whether the range still holds the target's unknown height
    reduction_noise: FloatArray  # what reducing the range to the plane added to its error
    bearing: FloatArray
    bearing_noise: FloatArray
    altitude: FloatArray
    velocity: FloatArray  # (n, 2)
    velocity_noise: FloatArray
    range_rate: FloatArray
    range_rate_noise: FloatArray
    reported_id: Array  # the identity that the report claims, or ""
    emitter: IntArray  # a code for the emitter that was heard, or -1

    def __len__(self) -> int:
        return len(self.time)

    def take(self, rows: Array | slice) -> Self:
        """The reports that an index array, a mask or a slice picks."""
        return type(self)(*(column[rows] for column in vars(self).values()))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """All of `parts`, in order."""
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))


@dataclass(frozen=True)
class Scan:
    """Some reports of sensor number `sensor`, freed of its biases and with their noise filled in.

    `plots` (n, 2) and their covariances `noises` are those of targets on the surface.
    """

    sensor: int
    reports: Measurements
    plots: FloatArray
    noises: FloatArray

    def __len__(self) -> int:
        return len(self.plots)

    @property
    def cooperative(self) -> bool:
        """Whether the reports claim ids. Either all of them do, or none."""
        return bool(self.reports.reported_id[0])


def outer(vectors: FloatArray) -> FloatArray:
    """v vᵀ for each of (..., n) vectors."""
    return vectors[..., :, None] * vectors[..., None, :]


def normal(miss: FloatArray, variance: FloatArray) -> FloatArray:
    """N(miss; 0, variance)."""
    return np.exp(-np.minimum(miss**2 / (2 * variance), 300)) / np.sqrt(2 * np.pi * variance)


def log_normal(miss: FloatArray, covariance: FloatArray) -> FloatArray:
    """ln N(miss; 0, covariance), for (n, 2) and (n, 2, 2)."""
    (xx, xy), (_, yy), (x, y) = *covariance.transpose(1, 2, 0), miss.T
    determinant = xx * yy - xy**2
    square = (yy * x**2 - 2 * xy * x * y + xx * y**2) / determinant
    return -(square + np.log(determinant)) / 2 - np.log(2 * np.pi)


def bearing_model(
    mean: FloatArray, ahead_s: FloatArray, origins: FloatArray, bearings: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """The innovations of `bearings`, taken `ahead_s` after states (..., 6), and H (..., 6)."""
    ahead_s = ahead_s[..., None]
    offset = mean[..., POSITION] + mean[..., VELOCITY] * ahead_s - origins
    gradient = offset[..., ::-1] * [1, -1] / ((offset**2).sum(axis=-1, keepdims=True) + 1)
    jacobian = np.zeros((*offset.shape[:-1], 6))
    jacobian[..., POSITION], jacobian[..., VELOCITY] = gradient, gradient * ahead_s
    return wrap(bearings - bearing_of(offset)), jacobian


def bearing_innovation(
    mean: FloatArray,
    cov: FloatArray,
    ahead_s: FloatArray,
    origins: FloatArray,
    bearings: FloatArray,
) -> tuple[FloatArray, FloatArray]:
    """As `bearing_model`, with the variance H P Hᵀ of the tracks' own bearings in place of H."""
    miss, jacobian = bearing_model(mean, ahead_s, origins, bearings)
    variance = np.einsum("...i,...i", np.einsum("...ij,...j", cov, jacobian), jacobian)
    astray = DRIFT**2 * (mean[..., VELOCITY] ** 2).sum(axis=-1) * ahead_s**4
    return miss, variance + astray * (jacobian[..., POSITION] ** 2).sum(axis=-1)


def motion_scalars(scan: Scan, top_speed: float) -> tuple[FloatArray, FloatArray] | None:
    """Velocities and range rates as scalars (n, 3, 8), and their density if they are clutter's.

    A range rate is the target's own speed away from the sensor. None if the scan has neither.
    """
    reports = scan.reports
    if np.isnan(reports.velocity).all() and np.isnan(reports.range_rate).all():
        return None
    values = np.column_stack([reports.velocity, reports.range_rate])
    scalars = np.zeros((len(scan), 3, 8))
    scalars[:, 0, 1] = scalars[:, 1, 4] = 1
    sight = scan.plots - reports.sensor_position
    scalars[:, 2, 1:6:3] = sight / (np.hypot(*sight.T)[:, None] + 1e-9)
    scalars[..., 6] = values
    scalars[:, :2, 7] = reports.velocity_noise[:, None] ** 2
    scalars[:, 2, 7] = reports.range_rate_noise**2
    return scalars, (2.0 * top_speed) ** -np.isfinite(values).sum(axis=1)

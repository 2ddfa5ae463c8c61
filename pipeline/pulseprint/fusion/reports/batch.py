"""Reports of one sensor, as arrays."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from pulseprint.files.arrays import Array, BoolArray, FloatArray, IntArray

# What a report says of a quantity: a number and its noise, words, or each emitter's likelihood.
READING, STATEMENT, EMITTERS = "reading", "statement", "emitters"

Said = tuple[str, str]  # a quantity and a form


@dataclass(frozen=True)
class Reports:
    """A row a report, in SI units and radians, in the tracker's plane.

    A number is NaN where the report gives none, and a noise is NaN where none is stated. Heights
    count from the sensor's `surface_height`.
    """

    time: FloatArray
    row: IntArray  # in the sensor's table
    digest: Array  # equal for reports that say the same
    sensor_position: FloatArray  # (n, 2)
    sensor_height: FloatArray
    position: FloatArray  # (n, 2); never beside a range or a bearing
    position_noise: FloatArray  # (n, 2)
    range: FloatArray
    range_noise: FloatArray
    slant: BoolArray  # whether the range still includes a difference of height that is not known
    reduction_noise: FloatArray  # what the error of a known height adds to the range's noise
    bearing: FloatArray  # clockwise from the plane's y
    bearing_noise: FloatArray
    heading: FloatArray  # of the sensor's ship, where bearings were taken from its bow
    depression: FloatArray
    altitude: FloatArray  # of the target
    velocity: FloatArray  # (n, 2)
    velocity_noise: FloatArray
    range_rate: FloatArray
    range_rate_noise: FloatArray
    reported_id: Array  # the identity that the report claims, or ""
    emitter_name: Array  # the emitter that it names, or ""
    emitter: IntArray  # a number that stands for that name, or -1
    emitter_probability: FloatArray
    emitter_formerly: Array  # its earlier names, as a JSON list, or ""
    said: dict[Said, Array]  # features; rows are NaN, or None for statements, where it is silent

    def __len__(self) -> int:
        return len(self.time)

    @property
    def plot(self) -> FloatArray:
        """Where each report puts its target, (n, 2), with no correction for bias or height."""
        offset = self.range * np.array([np.sin(self.bearing), np.cos(self.bearing)])
        return np.where(np.isnan(self.position), self.sensor_position + offset.T, self.position)

    def take(self, rows: Array | slice) -> Self:
        """The reports that an index array, a mask or a slice picks."""
        arrays = {name: getattr(self, name)[rows] for name in _ARRAYS}
        return type(self)(**arrays, said={key: values[rows] for key, values in self.said.items()})

    def in_order(self) -> Self:
        """Sorted by time, in a way that does not depend on the order of arrival."""
        return self.take(np.lexsort((self.row, self.digest, self.plot[:, 0].round(), self.time)))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """All of `parts`, in order."""
        if len(parts) == 1:
            return parts[0]
        arrays = {name: np.concatenate([getattr(p, name) for p in parts]) for name in _ARRAYS}
        keys = sorted({key for part in parts for key in part.said})
        return cls(**arrays, said={key: _joined_said(parts, key) for key in keys})


_ARRAYS = [field.name for field in fields(Reports) if field.name != "said"]


def _joined_said(parts: Sequence[Reports], key: Said) -> Array:
    """What `parts` say of one thing, as wide as the widest of them."""
    shape = max(part.said[key].shape[1:] for part in parts if key in part.said)
    result = np.full((sum(map(len, parts)), *shape), None if key[1] == STATEMENT else np.nan)
    start = 0
    for part in parts:
        if key in part.said:
            result[start:][tuple(map(slice, part.said[key].shape))] = part.said[key]
        start += len(part)
    return result

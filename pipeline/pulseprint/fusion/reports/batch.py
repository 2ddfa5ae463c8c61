"""Reports of one sensor, as arrays."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from pulseprint.files.arrays import Array, FloatArray, IntArray
from pulseprint.tracking.measurements import Measurements

# What a report says of a quantity: a number and its noise, words, or each emitter's likelihood.
READING, STATEMENT, EMITTERS = "reading", "statement", "emitters"

Said = tuple[str, str]  # a quantity and a form


@dataclass(frozen=True)
class Reports(Measurements):
    """What a sensor measured, in the tracker's plane, with all else that its reports say.

    A position never stands beside a range or a bearing. Heights count from `surface_height`.
    """

    row: IntArray  # in the sensor's table
    digest: Array  # equal for reports that say the same
    emitter_name: Array  # what `emitter` stands for, or ""
    emitter_probability: FloatArray
    emitter_formerly: Array  # its earlier names, as a JSON list, or ""
    said: dict[Said, Array]  # features; rows are NaN, or None for statements, where it is silent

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

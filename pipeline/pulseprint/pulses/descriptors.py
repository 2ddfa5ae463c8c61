"""Pulse descriptor words: what is measured on each pulse."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

from pulseprint.files.arrays import Array, BoolArray, FloatArray, IntArray, TextArray


@dataclass(frozen=True)
class Descriptors:
    """A row a pulse.

    Edges lie at half amplitude. `toa_s` counts from the file's first sample, as `start` and `stop`
    do; `time_s` is on the recording's own clock, if it has one. `frequency_hz` is absolute if the
    tuning is known. `amplitude_db` is the mean power in the pulse, less the noise, against a full
    scale of 1. A `partial` pulse is cut by an end of its capture, and an `overlapped` one was
    recovered from a collision.
    """

    toa_s: FloatArray
    width_s: FloatArray
    frequency_hz: FloatArray
    bandwidth_hz: FloatArray
    amplitude_db: FloatArray
    snr_db: FloatArray
    modulation: TextArray
    clipped: BoolArray
    partial: BoolArray
    overlapped: BoolArray
    time_s: FloatArray
    channel: IntArray
    capture: IntArray
    start: IntArray
    stop: IntArray
    label: TextArray

    @classmethod
    def concatenate(cls, parts: Sequence["Descriptors"]) -> "Descriptors":
        return cls(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)))

    def __len__(self) -> int:
        return len(self.toa_s)

    def take(self, which: IntArray | BoolArray | slice) -> "Descriptors":
        return Descriptors(*(column[which] for column in self.columns().values()))

    def columns(self) -> dict[str, Array]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

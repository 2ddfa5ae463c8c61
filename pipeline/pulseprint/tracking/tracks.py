"""The table of tracks that the tracker keeps, and the scans that it takes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from pulseprint.files.arrays import Array, FloatArray, IntArray
from pulseprint.tracking.imm import ImmBank


@dataclass(frozen=True)
class Scan:
    """One look by sensor number `sensor`: plots (n, 2), their covariances, and their times."""

    sensor: int
    times: FloatArray
    plots: FloatArray
    noises: FloatArray


@dataclass
class Tracks:
    """A row a track. Each state is as of the track's own `time`, that of its last plot."""

    bank: ImmBank
    number: IntArray  # from 1, once confirmed; 0 before
    time: FloatArray
    first_time: FloatArray
    first_plot: FloatArray  # (tracks, 2)
    existence: FloatArray  # the probability that the track follows a real target
    hits: IntArray  # (tracks, sensors): how many plots each gave
    last_hit: FloatArray  # (tracks, sensors): when
    motion: FloatArray  # (tracks, motions): log-likelihoods of the plots so far, the best at 0

    def __len__(self) -> int:
        return len(self.time)

    def take(self, rows: Array) -> Self:
        """A copy of the tracks that an index array or a mask picks."""
        return type(self)(self.bank.take(rows), *(column[rows] for column in self._columns()))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """The tracks of all `parts`, in order."""
        columns = zip(*(part._columns() for part in parts), strict=True)
        return cls(ImmBank.joined([part.bank for part in parts]), *map(np.concatenate, columns))

    def motion_weights(self) -> FloatArray:
        """How probable each motion is, by the plots alone."""
        weights = np.exp(self.motion)
        return weights / weights.sum(axis=1, keepdims=True)

    def estimate(self, time: float) -> tuple[FloatArray, FloatArray]:
        """Means (tracks, 6) and covariances (tracks, 6, 6), predicted to `time`."""
        bank = self.bank.take(np.arange(len(self)))
        bank.predict(time - self.time)
        return bank.estimate(self.motion_weights())

    def _columns(self) -> list[Array]:
        return list(vars(self).values())[1:]

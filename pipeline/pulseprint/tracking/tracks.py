"""The table of tracks that the tracker keeps."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from pulseprint.files.arrays import Array, FloatArray, IntArray
from pulseprint.tracking.imm import POSITION, ImmBank
from pulseprint.tracking.measurements import outer

GRACE_S = 60.0  # for which a track that nothing vouches for may still take a report


@dataclass
class Tracks:
    """A row a track. Each state is as of the track's own `time`, that of its last update."""

    bank: ImmBank
    number: IntArray  # from 1, once confirmed; 0 before
    time: FloatArray
    first_time: FloatArray
    first_plot: FloatArray  # (tracks, 2)
    existence: FloatArray  # the probability that the track follows a real target
    located_until: FloatArray  # when its last plot will be too old to vouch for it
    heard_until: FloatArray  # and its last bearing
    hits: IntArray  # (tracks, sensors): how many reports each gave
    last_hit: FloatArray  # (tracks, sensors): when
    detections: FloatArray  # (tracks, sensors): recent plots
    looks: FloatArray  # (tracks, sensors): and the chances of one
    motion: FloatArray  # (tracks, motions): log-likelihoods of the plots so far, the best at 0
    emitter: IntArray  # the last that was clearly heard from it, or -1
    claim: Array  # the identity that its reports claim, or ""
    claim_until: FloatArray  # when the last of those will be too old to vouch for it
    height_square: FloatArray  # see `tracking.height`
    height_variance: FloatArray  # of that square
    sensitivity: FloatArray  # (tracks, 2): of the position to that square
    distinct: FloatArray  # see `tracking.extent`
    to_centre: FloatArray  # (tracks, 2): from the echo that it follows to the middle of the hull

    @classmethod
    def started(cls, bank: ImmBank, times: FloatArray, existence: FloatArray, sensors: int) -> Self:
        """Tracks with the states of `bank`, which no sensor has seen yet."""
        count = len(times)
        return cls(
            bank,
            number=np.zeros(count, dtype=int),
            time=times.copy(),
            first_time=times.copy(),
            first_plot=bank.means[:, 0, POSITION].copy(),
            existence=existence,
            located_until=np.full(count, -np.inf),
            heard_until=np.full(count, -np.inf),
            hits=np.zeros((count, sensors), dtype=int),
            last_hit=np.full((count, sensors), -np.inf),
            detections=np.zeros((count, sensors)),
            looks=np.zeros((count, sensors)),
            motion=np.zeros((count, len(bank.table.starts) - 1)),
            emitter=np.full(count, -1),
            claim=np.array([""], dtype=object).repeat(count),
            claim_until=np.full(count, -np.inf),
            height_square=np.zeros(count),
            height_variance=np.zeros(count),
            sensitivity=np.zeros((count, 2)),
            distinct=np.zeros(count),
            to_centre=np.zeros((count, 2)),
        )

    def __len__(self) -> int:
        return len(self.time)

    def take(self, rows: Array) -> Self:
        """A copy of the tracks that an index array or a mask picks."""
        rows = rows.nonzero()[0] if rows.dtype == bool else rows
        return type(self)(self.bank.take(rows), *[each.take(rows, 0) for each in self._columns()])

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """The tracks of all `parts`, in order."""
        columns = zip(*(part._columns() for part in parts), strict=True)
        return cls(ImmBank.joined([part.bank for part in parts]), *map(np.concatenate, columns))

    def put_states(self, rows: IntArray, bank: ImmBank, time: float) -> None:
        """Give some tracks the states of `bank`, which are as of `time`."""
        self.bank.means[rows], self.bank.covariances[rows] = bank.means, bank.covariances
        self.bank.probabilities[rows], self.time[rows] = bank.probabilities, time

    @property
    def until(self) -> FloatArray:
        """When no report will vouch for each track any more."""
        return np.maximum(self.located_until, self.heard_until)

    def height(self) -> FloatArray:
        """Each target's height, or NaN unless it is known to within about a fifth."""
        known = (self.height_variance > 0) & (
            self.height_variance < (0.4 * self.height_square) ** 2
        )
        return np.where(known, np.sqrt(self.height_square), np.nan)

    def motion_weights(self) -> FloatArray:
        """How probable each motion is, by the plots alone."""
        if self.motion.shape[1] == 1:
            return np.ones(self.motion.shape)
        weights = np.exp(self.motion)
        return weights / weights.sum(axis=1, keepdims=True)

    def estimate(self, time: float) -> tuple[FloatArray, FloatArray]:
        """Means (tracks, 6) and covariances (tracks, 6, 6), predicted to `time`."""
        weights, behind = self.motion_weights(), np.flatnonzero(self.time != time)
        (mean, covariance), bank = self.bank.estimate(weights), self.bank.take(behind)
        bank.predict(time - self.time[behind])
        mean[behind], covariance[behind] = bank.estimate(weights[behind])
        if self.height_variance.any():
            unknown = outer(self.sensitivity) * self.height_variance[:, None, None]
            covariance[:, POSITION, POSITION] += unknown
        return mean, covariance

    def _columns(self) -> list[Array]:
        return list(vars(self).values())[1:]

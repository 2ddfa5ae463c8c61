"""Whether a target that claims no identity is dark, or only unheard.

An honest ship is silent while its messages are lost, while the receiver is down, and while it is
out of reach. The reach is not known. Ships that are heard from afar speak for a long one, and
several silent ones beyond them for a short one, so it is inferred along with the share of ships
that are dark.
"""

import numpy as np

from pulseprint.evidence.bayes import relative
from pulseprint.files.arrays import FloatArray

SLOWEST_S = 180.0  # between the position reports of AIS, at most (ITU-R M.1371-5, table 1)
LOST = 0.1  # the chance that a ship under way goes unheard for one more such interval
AT_REST = 0.3  # what a second counts for if the ship lies still, and sends at that slowest rate
DARK = 0.03  # the share of ships that are dark, as a rule
DARK_SHARES, DARK_WEIGHTS = np.array([0.02, 0.1, 0.3]), np.array([0.6, 0.3, 0.1])  # in one scene
FREAK = 0.05  # the chance that a ship is heard from beyond the reach, as by ducting
MEMORY_S = 3600.0  # of how far ships were heard from

# A priori the reach is near the radio horizon of two masts, 40 km, within a factor of 2.5.
REACHES_M = np.geomspace(1e3, 5e5, 128)
_REACH_PRIOR = -0.5 * (np.log(REACHES_M / 4e4) / np.log(2.5)) ** 2


class Coverage:
    """When and how far claims are heard."""

    def __init__(self) -> None:
        self.listened_s = 0.0  # a clock that stands still while no claim comes
        self._time = -np.inf
        self._receivers: dict[int, tuple[float, FloatArray]] = {}
        self._farthest: dict[str, tuple[float, float]] = {}  # by claim: last time, and metres

    def hear(
        self, sensor: int, time: float, receiver: FloatArray, metres: dict[str, float]
    ) -> None:
        """Note claims, each with its distance from the `receiver`."""
        self.listened_s += np.clip(time - self._time, 0, SLOWEST_S / 6)
        self._time, self._receivers[sensor] = max(time, self._time), (time, receiver)
        for claim, distance in metres.items():
            self._farthest[claim] = time, max(distance, self._farthest.get(claim, (0, 0))[1])

    def distances(self, places: FloatArray) -> FloatArray:
        """From the nearest receiver that is working."""
        working = [at for time, at in self._receivers.values() if self._time - time < SLOWEST_S]
        return np.linalg.norm(places[:, None] - working, axis=2).min(axis=1)

    def forget(self, now: float) -> None:
        """Drop the ships that have long gone unheard."""
        self._farthest = {c: each for c, each in self._farthest.items() if now - each[0] < MEMORY_S}

    def dark(self, silence_s: FloatArray) -> FloatArray:
        """The probability that each silent track is dark and within reach.

        `silence_s` is (tracks, reaches): how long each has been silent within each of `REACHES_M`.
        """
        unheard = LOST ** np.maximum(silence_s / SLOWEST_S - 1, 0)  # if it is honest
        heard = np.sort([metres for _, metres in self._farthest.values()])
        within = np.searchsorted(heard, REACHES_M, side="right")
        shares = DARK_SHARES[:, None]
        scores = (
            np.log(DARK_WEIGHTS)[:, None] + _REACH_PRIOR + (len(heard) - within) * np.log(FREAK)
        )
        scores += len(heard) * np.log(1 - shares)
        scores += np.log(shares + (1 - shares) * unheard[:, None]).sum(axis=0)
        reach = relative(scores.ravel()).reshape(scores.shape).sum(axis=0)
        return DARK / (DARK + (1 - DARK) * unheard) @ (reach / reach.sum())

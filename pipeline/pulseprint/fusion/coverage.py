"""How far AIS is heard, and so whether a silent ship is dark or only unheard.

Reception is full out to some distance, and fades to nothing at the reach. Neither is known, so both
are inferred on a grid, along with the share of ships that are dark. Three things bear on them: how
far ships are heard from, how regularly their messages come at each distance, and which are silent.
"""

from functools import cache

import numpy as np

from pulseprint.evidence.bayes import relative
from pulseprint.files.arrays import FloatArray

SLOWEST_S = 180.0  # between the position reports of AIS, at most (ITU-R M.1371)
LOST = 0.1  # the chance that a ship in full reception goes unheard for one more such interval
DARK = 0.03  # the share of ships that are dark, as a rule
DARK_SHARES, DARK_WEIGHTS = np.array([0.02, 0.1, 0.3]), np.array([0.6, 0.3, 0.1])  # in one scene
FREAK = 0.05  # the chance that a ship is heard from beyond the reach, as by ducting
MEMORY_S = 3600.0

RINGS_M = np.geomspace(1e3, 3e5, 96)  # the outer edges of rings about the receiver
HORIZON_M, HORIZON_FACTOR = 4e4, 2.5  # a priori the reach is near the radio horizon of two masts
FADES = np.array([1e-6, 0.25, 0.5, 0.75])  # the share of the reach over which reception fades
RECEPTIONS = np.array([0.99, 0.9, 0.7, 0.4, 0.1])  # where it is full

# Two gaps in a row between a ship's messages are alike with the chance p / (2 - p), if each message
# comes with the chance p. That needs no knowledge of its interval, which changes with its speed.
ALIKE = 1.4  # a ratio
ALIKE_BY_LUCK = (ALIKE - 1) / (ALIKE + 1)  # for messages that come at random
PAIR_WORTH = 0.25  # of an independent trial, since pairs overlap and ships' transmitters differ


class Coverage:
    """What the claims of the last hour or so show."""

    def __init__(self) -> None:
        self._ships: dict[str, tuple[float, float, int]] = {}  # last time and gap, farthest ring
        self._pairs = np.zeros((2, len(RINGS_M)))  # of gaps that were unlike, and alike
        self._time = -np.inf

    def hear(self, claim: str, time: float, ring: int) -> None:
        """Note a claim from one of the rings."""
        last, before, farthest = self._ships.get(claim, (np.nan, np.nan, 0))
        if time - last < 1:  # one message, through two receivers
            return
        if before > 0:
            self._pairs[int(1 / ALIKE < (time - last) / before < ALIKE), ring] += PAIR_WORTH
        self._ships[claim] = time, time - last, max(ring, farthest)

    def gap_s(self, claim: str) -> float:
        """The time between a ship's last two messages, or NaN."""
        return self._ships.get(claim, (0, np.nan))[1]

    def forget(self, now: float) -> None:
        """Let the past fade."""
        self._ships = {c: each for c, each in self._ships.items() if now - each[0] < MEMORY_S}
        self._pairs *= np.exp(min(self._time - now, 0) / MEMORY_S) if self._time > -np.inf else 1
        self._time = now

    def dark(self, silence_s: FloatArray) -> FloatArray:
        """The probability that each silent track is dark, from its seconds in each ring."""
        prior, worth, regularity = _grid()
        unheard = LOST ** np.maximum(silence_s @ worth / SLOWEST_S - 1, 0)  # if it is honest
        farthest = np.bincount([each[2] for each in self._ships.values()], minlength=len(RINGS_M))
        scores = prior + np.log(FREAK) * (farthest @ (worth == 0))
        pairs = regularity @ self._pairs.ravel()
        scores = scores + np.logaddexp.reduce(pairs, axis=0)
        shares = DARK_SHARES[:, None]
        scores = scores + np.log(DARK_WEIGHTS)[:, None] + len(self._ships) * np.log(1 - shares)
        scores += np.log(shares + (1 - shares) * unheard[:, None]).sum(axis=0)
        weights = relative(scores.ravel()).reshape(scores.shape).sum(axis=0)
        return DARK / (DARK + (1 - DARK) * unheard) @ (weights / weights.sum())


@cache
def _grid() -> tuple[FloatArray, FloatArray, FloatArray]:
    """Three tables over the cases, each of which is a fade and a reach.

    They are the log-prior; what a silent second is worth, (rings, cases); and the log-chances of
    unlike and alike gaps, (receptions, cases, 2 × rings).
    """
    fade, reach = (each.ravel()[:, None] for each in np.meshgrid(FADES, RINGS_M * 1.001))
    heard = np.clip((1 - RINGS_M / reach) / fade, 0, 1)
    chance = RECEPTIONS[:, None, None] * heard
    alike = ALIKE_BY_LUCK + (1 - ALIKE_BY_LUCK) * chance / (2 - chance)
    return (
        -0.5 * (np.log(reach[:, 0] / HORIZON_M) / np.log(HORIZON_FACTOR)) ** 2,
        np.log(1 - (1 - LOST) * heard).T / np.log(LOST),
        np.log(np.concatenate([1 - alike, alike], axis=2)),
    )

"""Where AIS is heard, and so whether a silent ship is dark or only unheard.

Reception is full out to some distance, and fades to nothing at the reach. Land may also cast
shadows: sectors in which nothing is heard beyond some distance. All are inferred on grids, along
with the share of ships that are dark. Three things bear on them: where ships are heard from, how
regularly their messages come at each distance, and where they are silent.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache

import numpy as np

from pulseprint.evidence.bayes import normalised
from pulseprint.files.arrays import Array, FloatArray, IntArray
from pulseprint.tracking.conversion import bearing_of

SLOWEST_S = 180.0  # between the position reports of AIS, at most (ITU-R M.1371)
LOST = 0.1  # the chance that a ship in full reception goes unheard for one more such interval
DARK = 0.03  # the share of ships that are dark, as a rule
DARK_SHARES, DARK_WEIGHTS = np.array([0.02, 0.1, 0.3]), np.array([0.6, 0.3, 0.1])  # in one scene
FREAK = 0.05  # the chance that a ship is heard from where none should be, as by ducting
MEMORY_S = 3600.0

RINGS_M = np.geomspace(1e3, 3e5, 96)  # the outer edges of rings about the receiver
HORIZON_M, HORIZON_FACTOR = 4e4, 2.5  # a priori the reach is near the radio horizon of two masts
FADES = np.array([1e-6, 0.25, 0.5, 0.75])  # the share of the reach over which reception fades
RECEPTIONS = np.array([0.99, 0.9, 0.7, 0.4, 0.1])  # where it is full

SECTORS, BANDS_M = 72, RINGS_M[3::4]  # the cells that shadows are made of
WIDTHS = np.array([1, 2, 5, 10, 18])  # of a shadow in whole sectors; its edges lie in the next
SHADOWED = 0.01  # a priori, the share of what a radar sees at 10 km that lies in a shadow

# Two gaps in a row between a ship's messages are alike with the chance p / (2 - p), if each message
# comes with the chance p. That needs no knowledge of its interval, which changes with its speed.
ALIKE = 1.4  # a ratio
ALIKE_BY_LUCK = (ALIKE - 1) / (ALIKE + 1)  # for messages that come at random
PAIR_WORTH = 0.25  # of an independent trial, since pairs overlap and ships' transmitters differ


@dataclass
class Gap:
    """One track's silence: its seconds in each ring and in each cell, and the verdict on it."""

    track: int
    since: float
    until: float
    rings: FloatArray = field(default_factory=lambda: np.zeros(len(RINGS_M)))
    cells: FloatArray = field(default_factory=lambda: np.zeros(SECTORS * len(BANDS_M)))
    heard_again: bool = False
    dark: float = 0.0
    shadowed: float = 0.0
    alerted: float | None = None  # when


class Coverage:
    """What the claims of the last hour or so show."""

    def __init__(self) -> None:
        self._ships: dict[str, tuple[float, float, int]] = {}  # last time and gap, farthest ring
        self._visits: dict[tuple[str, int], float] = {}  # when each was last heard in each cell
        self._pairs = np.zeros((2, len(RINGS_M)))  # of gaps that were unlike, and alike
        self._time = -np.inf

    def hear(self, claim: str, time: float, ring: int, cell: int) -> float:
        """Note a claim. Returns the time between that ship's last two, or NaN."""
        last, before, farthest = self._ships.get(claim, (np.nan, np.nan, 0))
        if time - last < 1:  # one message, through two receivers
            return before
        if before > 0:
            self._pairs[int(1 / ALIKE < (time - last) / before < ALIKE), ring] += PAIR_WORTH
        self._ships[claim] = time, time - last, max(ring, farthest)
        self._visits[claim, cell] = time
        return time - last

    def judge(self, now: float, gaps: Sequence[Gap]) -> None:
        """Let the past fade, and give each gap its probabilities of `dark` and `shadowed`."""
        self._ships = {c: each for c, each in self._ships.items() if now - each[0] < MEMORY_S}
        self._visits = {key: time for key, time in self._visits.items() if now - time < MEMORY_S}
        self._pairs *= np.exp(min(self._time - now, 0) / MEMORY_S)
        self._time = now
        if not gaps:
            return
        # The share of dark ships in this scene bears only on those that have not been heard again.
        shares = np.where([[gap.heard_again] for gap in gaps], DARK, DARK_SHARES)[..., None]
        by_share = np.log(DARK_WEIGHTS) + len(self._ships) * np.log(1 - DARK_SHARES)
        unheard = self._by_reach(np.array([gap.rings for gap in gaps]), shares, by_share[:, None])
        self._by_shadows(gaps, unheard, shares, by_share[:, None])

    def _by_reach(self, rings: FloatArray, shares: FloatArray, by_share: FloatArray) -> FloatArray:
        """The chance of each gap, given its seconds in `rings`, for an honest ship in no shadow."""
        prior, worth, regularity = _grid()
        unheard = _unheard(rings @ worth / SLOWEST_S)
        farthest = np.bincount([each[2] for each in self._ships.values()], minlength=len(RINGS_M))
        scores = prior + by_share + np.log(FREAK) * (farthest @ (worth == 0))
        scores += np.logaddexp.reduce(regularity @ self._pairs.ravel(), axis=0)
        scores += np.log(shares + (1 - shares) * unheard[:, None]).sum(axis=0)
        dark = _dark(unheard) @ normalised(np.logaddexp.reduce(scores, axis=0))
        return np.clip(DARK / (1 - DARK) * (1 / dark - 1), 1e-12, 1)

    def _by_shadows(
        self, gaps: Sequence[Gap], unheard: FloatArray, shares: FloatArray, by_share: FloatArray
    ) -> None:
        """Weigh each shadow that touches a gap against there being none. Shadows seldom overlap."""
        visits = np.bincount([cell for _, cell in self._visits], minlength=len(gaps[0].cells))
        each = SHADOWED / (len(WIDTHS) * (WIDTHS + 2) * np.searchsorted(BANDS_M, 1e4))
        prior = np.log(each).repeat(len(visits) - SECTORS) + np.log(FREAK) * _in_shadows(visits, 0)
        alone = np.log(shares + (1 - shares) * unheard[:, None, None])
        without = by_share + alone.sum(axis=0)
        scores, touched = without + prior, []
        for gap, chance, share, before in zip(gaps, unheard, shares, alone, strict=True):
            hidden = _in_shadows(gap.cells / gap.cells.sum(), 1)
            at = np.flatnonzero(hidden > 1e-9)
            rest = _unheard((1 + np.log(chance) / np.log(LOST)) * (1 - hidden[at]))
            scores[:, at] += np.log(share + (1 - share) * rest) - before
            touched.append((at, np.append(chance, rest)))
        for gap, (at, chances) in zip(gaps, touched, strict=True):
            weights = normalised(np.logaddexp.reduce(np.hstack([without, scores[:, at]]), axis=0))
            gap.dark, gap.shadowed = float(_dark(chances) @ weights), 1 - weights[0]


def ring_of(metres: FloatArray) -> IntArray:
    """The ring of each distance from a receiver."""
    return np.searchsorted(RINGS_M[:-1], metres)


def cell_of(offsets: FloatArray) -> IntArray:
    """The cell of each offset (n, 2) from the receiver."""
    sector = (bearing_of(offsets) / (2 * np.pi) * SECTORS // 1).astype(int) % SECTORS
    return sector * len(BANDS_M) + np.searchsorted(BANDS_M[:-1], np.hypot(*offsets.T))


def _unheard(intervals: FloatArray) -> FloatArray:
    return LOST ** np.maximum(intervals - 1, 0)


def _dark(unheard: FloatArray) -> FloatArray:
    return DARK / (DARK + (1 - DARK) * unheard)


def _in_shadows(by_cell: Array, edge: int) -> FloatArray:
    """For each shadow, by width, first sector and nearest band: the sum of its cells.

    That is of the cells wholly within it if `edge` is 0, and of all that it touches if 1.
    """
    beyond = by_cell.reshape(SECTORS, -1)[:, ::-1].cumsum(axis=1)[:, ::-1]
    before = np.vstack([0 * beyond[:1], beyond, beyond]).cumsum(axis=0)
    first = np.arange(SECTORS) + 1 - edge
    sums = before[first + WIDTHS[:, None] + 2 * edge] - before[first]
    return sums[..., 1 - edge : len(BANDS_M) - edge].ravel()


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

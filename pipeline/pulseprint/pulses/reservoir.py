"""A bounded sample of the cuts of any number of pulses."""

import numpy as np

from pulseprint.files.arrays import FloatArray, IntArray
from pulseprint.pulses.batch import Pulses
from pulseprint.pulses.descriptors import Descriptors
from pulseprint.pulses.runs import GOLDEN

KEPT_SAMPLES = 1 << 22
KEPT_PULSES = 1 << 12


class Reservoir:
    """Keeps cuts spread over time, with equal room for each width, carrier and strength.

    Each pulse draws a lot, and each kind keeps its lowest lots: a stratified bottom-k sample. So a
    rare radar beside a busy one, or the one pass of a beam, is not crowded out.
    """

    def __init__(self) -> None:
        self._cuts: list[Pulses] = []
        self._rows: list[IntArray] = []
        self._strata: list[FloatArray] = []
        self._seen, self._used = 0, 0.0

    def add(self, cuts: Pulses, pulses: Descriptors) -> None:
        octave = np.floor(np.log2(cuts.lengths))
        strength = np.where(pulses.clipped, -9, pulses.snr_db // 10)
        band = pulses.frequency_hz // (cuts.sample_rate_hz / 16)
        self._cuts.append(cuts)
        self._rows.append(self._seen + np.arange(len(cuts)))
        self._strata.append((band * 64 + octave) * 64 + strength)
        self._seen += len(cuts)
        self._used += _room(cuts.lengths).sum()
        if self._used > 2:
            self._thin()

    def sample(self) -> tuple[Pulses, IntArray]:
        """The cuts that are kept, and their rows among all that were added."""
        if self._used > 1:
            self._thin()
        return Pulses.concatenate(self._cuts), np.concatenate(self._rows)

    def _thin(self) -> None:
        rows, strata = np.concatenate(self._rows), np.concatenate(self._strata)
        room = _room(np.concatenate([cuts.lengths for cuts in self._cuts]))
        order = np.lexsort((rows * GOLDEN % 1, strata))
        place = np.arange(len(order)) - np.searchsorted(strata[order], strata[order])
        order = order[np.argsort(place * room[order], kind="stable")]
        kept = np.zeros(len(rows), bool)
        kept[order] = np.cumsum(room[order]) - room[order] < 1
        shares = np.split(kept, np.cumsum([len(cuts) for cuts in self._cuts])[:-1])
        self._cuts = [Pulses.concatenate(list(map(Pulses.take, self._cuts, shares)))]
        self._rows, self._strata, self._used = [rows[kept]], [strata[kept]], room[kept].sum()


def _room(lengths: IntArray) -> FloatArray:
    """The share of the reservoir that each cut takes."""
    return np.maximum(1 / KEPT_PULSES, lengths / KEPT_SAMPLES)

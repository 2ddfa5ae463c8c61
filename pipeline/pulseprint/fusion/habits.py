"""What the fusion centre learns of one sensor's features and bearings as it runs."""

import numpy as np

from pulseprint.files.arrays import FloatArray, IntArray
from pulseprint.fusion.reports.batch import Reports

LEAST_UNTRACKED = 0.03
REMEMBERED_REPORTS = 500
FEW_STEPS = 5
CLEARLY_PLACED = 0.9  # the share of a bearing's density that makes it one track's


class Habits:
    """How many of a sensor's reports are of no track."""

    def __init__(self) -> None:
        self._strays = self._rounds = self._count = 0.0
        self._time = -np.inf

    @property
    def untracked(self) -> float:
        """Reports from things that have no track, for each report from one thing that has."""
        return max(self._strays / (self._rounds + 1), LEAST_UNTRACKED)

    def learn_bearings(
        self, reports: Reports, density: FloatArray, tentative: FloatArray, numbers: IntArray
    ) -> IntArray:
        """Learn from reports by their bearings alone, each when it is first tried.

        `density` is that of each report from the tracks `numbers`, as (tracks, reports), and
        `tentative` is its sum over the tracks that are not confirmed. Returns the track that each
        new report is clearly of, or 0.
        """
        fresh = reports.time > self._time
        self._time = max(self._time, reports.time[-1])
        explained = density.sum(axis=0) + tentative
        given = explained[fresh & ~np.isnan(reports.bearing)]
        kept = min(REMEMBERED_REPORTS / (self._count + 1), 1)
        # Only what is far from every track counts as a stray, and not a poor bearing.
        strays = 1 - _tracked(given, LEAST_UNTRACKED)
        rounds = _tracked(given, self.untracked) / len(numbers)
        self._strays = kept * self._strays + strays.sum()
        self._rounds = kept * self._rounds + rounds.sum()
        self._count = kept * self._count + len(given)
        clear = fresh & (density.max(axis=0) > CLEARLY_PLACED * explained + LEAST_UNTRACKED)
        return numbers[density.argmax(axis=0)] * clear


def _tracked(density: FloatArray, untracked: float) -> FloatArray:
    """The probability that a bearing is some track's, given its density from all of them."""
    return density / (density + untracked / (2 * np.pi))

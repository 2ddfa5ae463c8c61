"""What the fusion centre learns of one sensor's features and bearings as it runs."""

from dataclasses import dataclass, field, replace

import numpy as np

from pulseprint.files.arrays import FloatArray, IntArray
from pulseprint.fusion.attributes import Measured
from pulseprint.fusion.hypotheses import Hypotheses
from pulseprint.fusion.reports.batch import READING, Reports

LEAST_UNTRACKED = 0.03
REMEMBERED_REPORTS = 500
FEW_STEPS = 5
CLEARLY_PLACED = 0.9  # the share of a bearing's density that makes it one track's


@dataclass
class Scatter:
    """The noise of a quantity, from the steps between successive readings on one track."""

    tracks: IntArray = field(default_factory=lambda: np.empty(0, dtype=int))
    latest: FloatArray = field(default_factory=lambda: np.empty(0))
    steps: FloatArray = field(default_factory=lambda: np.empty(0))

    @property
    def noise(self) -> float:
        """The standard deviation, erring high while steps are few; 0 before any."""
        count = max(len(self.steps), 1)
        return float(self.steps.sum() / count * np.sqrt(np.pi) / 2 * (1 + FEW_STEPS / count))

    def learn(self, tracks: IntArray, readings: FloatArray, current: IntArray) -> None:
        """Take readings in time order, and forget the tracks that are not `current`."""
        tracks, readings = np.append(self.tracks, tracks), np.append(self.latest, readings)
        order = np.argsort(tracks, kind="stable")
        tracks, readings = tracks[order], readings[order]
        last = np.diff(tracks, append=-1) != 0
        steps = np.abs(np.diff(readings))[~last[:-1]]
        self.steps = np.append(self.steps, steps)[-REMEMBERED_REPORTS:]
        last &= np.isin(tracks, current)
        self.tracks, self.latest = tracks[last], readings[last]


class Habits:
    """How many of a sensor's reports are of no track, and the noise that it does not state.

    That noise is the scatter of its readings, and at least the spread of a class.
    """

    def __init__(self, hypotheses: Hypotheses) -> None:
        models = {name: quantity.model for name, quantity in hypotheses.quantities.items()}
        self._spreads = {
            name: m.usual_spread for name, m in models.items() if isinstance(m, Measured)
        }
        self._scatter = {name: Scatter() for name in self._spreads}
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
        given = explained[fresh & ~np.isnan(reports["bearing"])]
        kept = min(REMEMBERED_REPORTS / (self._count + 1), 1)
        # Only what is far from every track counts as a stray, and not a poor bearing.
        strays = 1 - _tracked(given, LEAST_UNTRACKED)
        rounds = _tracked(given, self.untracked) / len(numbers)
        self._strays = kept * self._strays + strays.sum()
        self._rounds = kept * self._rounds + rounds.sum()
        self._count = kept * self._count + len(given)
        clear = fresh & (density.max(axis=0) > CLEARLY_PLACED * explained + LEAST_UNTRACKED)
        return numbers[density.argmax(axis=0)] * clear

    def learn_noise(self, reports: Reports, tracks: IntArray, current: IntArray) -> list[str]:
        """Learn from readings of no stated noise, given each report's track, or 0.

        Returns the quantities whose first steps show that their earlier readings were overrated.
        """
        overrated = []
        for name, (readings, noise) in _readings(reports).items():
            if (rows := (tracks > 0) & ~np.isnan(readings) & np.isnan(noise)).any():
                scatter, before = self._scatter[name], self._noise(name)
                early = len(scatter.steps) < FEW_STEPS
                scatter.learn(tracks[rows], readings[rows], current)
                if early and self._noise(name) > 1.5 * before:
                    overrated.append(name)
        return overrated

    def with_noise(self, reports: Reports) -> Reports:
        """The reports, with a noise wherever none is stated."""
        said = dict(reports.said)
        for name, (readings, noise) in _readings(reports).items():
            if name in self._spreads:
                noise = np.where(np.isnan(noise), self._noise(name), noise)
                said[name, READING] = np.column_stack([readings, noise])
        return replace(reports, said=said)

    def _noise(self, name: str) -> float:
        return max(self._spreads[name], self._scatter[name].noise)


def _tracked(density: FloatArray, untracked: float) -> FloatArray:
    """The probability that a bearing is some track's, given its density from all of them."""
    return density / (density + untracked / (2 * np.pi))


def _readings(reports: Reports) -> dict[str, FloatArray]:
    return {name: said.T for (name, form), said in reports.said.items() if form == READING}

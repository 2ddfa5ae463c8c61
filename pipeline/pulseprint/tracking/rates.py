"""How often a sensor reports a target, and how often it reports something else.

All is counted by the second, so reports may be cut into batches anywhere. A sensor that revisits a
target every T seconds and detects it with probability P leaves it unseen for t seconds with
probability (1 - P)^(t / T). T is measured between the hits of tracks.
"""

from collections import deque

import numpy as np

from pulseprint.files.arrays import FloatArray, IntArray
from pulseprint.tracking.association import neighbour_squares

NEIGHBOURS = 12  # of a plot, whose spread gives the density of clutter there
REMEMBERED_REPORTS, REMEMBERED_BATCHES = 500, 200
SMALLEST_AREA_M2 = 1e7  # assumed to be watched, while too few plots have shown it
ARRIVALS_HZ = 0.05  # new targets
PRESENT_AT_START = 0.15  # the share of the first look's plots that is expected to be targets
MOST_AT_START = 30  # and their number, since many more plots mean heavy clutter
USUAL_DETECTION, DETECTION_WEIGHT = 0.9, 20.0  # the prior, and how many looks it is worth
MEMORY = 0.98  # kept of the counts from one look to the next
PATIENCE = 12  # a sensor that has missed a target so often no longer covers it
REVISITS_S = (2.0, 15.0)  # from a fast marine radar's turn to a slow en-route radar's
FIRST_WINDOW_S = 0.4  # of a batch, until the revisit time is measured
FEW_GAPS, ENOUGH_GAPS = 2, 30
LEAST_UNTRACKED = 0.03


class PlotRates:
    """The rates of a sensor's plots. A stated revisit time or detection probability is kept."""

    def __init__(self, revisit_s: float | None = None, detection: float | None = None) -> None:
        self._stated_revisit_s, self._stated_detection = revisit_s, detection
        self.measured_s = revisit_s  # the revisit time, once it is known
        self._gaps_s: FloatArray = np.empty(0)
        self._gap_time = -np.inf
        self._strays: deque[tuple[float, FloatArray]] = deque(maxlen=REMEMBERED_BATCHES)
        self._hits_and_looks: FloatArray = np.zeros(2)
        self._count = 0
        self._time = np.nan
        self._watched_s = self._looks = self._step_s = 0.0
        self.silence_s = 0.0  # before the latest batch

    @property
    def revisit_s(self) -> float:
        """Until it is measured, all the plots so far count as one look, which rules out none."""
        longest = max(REVISITS_S[1], REMEMBERED_REPORTS * self._watched_s / (self._count + 1))
        return self.measured_s or min(max(self._watched_s, REVISITS_S[0]), longest)

    @property
    def window_s(self) -> float:
        """The longest batch in which no target should be seen twice."""
        return 0.9 * self.measured_s if self.measured_s else FIRST_WINDOW_S

    @property
    def patience_s(self) -> float:
        """How long a plot vouches for its target."""
        return PATIENCE * self.revisit_s

    @property
    def detection(self) -> float:
        """The probability that a look gives a plot of a target that it covers."""
        hits, looks = self._hits_and_looks
        estimate = (hits + USUAL_DETECTION * DETECTION_WEIGHT) / (looks + DETECTION_WEIGHT)
        return self._stated_detection or min(max(estimate, 0.2), 0.97)

    @property
    def clutter_hz(self) -> float:
        """Plots that no track explains."""
        span_s = max(sum(step for step, _ in self._strays), self.revisit_s)
        return sum(len(plots) for _, plots in self._strays) / span_s

    @property
    def target_share(self) -> float:
        """The probability that a plot which no track explains is a new target."""
        steady = ARRIVALS_HZ / (self.clutter_hz + 3 * ARRIVALS_HZ) * (self._looks > 0)
        present = min(PRESENT_AT_START, MOST_AT_START * (self._looks + 1) / max(self._count, 1))
        return min(steady + present * 0.3**self._looks, 0.5)

    def begin(self, time: float, count: int) -> float:
        """Note a batch of `count` plots that ends at `time`. Returns the looks that it stands for.

        A sensor that reports nothing at all may be off, so a long silence counts as one look.
        """
        first = not self._count
        self.silence_s = 0.0 if first else max(time - self._time, 1e-6)
        unsure = not self._stated_revisit_s and len(self._gaps_s) < ENOUGH_GAPS
        if unsure and len(self._gaps_s) and time - self._gap_time > self.patience_s:
            self.measured_s, self._gaps_s = None, np.empty(0)  # false tracks may have given it
        self._time, self._count = time, self._count + count
        self._watched_s += min(self.silence_s, self.patience_s)
        looks = self.silence_s / self.revisit_s if 0 < self.silence_s < 2.5 * self.revisit_s else 1
        self._step_s, self._looks = looks * self.revisit_s, self._looks + looks * (not first)
        return looks

    def density(self, plots: FloatArray, wanted: IntArray) -> FloatArray:
        """Plots of no track, a look and square metre, around the `wanted` ones of a batch's."""
        strays = np.concatenate([each for _, each in self._strays]) if self._strays else plots
        looks = max(sum(step for step, _ in self._strays) / self.revisit_s, 1)
        if len(strays) <= NEIGHBOURS:
            area = np.ptp(np.concatenate([strays, plots]), axis=0).max() ** 2
            return np.full(len(wanted), (len(strays) + 1) / looks / max(area, SMALLEST_AREA_M2))
        squares, needed = np.zeros(len(plots)), np.bincount(wanted, minlength=len(plots)) > 0
        squares[needed] = neighbour_squares(
            plots[needed], strays[strays[:, 0].argsort()], NEIGHBOURS
        )
        return (NEIGHBOURS - 1) / (looks * np.pi * (squares[wanted] + 1))

    def end(self, strays: FloatArray, hits: float, looks: float, gaps_s: FloatArray) -> None:
        """Learn from the plots of no track, and from tracks' hits and the gaps between them."""
        if self.measured_s:
            kept = MEMORY ** (self._step_s / self.measured_s)
            self._hits_and_looks = kept * self._hits_and_looks + (hits, looks)
        self._strays.append((self._step_s, strays))
        count = sum(len(each) for _, each in self._strays)
        span_s = sum(step for step, _ in self._strays)
        while count > REMEMBERED_REPORTS and span_s - self._strays[0][0] > 1.9 * self.revisit_s:
            step, oldest = self._strays.popleft()
            count, span_s = count - len(oldest), span_s - step
        gaps_s = gaps_s[np.isfinite(gaps_s) & (gaps_s > 0)]
        if len(gaps_s) and not self._stated_revisit_s:
            self._gaps_s, self._gap_time = np.append(self._gaps_s, gaps_s)[-200:], self._time
            if len(self._gaps_s) >= FEW_GAPS:
                # A miss makes a gap of several revisits, so the shortest common gap is one.
                gaps = np.sort(self._gaps_s)
                usual = gaps[np.abs(gaps / gaps[len(gaps) // 6] - 1) < 0.3]
                self.measured_s = float(usual[len(usual) // 2])


class BearingRates:
    """The rates of a sensor's bearings, which each target sends as a Poisson process."""

    def __init__(self) -> None:
        self._recent: FloatArray = np.empty((3, 0))  # each report's density, tracks and seconds
        self.target_hz = 1 / REVISITS_S[1]  # of reports from one target
        self.untracked = LEAST_UNTRACKED  # reports from things with no track, for each of those
        self.time = -np.inf  # of the latest report that was counted

    def learn(self, time: float, density: FloatArray, tracks: int) -> float:
        """Count reports up to `time`, given each one's density from all the `tracks`.

        Returns the seconds that they stand for. Recent reports are shared between tracks and strays
        by EM. The more are strays, the more are kept, or the few others would give a rough rate.
        """
        step_s = min(time - self.time, PATIENCE / self.target_hz) if self.time > -np.inf else 0.0
        fresh = np.broadcast_arrays(density, tracks, step_s / len(density))
        kept = int(REMEMBERED_REPORTS * min(1 + self.untracked / tracks, 10))
        self._recent = np.hstack([self._recent[:, -kept:], fresh])
        densities, counts, seconds = self._recent
        for _ in range(3):
            own = densities / (densities + self.untracked / (2 * np.pi))
            each = (own / counts).sum() + 0.5  # Jeffreys' prior
            self.untracked = max(float((1 - own).sum() / each), LEAST_UNTRACKED)
        self.target_hz, self.time = float(each / (seconds.sum() + REVISITS_S[1] / 2)), time
        return step_s

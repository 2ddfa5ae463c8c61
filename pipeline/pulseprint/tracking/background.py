"""What the tracker learns of one sensor as it runs: its clutter, and how often it detects."""

from collections import deque

import numpy as np
from scipy.spatial import KDTree

from pulseprint.files.arrays import FloatArray, IntArray

NEIGHBOURS = 12  # of a plot, whose spread gives the density of clutter there
REMEMBERED_PLOTS, REMEMBERED_SCANS = 500, 100
SMALLEST_AREA_M2 = 1e7  # assumed to be watched, while too few plots have shown it
ARRIVALS = 0.1  # new targets a scan
PRESENT_AT_START = 0.15  # the share of the first scan's plots that is expected to be targets
MOST_AT_START = 30  # and their number, since many more plots mean heavy clutter
USUAL_DETECTION, DETECTION_WEIGHT = 0.9, 20.0  # the prior, and how many looks it is worth
MEMORY = 0.98  # kept of the counts from one scan to the next
REMEMBERED_GAPS = 8
PATIENCE_SCANS = 12  # a sensor that has missed a target so often no longer covers it


class Background:
    """Estimates from a sensor's recent scans. A stated `detection` probability is kept."""

    def __init__(self, detection: float | None = None) -> None:
        self._stated_detection = detection
        self._strays: deque[FloatArray] = deque(maxlen=REMEMBERED_SCANS)
        self._scans = self._first_count = 0
        self._hits_and_looks = np.zeros(2)
        self._time = np.nan
        self._gaps_s: deque[float] = deque(maxlen=REMEMBERED_GAPS)
        self.periods_passed = 1.0  # since the scan before; more after a silence
        self.patience_s = np.inf

    @property
    def detection(self) -> float:
        """The probability that a scan has a plot of a target that it covers."""
        hits, looks = self._hits_and_looks
        estimate = (hits + USUAL_DETECTION * DETECTION_WEIGHT) / (looks + DETECTION_WEIGHT)
        return self._stated_detection or float(np.clip(estimate, 0.2, 0.97))

    @property
    def target_share(self) -> float:
        """The probability that a plot which no track explains is a new target."""
        strays = sum(map(len, self._strays)) / max(len(self._strays), 1)
        steady = ARRIVALS / (strays + 3 * ARRIVALS) * (self._scans > 0)
        present = min(PRESENT_AT_START, MOST_AT_START / self._first_count)
        return min(steady + present * 0.3**self._scans, 0.5)

    def begin_scan(self, time: float, count: int) -> None:
        """Note the time since the last scan, and the number of plots."""
        self._first_count = self._first_count or count
        gap = time - self._time
        if gap > 0:
            self._gaps_s.append(gap)
            period_s = sorted(self._gaps_s)[-2:][0]  # the longest may be a silence
            self.periods_passed = max(gap / period_s, 1.0)
            self.patience_s = PATIENCE_SCANS * period_s + gap
        self._time = time

    def density(self, plots: FloatArray, wanted: IntArray) -> FloatArray:
        """Plots of no track, a scan and square metre, around the `wanted` ones of a scan's."""
        strays = np.concatenate(self._strays) if self._strays else plots
        scans = max(len(self._strays), 1)
        if len(strays) <= NEIGHBOURS:
            area = np.ptp(np.concatenate([strays, plots]), axis=0).max() ** 2
            return np.full(len(wanted), (len(strays) + 1) / scans / max(area, SMALLEST_AREA_M2))
        tree = KDTree(strays, leafsize=32, balanced_tree=False, compact_nodes=False)
        reach, needed = np.zeros(len(plots)), np.bincount(wanted, minlength=len(plots)) > 0
        reach[needed] = tree.query(plots[needed], [NEIGHBOURS])[0][:, 0]
        return (NEIGHBOURS - 1) / (scans * np.pi * (reach[wanted] ** 2 + 1))

    def end_scan(self, strays: FloatArray, hits: float, looks: float) -> None:
        """Learn from the plots that no track explained, and from confirmed tracks' detections."""
        self._scans += 1
        self._hits_and_looks = MEMORY * self._hits_and_looks + (hits, looks)
        self._strays.append(strays)
        while len(self._strays) > 2 and sum(map(len, self._strays)) > REMEMBERED_PLOTS:
            self._strays.popleft()

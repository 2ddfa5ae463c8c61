"""Finds a sensor's scans in the times of its plots."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from pulseprint.files.arrays import FloatArray

SAMPLE_PLOTS = 8192
NEIGHBOURS = 6
SIGNIFICANCE = 3.0  # standard deviations by which a period must stand out
COHERENCE = 0.25  # how well plots must keep in step with a period to fix its phase


@dataclass(frozen=True)
class ScanClock:
    """Scans of `period_s`, one of which begins at `start_s`. With no period, a time is a scan."""

    period_s: float | None = None
    start_s: float = 0.0

    def end_of(self, time: float) -> float:
        """The last moment of the scan that holds `time`."""
        if self.period_s is None:
            return time
        scan = np.floor((time - self.start_s) / self.period_s + 1e-5)
        return max(time, float(self.start_s + (scan + 1 - 1e-5) * self.period_s))


def infer_clock(
    times: FloatArray, plots: FloatArray, bearings: FloatArray, period_s: float | None = None
) -> ScanClock:
    """The clock of plots in time order, given their `period_s` if that is known.

    Plots that are close in space are mostly one target on successive scans, so the time between
    them is the period. `bearings` may be NaN; otherwise they show where an antenna starts a turn.
    """
    known = period_s is not None
    period_s = period_s or _revisit_time(times[:SAMPLE_PLOTS], plots[:SAMPLE_PLOTS])
    if period_s is None:
        return ScanClock()
    elapsed, turn = times - times[0], np.exp(-1j * np.nan_to_num(bearings))
    # Clockwise or anticlockwise turns begin at north; bursts are parted half a period from theirs.
    rhythms = [(np.ones(len(times)), 0.5)] + [(turn, 0.0), (turn.conj(), 0.0)] * _all_round(turn)
    fits = [(*_keep_step(elapsed, phase, period_s, known), shift) for phase, shift in rhythms]
    coherence, period, shift = max(fits, key=lambda fit: abs(fit[0]))
    if abs(coherence) < COHERENCE + 3 / np.sqrt(len(times)):
        return ScanClock(period_s, times[0])
    return ScanClock(period, times[0] + period * (np.angle(coherence) / (2 * np.pi) + shift))


def _all_round(turn: FloatArray) -> bool:
    return bool(abs(turn.mean()) < 0.9)


def _revisit_time(times: FloatArray, plots: FloatArray) -> float | None:
    """Roughly the scan period, or None if each distinct time is a scan of its own."""
    distinct, tick = np.unique(times, return_inverse=True)
    if len(distinct) <= NEIGHBOURS:
        return None
    others = KDTree(plots).query(plots, NEIGHBOURS + 1)[1]
    ticks = np.abs(tick[others] - tick[:, None])
    counts = np.bincount(ticks[ticks > 0], minlength=2)
    if counts[1] >= 0.75 * counts.max():
        return None
    lags = np.sort(np.abs(times[others] - times[:, None])[ticks > 0])
    trials = np.geomspace(lags[0], lags[-1], 400)
    ends = np.searchsorted(lags, trials[:, None] * [0.4, 0.7, 0.85, 1.15])
    before, near = ends[:, 1] - ends[:, 0], ends[:, 3] - ends[:, 2]
    score = (near - before) / np.sqrt(2 * (near + before + 1))  # each pair is seen from both ends
    if score.max() < SIGNIFICANCE:
        return None
    best = np.argmax(score >= 0.8 * score.max())  # multiples of the period may score as well
    period = float(np.median(lags[(lags >= 0.7 * trials[best]) & (lags <= 1.5 * trials[best])]))
    return None if np.median(np.diff(distinct)) > 0.6 * period else period


def _keep_step(
    elapsed: FloatArray, phase: FloatArray, period_s: float, known: bool
) -> tuple[complex, float]:
    """The mean of `phase` × exp(2πi t / period) at the period near `period_s` that is best.

    The search looks ever further ahead, with ever finer steps.
    """
    frequency, span = 1 / period_s, 4 * period_s
    while True:
        count = int(np.searchsorted(elapsed, span, side="right"))
        some = slice(0, count, 1 + count // 2048)
        trials = frequency + (np.zeros(1) if known else np.linspace(-0.5, 0.5, 33) / span)
        means = np.exp(2j * np.pi * trials[:, None] * elapsed[some]) @ phase[some]
        best = np.abs(means).argmax()
        frequency = trials[best]
        if span >= 8 * elapsed[-1]:
            return means[best] / len(phase[some]), float(1 / frequency)
        span *= 3

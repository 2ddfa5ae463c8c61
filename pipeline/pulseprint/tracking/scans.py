"""Finds a sensor's scans in the times of its plots."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from pulseprint.files.arrays import BoolArray, FloatArray

SAMPLE_PLOTS = 8192
FEW_PLOTS = 100  # among more than these, each at its own time, the best period is taken anyway
NEIGHBOURS = 6
SIGNIFICANCE = 3.0  # standard deviations by which a period must stand out
FAR_SPANS = 10  # times that lie so many spans of the others away from them may be mistyped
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


def far_from_the_rest(times: FloatArray) -> BoolArray:
    """Which of some times lie so far from most that they may be mistyped."""
    early, late = np.quantile(times, [0.1, 0.9])
    reach = FAR_SPANS * (late - early) or np.inf
    return (times < early - reach) | (times > late + reach)


def infer_clock(
    times: FloatArray, plots: FloatArray, bearings: FloatArray, period_s: float | None = None
) -> ScanClock:
    """The clock of plots in time order, given their `period_s` if that is known.

    Plots that are close in space are mostly one target on successive scans, so the time between
    them is the period. `bearings` may be NaN; otherwise they show where an antenna starts a turn.
    """
    usual = ~far_from_the_rest(times)
    times, plots, bearings = times[usual], plots[usual], bearings[usual]
    known, elapsed = period_s is not None, times - times[0]
    found = _revisits(elapsed[:SAMPLE_PLOTS], plots[:SAMPLE_PLOTS])
    period_s = period_s or (found and found[0])
    if not period_s:
        return ScanClock()
    # Turns begin at north, either way round. Bursts are parted half a period from their middle.
    turn = np.exp(-1j * np.nan_to_num(bearings))
    rhythms = [(np.ones(len(times)), 0.5)]
    rhythms += [(turn, 0.0), (turn.conj(), 0.0)] if abs(turn.mean()) < 0.9 else []
    fits = [(*_keep_step(elapsed, phase, period_s, known), shift) for phase, shift in rhythms]
    coherence, period, shift = max(fits, key=lambda fit: abs(fit[0]))
    if abs(coherence) > COHERENCE + 3 / np.sqrt(len(times)):
        start = period * (float(np.angle(coherence)) / (2 * np.pi) + shift)
    else:
        # Among few plots that are scattered over their scans, the first peak may come early.
        guesses = [period_s] if known else period_s * 2.0 ** np.arange(3)
        partings = [_part_revisits(found[1], guess, known) for guess in guesses if found]
        _, period, start = max([(SIGNIFICANCE, period_s, 0.0), *partings])
    if not known and np.median(np.diff(np.unique(times))) > 0.6 * period:
        return ScanClock()
    return ScanClock(period, float(times[0] + start))


def _revisits(times: FloatArray, plots: FloatArray) -> tuple[float, FloatArray] | None:
    """Roughly the scan period, and the times (n, 2) of pairs of plots that show it.

    None if each distinct time is a scan of its own.
    """
    distinct, tick = np.unique(times, return_inverse=True)
    if len(distinct) <= NEIGHBOURS:
        return None
    distances, others = KDTree(plots).query(plots, NEIGHBOURS + 1)
    ticks = np.abs(tick[others] - tick[:, None])
    counts = np.bincount(ticks[ticks > 0], minlength=2)
    shared = len(times) > 1.5 * len(distinct)
    if counts[1] >= (
        0.75 * counts.max() if shared else max(0.95 * counts.max(), 0.1 * counts.sum())
    ):
        return None
    # In heavy clutter only the plots with the closest neighbours are targets.
    crowding = np.argsort(np.argsort(distances[:, -1]))[:, None] / len(times)
    pairs = np.stack(np.broadcast_arrays(times[:, None], times[others]), axis=-1)
    trials = [pairs[(ticks > 0) & (crowding < share)] for share in (1, 0.25, 0.06)]
    score, period, pairs = max(
        ((*_first_peak(np.ptp(some, axis=1)), some) for some in trials if len(some)),
        key=lambda trial: trial[0],
    )
    if score < SIGNIFICANCE and (shared or len(times) < FEW_PLOTS):
        return None
    return period, pairs


def _first_peak(lags: FloatArray) -> tuple[float, float]:
    """By how many standard deviations the first peak among `lags` stands out, and where it is."""
    lags = np.sort(lags)
    trials = np.geomspace(lags[0], lags[-1], 400)
    ends = np.searchsorted(lags, trials[:, None] * [0.3, 0.6, 0.85, 1.15])
    before, near = ends[:, 1] - ends[:, 0], ends[:, 3] - ends[:, 2]
    score = (near - before) / np.sqrt(2 * (near + before + 1))  # each pair is seen from both ends
    best = np.argmax(score >= min(0.8 * score.max(), score.max()))  # multiples may score as well
    peak = lags[np.abs(lags - trials[best]) <= 0.4 * trials[best]]
    return float(score.max()), float(np.median(peak) if len(peak) else trials[best])


def _part_revisits(pairs: FloatArray, period_s: float, known: bool) -> tuple[float, float, float]:
    """The scans near `period_s` that hold fewest pairs: by how much, their period and start."""
    pairs = pairs[(np.ptp(pairs, axis=1) < 1.5 * period_s) & (pairs[:, 0] < 100 * period_s)][:1024]
    digit = 10 ** (np.floor(np.log10(period_s)) - 2)  # periods are tried to three digits
    trials = np.unique((np.geomspace(0.7, 1.5, 1000) * period_s / digit).round()) * digit
    periods = np.array([period_s]) if known else trials
    phases = np.arange(8) / 8
    together = np.zeros((len(phases), len(periods)))
    for at, phase in enumerate(phases):
        first, second = np.floor(pairs.T[:, None] / periods[:, None] + phase)
        together[at] = (first == second).sum(axis=1)
    # Shorter scans part more pairs by chance, so each is judged against those of its length.
    chance = np.maximum(1 - np.ptp(pairs, axis=1) / periods[:, None], 0).sum(axis=1)
    surprise = (chance - together) / np.sqrt(2 * chance + 1)
    phase, period = np.unravel_index(surprise.argmax(), surprise.shape)
    return float(surprise.max()), float(periods[period]), float(-phases[phase] * periods[period])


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

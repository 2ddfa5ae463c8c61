"""Gradient boosting of trees that score every class at once, on binned track summaries.

Trees see only the order of values, so heavy tails, spikes at zero and codes such as 102.3 knots
need no cleaning. Forks choose among random cuts, as extremely randomised trees do, which smooths
the scores where tracks are few. Held-out training tracks decide how many trees to grow.
"""

import numba
import numpy as np

from pulseprint.files.arrays import Array, FloatArray, IntArray
from pulseprint.fusion.learned.trees import DEPTH, FORK, FORKS

BINS = 128  # the last is for gaps
MOST_TREES = 300
PATIENCE = 8  # trees that may fail to help the held-out tracks before growth stops
UNTESTED_TREES = 20  # where no track can be held out
NEGLIGIBLE_LOSS = 1e-3  # nats a track
LEARNING_RATE = 0.22
SHRINKAGE = 3.0  # added to a leaf's curvature, which pulls thin leaves to zero
TRACKS_PER_CUT = 600  # a fork tries a random cut of a column for so many tracks, and at least one
FOLDS = 5
ENOUGH_HELD_OUT = 1000  # tracks; further folds are skipped


def boost(summaries: FloatArray, truth: IntArray, classes: int) -> tuple[Array, FloatArray]:
    """Forks and leaves (see `trees`) for (tracks, columns) of summaries and each track's class."""
    rng = np.random.default_rng(0)
    thresholds = np.array([_thresholds(column) for column in summaries.T])
    bins = np.array([np.searchsorted(*pair) for pair in zip(thresholds, summaries.T, strict=True)])
    bins = np.where(np.isnan(summaries.T), BINS - 1, bins).astype(np.uint8)
    distinct = _informative(bins)
    bins, log_prior = bins[distinct], np.log(np.bincount(truth, minlength=classes) / len(truth))

    count = _best_count(bins, truth, log_prior, rng)
    final = _Booster(bins, truth, log_prior, np.zeros(0, dtype=int), rng)
    forks, leaves = np.zeros((count, FORKS), FORK), np.zeros((count, FORKS + 1, classes))
    for tree in range(count):
        (column, last_below, gap_is_above), leaves[tree] = final.grow()
        forks[tree]["column"], forks[tree]["gap_is_above"] = distinct[column], gap_is_above
        forks[tree]["threshold"] = thresholds[distinct[column], last_below]
    return forks, leaves


def _best_count(
    bins: Array, truth: IntArray, log_prior: FloatArray, rng: np.random.Generator
) -> int:
    """The number of trees that gives held-out tracks the least log loss."""
    order = np.lexsort((rng.random(len(truth)), truth))
    order = order[np.bincount(truth)[truth[order]] > 1]  # a class's only track cannot be spared
    if not len(order):
        return UNTESTED_TREES
    folds = [order[at::FOLDS] for at in range(FOLDS)][: -(-FOLDS * ENOUGH_HELD_OUT // len(order))]
    trials = [_Booster(bins, truth, log_prior, held_out, rng) for held_out in folds]
    losses: list[float] = []
    while True:
        losses.append(sum(trial.held_out_loss() for trial in trials) / sum(map(len, folds)))
        best = int(np.argmin(losses))
        if len(losses) > min(MOST_TREES, best + PATIENCE) or losses[-1] < NEGLIGIBLE_LOSS:
            return best
        for trial in trials:
            trial.grow()


def _thresholds(column: FloatArray) -> FloatArray:
    """`BINS - 1` rising thresholds, halfway between values, padded with the largest float."""
    values, counts = np.unique(column[~np.isnan(column)], return_counts=True)
    middles = (values[1:] + values[:-1]) / 2
    if len(middles) > BINS - 2:
        rank = np.sqrt(counts).cumsum()  # so that a spike does not use up the bins
        picks = np.searchsorted(rank[:-1], np.linspace(0, rank[-2], BINS - 1)[1:])
        middles = middles[np.unique(picks)]
    return np.append(middles, np.full(BINS - 1 - len(middles), np.finfo(float).max))


def _informative(bins: Array) -> IntArray:
    """The columns that vary, less repeats: a track's length is its median, mean and highest."""
    varying = {row.tobytes(): at for at, row in reversed(list(enumerate(bins))) if np.ptp(row)}
    return np.array(sorted(varying.values()) or [0])


class _Booster:
    """The scores of all tracks under the trees grown so far on those not `held_out`."""

    def __init__(
        self,
        bins: Array,
        truth: IntArray,
        log_prior: FloatArray,
        held_out: IntArray,
        rng: np.random.Generator,
    ) -> None:
        order = np.append(np.delete(np.arange(len(truth)), held_out), held_out)
        self._bins, self._truth = np.ascontiguousarray(bins[:, order]), truth[order]
        self._fitted, self._rng = len(truth) - len(held_out), rng
        self._scores = np.repeat(log_prior[:, None], len(truth), axis=1).astype(np.float32)
        self._update()

    def grow(self) -> tuple[IntArray, FloatArray]:
        """Add a tree. Returns its forks as rows of column, last bin below and side of gaps."""
        columns = len(self._bins)
        tried = round(1.25 * columns**0.5)
        candidates = self._rng.random((FORKS, columns)).argsort(axis=1)[:, :tried].copy()
        shares = self._shares[:, : self._fitted].T.copy()
        phases = self._rng.random(candidates.shape)
        forks, leaves = _grow(self._bins, self._truth, shares, candidates, phases, self._scores)
        self._update()
        return forks, leaves

    def held_out_loss(self) -> float:
        rows = np.arange(self._fitted, len(self._truth))
        return float(-np.log(np.maximum(self._shares[self._truth[rows], rows], 1e-12)).sum())

    def _update(self) -> None:
        weights = np.exp(self._scores - self._scores.max(axis=0))
        self._shares = weights / weights.sum(axis=0)


@numba.njit(cache=True, fastmath=True)
def _grow(
    bins: Array,
    truth: IntArray,
    shares: FloatArray,
    candidates: IntArray,
    phases: FloatArray,
    scores: FloatArray,
) -> tuple[IntArray, FloatArray]:
    """One Newton step on the log loss of the first `len(shares)` tracks; adds it to `scores`."""
    fitted, classes = shares.shape
    tries = max(1.0, fitted / TRACKS_PER_CUT)
    slopes = np.empty((fitted, 2 * classes), np.float32)  # gradients, then curvatures
    for row in range(fitted):
        for k in range(classes):
            slopes[row, k] = (truth[row] == k) - shares[row, k]
            slopes[row, classes + k] = max(shares[row, k] * (1 - shares[row, k]), 1e-9)
    forks, leaves = np.zeros((3, FORKS), np.int64), np.zeros((FORKS + 1, classes))
    node = np.zeros(bins.shape[1], np.int64)  # counted within its level
    for level in range(DEPTH):
        first = 2**level - 1
        sums = np.zeros((2**level, candidates.shape[1], BINS, 2 * classes), np.float32)
        for row in range(fitted):
            for c in range(candidates.shape[1]):
                cell = bins[candidates[first + node[row], c], row]
                for k in range(2 * classes):
                    sums[node[row], c, cell, k] += slopes[row, k]
        for at in range(2**level):
            fork = first + at
            c, forks[1, fork], forks[2, fork] = _best_fork(sums[at], phases[fork], tries)
            forks[0, fork] = candidates[fork, c]
        for row in range(len(node)):
            at = first + node[row]
            cell = bins[forks[0, at], row]
            node[row] = 2 * node[row] + (forks[2, at] if cell == BINS - 1 else cell > forks[1, at])
    totals = np.zeros((FORKS + 1, 2 * classes))
    for row in range(fitted):
        for k in range(2 * classes):
            totals[node[row], k] += slopes[row, k]
    for k in range(classes):
        for leaf in range(FORKS + 1):
            step = totals[leaf, k] / (totals[leaf, classes + k] + SHRINKAGE)
            leaves[leaf, k] = LEARNING_RATE * max(-8.0, min(step, 8.0))
        for row in range(len(node)):
            scores[k, row] += leaves[node[row], k]
    return forks, leaves


@numba.njit(cache=True, fastmath=True)
def _best_fork(sums: FloatArray, phases: FloatArray, tries: float) -> tuple[int, int, int]:
    """Candidate, last bin below and side of gaps, from sums of (candidates, bins, 2 classes).

    Each candidate is cut at `tries` evenly spaced ranks, shifted by its phase from 0 to 1.
    """
    classes = sums.shape[2] // 2
    total, below = np.zeros(2 * classes), np.zeros(2 * classes)
    for cell in range(BINS):
        for k in range(2 * classes):
            total[k] += sums[0, cell, k]
    best, best_gain = (0, BINS - 2, 0), _gain(below, total) + 1e-6  # no fork: everything is below
    for c in range(len(sums)):
        has_gaps, occupied = sums[c, BINS - 1, classes] > 0, 0
        for cell in range(BINS - 1):
            occupied += sums[c, cell, classes] > 0
        for gap_is_above in range(1 + has_gaps):
            for k in range(2 * classes):
                below[k] = 0 if gap_is_above else sums[c, BINS - 1, k]
            gain = _gain(below, total)
            if gain > best_gain:  # gaps apart from all values
                best, best_gain = (c, BINS - 2, 1), gain
            previous, due = -1, phases[c]
            for cell in range(BINS - 1):
                if sums[c, cell, classes] == 0:
                    continue
                due += tries / (occupied - 1) if previous >= 0 else 0
                if due >= 1:
                    due %= 1
                    gain = _gain(below, total)
                    if gain > best_gain:
                        best, best_gain = (c, (previous + cell - 1) // 2, gap_is_above), gain
                for k in range(2 * classes):
                    below[k] += sums[c, cell, k]
                previous = cell
    return best


@numba.njit(cache=True, fastmath=True)
def _gain(below: FloatArray, total: FloatArray) -> float:
    """Twice the fall in loss that Newton steps on the two sides of a fork promise."""
    classes, gain = len(total) // 2, 0.0
    for k in range(classes):
        curvature = below[classes + k]
        gain += below[k] ** 2 / (curvature + SHRINKAGE)
        gain += (total[k] - below[k]) ** 2 / (total[classes + k] - curvature + SHRINKAGE)
    return gain

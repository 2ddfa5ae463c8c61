"""Which report belongs to which track: gates, marginal probabilities and the best assignment.

The marginals are those of Williams and Lau, "Approximate evaluation of marginal association
probabilities with belief propagation", IEEE Trans. AES 50(4), 2014.

Candidates are sparse: parallel arrays of a row (a track), a column (a report) and a weight, which
is the likelihood ratio of that pairing against leaving both unpaired.
"""

import numpy as np
from scipy.optimize import linear_sum_assignment

from pulseprint.files.arrays import BoolArray, FloatArray, IntArray
from pulseprint.tracking.kernels import nearest_in_gate

GATE = 25.0  # squared Mahalanobis distance; wide, since a manoeuvre's errors have long tails
MOST_CANDIDATES = 16  # plots for one track, so that memory does not grow with tracks × plots
PROPAGATION_ROUNDS = 8


def gate(
    centres: FloatArray,
    spreads: FloatArray,
    plots: FloatArray,
    noises: FloatArray,
    most: int = MOST_CANDIDATES,
) -> tuple[IntArray, IntArray]:
    """The tracks and reports of the pairs that are close enough, given 2×2 covariances of both.

    `centres` and `plots` are in the space of the measurement. A track keeps its `most` nearest.
    """
    order = np.argsort(plots[:, 0], kind="stable")
    reach = np.sqrt(GATE * (spreads[:, 0, 0] + noises[:, 0, 0].max(initial=0)))
    windows = np.searchsorted(plots[order, 0], centres[:, :1] + reach[:, None] * [-1, 1])
    nearest = nearest_in_gate(
        np.ascontiguousarray(centres),
        np.ascontiguousarray(spreads).reshape(-1, 4),
        plots[order],
        noises[order].reshape(-1, 4),
        windows,
        GATE,
        min(most, int(np.diff(windows).max(initial=1))),
    )
    tracks, slots = np.nonzero(nearest >= 0)
    return tracks, order[nearest[tracks, slots]]


def within(values: FloatArray, lows: FloatArray, highs: FloatArray) -> tuple[IntArray, IntArray]:
    """Every pair of an interval and one of the `values` that lies in it, by interval."""
    order = np.argsort(values, kind="stable")
    first = np.searchsorted(values[order], lows)
    counts = np.searchsorted(values[order], highs, side="right") - first
    rows = np.repeat(np.arange(len(lows)), counts)
    return rows, order[np.arange(len(rows)) - (np.cumsum(counts) - counts - first)[rows]]


def best_for_each(groups: IntArray, scores: FloatArray, eligible: BoolArray) -> IntArray:
    """The index of the highest eligible score in each group that has one."""
    indices = np.flatnonzero(eligible)
    indices = indices[np.argsort(-scores[indices], kind="stable")]
    return indices[np.unique(groups[indices], return_index=True)[1]]


def rank_within(groups: IntArray) -> IntArray:
    """For each entry, how many earlier ones are of the same group."""
    order = np.argsort(groups, kind="stable")
    rank = np.empty(len(groups), dtype=int)
    rank[order] = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    return rank


def marginals(rows: IntArray, columns: IntArray, weights: FloatArray) -> FloatArray:
    """The probability of each pairing, where a row and a column each take at most one.

    This is loopy belief propagation, which is exact where the candidates form no cycle.
    """
    weights = np.minimum(weights, 1e12)  # beyond this, the subtractions below lose everything
    claims = weights
    for _ in range(PROPAGATION_ROUNDS):
        offers = weights / (1 + np.bincount(rows, claims)[rows] - claims)
        claims = weights / (1 + np.bincount(columns, offers)[columns] - offers)
    return claims / (1 + np.bincount(rows, claims)[rows])


def poisson_marginals(columns: IntArray, weights: FloatArray, rest: FloatArray) -> FloatArray:
    """The same where a row takes any number of columns, each of which weighs `rest` if unpaired."""
    return weights / (np.bincount(columns, weights, len(rest)) + rest + 1e-300)[columns]


def best_assignment(rows: IntArray, columns: IntArray, weights: FloatArray) -> IntArray:
    """The indices of the pairings in the most likely global assignment, in order."""
    worthwhile = np.flatnonzero(weights > 1)
    rows, columns = rows[worthwhile], columns[worthwhile]
    alone = (np.bincount(rows)[rows] == 1) & (np.bincount(columns)[columns] == 1)
    contested = worthwhile[~alone]
    if not len(contested):
        return worthwhile
    rows = np.unique(rows[~alone], return_inverse=True)[1]
    columns = np.unique(columns[~alone], return_inverse=True)[1]
    gain = np.zeros((rows.max() + 1, columns.max() + 1))
    gain[rows, columns] = np.log(weights[contested])
    partner = np.full(len(gain), -1)
    chosen_rows, chosen_columns = linear_sum_assignment(gain, maximize=True)
    partner[chosen_rows] = chosen_columns
    return np.sort(np.concatenate([worthwhile[alone], contested[partner[rows] == columns]]))

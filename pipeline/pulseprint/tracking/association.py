"""Which report belongs to which track: gates, marginal probabilities and the best assignment.

The marginals are those of Williams and Lau, "Approximate evaluation of marginal association
probabilities with belief propagation", IEEE Trans. AES 50(4), 2014.

Candidates are sparse: parallel arrays of a row (a track), a column (a report) and a weight, which
is the likelihood ratio of that pairing against leaving both unpaired.
"""

import numpy as np
from scipy.optimize import linear_sum_assignment

from pulseprint.files.arrays import BoolArray, FloatArray, IntArray
from pulseprint.files.compiling import njit

GATE = 25.0  # squared Mahalanobis distance; wide, since a manoeuvre's errors have long tails
MOST_CANDIDATES = 16  # plots for one track, so that memory does not grow with tracks × plots
PROPAGATION_ROUNDS = 8

_compiled = njit(cache=True, error_model="numpy")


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
    order = plots[:, 0].argsort(kind="stable")
    parts = centres, spreads, plots[order], noises[order]
    tracks, near = _gate(*map(np.ascontiguousarray, parts), most)
    return tracks, order[near]


@_compiled
def _gate(
    centres: FloatArray, spreads: FloatArray, plots: FloatArray, noises: FloatArray, most: int
) -> tuple[IntArray, IntArray]:
    """`gate`, for plots in the order of their first coordinate."""
    line, widest = plots[:, 0].copy(), noises[:, 0, 0].max() if len(plots) else 0.0
    reach = np.sqrt(GATE * (spreads[:, 0, 0] + widest))
    firsts = np.searchsorted(line, centres[:, 0] - reach)
    lasts = np.searchsorted(line, centres[:, 0] + reach)
    pairs = np.empty((2, np.minimum(lasts - firsts, most).sum()), dtype=np.int64)
    distances, end = np.empty(pairs.shape[1]), 0
    for track in range(len(centres)):
        start, spread = end, spreads[track]
        for plot in range(firsts[track], lasts[track]):
            dx, dy = plots[plot, 0] - centres[track, 0], plots[plot, 1] - centres[track, 1]
            xx, yy = spread[0, 0] + noises[plot, 0, 0], spread[1, 1] + noises[plot, 1, 1]
            xy = spread[0, 1] + noises[plot, 0, 1]
            distance = (yy * dx * dx - 2 * xy * dx * dy + xx * dy * dy) / (xx * yy - xy * xy)
            if distance < GATE:
                slot = end if end - start < most else start + int(distances[start:end].argmax())
                if slot == end or distance < distances[slot]:
                    pairs[0, slot], pairs[1, slot], distances[slot] = track, plot, distance
                    end = max(end, slot + 1)
    return pairs[0, :end], pairs[1, :end]


@_compiled
def neighbour_squares(places: FloatArray, others: FloatArray, rank: int) -> FloatArray:
    """The squared distance from each place to the `rank`th nearest of `others`, sorted by x."""
    result, nearest, line = np.empty(len(places)), np.empty(rank), others[:, 0].copy()
    for at, middle in enumerate(np.searchsorted(line, places[:, 0])):
        nearest[:] = np.inf
        x, y, worst = places[at, 0], places[at, 1], nearest[0]
        for outwards in (range(middle, len(line), 1), range(middle - 1, -1, -1)):
            for other in outwards:
                square = (line[other] - x) ** 2
                if square >= worst:
                    break
                square += (others[other, 1] - y) ** 2
                if square < worst:  # an insertion sort
                    slot = rank - 1
                    while slot and nearest[slot - 1] > square:
                        nearest[slot], slot = nearest[slot - 1], slot - 1
                    nearest[slot] = square
                    worst = nearest[rank - 1]
        result[at] = worst
    return result


def within(values: FloatArray, lows: FloatArray, highs: FloatArray) -> tuple[IntArray, IntArray]:
    """Every pair of an interval and one of the `values` that lies in it, by interval."""
    order = np.argsort(values, kind="stable")
    first = np.searchsorted(values[order], lows)
    counts = np.searchsorted(values[order], highs, side="right") - first
    rows = np.repeat(np.arange(len(lows)), counts)
    return rows, order[np.arange(len(rows)) - (np.cumsum(counts) - counts - first)[rows]]


@_compiled
def best_for_each(groups: IntArray, scores: FloatArray, eligible: BoolArray) -> IntArray:
    """The index of the highest eligible score in each group that has one."""
    best = np.full(groups.max() + 1 if len(groups) else 0, -1)
    for at in np.flatnonzero(eligible):
        if best[groups[at]] < 0 or scores[at] > scores[best[groups[at]]]:
            best[groups[at]] = at
    return best[best >= 0]


def rank_within(groups: IntArray) -> IntArray:
    """For each entry, how many earlier ones are of the same group."""
    order = np.argsort(groups, kind="stable")
    rank = np.empty(len(groups), dtype=int)
    rank[order] = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    return rank


@_compiled
def marginals(rows: IntArray, columns: IntArray, weights: FloatArray) -> FloatArray:
    """The probability of each pairing, where a row and a column each take at most one.

    This is loopy belief propagation, which is exact where the candidates form no cycle.
    """
    weights = np.minimum(weights, 1e12)  # beyond this, the subtractions below lose everything
    claims = weights.copy()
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

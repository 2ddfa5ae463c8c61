"""Gradient-boosted trees over track summaries, grown by LightGBM (Ke and others, NeurIPS 2017).

Trees see only the order of values, so heavy tails, spikes at zero and codes such as 102.3 knots
need no cleaning. Held-out training tracks decide how many rounds of trees to grow.
"""

from typing import Any

import lightgbm
import numpy as np

from pulseprint.files.arrays import Array, FloatArray, IntArray
from pulseprint.fusion.learned.trees import FORK

DEPTH = 5
FORKS = 2**DEPTH - 1
MOST_ROUNDS = 300
PATIENCE = 5  # rounds that may fail to help the held-out tracks before growth stops
UNTESTED_ROUNDS = 20  # where no track can be held out
NEGLIGIBLE_GAIN = 1e-3  # nats a track, over those rounds
FOLDS = 5
ENOUGH_HELD_OUT = 1000  # tracks; further folds are skipped
PARAMETERS = {
    "objective": "multiclass",
    "learning_rate": 0.25,
    "lambda_l2": 10.0,  # pulls thin leaves to zero, so they need no least size
    "min_data_in_leaf": 1,
    "min_data_in_bin": 1,
    "min_sum_hessian_in_leaf": 0.1,
    "min_gain_to_split": 1e-3,
    "num_leaves": 16,
    "max_depth": DEPTH,
    "max_bin": 127,
    "boost_from_average": False,  # the prior stays out of the trees, so that it can be edited
    "force_col_wise": True,
    "deterministic": True,
    "num_threads": 1,
    "verbose": -1,
}


def boost(summaries: FloatArray, truth: IntArray, classes: int) -> tuple[Array, FloatArray]:
    """Forks and leaves (see `trees`) for (tracks, columns) of summaries and each track's class."""
    order = np.lexsort((*summaries.T, truth))  # so that the tracks' names do not choose the folds
    summaries, truth = summaries[order], truth[order]
    # A track's length is its median, its mean and its highest: one of them will do.
    varying = {
        column.tobytes(): at
        for at, column in reversed(list(enumerate(summaries.T)))
        if len(np.unique(column)) > 1
    }
    columns, trees = np.array(sorted(varying.values()), int), []
    if len(columns):
        parameters = PARAMETERS | {"num_class": classes}
        log_prior = np.log(np.bincount(truth, minlength=classes) / len(truth))
        start = np.tile(log_prior, (len(truth), 1))
        tracks = lightgbm.Dataset(summaries[:, columns], truth, init_score=start)
        rounds = _best_rounds(parameters, tracks, truth)
        trees = lightgbm.train(parameters, tracks, rounds).dump_model()["tree_info"]
    forks, leaves = np.zeros((len(trees), FORKS), FORK), np.zeros((len(trees), FORKS + 1))
    for tree, own_forks, own_leaves in zip(trees, forks, leaves, strict=True):
        _lay_out(tree["tree_structure"], 0, columns, own_forks, own_leaves)
    return forks, leaves


def _best_rounds(parameters: dict[str, Any], tracks: lightgbm.Dataset, truth: IntArray) -> int:
    """The number of rounds that gives held-out tracks the least log loss."""
    order = np.lexsort((np.random.default_rng(0).random(len(truth)), truth))
    order = order[np.bincount(truth)[truth[order]] > 1]  # a class's only track cannot be spared
    if not len(order):
        return UNTESTED_ROUNDS
    count = min(FOLDS, len(order), -(-FOLDS * ENOUGH_HELD_OUT // len(order)))
    held_out = [order[at::FOLDS] for at in range(count)]
    folds = [(np.delete(np.arange(len(truth)), rows), rows) for rows in held_out]
    stop = lightgbm.early_stopping(PATIENCE, verbose=False, min_delta=NEGLIGIBLE_GAIN)
    losses: Any = lightgbm.cv(parameters, tracks, MOST_ROUNDS, folds=folds, callbacks=[stop])
    return len(losses["valid multi_logloss-mean"])


def _lay_out(
    node: dict[str, Any], at: int, columns: IntArray, forks: Array, leaves: FloatArray
) -> None:
    """Write one of LightGBM's nodes, and all below it, at place `at` of a complete tree."""
    if "leaf_value" in node:
        below = 2 ** (DEPTH + 1 - (at + 1).bit_length())
        first = (at + 1) * below - 1 - FORKS
        leaves[first : first + below] = node["leaf_value"]
        return
    # Where training had no gap, LightGBM reads one as zero.
    learned = node["missing_type"] == "NaN"
    gap_is_above = not node["default_left"] if learned else node["threshold"] < 0
    forks[at] = columns[node["split_feature"]], gap_is_above, node["threshold"]
    _lay_out(node["left_child"], 2 * at + 1, columns, forks, leaves)
    _lay_out(node["right_child"], 2 * at + 2, columns, forks, leaves)

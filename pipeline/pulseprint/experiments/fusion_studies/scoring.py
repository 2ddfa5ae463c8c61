"""Scores tracks against the true paths."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from pulseprint.files.arrays import FloatArray, IntArray
from pulseprint.fusion.scoring import assign
from pulseprint.simulation.scenes.paths import Paths


def match(tracks: pd.DataFrame, paths: Paths, cutoff_m: float) -> IntArray:
    """The target that each row of `tracks` follows, or -1 if none is within `cutoff_m`."""
    targets = np.full(len(tracks), -1)
    for rows, matched, _, _ in _by_scan(tracks, paths, np.unique(tracks["time"]), cutoff_m):
        targets[rows] = matched
    return targets


def gospa(tracks: pd.DataFrame, paths: Paths, times: FloatArray, cutoff_m: float) -> float:
    """The mean over `times` of GOSPA with p = 2 and α = 2, in metres.

    Each missed target and each false track costs half the square of `cutoff_m`.
    """
    scans = _by_scan(tracks, paths, times, cutoff_m)
    return float(np.mean([np.sqrt(error + cutoff_m**2 / 2 * odd) for _, _, error, odd in scans]))


def _by_scan(
    tracks: pd.DataFrame, paths: Paths, times: FloatArray, cutoff_m: float
) -> Iterator[tuple[IntArray, IntArray, float, int]]:
    """At each time: matched rows, their targets, their squared error, and the count left over."""
    track_times, positions = tracks["time"].to_numpy(), tracks[["x", "y"]].to_numpy(dtype=float)
    for time in times:
        rows = np.flatnonzero(np.abs(track_times - time) < 1e-4)
        truth = paths.at(time, np.arange(len(paths)))
        present = np.flatnonzero(~np.isnan(truth[:, 0]))
        mine, theirs, squares = assign(positions[rows], truth[present], cutoff_m)
        odd = len(rows) + len(present) - 2 * len(mine)
        yield rows[mine], present[theirs], float(squares.sum()), odd

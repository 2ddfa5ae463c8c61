"""Two tracks of one target: one after the other, as in a manoeuvre, or both at once."""

import numpy as np
from scipy.spatial import KDTree

from pulseprint.files.arrays import FloatArray, IntArray
from pulseprint.tracking.association import best_assignment, marginals
from pulseprint.tracking.imm import KINEMATIC, POSITION, VELOCITY
from pulseprint.tracking.measurements import normal
from pulseprint.tracking.speed import speed_estimate
from pulseprint.tracking.tracks import Tracks

LOST = 0.1  # the odds that a track which stops getting plots lost its target, which is still there
SPEED_CHANGE = 0.3  # over the speed, in a manoeuvre
SAME_STATE = 14.0  # χ² of position and velocity
ONE_TARGET = 1.3  # two tracks whose shares of a sensor's looks add up to less may be one target's


def sequels(
    old: Tracks, new: Tracks, arrivals: FloatArray, top_speed: float
) -> tuple[IntArray, IntArray, FloatArray]:
    """Rows of `old`, the rows of `new` that continue them, and how probable each pairing is.

    A sequel begins after the old track's last plot, within its reach, and at much its speed.
    `arrivals` is the density of new targets, a scan and square metre, where each new track began.
    """
    (before, spread), (after, after_spread) = (
        each.bank.estimate(each.motion_weights()) for each in (old, new)
    )
    speed, variance = speed_estimate(before, spread)
    new_speed, new_variance = speed_estimate(after, after_spread)
    rows, columns = np.nonzero(old.time[:, None] < new.first_time)
    gap_s = new.first_time[columns] - old.time[rows]

    # Whichever way it turned, the target is around the middle of its straight path.
    middle = before[rows][:, POSITION] + before[rows][:, VELOCITY] * gap_s[:, None] / 2
    reach = (speed**2 + variance)[rows] * gap_s**2 / 4
    reach += 2 * (spread[rows, 0, 0] + spread[rows, 3, 3])
    place = normal(new.first_plot[columns] - middle, reach[:, None]).prod(axis=1)
    change = (variance + (SPEED_CHANGE * speed) ** 2)[rows] + new_variance[columns]
    pace = normal(new_speed[columns] - speed[rows], change)

    weights = LOST * place / arrivals[columns] * np.minimum(pace * top_speed, 1)
    chosen = best_assignment(rows, columns, weights)
    return rows[chosen], columns[chosen], marginals(rows, columns, weights)[chosen]


def merge_duplicates(tracks: Tracks, now: float) -> None:
    """Of two tracks that agree, and that no sensor sees both at once, end one, in place."""
    rows = np.flatnonzero((tracks.until > now) & (tracks.existence > 0.1))
    if len(rows) < 2:
        return
    mean, covariance = tracks.take(rows).estimate(now)
    nearest = KDTree(mean[:, POSITION]).query(mean[:, POSITION], [1, 2, 3][: len(rows)])[1]
    pairs = np.column_stack([np.repeat(np.arange(len(rows)), nearest.shape[1]), nearest.ravel()])
    first, second = np.unique(np.sort(pairs[pairs[:, 0] != pairs[:, 1]]), axis=0).T
    miss = (mean[first] - mean[second])[:, KINEMATIC]
    spread = (covariance[first] + covariance[second])[:, KINEMATIC][:, :, KINEMATIC]
    agree = (np.linalg.solve(spread, miss[..., None])[..., 0] * miss).sum(axis=1) < SAME_STATE
    shares = tracks.detections / np.maximum(tracks.looks, 1)
    claim = np.where(tracks.claim_until > now, tracks.claim, "")
    emitter = np.where(tracks.located_until > now, -1, tracks.emitter)
    for kept, ended in zip(rows[first[agree]], rows[second[agree]], strict=True):
        ids = {claim[kept], claim[ended]} - {""}
        both = (shares[kept] + shares[ended]).max() > ONE_TARGET
        if len(ids) > 1 or both or not tracks.existence[[kept, ended]].all():
            continue
        if emitter[kept] != emitter[ended] and min(emitter[kept], emitter[ended]) >= 0:
            continue
        if tracks.claim_until[ended] > tracks.claim_until[kept] and not claim[kept]:
            kept, ended = ended, kept
        for column in (tracks.existence, tracks.located_until, tracks.last_hit):
            column[kept] = np.maximum(column[kept], column[ended])
        tracks.existence[ended] = 0

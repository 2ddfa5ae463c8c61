"""Recognises a newly confirmed track as the sequel of one that lost its target in a manoeuvre."""

import numpy as np

from pulseprint.files.arrays import FloatArray, IntArray
from pulseprint.tracking.association import best_assignment, marginals
from pulseprint.tracking.imm import POSITION, VELOCITY
from pulseprint.tracking.speed import speed_estimate
from pulseprint.tracking.tracks import Tracks

LOST = 0.1  # the odds that a track which stops getting plots lost its target, which is still there
SPEED_CHANGE = 0.3  # over the speed, in a manoeuvre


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
    place = _normal(new.first_plot[columns] - middle, reach[:, None]).prod(axis=1)
    change = (variance + (SPEED_CHANGE * speed) ** 2)[rows] + new_variance[columns]
    pace = _normal(new_speed[columns] - speed[rows], change)

    weights = LOST * place / arrivals[columns] * np.minimum(pace * top_speed, 1)
    chosen = best_assignment(rows, columns, weights)
    return rows[chosen], columns[chosen], marginals(rows, columns, weights)[chosen]


def _normal(offset: FloatArray, variance: FloatArray) -> FloatArray:
    return np.exp(-(offset**2) / (2 * variance)) / np.sqrt(2 * np.pi * variance)

"""A bank of interacting-multiple-model estimators: one for each track and each class."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from pulseprint.files.arrays import FloatArray, IntArray
from pulseprint.tracking import kernels
from pulseprint.tracking.settings import Mode, Motion

POSITION = slice(0, None, 3)  # of a state (x, vx, ax, y, vy, ay)
VELOCITY = slice(1, None, 3)
KINEMATIC = [0, 1, 3, 4]  # both together
DEFAULT_STAY = 0.95
SUDDEN = 0.005  # added to each mode's probability in `reach`
KINDS = {"cv": kernels.CV, "ca": kernels.CA, "turn": kernels.TURN}


def transition_matrix(motion: Motion) -> FloatArray:
    """The motion's Markov chain. If it states none, a mode lasts 20 steps on average."""
    size = len(motion.models)
    if motion.transitions is None:
        matrix = np.where(np.eye(size), DEFAULT_STAY, (1 - DEFAULT_STAY) / max(size - 1, 1))
    else:
        matrix = np.array(motion.transitions)
    return matrix / matrix.sum(axis=1, keepdims=True)


def _row_of(mode: Mode, step_s: float) -> tuple[float, ...]:
    rate = -np.radians(mode.rate_deg_s)
    return KINDS[mode.model], rate, mode.noise, mode.agility, step_s, mode.lasts_s or np.inf


class ModeTable:
    """The modes of several classes, laid end to end for the compiled loops."""

    def __init__(self, motions: Sequence[Motion]) -> None:
        sizes = [len(motion.models) for motion in motions]
        self.starts = np.cumsum([0, *sizes])
        self.owner = np.repeat(np.arange(len(sizes)), sizes)
        self.modes = np.array(
            [_row_of(mode, motion.step_s) for motion in motions for mode in motion.models]
        )
        self.chain = np.zeros((len(self.modes), len(self.modes)))
        for motion, first, last in zip(motions, self.starts, self.starts[1:], strict=False):
            self.chain[first:last, first:last] = transition_matrix(motion)
        self.initial = (1 / np.array(sizes))[self.owner] @ np.linalg.matrix_power(self.chain, 256)


@dataclass
class ImmBank:
    """Means (tracks, modes, 6), flat covariances (tracks, modes, 36) and mode probabilities."""

    table: ModeTable
    means: FloatArray
    covariances: FloatArray
    probabilities: FloatArray

    @classmethod
    def start(
        cls, table: ModeTable, plots: FloatArray, noises: FloatArray, speed: FloatArray | float
    ) -> Self:
        """A track at each plot, with a velocity of zero ± `speed` along each axis."""
        shape = (len(plots), len(table.modes))
        means, covariances = np.zeros((len(plots), 1, 6)), np.zeros((len(plots), 1, 6, 6))
        means[:, 0, POSITION], covariances[:, 0, POSITION, POSITION] = plots, noises
        covariances[:, 0, 1, 1] = covariances[:, 0, 4, 4] = speed**2
        means, covariances = means.repeat(shape[1], 1), covariances.repeat(shape[1], 1)
        covariances[..., 2, 2] = covariances[..., 5, 5] = table.modes[:, 2] ** 2
        probabilities = table.initial[None].repeat(len(plots), 0)
        return cls(table, means, covariances.reshape(*shape, 36), probabilities)

    @classmethod
    def joined(cls, banks: Sequence[Self]) -> Self:
        """The tracks of all `banks`, in order."""
        parts = zip(*((b.means, b.covariances, b.probabilities) for b in banks), strict=True)
        return cls(banks[0].table, *map(np.concatenate, parts))

    def take(self, rows: IntArray) -> Self:
        """A copy of some of the tracks."""
        parts = self.means, self.covariances, self.probabilities
        return type(self)(self.table, *(part.take(rows, axis=0) for part in parts))

    def update(
        self,
        steps_s: FloatArray,
        plots: FloatArray,
        noises: FloatArray,
        scalars: FloatArray | None = None,
        wild: float = 0.0,
    ) -> FloatArray:
        """Advance each track by its own time step, and correct it with its plot.

        `plots` is (tracks, 2), with NaN for a miss, and `noises` is (tracks, 2, 2). Returns
        ln p(plot | class, earlier plots) as (tracks, classes): the fusion paper's equation 24, with
        the predicted mode probabilities. A miss gives 0. A negative step adds no process noise.

        `scalars` (tracks, n, 8) are further measurements z = H x, each as H, z and its variance.
        `wild` is the share of plots whose error is five times the usual one.
        """
        count, table = len(self.means), self.table
        if (steps_s.shape, plots.shape, noises.shape) != ((count,), (count, 2), (count, 2, 2)):
            raise ValueError(f"expected shapes ({count},), ({count}, 2) and ({count}, 2, 2)")
        return kernels.imm_step(
            self.means,
            self.covariances,
            self.probabilities,
            np.ascontiguousarray(steps_s, dtype=float),
            np.ascontiguousarray(plots, dtype=float),
            np.ascontiguousarray(noises, dtype=float).reshape(count, 4),
            wild,
            np.empty((count, 0, 8)) if scalars is None else np.ascontiguousarray(scalars),
            table.modes,
            table.starts,
            table.chain,
        )

    def predict(self, steps_s: FloatArray, scalars: FloatArray | None = None) -> None:
        """Advance each track by its own time step, with no plot but perhaps some `scalars`."""
        count = len(steps_s)
        self.update(steps_s, np.full((count, 2), np.nan), np.zeros((count, 2, 2)), scalars)

    def estimate(self, class_weights: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Means (tracks, 6) and covariances (tracks, 6, 6), given weights (tracks, classes)."""
        weights = np.ascontiguousarray(self.probabilities * class_weights[:, self.table.owner])
        mean, covariance = kernels.merge_modes(self.means, self.covariances, weights)
        return mean, covariance.reshape(-1, 6, 6)

    def reach(self, steps_s: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Rough means (tracks, 6) and spreads of position (tracks, 2, 2) after each track's step.

        This is far quicker than `predict`, and wider, since it favours the unlikely modes so as to
        hold the first plot of a sudden manoeuvre.
        """
        weights = np.sqrt(self.probabilities + SUDDEN)
        weights /= weights.sum(axis=1, keepdims=True)
        mean, covariance = kernels.merge_modes(self.means, self.covariances, weights)
        return mean, kernels.coast(mean, covariance, weights, steps_s, self.table.modes)

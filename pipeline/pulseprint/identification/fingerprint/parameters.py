"""A radar's working parameters as evidence: its carrier, its width, and the clock of its pulses.

An operator can change any of them, so each is a mixture. Either it is unchanged, and lies near a
value at which the emitter was heard, or it has changed to anything that such emitters use. "Near"
is a ladder of distances whose weights are learned, once between an emitter's own recordings and
once between emitters. A match then helps, a change costs a bounded amount, and a value that all
emitters share counts for nothing.
"""

from collections.abc import Sequence
from dataclasses import astuple, dataclass
from functools import cached_property
from math import nan
from typing import NamedTuple

import numpy as np

from pulseprint.files.arrays import BoolArray, FloatArray, IntArray
from pulseprint.identification.fingerprint.gaussians import mixture_weights
from pulseprint.identification.fingerprint.measurements import evenly
from pulseprint.identification.fingerprint.profiles import SAME_MODE

RECEIVER_CLOCK = 1e-6  # a relative error in every frequency and interval that is measured
WIDTH_ERROR = 2e-3  # relative: where half the amplitude lies depends on the receiver
STEPS = 17
LADDERS = np.array([np.geomspace(10, 1e9, STEPS), *[np.geomspace(3e-8, 3, STEPS)] * 2])
"""Distances in half decades: of the carrier in hertz, of the log width and of the log interval."""
_TILT = np.linspace(0.5, 1.5, STEPS) / STEPS
OWN_COUNTS, OTHERS_COUNTS = np.append(2 * _TILT[::-1], 0.5), 2 * _TILT
"""Priors, worth two recordings. An emitter's last weight is that of a change."""
LEAST_CHANGE = 0.1  # the chance of a change, however steady the enrolled recordings are
NEW_MODE = 0.5  # how likely an emitter is to use an unheard mode, against a stranger
WIDTH = 1  # its place among the parameters
UNLINKED = (0.0, nan, nan)  # what a change of mode does to each, until an emitter shows it
RATIOS = (1 / 30, 1000.0)  # all three together count for no less and no more
HELD_OUT = 200


@dataclass(frozen=True)
class WorkingParameters:
    """NaN stands for what is not known. A hopping carrier has its spread as its error.

    The carrier is the absolute one, unless no recording states its tuning. `interval_s` is the mean
    over whole cycles of any stagger.
    """

    carrier_hz: float = nan
    width_s: float = nan
    interval_s: float = nan
    interval_error_s: float = nan
    carrier_error_hz: float = 0.0


@dataclass(frozen=True)
class Values:
    """Shape (recordings, 3): the parameters on their ladders' scales, and their variances."""

    values: FloatArray
    variances: FloatArray

    @classmethod
    def of(cls, parameters: Sequence[WorkingParameters]) -> "Values":
        table = np.array([astuple(one) for one in parameters], float).reshape(-1, 5)
        carrier, width, interval, interval_error, carrier_error = table.T
        with np.errstate(divide="ignore", invalid="ignore"):
            values = np.column_stack([carrier, np.log(width), np.log(interval)])
            errors = np.column_stack([carrier_error, 0 * width, interval_error / interval])
        floors = np.column_stack(
            np.broadcast_arrays(RECEIVER_CLOCK * carrier, WIDTH_ERROR, RECEIVER_CLOCK)
        )
        return cls(
            np.where(np.isfinite(values), values, nan), np.nan_to_num(errors) ** 2 + floors**2
        )

    def take(self, rows: IntArray) -> "Values":
        return Values(self.values[rows], self.variances[rows])

    @cached_property
    def modes(self) -> list[IntArray]:
        """The rows of each run of like widths."""
        order = np.argsort(self.values[:, WIDTH])
        return np.split(order, 1 + np.flatnonzero(np.diff(self.values[order, WIDTH]) > SAME_MODE))


class Steadiness(NamedTuple):
    """The ladders' weights, a row a parameter.

    `own` is for one emitter, in a mode that is new to it and in one that it was heard in. `others`
    is for two emitters.
    """

    own: FloatArray
    others: FloatArray

    @classmethod
    def learn(cls, heard: Values, emitter: IntArray) -> "Steadiness":
        """By leaving out each recording, and then all that its emitter sent in its mode."""
        known = np.flatnonzero(np.isfinite(heard.values).any(axis=1))
        rows = known[evenly(len(known), HELD_OUT)]
        alone = np.full((2, len(rows), 3, STEPS), nan)
        apart = np.full((emitter.max(initial=-1) + 1, len(rows), 3, STEPS), nan)
        for at, row in enumerate(rows):
            mode = (emitter == emitter[row]) & _in_mode(heard, heard.values[row])
            for was_heard, kept in enumerate((~mode, np.arange(len(emitter)) != row)):
                near, here = _densities(heard, row, heard, emitter, kept)
                if here[emitter[row]] == was_heard:
                    alone[was_heard, at] = near[emitter[row]]
            here[emitter[row]] = False
            apart[here, at] = near[here]

        own, others = np.zeros((2, 3, STEPS + 1)), np.zeros((3, STEPS))
        for clue in range(len(LADDERS)):
            densities = apart[:, :, clue]
            compared = densities[np.isfinite(densities[..., 0])]
            repeats = max(len(compared) / max(len(apart), 1), 1)  # each emitter counts once
            others[clue] = mixture_weights(_log(compared), repeats * OTHERS_COUNTS)
            anywhere = np.nan_to_num(_mean(densities @ others[clue]))
            # What holds within a mode is half of the prior for a new one.
            for ladder, near in zip(own[::-1, clue], alone[::-1, :, clue], strict=True):
                both = np.column_stack([near, anywhere])[np.isfinite(near[:, 0])]
                weights = mixture_weights(_log(both), OWN_COUNTS + OWN_COUNTS.sum() * own[1, clue])
                change = max(weights[-1], LEAST_CHANGE)
                ladder[:] = np.append(weights[:-1] / weights[:-1].sum() * (1 - change), change)
        return cls(own, others)

    def log_ratios(
        self,
        asked: Values,
        row: int,
        heard: Values,
        emitter: IntArray,
        kept: BoolArray,
        pairs: bool,
    ) -> FloatArray:
        """For each emitter against a stranger. With `pairs`, that is the emitter's sister."""
        near, here = _densities(asked, row, heard, emitter, kept)
        own, sisters = self.own[here.astype(int)], np.vecdot(near, self.others) + 1e-300
        ratios = np.vecdot(near, own[..., :-1]) / (sisters if pairs else _mean(sisters))
        ratios = np.nanprod(ratios + own[..., -1], axis=1) * np.where(here, 1, NEW_MODE)
        return np.log(ratios.clip(*RATIOS))


def _in_mode(heard: Values, asked: FloatArray) -> BoolArray:
    return ~(np.abs(heard.values[:, WIDTH] - asked[WIDTH]) > 2 * SAME_MODE)


def _densities(
    asked: Values, row: int, heard: Values, emitter: IntArray, kept: BoolArray
) -> tuple[FloatArray, BoolArray]:
    """Each emitter's densities at a row's values, and whether it was heard in that row's mode.

    They have the shape (emitters, parameters, rungs), and are NaN where nothing is known. An
    emitter's values in other modes are moved by as much as that change moves other emitters'.
    """
    count, same = emitter.max(initial=-1) + 1, kept & _in_mode(heard, asked.values[row])
    here = np.bincount(emitter[same], minlength=count) > 0
    changes = _means(heard.values[same], emitter[same], count)[emitter] - heard.values
    values = np.where(same[:, None], heard.values, nan)
    for rows in heard.modes:
        rows = rows[kept[rows] & ~same[rows]]
        moved = rows[~here[emitter[rows]]]
        for clue, each in enumerate(changes[rows].T if len(moved) else ()):
            each = each[np.isfinite(each)]
            change = np.median(each) if len(each) else UNLINKED[clue]
            values[moved, clue] = heard.values[moved, clue] + change
    used = np.isfinite(values).any(axis=1)
    variances = (heard.variances[used] + asked.variances[row])[..., None] + LADDERS**2
    gaps = (values[used] - asked.values[row])[..., None]
    densities = np.exp(-(gaps**2) / variances / 2) / np.sqrt(variances)
    return _means(densities, emitter[used], count), here


def _means(values: FloatArray, group: IntArray, count: int) -> FloatArray:
    """Of the finite values in each group of rows, or NaN where there are none."""
    sums, counts = np.zeros((2, count, *values.shape[1:]))
    np.add.at(sums, group, np.nan_to_num(values))
    np.add.at(counts, group, np.isfinite(values))
    return sums / np.where(counts > 0, counts, nan)


def _mean(values: FloatArray) -> FloatArray:
    return _means(values, np.zeros(len(values), int), 1)[0]


def _log(densities: FloatArray) -> FloatArray:
    return np.log(densities + 1e-300)

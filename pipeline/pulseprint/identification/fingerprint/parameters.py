"""A radar's working parameters as evidence: its carrier, its width, and the clock of its pulses.

An operator can change any of them, so each is a mixture. Either it is unchanged, and lies near a
value at which the emitter was heard, or it has changed to anything that such emitters use. "Near"
is a ladder of distances whose weights are learned, once between an emitter's own recordings and
once between emitters. A match then helps, a change costs a bounded amount, and a value that all
emitters share counts for nothing.
"""

from collections.abc import Sequence
from dataclasses import astuple, dataclass
from math import nan

import numpy as np

from pulseprint.files.arrays import BoolArray, FloatArray, IntArray
from pulseprint.identification.fingerprint.gaussians import mixture_weights
from pulseprint.identification.fingerprint.measurements import evenly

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
CARRIER = 0  # its place among the parameters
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


@dataclass(frozen=True)
class Steadiness:
    """The ladders' weights, a row a parameter: within an emitter, and between two."""

    own: FloatArray
    others: FloatArray

    @classmethod
    def learn(cls, heard: Values, emitter: IntArray, source: IntArray) -> "Steadiness":
        """Recordings of one `source` are not held out against each other."""
        own, others = [], []
        for clue in range(len(LADDERS)):
            alone, apart = [np.zeros((0, STEPS + 1))], [np.zeros((0, STEPS))]
            known = np.flatnonzero(np.isfinite(heard.values[:, clue]))
            for row in known[evenly(len(known), HELD_OUT)]:
                near = _densities(heard, row, heard, clue, emitter, source != source[row])
                rest = np.isfinite(near[:, 0]) & (np.arange(len(near)) != emitter[row])
                if rest.any():
                    apart.append(near[rest].mean(axis=0, keepdims=True))
                if np.isfinite(near[emitter[row], 0]):
                    alone.append(np.append(near[emitter[row]], len(apart) * rest.any())[None])
            repeats = max(len(apart) / max(len(set(emitter[known])), 1), 1)
            others.append(mixture_weights(_log(np.vstack(apart)), repeats * OTHERS_COUNTS))
            anywhere = np.append(0, np.vstack(apart) @ others[-1])
            densities = np.vstack(alone)
            densities[:, -1] = anywhere[np.maximum(densities[:, -1].astype(int) - 1, 0)]
            weights = mixture_weights(_log(densities), OWN_COUNTS)
            change = max(weights[-1], LEAST_CHANGE)
            own.append(np.append(weights[:-1] / weights[:-1].sum() * (1 - change), change))
        return cls(np.array(own), np.array(others))

    def log_ratios(
        self,
        asked: Values,
        row: int,
        heard: Values,
        emitter: IntArray,
        kept: BoolArray,
        pairs: bool,
        mode_heard: BoolArray,
    ) -> FloatArray:
        """For each emitter against a stranger. With `pairs`, that is the emitter's sister.

        A mode that an emitter was never heard in is one change, of width and interval together.
        """
        ratios = np.where(mode_heard, 1.0, NEW_MODE)
        for clue in np.flatnonzero(np.isfinite(asked.values[row])).tolist():
            near = _densities(asked, row, heard, clue, emitter, kept)
            if (known := np.isfinite(near[:, 0])).any():
                sisters = near[known] @ self.others[clue] + 1e-300
                anywhere = sisters if pairs else sisters.mean()
                ratio = near[known] @ self.own[clue, :-1] / anywhere + self.own[clue, -1]
                ratios[known] *= np.where(mode_heard[known] | (clue == CARRIER), ratio, 1)
        return np.log(ratios.clip(*RATIOS))


def _densities(
    asked: Values, row: int, heard: Values, clue: int, emitter: IntArray, kept: BoolArray
) -> FloatArray:
    """Shape (emitters, rungs): the mean over an emitter's recordings, or NaN if it has none."""
    kept = kept & np.isfinite(heard.values[:, clue])
    gaps = heard.values[kept, clue, None] - asked.values[row, clue]
    variances = heard.variances[kept, clue, None] + asked.variances[row, clue] + LADDERS[clue] ** 2
    sums = np.zeros((emitter.max(initial=-1) + 1, STEPS))
    np.add.at(sums, emitter[kept], np.exp(-(gaps**2) / variances / 2) / np.sqrt(variances))
    counts = np.bincount(emitter[kept], minlength=len(sums))[:, None]
    return sums / np.where(counts > 0, counts, nan)


def _log(densities: FloatArray) -> FloatArray:
    return np.log(densities + 1e-300)

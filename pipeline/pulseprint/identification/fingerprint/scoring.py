"""The likelihood of a profile under each enrolled emitter of one family, and under a stranger.

A recording lies off its emitter by the drift and by one of a ladder of further distances. The
emitter's own recordings mostly stand on the lowest rungs, and its sisters on the highest. Both sets
of weights are learned from held-out recordings, so evidence is as strong as they bear out.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from scipy.special import ndtr

from pulseprint.files.arrays import Array, BoolArray, FloatArray, IntArray
from pulseprint.identification.fingerprint.family import (
    OWN_COUNTS,
    RUNGS,
    STRANGER_COUNTS,
    Family,
    View,
    modes_of,
)
from pulseprint.identification.fingerprint.fit import CACHED, Fits, Information
from pulseprint.identification.fingerprint.gaussians import Message, inverse_root, mixture_weights
from pulseprint.identification.fingerprint.measurements import evenly
from pulseprint.identification.fingerprint.profiles import same_mode

HELD_OUT = 160  # profiles that set a family's weights
NUMBERS_PER_BLOCK = 1 << 20


@dataclass(frozen=True)
class Scores:
    """Log likelihoods of the profiles at `rows`. Columns are the family's emitters.

    `rungs` has a third axis for the ladder. `misfit` is near one for the right emitter, and
    `chance` is the probability that the emitter's own recording would have a larger one.
    `information` is what the profiles could tell of a unit, in nats.
    """

    rows: IntArray
    rungs: FloatArray
    any_unit: FloatArray
    any_design: FloatArray
    misfit: FloatArray
    chance: FloatArray
    mode_heard: BoolArray
    information: float
    poor: BoolArray


class Enrolled:
    """The emitters of one family. `source` says which entry each of the profiles came from."""

    def __init__(
        self, family: Family, profiles: Array, emitter: IntArray, source: IntArray
    ) -> None:
        self.family, self.profiles, self.source = family, profiles, source
        self.emitters, self.column = np.unique(emitter, return_inverse=True)
        self.modes = modes_of(profiles, self.column)
        self._first = np.array([rows[0] for rows in self.modes])
        self._shapes = profiles[["law", "width_s", "sweep_hz"]][self._first]
        self._fits: dict[int, Message] = {}
        for fits in family.fitter.fit(profiles):
            view = family.view(fits.information)
            for row, linear in zip(fits.rows[~fits.poor], fits.linear[~fits.poor], strict=True):
                self._fits[row] = Message(view.precision, view.widen @ linear)
        self._expected = lru_cache(4096)(self._expect)
        self._whole_mode = lru_cache(256)(lambda rows: self._sum(rows).widened(family.mode))
        self._compared = lru_cache(CACHED)(self._compare)

    def score(self, profiles: Array, hidden: BoolArray | None = None) -> Iterator[Scores]:
        """`hidden` marks the enrolled profiles to do without."""
        gone = frozenset(() if hidden is None else np.flatnonzero(hidden).tolist())
        for fits in self.family.fitter.fit(profiles):
            heard = np.full(len(self.emitters), -1)
            matching = np.flatnonzero(same_mode(profiles[fits.rows[0]], self._shapes))
            heard[self.column[self._first[matching]]] = matching
            yield from self._score(fits, tuple(heard.tolist()), gone)

    def calibrated(self) -> Family:
        """The family with the weights that leaving out each recording, and each emitter, gives."""
        own, strangers = [np.zeros((0, len(RUNGS)))], [np.zeros((0, len(RUNGS) + 1))]
        for row in evenly(len(self.profiles), HELD_OUT):
            column, hidden = self.column[row], self.source == self.source[row]
            others = np.arange(len(self.emitters)) != column
            for scores in self.score(self.profiles[[row]], hidden):
                if np.any(self.column[~hidden] == column) and not scores.poor[0]:
                    own.append(scores.rungs[:, column])
                if others.any() and not scores.poor[0]:
                    sisters = np.logaddexp.reduce(scores.rungs[0, others]) - np.log(others.sum())
                    strangers.append(np.append(sisters, scores.any_unit)[None])
        # An emitter's recordings all lie alike from the others, so they count as one stranger.
        repeats = max(len(strangers) / len(self.emitters), 1)
        return replace(
            self.family,
            own=mixture_weights(np.vstack(own), OWN_COUNTS),
            strangers=mixture_weights(np.vstack(strangers), repeats * STRANGER_COUNTS),
        )

    def _score(self, fits: Fits, heard: tuple[int, ...], gone: frozenset[int]) -> Iterator[Scores]:
        family, view = self.family, self.family.view(fits.information)
        linear = fits.linear @ view.widen.T
        constant = fits.constant + np.vecdot(fits.linear @ family.drift, linear) / 2
        pulled = view.precision @ family.mean
        constant += (linear - pulled / 2) @ family.mean - view.log_volume
        seen = (linear - pulled) @ view.axes.T
        constant += np.vecdot(seen, seen) / 2
        any_unit = -np.sum(seen**2 / (1 + view.spread) + np.log1p(view.spread), axis=1) / 2

        parts = list(self._compared(fits.information, heard))
        for column in {self.column[row] for row in gone}:
            parts = [part.copy() for part in parts]
            for part, one in zip(parts, self._one(view, column, heard[column], gone), strict=True):
                part[column] = one
        means, whiten, spread = parts
        variances = 1 + spread[..., None] * RUNGS
        volume = np.log(variances).sum(axis=1) / 2
        volume -= np.log(np.diagonal(whiten, axis1=1, axis2=2)).sum(axis=1)[:, None]
        # The misfit weighs each axis by the share of it that another unit would explain.
        weights = (spread / (1 + spread) + 1e-12)[..., None]
        expected, wobble = (np.sum((weights * variances) ** n, axis=1)[:, None] for n in (1, 2))
        wobble = 2 * wobble / expected**2 / 9
        information = float(np.log1p(np.diag(view.between)).sum() / 2)
        for rows in np.array_split(
            np.arange(len(seen)), 1 + len(seen) * spread.size // NUMBERS_PER_BLOCK
        ):
            squares = ((seen[rows] - means[:, None]) @ whiten.mT) ** 2
            rungs = constant[rows, None] - squares @ (0.5 / variances) - volume[:, None]
            distance = squares @ weights
            # Wilson and Hilferty's cube root makes a sum of squares normal.
            chance = (
                ndtr((1 - wobble - np.cbrt(distance / expected)) / np.sqrt(wobble)) @ family.own
            )
            yield Scores(
                fits.rows[rows],
                rungs.swapaxes(0, 1),
                (constant + any_unit)[rows],
                fits.evidence[rows],
                (distance[..., 0] / expected[..., 0]).T,
                chance.T,
                np.array(heard) >= 0,
                information,
                fits.poor[rows],
            )

    def _compare(self, information: Information, heard: tuple[int, ...]) -> list[FloatArray]:
        view = self.family.view(information)
        each = [self._one(view, column, mode, frozenset()) for column, mode in enumerate(heard)]
        return [np.array(part) for part in zip(*each, strict=True)]

    def _one(
        self, view: View, column: int, mode: int, gone: frozenset[int]
    ) -> tuple[FloatArray, FloatArray, FloatArray]:
        """An emitter in a view: its mean, what whitens its errors, and then how units spread."""
        mean, covariance = (self._expect if gone else self._expected)(column, mode, gone)
        whiten = inverse_root(np.eye(len(view.spread)) + view.shown @ covariance @ view.shown.T)
        spread = np.maximum(np.vecdot(whiten @ view.between, whiten), 0)
        return view.shown @ (mean - self.family.mean), whiten, spread

    def _expect(
        self, column: int, mode: int, gone: frozenset[int]
    ) -> tuple[FloatArray, FloatArray]:
        """The mean and covariance of an emitter's terms in one of `modes`, or in a new one."""
        family, others, same = self.family, [], ()
        for number in np.flatnonzero(self.column[self._first] == column):
            rows = tuple(row for row in self.modes[number].tolist() if row not in gone)
            if number == mode:
                same = rows
            elif rows:
                others.append(self._whole_mode(rows))
        mean, covariance = family.mean, family.units
        if others:
            heard = Message(*(np.sum(part, axis=0) for part in zip(*others, strict=True)))
            mean, covariance = heard.posterior(mean, covariance)
        covariance = covariance + family.mode
        return self._sum(same).posterior(mean, covariance) if same else (mean, covariance)

    def _sum(self, rows: tuple[int, ...]) -> Message:
        size = len(self.family.mean)
        total = Message(np.zeros((size, size)), np.zeros(size))
        for row in self._fits.keys() & set(rows):
            total = Message(*map(np.add, total, self._fits[row]))
        return total

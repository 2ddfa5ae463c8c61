"""The likelihood of a profile under each enrolled emitter of one family, and under a stranger.

A recording lies off its emitter by the drift and by one of a ladder of further distances. The
emitter's own recordings mostly stand on the lowest rungs, and its sisters on the highest. Both sets
of weights are learned from held-out recordings, so evidence is as strong as they bear out.
"""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from pulseprint.files.arrays import Array, BoolArray, FloatArray, IntArray
from pulseprint.identification.fingerprint.family import (
    LEAST_SPREAD,
    OWN_COUNTS,
    RUNGS,
    STRANGER_COUNTS,
    Family,
)
from pulseprint.identification.fingerprint.fit import CACHED, Fits, Information, fit
from pulseprint.identification.fingerprint.gaussians import (
    Message,
    Normal,
    inverse_roots,
    mixture_weights,
)
from pulseprint.identification.fingerprint.measurements import evenly
from pulseprint.identification.fingerprint.profiles import PROFILE, modes_of, same_mode

HELD_OUT = 160  # profiles that set a family's weights
REMEMBERED = 1024  # fits of enrolled profiles, so that a library can grow without fitting again
PAIR = np.dtype([(n, float) for n in ("own", "rank", "sister", "misfit", "chance", "mode_heard")])
"""A profile against an emitter: its log likelihood under it, the same for ranking emitters, and
that under a sister. `misfit` is near one for the right emitter, and `chance` is how often the
emitter's own recordings have a larger one."""


class View(NamedTuple):
    """Fits of one kind as `axes` · b = `shown` · z + noise of unit variance.

    The axes are those in which the family's units differ, by variances of `spread`.
    """

    axes: FloatArray
    shown: FloatArray
    spread: FloatArray
    between: FloatArray
    mode: FloatArray


@lru_cache(CACHED)
def view_of(family: Family, information: Information) -> View:
    spread, axes = np.linalg.eigh(information.precision)
    kept = spread >= min(LEAST_SPREAD, spread[-1])
    spread, axes = np.maximum(spread[kept], 1e-12), axes[:, kept]
    shown = (axes * np.sqrt(spread)).T
    between, mode = shown @ family.between @ shown.T, np.vecdot(shown @ family.mode, shown)
    return View((axes / np.sqrt(spread)).T, shown, spread, between, mode)


@dataclass(frozen=True)
class Scores:
    """`pairs` has shape (profiles, emitters), and `rungs` a third axis for the ladder.

    `any_unit` is the log likelihood of any unit of the family, and `information` what the profiles
    could tell of a unit, in nats.
    """

    pairs: Array
    rungs: FloatArray
    any_unit: FloatArray
    information: float


def _tempered(
    own: FloatArray, means: FloatArray, whiten: FloatArray, weights: FloatArray, errors: FloatArray
) -> FloatArray:
    """With the best emitter's lead cut over those that it hardly differs from.

    Identical units differ too, by the variances `errors` of their enrolment, and over dozens of
    axes that looks like evidence. A lead counts in full only from twice that difference.
    """
    best, rows = np.unique(own.argmax(axis=1), return_inverse=True)
    apart = ((means - means[best, None]) @ whiten[best].mT) ** 2 @ weights[best, :, None]
    errors = (weights * np.vecdot(whiten, whiten))[best] @ errors.T
    real = apart[..., 0] / (errors + errors[np.arange(len(best)), best, None] + 1e-12) - 1
    top = own.max(axis=1, keepdims=True)
    return top + (own - top) * real.clip(0.01, 1)[rows]


@lru_cache(REMEMBERED)
def _message(family: Family, profile: bytes) -> Message | None:
    """None for a poor fit."""
    for fits in fit(family, np.frombuffer(profile, PROFILE)):
        if not fits.poor[0]:
            return Message(fits.information.precision, fits.linear[0])
    return None


class Enrolled:
    """The emitters of one family. `source` says which recording each profile came from."""

    def __init__(self, family: Family, profiles: Array, emitter: IntArray, source: IntArray):
        self.family, self.profiles, self.source = family, profiles, source
        self.emitters, self.column = np.unique(emitter, return_inverse=True)
        self._modes = modes_of(profiles, self.column)
        first = [rows[0] for rows in self._modes]
        self._shapes = profiles[["law", "width_s", "sweep_hz"]][first]
        self._owner = self.column[first]
        each = {
            row: _message(family, profiles[row].tobytes()) for row in np.concatenate(self._modes)
        }
        self._fits = {row: message for row, message in each.items() if message}
        self._expected = lru_cache(2 * len(self.emitters) + CACHED)(self._expect)
        self._whole_mode = lru_cache(CACHED)(lambda rows: self._sum(rows).widened(family.mode))
        self._compared = lru_cache(1 + 32 * CACHED // len(self.emitters))(self._compare)

    def score(self, fits: Fits, profiles: Array, hidden: BoolArray) -> Scores:
        """`fits` are of `profiles`. `hidden` marks the recordings to do without."""
        family, view = self.family, view_of(self.family, fits.information)
        seen = fits.linear @ view.axes.T
        constant = fits.constant + np.vecdot(seen, seen) / 2
        any_unit = constant - np.sum(seen**2 / (1 + view.spread) + np.log1p(view.spread), 1) / 2

        mode = np.full(len(self.emitters), -1)
        matching = np.flatnonzero(same_mode(profiles[fits.rows[0]], self._shapes))
        mode[self._owner[matching]] = matching
        means, whiten, spread = map(np.array, self._compared(fits.information, tuple(mode)))
        gone = np.flatnonzero(hidden[self.source])
        for at in np.unique(self.column[gone]):
            expected = self._expect(at, mode[at], frozenset(gone))
            means[[at]], whiten[[at]], spread[[at]] = _in_view(view, [expected])
            mode[at] = mode[at] if set(self._modes[mode[at]]) - set(gone) else -1

        squares = ((seen - means[:, None]) @ whiten.mT) ** 2
        variances = 1 + spread[..., None] * RUNGS
        volume = np.log(variances / np.diagonal(whiten, 0, 1, 2)[..., None] ** 2).sum(axis=1)
        rungs = (constant[:, None] - (squares @ (1 / variances) + volume[:, None]) / 2).swapaxes(
            0, 1
        )
        top, pairs = rungs.max(axis=2), np.empty(rungs.shape[:2], PAIR)
        shares = np.exp(rungs - top[..., None])
        ladders = family.own[(mode >= 0).astype(int)]
        pairs["own"], pairs["mode_heard"] = top + np.log(np.vecdot(shares, ladders)), mode >= 0
        sister = top + np.log(shares @ family.strangers[:-1])
        pairs["sister"] = np.logaddexp(sister, any_unit[:, None] + np.log(family.strangers[-1]))

        # The misfit weighs each axis by the share of it that another unit would explain. Its cube
        # root is close to normal (Wilson and Hilferty 1931).
        weights = (spread / (1 + spread) + 1e-12)[..., None]
        mean, square = (np.sum((weights * variances) ** n, axis=1)[:, None] for n in (1, 2))
        misfit, wobble = squares @ weights / mean / family.misfit, 2 * square / mean**2 / 9
        chances = ndtr((1 - wobble - np.cbrt(misfit)) / np.sqrt(wobble))
        pairs["chance"] = np.vecdot(chances, ladders[:, None]).T
        pairs["misfit"] = misfit[..., 0].T
        # What a new mode adds to an emitter's covariance is no error of its enrolment.
        errors = np.maximum(1 / np.vecdot(whiten, whiten) - 1 - np.outer(mode < 0, view.mode), 0)
        own = np.where(
            np.isin(np.arange(len(mode)), np.delete(self.column, gone)), pairs["own"], -1e30
        )
        pairs["rank"] = _tempered(own, means, whiten, weights[..., 0], errors)
        return Scores(pairs, rungs, any_unit, float(np.log1p(np.diag(view.between)).sum() / 2))

    def calibrated(self) -> Family:
        """The family with the weights that leaving out each recording, mode and emitter gives."""
        own: list[list[FloatArray]] = [[np.zeros((0, len(RUNGS)))] for _ in range(2)]
        strangers: list[FloatArray] = [np.zeros((0, len(RUNGS) + 1))]
        misfits, recordings = [1.0] * 4, np.arange(self.source.max() + 1)
        for row in self._fits.keys() & set(evenly(len(self.profiles), HELD_OUT)):
            profile, column = self.profiles[[row]], self.column[row]
            fits, sources = next(fit(self.family, profile)), set(self.source[self.column == column])
            mode = next(rows for rows in self._modes if row in rows)
            for gone in {frozenset(self.source[mode]), frozenset([self.source[row]])}:
                scores = self.score(fits, profile, np.isin(recordings, list(gone)))
                if sources - gone:
                    own[int(scores.pairs["mode_heard"][0, column])].append(scores.rungs[:, column])
                    misfits.append(min(scores.pairs["misfit"][0, column], 1))
            # In another mode a unit may be this very one, under a label of its own.
            alike = (scores.pairs["mode_heard"][0] > 0) & (np.arange(len(self.emitters)) != column)
            if len(others := scores.rungs[0, alike]):
                sisters = np.logaddexp.reduce(others) - np.log(len(others))
                strangers.append(np.append(sisters, scores.any_unit)[None])
        heard = mixture_weights(np.vstack(own[1]), OWN_COUNTS)
        # An emitter's recordings all lie alike from the others, so they count as one stranger.
        repeats = max(len(strangers) / len(self.emitters), 1)
        return replace(
            self.family,
            own=np.array([mixture_weights(np.vstack(own[0]), OWN_COUNTS + 2 * heard), heard]),
            strangers=mixture_weights(np.vstack(strangers), repeats * STRANGER_COUNTS),
            # Nuisances are seldom as large as they may be. Half of that slack is kept in reserve.
            misfit=np.array([1 + np.mean(misfits)]) / 2,
        )

    def _compare(self, information: Information, modes: tuple[int, ...]) -> list[FloatArray]:
        expected = [self._expected(*one) for one in enumerate(modes)]
        return _in_view(view_of(self.family, information), expected)

    def _expect(self, column: int, mode: int, gone: frozenset[int] = frozenset()) -> Normal:
        """An emitter's z in one of its modes, or in a new one."""
        others = same = nothing = self._sum(frozenset())
        for number in np.flatnonzero(self._owner == column):
            rows = frozenset(self._modes[number]) - gone
            if number == mode:
                same = self._sum(rows)
            else:
                others = Message(*map(np.add, others, self._whole_mode(rows)))
        unit = np.eye(len(nothing.linear)) - self.family.mode
        mean, covariance = others.posterior(nothing.linear, unit)
        return same.posterior(mean, covariance + self.family.mode)

    def _sum(self, rows: frozenset[int]) -> Message:
        total = Message(np.zeros_like(self.family.mode), np.zeros(len(self.family.mode)))
        for row in sorted(self._fits.keys() & rows):
            total = Message(*map(np.add, total, self._fits[row]))
        return total


def _in_view(view: View, emitters: list[Normal]) -> list[FloatArray]:
    """Each emitter's mean, what whitens its errors, and how units then spread along each axis."""
    means, covariances = map(np.array, zip(*emitters, strict=True))
    whiten = inverse_roots(np.eye(len(view.spread)) + view.shown @ covariances @ view.shown.T)
    spread = np.maximum(np.vecdot(whiten @ view.between, whiten), 0)
    return [means @ view.shown.T, whiten, spread]

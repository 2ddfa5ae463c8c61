"""Weighs what reports say of their targets against the tracks that could have caused them.

A report is a track's own with a probability β, found from its geometry and its features together.
The track's likelihood then gains the factor (1 - β) + β p(report | value) / p(report), which is
exact if all else is known. A report that may be a neighbour's therefore rules nothing out.

Two tracks on one bearing would each settle on one ship's reports, as likely the wrong one's as not.
So each channel also sums the log-odds that its reports came from its track and not from the nearest
other, judged without what they say. See `Channel.trust`.

Candidates are sparse: parallel arrays of a track's row and a report's.
"""

from typing import Any

import numpy as np

from pulseprint.evidence.bayes import relative
from pulseprint.files.arrays import Array, BoolArray, FloatArray, IntArray
from pulseprint.fusion.channels import Channel
from pulseprint.fusion.reports.batch import EMITTERS, READING, Said
from pulseprint.fusion.sparse import Sparse
from pulseprint.fusion.track_evidence import Key, Posterior, TrackEvidence
from pulseprint.tracking.association import poisson_marginals
from pulseprint.tracking.passive import Pairs

STRANGE = 0.5  # the share of reports from things with no track that fit no known class
BLUNDER = 0.005  # the least likelihood that words or an identification leave to anything
MOST_ODDS = 24.0  # nats, from one report, that it is a track's and not its neighbour's
JITTER = 0.1  # nats of those that the tracks' own errors may give, with nothing to tell apart
MEMORY = 16.0  # reports, of a correlated channel; older ones fade
CLEARLY_OWN = 0.7  # the β above which a report is counted as heard from the track
CLEARLY_PLACED = 0.9  # the share of a report's geometry that makes it one track's
BLOCK_CELLS = 1 << 20  # of pairs and values, held at once

CAPTURE = ("emitter", EMITTERS)


class Features:
    """What `count` reports of one sensor say, set against the tracks as they stand.

    `stray` is how much better a thing with no track explains each report than any target would.
    """

    def __init__(
        self, evidence: TrackEvidence, sensor: int, said: dict[Said, Array], count: int
    ) -> None:
        self._evidence, self._sensor, self._said = evidence, sensor, said
        self._hypotheses = hypotheses = evidence.hypotheses
        self._likelihoods: dict[Said, FloatArray] = {}  # (reports, values); flat if silent
        self._clarity: dict[Said, FloatArray] = {}  # from 0 if silent, to 1 if sharp
        self._platforms = Sparse()  # what each adds to its pool's likelihood of a capture
        for key, each in said.items():
            likelihood, clarity = self._captures(each) if key == CAPTURE else self._read(*key, each)
            if clarity.any():
                self._likelihoods[key], self._clarity[key] = likelihood, clarity
        fit = np.ones((count, len(hypotheses.prior)))
        for key, likelihood in self._likelihoods.items():
            if key == CAPTURE:
                own = self._platforms.grouped(hypotheses.pool, fit.shape)
                fit *= likelihood + own / hypotheses.size
            else:
                fit *= hypotheses.quantities[key[0]].by_hypothesis(likelihood)
        self._usual = fit @ hypotheses.prior + 1e-300  # p(report) from any target
        self.stray = 1 - STRANGE + STRANGE * fit[:, len(hypotheses.library.classes)] / self._usual

    def __bool__(self) -> bool:
        return bool(self._likelihoods)

    def affinity(self, tracks: IntArray, reports: IntArray) -> FloatArray:
        """How much better each track explains its report's features than any target would."""
        return self._predicted(tracks, reports, self._evidence.posterior())[0]

    def give(self, tracks: IntArray, reports: IntArray, chance: FloatArray) -> None:
        """Give plots' features to the tracks that took them, with the probability `chance`."""
        expected = self._predicted(tracks, reports, self._evidence.posterior())[1]
        self._absorb(tracks, reports, np.minimum(chance, 1 - 1e-6), expected, chance * MOST_ODDS)
        self._learn_noise(tracks[chance > 0.5], reports[chance > 0.5])

    def share(
        self, pairs: Pairs, geometry: FloatArray, rest: FloatArray, taken: BoolArray
    ) -> FloatArray:
        """Share reports with no position between their candidates, and return each pair's β.

        `geometry` is the density of each pair's bearing, and `rest` that of each report from all
        that has no confirmed track. Reports that are not `taken` are given to none.
        """
        tracks, reports, evidence = pairs.rows, pairs.columns, self._evidence
        placed = poisson_marginals(reports, geometry, rest) * taken[reports]
        if not self:
            return placed
        affinity, expected = self._predicted(tracks, reports, evidence.posterior())
        chance = poisson_marginals(reports, geometry * affinity, rest) * taken[reports]
        unprompted = self._predicted(tracks, reports, evidence.posterior(self._is_independent))[0]
        log_odds = _log_odds(pairs, chance, geometry * unprompted)
        self._absorb(tracks, reports, chance, expected, log_odds)
        self._learn_noise(tracks[placed > CLEARLY_PLACED], reports[placed > CLEARLY_PLACED])
        return chance

    def _is_independent(self, key: Key) -> bool:
        """Whether a channel can place these reports without echoing what they say."""
        sensor, name, form = key
        return sensor != self._sensor and (form == READING or (name, form) not in self._likelihoods)

    def _read(self, name: str, form: str, said: Array) -> tuple[FloatArray, FloatArray]:
        """Each report's likelihood of a quantity's values, and its clarity."""
        quantity = self._hypotheses.quantities[name]
        result = np.ones((len(said), len(quantity.prior)))
        if form == READING:
            given = ~np.isnan(said[:, 0])
            readings, noise = said[given].T
            noise = np.where(np.isnan(noise), self._evidence.noise(self._sensor, name), noise)
            model: Any = quantity.model
            result[given] = relative(model.log_likelihood(readings, noise)) + 1e-12
            return result, given.astype(float)
        for at in np.flatnonzero(said):
            result[at] = said[at].likelihood
        result = result / result.max(axis=1, keepdims=True) + BLUNDER
        return result, np.ptp(result, axis=1)

    def _captures(self, said: FloatArray) -> tuple[FloatArray, FloatArray]:
        """As `_read`, of the hypotheses, from the likelihoods of emitters."""
        hypotheses, (least, heard) = self._hypotheses, _unpacked(said)
        result = least[:, None] + np.column_stack(
            [
                np.bincount(heard.rows, heard.values * h[heard.columns], len(said))
                for h in hypotheses.heard
            ]
        )
        own = hypotheses.own.take(heard.columns)
        own = Sparse().plus(heard.rows[own.rows], own.columns, own.values * heard.values[own.rows])
        named = result[own.rows, hypotheses.pool[own.columns]] + own.values
        best = own.holding(named).row_maxima(result.max(axis=1))
        self._platforms = own.holding(own.values / best[own.rows])
        return result / best[:, None] + BLUNDER, 1 - result.min(axis=1) / best

    def _predicted(
        self, tracks: IntArray, reports: IntArray, posterior: Posterior
    ) -> tuple[FloatArray, dict[Said, FloatArray]]:
        """Each pair's affinity, and how likely its track makes each thing that its report says."""
        belief = posterior.hypotheses[tracks]
        fit, expected = np.ones_like(belief), {}
        for key in (key for key in self._likelihoods if key != CAPTURE):
            own_fit = self._fit(key, tracks, reports, posterior.values.get(key[0]))
            expected[key] = (belief * own_fit).sum(axis=1)
            fit *= own_fit
        if CAPTURE in self._likelihoods:
            own, pool = self._platforms.take(reports), self._hypotheses.pool
            unnamed = posterior.unnamed[tracks[own.rows], pool[own.columns]]
            chance = posterior.named.at(tracks[own.rows], own.columns, unnamed)
            belief = belief * self._likelihoods[CAPTURE][reports]
            belief += own.holding(chance * own.values).grouped(pool, belief.shape)
            expected[CAPTURE] = belief.sum(axis=1)
        return (belief * fit).sum(axis=1) / self._usual[reports], expected

    def _fit(
        self, key: Said, tracks: IntArray, reports: IntArray, known: FloatArray | None
    ) -> FloatArray:
        """p(what is said | hypothesis) for each pair, given what is `known` of the value."""
        average = self._hypotheses.quantities[key[0]].by_hypothesis
        likelihood = self._likelihoods[key]
        if known is None:
            return average(likelihood)[reports]
        blocks = _blocks(len(tracks), likelihood.shape[1])
        fits = [average(known[tracks[pairs]] * likelihood[reports[pairs]]) for pairs in blocks]
        return np.concatenate(fits) / average(known)[tracks]

    def _absorb(
        self,
        tracks: IntArray,
        reports: IntArray,
        chance: FloatArray,
        expected: dict[Said, FloatArray],
        log_odds: FloatArray,
    ) -> None:
        """Add each pair's factor to its track's channels. A correlated one averages recent ones."""
        count = len(self._evidence)
        for key in self._likelihoods:
            channel = self._evidence.channel((self._sensor, *key))
            clarity = self._clarity[key][reports]
            worth, beta = (
                clarity if channel.correlation else np.sign(clarity),
                chance * (clarity > 0),
            )
            self._add(key, channel, (tracks, reports), worth, beta, expected[key])
            channel.weight += np.bincount(tracks, beta * worth, count)
            channel.square += np.bincount(tracks, beta * worth**2, count)
            channel.log_odds += np.bincount(tracks, log_odds * (clarity > 0), count)
            np.maximum(channel.log_odds, 0, out=channel.log_odds)
            if channel.correlation:
                channel.shrink(MEMORY)
            own = beta > CLEARLY_OWN
            if key == CAPTURE:
                self._count_captures(tracks[own], self._said[key][reports[own]])
            elif key[1] != READING:
                channel.latest[tracks[own]] = self._said[key][reports[own]]

    def _add(
        self,
        key: Said,
        channel: Channel,
        pairs: tuple[IntArray, IntArray],
        worth: FloatArray,
        chance: FloatArray,
        expected: FloatArray,
    ) -> None:
        """Add worth × ln((1 - β) + β p(report | value) / p(report)) for each pair."""
        (tracks, reports), likelihood = pairs, self._likelihoods[key]
        floor, gain = np.maximum(1 - chance, 1e-12), chance / expected
        for at in _blocks(len(tracks), likelihood.shape[1]):
            terms = worth[at, None] * np.log(
                floor[at, None] + gain[at, None] * likelihood[reports[at]]
            )
            cells = tracks[at, None] * terms.shape[1] + np.arange(terms.shape[1])
            sums = np.bincount(cells.ravel(), terms.ravel(), channel.total.size)
            channel.total += sums.reshape(channel.total.shape)
        if key == CAPTURE:
            own = self._platforms.take(reports)
            at = own.rows  # type: ignore[assignment]
            pooled = (
                floor[at] + gain[at] * likelihood[reports[at], self._hypotheses.pool[own.columns]]
            )
            nats = worth[at] * np.log1p(gain[at] * own.values / pooled)
            given = nats > 0
            channel.platforms = channel.platforms.plus(
                tracks[at[given]],  # type: ignore[index]
                own.columns[given],
                nats[given],
            )

    def _count_captures(self, tracks: IntArray, said: FloatArray) -> None:
        """Count for each track the emitter, if any, that is likelier than all others together."""
        least, heard = _unpacked(said)
        total = least * len(self._hypotheses.emitters) + heard.row_sums(len(said))
        heard = heard.where(heard.values + least[heard.rows] > total[heard.rows] / 2)
        evidence = self._evidence
        evidence.captures = evidence.captures.plus(
            tracks[heard.rows], heard.columns, np.ones(len(heard))
        )

    def _learn_noise(self, tracks: IntArray, reports: IntArray) -> None:
        order = np.argsort(reports, kind="stable")
        for name, form in self._likelihoods:
            if form == READING:
                readings, noise = self._said[name, form][reports[order]].T
                if (unstated := ~np.isnan(readings) & np.isnan(noise)).any():
                    rows = tracks[order[unstated]]
                    self._evidence.learn_noise(self._sensor, name, rows, readings[unstated])


def _unpacked(said: FloatArray) -> tuple[FloatArray, Sparse]:
    """Each report's least likelihood of an emitter, and the excess of those that exceed it."""
    rows, slots = np.nonzero(said[:, :, 0] >= 0)
    heard = Sparse(rows, said[rows, slots, 0].astype(int), said[rows, slots, 1])
    return np.nan_to_num(said[:, 0, 1], nan=1), heard


def _blocks(pairs: int, values: int) -> list[slice]:
    size = max(BLOCK_CELLS // values, 1)
    return [slice(start, start + size) for start in range(0, max(pairs, 1), size)]


def _log_odds(pairs: Pairs, chance: FloatArray, weights: FloatArray) -> FloatArray:
    """What each pair's report says against its track having swapped with the nearest in bearing.

    A swap gives each of the two the other's β, which costs (β - β′) ln(weight / weight′).
    """
    scores, places = np.log(weights + 1e-300), np.nan_to_num(pairs.miss)
    order = np.lexsort((scores, places, pairs.columns))
    edge = np.diff(pairs.columns[order], prepend=-1, append=-1) != 0
    apart = np.where(edge, np.inf, np.diff(places[order], prepend=0, append=0))
    nearest = np.empty_like(order)
    nearest[order] = order[
        np.arange(len(order)) + (apart[1:] < apart[:-1]) * 2 + edge[:-1] * edge[1:] - 1
    ]
    gap = (scores - scores[nearest]).clip(-MOST_ODDS, MOST_ODDS)
    odds = (chance - chance[nearest]) * gap - (chance + chance[nearest]) * JITTER
    return np.where(nearest == np.arange(len(order)), chance * MOST_ODDS, odds)

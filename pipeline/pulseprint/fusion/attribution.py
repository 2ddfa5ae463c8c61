"""Shares out reports that have no position between the tracks that could have caused them.

A report is a track's own with a probability β, found from its bearing and its features together.
The track's likelihood then gains the factor (1 - β) + β p(report | value) / p(report), which is
exact if all else is known. A report that may be a neighbour's therefore rules nothing out.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.sparse import csc_array

from pulseprint.evidence.bayes import relative
from pulseprint.files.arrays import Array, FloatArray, IntArray
from pulseprint.fusion.dossiers import MEMORY, Dossiers, Key
from pulseprint.fusion.reports.batch import EMITTERS, READING, Reports, Said
from pulseprint.tracking.conversion import bearing_of, wrap
from pulseprint.tracking.imm import POSITION, VELOCITY

STRANGE = 0.5  # the share of reports from things with no track that fit no known class
BLUNDER = 0.005  # the least likelihood that words or an identification leave to anything
MOST_RESOLUTION = 12.0  # nats, from one report
CAUTION = 10.0  # a report waits unless confirmed tracks explain it so much better than others
SETTLING = 0.2  # the share of the doubt about a track that one clear report removes
LEAST_WORTH = 0.05  # of a report on a shared bearing, to a track that is in doubt
JITTER = 0.1  # nats, which the tracks' own errors would give with nothing to tell apart
CLEARLY_OWN = 0.7  # the β above which a report is counted as heard from the track
LEAST_DENSITY = 1e-3  # per radian, at a report's bearing, for a track to be a candidate
STALE_S = 1200.0  # tracks explain no report that is so far from their last scan
DRIFT = 0.01  # the acceleration, over speed, that widens a prediction


@dataclass(frozen=True)
class Sightings:
    """Tracks as of `time`: states (n, 6), covariances (n, 6, 6), and how likely each exists."""

    time: float
    mean: FloatArray
    covariance: FloatArray
    existence: FloatArray

    def bearing_density(self, reports: Reports) -> FloatArray:
        """p(report's bearing | track) × existence, as (tracks, reports). No bearing is uniform."""
        ahead = reports.time - self.time
        velocity, cov = self.mean[:, None, VELOCITY], self.covariance
        offset = self.mean[:, None, POSITION] + velocity * ahead[:, None] - reports["origin"]
        east, north = offset[..., 0], offset[..., 1]
        square = east**2 + north**2 + 1
        across = cov[:, 0, 0, None] * north**2 + cov[:, 3, 3, None] * east**2
        across = (across - 2 * cov[:, 0, 3, None] * east * north) / square
        across += (cov[:, 1, 1, None] + cov[:, 4, 4, None]) / 2 * ahead**2
        across += (velocity**2).sum(axis=2) * (DRIFT * ahead**2) ** 2
        variance = reports["bearing_noise"] ** 2 + across / square
        miss = wrap(reports["bearing"] - bearing_of(offset))
        density = np.exp(-np.minimum(miss**2 / (2 * variance), 50)) / np.sqrt(2 * np.pi * variance)
        density = np.where(np.isnan(miss), 1 / (2 * np.pi), density)
        return density * self.existence[:, None] * (np.abs(ahead) < STALE_S)


@dataclass(frozen=True)
class Claims:
    """For pairs of a track and a report: β, p(each thing said | track), and `_resolution`."""

    chance: FloatArray
    expected: dict[Said, FloatArray]
    resolution: FloatArray


class Features:
    """What some reports of one sensor say, set against the tracks as they stand."""

    def __init__(self, dossiers: Dossiers, sensor: int, reports: Reports) -> None:
        self._dossiers, self._sensor, self._said = dossiers, sensor, reports.said
        self._quantities = dossiers.hypotheses.quantities
        self._likelihoods: dict[Said, FloatArray] = {}  # (reports, values); flat if silent
        self._clarity: dict[Said, FloatArray] = {}  # from 0 if silent, to 1 if sharp
        for key, said in reports.said.items():
            likelihood, clarity = self._likelihood(*key, said)
            if clarity.any():
                self._likelihoods[key], self._clarity[key] = likelihood, clarity
        fit = np.ones((len(reports), len(dossiers.hypotheses.prior)))
        for (name, _), likelihood in self._likelihoods.items():
            fit *= self._quantities[name].by_hypothesis(likelihood)
        self._usual = fit @ dossiers.hypotheses.prior + 1e-300  # p(report) from any target
        strange = fit[:, len(dossiers.hypotheses.library.classes)] / self._usual
        self._stray_affinity = 1 - STRANGE + STRANGE * strange

    def __bool__(self) -> bool:
        return bool(self._likelihoods)

    def affinity(self, tracks: IntArray, reports: IntArray) -> FloatArray:
        """How much better each track explains its report's features than any target would."""
        return self._predicted(tracks, reports, self._dossiers.values())[0]

    def share(
        self, density: FloatArray, tentative: FloatArray, untracked: float
    ) -> tuple[IntArray, FloatArray]:
        """Give each report to the tracks by their `density` (tracks, reports), where it is theirs.

        `tentative` is the density of each report from tracks that are not confirmed, and
        `untracked` is as in `Habits`. Returns each report's most probable track and that
        probability, or -1 if it is probably of none.
        """
        count = len(tentative)
        reports, tracks = np.nonzero(density.T > LEAST_DENSITY)
        geometry = density[tracks, reports]
        stray = untracked / (2 * np.pi)
        rest = tentative + stray * self._stray_affinity
        # Judged by bearing alone, or a track's wrong beliefs would keep out what corrects them.
        taken = np.bincount(reports, geometry, count) > stray + (1 + CAUTION) * tentative

        def claims(affinity: FloatArray, expected: dict[Said, FloatArray]) -> Claims:
            weights = geometry * affinity
            chance = weights / (np.bincount(reports, weights, count) + rest)[reports]
            return Claims(chance * taken[reports], expected, _resolution(reports, weights))

        dossiers = self._dossiers
        by_all = self._predicted(tracks, reports, dossiers.values())
        by_others = self._predicted(tracks, reports, dossiers.values(self._is_independent))
        doubt = dossiers.doubt[tracks]
        informed = claims(*by_all)
        wary = claims(
            doubt * by_others[0] + (1 - doubt) * by_all[0],
            {key: doubt * by_others[1][key] + (1 - doubt) * by_all[1][key] for key in by_all[1]},
        )
        resolution = _resolution(reports, geometry * by_others[0])
        # What a report says must not set its worth, or the rare ones that stand out would win.
        apart = 1 - doubt * (1 - LEAST_WORTH) * (1 - np.tanh(_resolution(reports, geometry)))
        self._absorb(tracks, reports, replace(informed, resolution=resolution), wary, apart)

        order = np.lexsort((informed.chance, reports))  # so that each report's best comes last
        best, weight = np.full(count, -1), np.zeros(count)
        best[reports[order]], weight[reports[order]] = tracks[order], informed.chance[order]
        return np.where(taken, best, -1), weight

    def give(self, tracks: IntArray, reports: IntArray, chance: FloatArray) -> None:
        """Give plots' features to the tracks that took them, with the probability `chance`."""
        expected = self._predicted(tracks, reports, self._dossiers.values())[1]
        claims = Claims(
            np.minimum(chance, 1 - 1e-6), expected, np.full(len(tracks), MOST_RESOLUTION)
        )
        self._absorb(tracks, reports, claims, claims, np.ones(len(tracks)))

    def _is_independent(self, key: Key) -> bool:
        """Whether a channel can place these reports without echoing what they say."""
        sensor, name, form = key
        return sensor != self._sensor and (form == READING or (name, form) not in self._likelihoods)

    def _likelihood(self, name: str, form: str, said: Array) -> tuple[FloatArray, FloatArray]:
        quantity = self._quantities[name]
        result = np.ones((len(said), len(quantity.prior)))
        if form == READING:
            given = ~np.isnan(said[:, 0])
            model: Any = quantity.model
            result[given] = relative(model.log_likelihood(*said[given].T)) + 1e-12
            return result, given.astype(float)
        if form == EMITTERS:
            given = ~np.isnan(said[:, 0])
            result[given] = said[given] @ self._dossiers.hypotheses.heard.T
        else:
            for at in np.flatnonzero(said):
                result[at] = said[at].likelihood
        result = result / result.max(axis=1, keepdims=True) + BLUNDER
        return result, np.ptp(result, axis=1)

    def _predicted(
        self, tracks: IntArray, reports: IntArray, values: dict[str, FloatArray]
    ) -> tuple[FloatArray, dict[Said, FloatArray]]:
        """Each pair's affinity, and how likely its track makes each thing that its report says."""
        posterior = self._dossiers.posterior(values)[tracks]
        joint, expected = posterior, {}
        for (name, form), likelihood in self._likelihoods.items():
            average = self._quantities[name].by_hypothesis
            if name in values:
                fit = average(values[name][tracks] * likelihood[reports])
                fit /= average(values[name])[tracks]
            else:
                fit = average(likelihood)[reports]
            expected[name, form] = (posterior * fit).sum(axis=1)
            joint = joint * fit
        return joint.sum(axis=1) / self._usual[reports], expected

    def _absorb(
        self,
        tracks: IntArray,
        reports: IntArray,
        informed: Claims,
        wary: Claims,
        apart: FloatArray,
    ) -> None:
        """Add each pair's factor to its track's channels.

        A correlated channel holds an average of recent reports. Were it to pick them by what it
        already holds, a mistake would confirm itself for ever. So it goes by the `wary` claims, in
        which a track that is new or may have been swapped does not use that, and for
        which reports count only as far as their bearings set them `apart`.
        """
        dossiers = self._dossiers
        pairs = np.arange(len(tracks) + 1)
        by_track = csc_array((np.ones(len(tracks)), tracks, pairs), (len(dossiers), len(tracks)))
        for key, likelihood in self._likelihoods.items():
            channel, clarity = dossiers.channel((self._sensor, *key)), self._clarity[key][reports]
            claims = wary if channel.correlation else informed
            worth = clarity * apart if channel.correlation else np.sign(clarity)
            chance = claims.chance * (clarity > 0)
            gain = (chance / claims.expected[key])[:, None] * likelihood[reports]
            factor = np.log(np.maximum(1 - chance, 1e-12)[:, None] + gain)
            channel.total += by_track @ (worth[:, None] * factor)
            channel.weight += by_track @ (chance * worth)
            channel.square += by_track @ (chance * worth**2)
            channel.resolved += by_track @ (chance * (claims.resolution - JITTER))
            np.maximum(channel.resolved, 0, out=channel.resolved)
            if channel.correlation:
                channel.shrink(MEMORY)
                settling = chance * (clarity * np.tanh(claims.resolution)) ** 4
                dossiers.doubt *= np.exp(-SETTLING * (by_track @ settling))
            own = (informed.chance > CLEARLY_OWN) & (clarity > 0)
            said = self._said[key][reports[own]]
            if key[1] == EMITTERS:
                np.add.at(
                    dossiers.captures, tracks[own], said > said.sum(axis=1, keepdims=True) / 2
                )
            elif key[1] != READING:
                channel.latest[tracks[own]] = said


def _resolution(reports: IntArray, weights: FloatArray) -> FloatArray:
    """How well each candidate is told from the one most like it, for the same report, in nats.

    Tracks that always score alike could have each other's evidence, however much there is.
    """
    scores = np.log(weights + 1e-300)
    order = np.lexsort((scores, reports))
    gaps = np.where(np.diff(reports[order]), np.inf, np.diff(scores[order]))
    nearest = np.empty(len(scores))
    nearest[order] = np.minimum(np.append(gaps, np.inf), np.append(np.inf, gaps))[: len(order)]
    return np.minimum(nearest**2 / 2, MOST_RESOLUTION)

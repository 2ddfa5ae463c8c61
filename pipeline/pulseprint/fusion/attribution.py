"""Shares out reports that have no position between the tracks that could have caused them.

A report is a track's own with a probability β, found from its bearing and its features together.
The track's likelihood then gains the factor (1 - β) + β p(report | value) / p(report), which is
exact if all else is known. A report that may be a neighbour's therefore rules nothing out.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pulseprint.files.arrays import Array, FloatArray, IntArray
from pulseprint.fusion.attributes import relative
from pulseprint.fusion.dossiers import MEMORY, Dossiers
from pulseprint.fusion.reports.batch import EMITTERS, READING, Reports
from pulseprint.tracking.conversion import bearing_of, wrap
from pulseprint.tracking.imm import POSITION, VELOCITY

UNTRACKED = 0.03  # reports from things that have no track, for each report from one that has
BLUNDER = 0.005  # the least likelihood that words or an identification leave to anything
MOST_RESOLUTION = 12.0  # nats, from one report
LEAST_DENSITY = 1e-3  # per radian, at a report's bearing, for a track to be a candidate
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
        variance = np.minimum(reports["bearing_noise"] ** 2 + across / square, 2 * np.pi)
        miss = wrap(reports["bearing"] - bearing_of(offset))
        density = np.exp(-np.minimum(miss**2 / (2 * variance), 50)) / np.sqrt(2 * np.pi * variance)
        return np.where(np.isnan(miss), 1 / (2 * np.pi), density) * self.existence[:, None]


class Features:
    """What some reports of one sensor say, set against the tracks as they stand."""

    def __init__(self, dossiers: Dossiers, sensor: int, reports: Reports) -> None:
        self._dossiers, self._sensor, self._said = dossiers, sensor, reports.said
        self._quantities = dossiers.hypotheses.quantities
        self._likelihoods = {}  # (reports, values); flat where a report is silent
        self._clarity = {}  # how much of a whole report each is worth: 0 if silent
        for key, said in reports.said.items():
            likelihood, clarity = self._likelihood(*key, said)
            if clarity.any():
                self._likelihoods[key], self._clarity[key] = likelihood, clarity
        # p(report | hypothesis) with no other evidence, and then p(report).
        self._fit = np.ones((len(reports), len(dossiers.hypotheses.prior)))
        for (name, _), likelihood in self._likelihoods.items():
            self._fit *= self._quantities[name].by_hypothesis(likelihood)
        self._usual = self._fit @ dossiers.hypotheses.prior + 1e-300

    def __bool__(self) -> bool:
        return bool(self._likelihoods)

    def affinity(self, tracks: IntArray, reports: IntArray) -> FloatArray:
        """How much better each track explains its report's features than any target would."""
        return self._predicted(tracks, reports)[0]

    def share(self, density: FloatArray, untracked: FloatArray) -> tuple[IntArray, FloatArray]:
        """Give each report to the tracks by their `density` (tracks, reports), where it is theirs.

        `untracked` is the density of each report from tentative tracks. Returns each report's most
        probable track and that probability, or -1 for one that is probably of no confirmed track.
        """
        count = len(untracked)
        reports, tracks = np.nonzero(density.T > LEAST_DENSITY)
        geometry = density[tracks, reports]
        affinity, expected = self._predicted(tracks, reports)
        weights = geometry * affinity
        rest = untracked + UNTRACKED / (2 * np.pi)
        # Judged by bearing alone, or a track's wrong beliefs would keep out what corrects them.
        taken = np.bincount(reports, geometry, count) > rest
        chance = weights / (np.bincount(reports, weights, count) + rest)[reports] * taken[reports]

        others = self._dossiers.values(lambda key: key[0] != self._sensor)
        fit = (self._dossiers.posterior(others)[tracks] * self._fit[reports]).sum(axis=1)
        resolution = _resolution(reports, np.log(geometry * fit + 1e-300))
        self._absorb(tracks, reports, chance, resolution, expected)

        order = np.lexsort((chance, reports))  # so that each report's best comes last
        best, weight = np.full(count, -1), np.zeros(count)
        best[reports[order]], weight[reports[order]] = tracks[order], chance[order]
        return np.where(taken, best, -1), weight

    def give(self, tracks: IntArray, reports: IntArray, chance: FloatArray) -> None:
        """Give plots' features to the tracks that took them, with the probability `chance`."""
        expected = self._predicted(tracks, reports)[1]
        resolution = np.full(len(tracks), MOST_RESOLUTION)
        self._absorb(tracks, reports, np.minimum(chance, 1 - 1e-6), resolution, expected)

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
        self, tracks: IntArray, reports: IntArray
    ) -> tuple[FloatArray, dict[tuple[str, str], FloatArray]]:
        """Each pair's affinity, and how likely its track makes each thing that its report says."""
        values = self._dossiers.values()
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
        chance: FloatArray,
        resolution: FloatArray,
        expected: dict[tuple[str, str], FloatArray],
    ) -> None:
        dossiers = self._dossiers
        by_track = (np.arange(len(dossiers))[:, None] == tracks).astype(float)
        for (name, form), likelihood in self._likelihoods.items():
            channel = dossiers.channel((self._sensor, name, form))
            gain = (chance / expected[name, form])[:, None] * likelihood[reports]
            worth = chance * self._clarity[name, form][reports]
            channel.total += by_track @ np.log(np.maximum(1 - chance, 1e-12)[:, None] + gain)
            channel.count += by_track @ worth
            channel.resolved += by_track @ (chance * resolution * (worth > 0))
            if channel.correlation:
                channel.shrink(MEMORY)
            said = self._said[name, form][reports]
            if form == EMITTERS:
                heard = np.nan_to_num(said / said.sum(axis=1, keepdims=True))
                sure = (heard > 0.5) * (chance * (chance > 0.5))[:, None]
                dossiers.captures += by_track @ sure
            elif form != READING:
                own = (chance > 0.5) & (worth > 0)
                channel.latest[tracks[own]] = said[own]


def _resolution(reports: IntArray, scores: FloatArray) -> FloatArray:
    """How well each candidate is told from the one most like it, for the same report.

    Tracks that always score alike could have each other's evidence, however much there is.
    """
    order = np.lexsort((scores, reports))
    gaps = np.where(np.diff(reports[order]), np.inf, np.diff(scores[order]))
    nearest = np.minimum(np.append(gaps, np.inf), np.append(np.inf, gaps))
    resolution = np.empty(len(scores))
    resolution[order] = np.minimum(nearest[: len(scores)] ** 2 / 2, MOST_RESOLUTION)
    return resolution

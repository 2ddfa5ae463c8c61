"""What one sensor has said of one quantity, gathered on each track."""

from dataclasses import dataclass, field

import numpy as np
from scipy.special import expit

from pulseprint.evidence.bayes import LEAST_NATS, relative
from pulseprint.files.arrays import Array, FloatArray, IntArray
from pulseprint.fusion.hypotheses import Hypotheses
from pulseprint.fusion.sparse import Sparse

NEGLIGIBLE = 1e-3  # nats, for one platform over its pool
MOST_PLATFORMS = 128  # that a track keeps in mind, where thousands crowd the bearings
REMEMBERED_STEPS = 500
FEW_STEPS = 5


@dataclass
class Channel:
    """One sensor's reports, in one form, of one quantity. Arrays have a row a track.

    A report enters with a worth w, which is 1 if it is clear and less if it is vague, and with the
    probability β that it is the track's own. For emitters the values are the hypotheses.
    """

    correlation: float
    reliability: float
    total: FloatArray  # Σ w × log-likelihood, for each value
    weight: FloatArray  # Σ β w
    square: FloatArray  # Σ β w²
    log_odds: FloatArray  # that the reports are the track's, against a swap with its neighbour
    latest: Array  # the last statement, or None
    platforms: Sparse = field(default_factory=Sparse)  # what each adds to its pool's `total`

    def trust(self) -> FloatArray:
        """The probability that the channel's evidence has to do with the track.

        Evidence that is swapped with the chance q is the track's own with the chance 1 - 2q, and
        otherwise either's, which says nothing.
        """
        return self.reliability * (1 - 2 * expit(-self.log_odds))

    def log_likelihood(self, prior: FloatArray) -> FloatArray:
        """Of each value: n correlated reports are worth n / (1 + (n - 1) ρ), if trusted."""
        likelihood = relative(self.total / self._redundancy()[:, None])
        trust = self.trust()[:, None]
        return np.log(trust * likelihood / (likelihood @ prior)[:, None] + (1 - trust))

    def emitter_log_likelihood(self, hypotheses: Hypotheses) -> tuple[FloatArray, Sparse]:
        """As `log_likelihood`, of each hypothesis, and what each platform adds to its pool."""
        redundancy, trust, own = self._redundancy(), self.trust(), self.platforms
        pools = own.rows, hypotheses.pool[own.columns]
        scores = self.total / redundancy[:, None]
        named = scores[pools] + own.values / redundancy[own.rows]
        best = own.holding(named).row_maxima(scores.max(axis=1))
        scores = np.exp(np.maximum(scores - best[:, None], LEAST_NATS))
        named = np.exp(np.maximum(named - best[own.rows], LEAST_NATS))
        gained = (named - scores[pools]) * (hypotheses.prior / hypotheses.size)[pools[1]]
        scale = trust / (scores @ hypotheses.prior + own.holding(gained).row_sums(len(trust)))
        scores = np.log(scale[:, None] * scores + (1 - trust[:, None]))
        named = np.log(scale[own.rows] * named + (1 - trust[own.rows]))
        return scores, own.holding(named - scores[pools])

    def shrink(self, keep: float, share: FloatArray | float = 1.0) -> None:
        """Forget `share` of what exceeds `keep` reports, and keep their average."""
        factor = retained(self.weight, keep, share)
        self.total *= factor[:, None]
        self.weight *= factor
        self.square *= factor
        if len(self.platforms):
            values = self.platforms.values * factor[self.platforms.rows]
            self.platforms = self.platforms.holding(values).where(values > NEGLIGIBLE)
        if len(self.platforms) > 2 * MOST_PLATFORMS * len(factor):
            self.platforms = self.platforms.largest(MOST_PLATFORMS)

    def _redundancy(self) -> FloatArray:
        worth = (self.square + 1e-12) / (self.weight + 1e-12)
        return worth * (1 + np.maximum(self.weight / worth - 1, 0) * self.correlation)


def retained(count: FloatArray, keep: float, share: FloatArray | float) -> FloatArray:
    """The factor that takes away `share` of what `count` has beyond `keep`."""
    return 1 - share * np.maximum(1 - keep / (count + 1e-12), 0)


@dataclass
class Scatter:
    """The noise of a quantity, from the steps between successive readings on one track."""

    tracks: IntArray = field(default_factory=lambda: np.empty(0, dtype=int))
    latest: FloatArray = field(default_factory=lambda: np.empty(0))
    steps: FloatArray = field(default_factory=lambda: np.empty(0))

    @property
    def noise(self) -> float:
        """The standard deviation, erring high while steps are few; 0 before any."""
        count = max(len(self.steps), 1)
        return float(self.steps.sum() / count * np.sqrt(np.pi) / 2 * (1 + FEW_STEPS / count))

    def learn(self, tracks: IntArray, readings: FloatArray, current: IntArray) -> None:
        """Take readings in time order, and forget the tracks that are not `current`."""
        tracks, readings = np.append(self.tracks, tracks), np.append(self.latest, readings)
        order = np.argsort(tracks, kind="stable")
        tracks, readings = tracks[order], readings[order]
        last = np.diff(tracks, append=-1) != 0
        steps = np.abs(np.diff(readings))[~last[:-1]]
        self.steps = np.append(self.steps, steps)[-REMEMBERED_STEPS:]
        last &= np.isin(tracks, current)
        self.tracks, self.latest = tracks[last], readings[last]

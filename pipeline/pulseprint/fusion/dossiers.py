"""The evidence that has gathered on each confirmed track, and what it implies."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from pulseprint.evidence.bayes import normalised, relative
from pulseprint.files.arrays import Array, BoolArray, FloatArray, IntArray
from pulseprint.fusion.hypotheses import Hypotheses
from pulseprint.fusion.reports.batch import EMITTERS, READING, STATEMENT
from pulseprint.fusion.scenario import Sensor
from pulseprint.tracking.association import marginals
from pulseprint.tracking.speed import cruise_speed

# By form, for a sensor that states neither. A judgement repeated is the same judgement, and
# captures through one channel share much of their error.
CORRELATION = {READING: 0.0, STATEMENT: 1.0, EMITTERS: 0.2}
RELIABILITY = {READING: 1.0, STATEMENT: 0.95, EMITTERS: 1.0}
MOST_ODDS = 1e9  # on a platform; sharing platforms out between tracks loses precision beyond
MEMORY = 16.0  # reports, of a correlated channel; older ones fade
KEPT_IN_CONFUSION = {READING: 6.0, STATEMENT: 1.5, EMITTERS: 2.0}  # reports

Key = tuple[int, str, str]  # sensor, quantity, form


@dataclass
class Channel:
    """What one sensor has said, in one form, of one quantity. Arrays have a row a track.

    A report enters with a worth w, which is 1 if it is clear and less if it is vague, and with the
    probability β that it is the track's own.
    """

    correlation: float
    reliability: float
    total: FloatArray  # Σ w × log-likelihood, for each value
    weight: FloatArray  # Σ β w
    square: FloatArray  # Σ β w²
    resolved: FloatArray  # in nats, how surely they were told from other tracks' reports
    latest: Array  # the last statement, or None

    def trust(self) -> FloatArray:
        """The probability that the channel's evidence has to do with the track."""
        return self.reliability * np.tanh(self.resolved)

    def log_likelihood(self, prior: FloatArray) -> FloatArray:
        """Of each value: n correlated reports are worth n / (1 + (n - 1) ρ), if trusted."""
        worth = (self.square + 1e-12) / (self.weight + 1e-12)
        repeats = 1 + np.maximum(self.weight / worth - 1, 0) * self.correlation
        likelihood = relative(self.total / (worth * repeats)[:, None])
        trust = self.trust()[:, None]
        return np.log(trust * likelihood / (likelihood @ prior)[:, None] + (1 - trust))

    def shrink(self, keep: float, share: FloatArray | float = 1.0) -> None:
        """Forget `share` of what exceeds `keep` reports, and keep their average."""
        factor = _retained(self.weight, keep, share)
        self.total *= factor[:, None]
        self.weight *= factor
        self.square *= factor


class Dossiers:
    """A row for each confirmed track, in the tracker's order."""

    def __init__(self, hypotheses: Hypotheses, sensors: Sequence[Sensor]) -> None:
        self.hypotheses = hypotheses
        self._sensors = sensors
        self.channels: dict[Key, Channel] = {}
        self.motion: FloatArray = np.zeros((0, len(hypotheses.motions)))  # as in `Tracks`
        self.speeds = np.zeros((0, 3))  # see `speed_sums`
        self.captures = np.zeros((0, len(hypotheses.emitters)))  # how often each was heard
        self.first_time = np.zeros(0)
        self.doubt = np.zeros(0)  # from 1 for a track that is new or was just confused, to 0
        self.shown: BoolArray = np.zeros(0, dtype=bool)  # whether each probably exists

    def __len__(self) -> int:
        return len(self.first_time)

    def channel(self, key: Key) -> Channel:
        """The channel, opened if need be."""
        if key not in self.channels:
            sensor, (_, name, form) = self._sensors[key[0]], key
            self.channels[key] = Channel(
                CORRELATION[form] if sensor.correlation is None else sensor.correlation,
                RELIABILITY[form] if sensor.reliability is None else sensor.reliability,
                np.zeros((len(self), len(self.hypotheses.quantities[name].prior))),
                weight=np.zeros(len(self)),
                square=np.zeros(len(self)),
                resolved=np.zeros(len(self)),
                latest=np.full(len(self), None),
            )
            self.channels = dict(sorted(self.channels.items()))
        return self.channels[key]

    def realign(self, kept: IntArray, count: int, time: float) -> None:
        """Keep the rows `kept`, and add empty ones, begun at `time`, up to `count`."""

        def moved(values: Array, empty: float | None = 0.0) -> Array:
            fresh = np.full((count - len(kept), *values.shape[1:]), empty)
            return np.concatenate([values[kept], fresh])

        if len(kept) == len(self) == count:
            return
        self.speeds, self.doubt = moved(self.speeds), moved(self.doubt, 1.0)
        self.captures, self.first_time = moved(self.captures), moved(self.first_time, time)
        for each in self.channels.values():
            for name in ("total", "weight", "square", "resolved"):
                setattr(each, name, moved(getattr(each, name)))
            each.latest = moved(each.latest, None)

    def confuse(self, confusion: FloatArray) -> None:
        """Loosen the evidence on tracks that may have swapped targets, so that new reports win."""
        if confusion.max(initial=0) < 1e-3:
            return
        share = np.clip(2 * confusion, 0, 1)
        self.doubt += share * (1 - self.doubt)
        for (_, _, form), each in self.channels.items():
            each.shrink(KEPT_IN_CONFUSION[form], share)
        keep = KEPT_IN_CONFUSION[READING]
        self.speeds *= _retained(self.speeds[:, 0], keep, share)[:, None]
        self.captures *= _retained(self.captures.sum(axis=1), keep, share)[:, None]

    def values(
        self, wanted: Callable[[Key], bool] = lambda key: True, kinematics: bool = True
    ) -> dict[str, FloatArray]:
        """The likelihood of each quantity's values, by the `wanted` channels and the tracker."""
        scores: dict[str, FloatArray] = {}
        if kinematics:
            speed, variance = cruise_speed(self.speeds)
            for name, (model, unit) in self.hypotheses.speeds.items():
                scores[name] = model.log_likelihood(speed / unit, np.sqrt(variance) / unit)
        for key, each in self.channels.items():
            if wanted(key):
                prior = self.hypotheses.quantities[key[1]].prior
                scores[key[1]] = scores.get(key[1], 0) + each.log_likelihood(prior)
        return {name: relative(score) for name, score in scores.items()}

    def log_likelihood(self, values: dict[str, FloatArray], kinematics: bool = True) -> FloatArray:
        """Of each hypothesis, given the likelihoods of `values` and how the tracks have moved."""
        hypotheses = self.hypotheses
        total = np.zeros((len(self), len(hypotheses.prior)))
        if kinematics and len(hypotheses.motions) > 1:
            motion = self.motion[:, hypotheses.motion_of]
            anyhow = np.log(np.exp(motion) @ hypotheses.library.priors)
            total += np.column_stack([motion, anyhow])[:, hypotheses.owner]
        for name, likelihood in values.items():
            total += np.log(hypotheses.quantities[name].by_hypothesis(likelihood))
        return total

    def posterior(self, values: dict[str, FloatArray]) -> FloatArray:
        """The probability of each hypothesis, as (tracks, hypotheses).

        No platform is two of the `shown` tracks at once.
        """
        posterior = normalised(np.log(self.hypotheses.prior) + self.log_likelihood(values))
        if not self.hypotheses.platforms:
            return posterior
        unlisted, named = np.split(posterior, [-len(self.hypotheses.platforms)], axis=1)  # views
        odds = named / unlisted.sum(axis=1, keepdims=True)
        odds /= np.maximum(odds.max(axis=1, keepdims=True) / MOST_ODDS, 1)
        rows, columns = np.nonzero(self.shown[:, None] & (odds > 1 / MOST_ODDS))
        named[rows, columns] = marginals(rows, columns, odds[rows, columns])
        rest = np.maximum(1 - named.sum(axis=1, keepdims=True), 1 / MOST_ODDS)
        unlisted *= rest / unlisted.sum(axis=1, keepdims=True)
        return posterior


def _retained(count: FloatArray, keep: float, share: FloatArray | float) -> FloatArray:
    """The factor that takes away `share` of what `count` has beyond `keep`."""
    return 1 - share * np.maximum(1 - keep / (count + 1e-12), 0)

"""The evidence that has gathered on each confirmed track, and what it implies."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from pulseprint.evidence.bayes import normalised, relative
from pulseprint.files.arrays import Array, BoolArray, FloatArray, IntArray
from pulseprint.fusion.channels import FEW_STEPS, Channel, Scatter, retained
from pulseprint.fusion.hypotheses import Hypotheses
from pulseprint.fusion.reports.batch import EMITTERS, READING, STATEMENT
from pulseprint.fusion.scenario import Sensor
from pulseprint.fusion.sparse import Sparse
from pulseprint.tracking.association import marginals
from pulseprint.tracking.speed import cruise_speed

# By form, for a sensor that states neither. A judgement repeated is the same judgement, and
# captures through one channel share much of their error.
CORRELATION = {READING: 0.0, STATEMENT: 1.0, EMITTERS: 0.2}
RELIABILITY = {READING: 1.0, STATEMENT: 0.95, EMITTERS: 1.0}
MOST_NATS = np.log(1e9)  # for a platform; sharing them out between tracks loses precision beyond
KEPT_IN_CONFUSION = {READING: 6.0, STATEMENT: 1.5, EMITTERS: 2.0}  # reports

Key = tuple[int, str, str]  # sensor, quantity, form


@dataclass(frozen=True)
class Likelihood:
    """What some evidence says of each track."""

    values: dict[str, FloatArray]  # the likelihood of each quantity's values
    scores: FloatArray  # the log-likelihood of each hypothesis
    platforms: Sparse  # what single platforms add to their pools' scores


@dataclass(frozen=True)
class Posterior:
    """What each track probably is. `named` is the identity matrix, tracks by platforms."""

    values: dict[str, FloatArray]  # as in `Likelihood`
    hypotheses: FloatArray  # (tracks, hypotheses), with every platform in its pool
    named: Sparse
    unnamed: FloatArray  # (tracks, hypotheses): of each platform in a pool that `named` leaves out


class TrackEvidence:
    """A row for each confirmed track, in the tracker's order."""

    def __init__(self, hypotheses: Hypotheses, sensors: Sequence[Sensor]) -> None:
        self.hypotheses = hypotheses
        self._sensors = sensors
        self.channels: dict[Key, Channel] = {}
        self.motion: FloatArray = np.zeros((0, len(hypotheses.motions)))  # as in `Tracks`
        self.speeds = np.zeros((0, 3))  # see `speed_sums`
        self.captures = Sparse()  # how often each emitter was heard
        self.first_time = np.zeros(0)
        self.shown: BoolArray = np.zeros(0, dtype=bool)  # whether each probably exists
        self._serials, self._count = np.zeros(0, dtype=int), 0
        self._scatter: dict[tuple[int, str], Scatter] = defaultdict(Scatter)

    def __len__(self) -> int:
        return len(self.first_time)

    def channel(self, key: Key) -> Channel:
        """The channel, opened if need be."""
        if key not in self.channels:
            sensor, (_, name, form) = self._sensors[key[0]], key
            values = self.hypotheses if form == EMITTERS else self.hypotheses.quantities[name]
            self.channels[key] = Channel(
                CORRELATION[form] if sensor.correlation is None else sensor.correlation,
                RELIABILITY[form] if sensor.reliability is None else sensor.reliability,
                np.zeros((len(self), len(values.prior))),
                weight=np.zeros(len(self)),
                square=np.zeros(len(self)),
                log_odds=np.zeros(len(self)),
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
        self.speeds = moved(self.speeds)
        self.captures, self.first_time = self.captures.take(kept), moved(self.first_time, time)
        self._serials = np.append(self._serials[kept], self._count + np.arange(count - len(kept)))
        self._count += count - len(kept)
        for each in self.channels.values():
            for name in ("total", "weight", "square", "log_odds"):
                setattr(each, name, moved(getattr(each, name)))
            each.latest, each.platforms = moved(each.latest, None), each.platforms.take(kept)

    def confuse(self, confusion: FloatArray) -> None:
        """Loosen the evidence on tracks that may have swapped targets, so that new reports win."""
        if confusion.max(initial=0) < 1e-3:
            return
        share = np.clip(2 * confusion, 0, 1)
        rows = np.flatnonzero(confusion > 1e-3)
        for (_, name, form), each in self.channels.items():
            if each.correlation or form == EMITTERS:
                each.shrink(KEPT_IN_CONFUSION[form], share)
            else:  # a product of reports, which after a swap is of some other target
                own, swapped = relative(each.total[rows]), share[rows, None] / 2
                own /= (own @ self.hypotheses.quantities[name].prior)[:, None]
                each.total[rows] = np.log((1 - swapped) * own + swapped)
        keep, captures = KEPT_IN_CONFUSION[READING], self.captures
        self.speeds *= retained(self.speeds[:, 0], keep, share)[:, None]
        factor = retained(captures.row_sums(len(self)), keep, share)
        self.captures = captures.holding(captures.values * factor[captures.rows])

    def forget(self, sensor: int) -> None:
        """Drop all that a sensor has said, as when its reports prove to have gone astray."""
        if any(key[0] == sensor and key[2] == EMITTERS for key in self.channels):
            self.captures = Sparse()
        self.channels = {key: each for key, each in self.channels.items() if key[0] != sensor}
        for key in [key for key in self._scatter if key[0] == sensor]:
            del self._scatter[key]

    def noise(self, sensor: int, name: str) -> float:
        """For readings that state none: their scatter, and at least the spread of a class."""
        spread = getattr(self.hypotheses.quantities[name].model, "usual_spread", 0.0)
        return max(spread, self._scatter[sensor, name].noise)

    def learn_noise(self, sensor: int, name: str, rows: IntArray, readings: FloatArray) -> None:
        """Learn from readings, in time order, that are clearly of the tracks at `rows`."""
        scatter, before = self._scatter[sensor, name], self.noise(sensor, name)
        early = len(scatter.steps) < FEW_STEPS
        scatter.learn(self._serials[rows], readings, self._serials)
        if early and self.noise(sensor, name) > 1.5 * before:  # earlier ones were overrated
            self.channels.pop((sensor, name, READING), None)

    def likelihood(
        self, wanted: Callable[[Key], bool] = lambda key: True, kinematics: bool = True
    ) -> Likelihood:
        """By the `wanted` channels, and by how the tracks have moved."""
        hypotheses, platforms = self.hypotheses, Sparse()
        by_value: dict[str, FloatArray] = {}
        scores = np.zeros((len(self), len(hypotheses.prior)))
        if kinematics and hypotheses.speeds:
            speed, variance = cruise_speed(self.speeds)
            for name, (model, unit) in hypotheses.speeds.items():
                by_value[name] = model.log_likelihood(speed / unit, np.sqrt(variance) / unit)
        if kinematics and len(hypotheses.motions) > 1:
            motion = self.motion[:, hypotheses.motion_of]
            anyhow = np.log(np.exp(motion) @ hypotheses.library.priors)
            scores += np.column_stack([motion, anyhow])[:, hypotheses.owner]
        for key in filter(wanted, self.channels):
            (_, name, form), channel = key, self.channels[key]
            if form == EMITTERS:
                pooled, own = channel.emitter_log_likelihood(hypotheses)
                scores += pooled
                platforms = own.plus(platforms.rows, platforms.columns, platforms.values)
            else:
                prior = hypotheses.quantities[name].prior
                by_value[name] = by_value.get(name, 0) + channel.log_likelihood(prior)
        values = {name: relative(score) for name, score in by_value.items()}
        for name, likelihood in values.items():
            scores += np.log(hypotheses.quantities[name].by_hypothesis(likelihood))
        return Likelihood(values, scores, platforms)

    def posterior(self, wanted: Callable[[Key], bool] = lambda key: True) -> Posterior:
        """By the `wanted` channels. No platform is two of the `shown` tracks at once."""
        hypotheses, said = self.hypotheses, self.likelihood(wanted)
        each = np.log(hypotheses.prior / hypotheses.size) + said.scores
        own, pool = said.platforms, hypotheses.pool
        if not len(own):
            probability = normalised(each + np.log(hypotheses.size))
            return Posterior(said.values, probability, own, probability / hypotheses.size)

        each -= each[:, ~hypotheses.is_pool].max(axis=1, keepdims=True)
        nats = each[own.rows, pool[own.columns]] + own.values
        excess = own.holding(nats).row_maxima(np.maximum(each.max(axis=1), MOST_NATS)) - MOST_NATS
        each = np.exp(each - excess[:, None] * hypotheses.is_pool)
        left = hypotheses.size - own.holding(np.ones(len(own))).grouped(pool, each.shape)
        odds = np.exp(nats - excess[own.rows]) / (each * left).sum(axis=1)[own.rows]
        chance = odds / (1 + own.holding(odds).row_sums(len(self)))[own.rows]
        rivals = self.shown[own.rows]
        chance[rivals] = marginals(own.rows[rivals], own.columns[rivals], odds[rivals])
        named = own.holding(chance)

        # What is not named is unlisted, or one of the platforms that no other track has taken.
        taken = np.minimum(np.bincount(own.columns, chance * rivals, len(pool)), 1)
        free = hypotheses.size - np.bincount(pool, taken, len(hypotheses.size))
        free = np.maximum(free - own.holding(1 - taken[own.columns]).grouped(pool, each.shape), 0)
        rest = each * free
        spare = np.maximum(1 - named.row_sums(len(self)), np.exp(-MOST_NATS))
        rest *= (spare / rest.sum(axis=1))[:, None]
        whole = rest + named.grouped(pool, each.shape)
        return Posterior(said.values, whole, named, rest / np.maximum(left, 1))

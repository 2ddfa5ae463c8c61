"""One method, enrolled on one population and tested on new recordings."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from pulseprint.experiments.emitter_studies.matched_filter import MatchedFilter, matched_scores
from pulseprint.experiments.emitter_studies.population import Population
from pulseprint.experiments.emitter_studies.settings import EmitterStudySettings, MethodChoice
from pulseprint.experiments.emitter_studies.training import build, measured
from pulseprint.files.arrays import BoolArray, FloatArray, IntArray, TextArray
from pulseprint.identification.method import Model
from pulseprint.pulses.batch import Labels, Pulses
from pulseprint.simulation.field.chain import Conditions
from pulseprint.simulation.field.cuts import Cuts
from pulseprint.simulation.field.modes import Mode
from pulseprint.simulation.field.transmitters import Transmitter


class Identifier:
    """A trained method and its library: the population's emitters, unless others are given."""

    def __init__(
        self,
        population: Population,
        method: MethodChoice,
        model: Model,
        others: tuple[Sequence[Transmitter], Pulses, Labels] | None = None,
    ) -> None:
        self.population = population
        self.method = build(method)
        self.emitters = others[0] if others else population.emitters
        self.sees_truth = isinstance(self.method, MatchedFilter)
        self.can_refuse = hasattr(self.method, "decide")
        if not self.sees_truth:
            pulses, labels = others[1:] if others else population.enrolment()
            self.library = self.method.enroll(model, measured(self.method, pulses), labels)

    def test(
        self,
        recordings: int,
        modes: Sequence[Mode] | None = None,
        conditions: Conditions | None = None,
        strangers: bool = False,
    ) -> "TestSet":
        """Record the enrolled emitters, or the population's strangers."""
        heard = self.population.strangers if strangers else self.emitters
        modes = modes or self.population.family.test_modes
        cuts = self.population.record(heard, modes, conditions or Conditions(), recordings)
        return TestSet(self, modes, cuts)


def identifiers(
    settings: EmitterStudySettings, models: Mapping[str, Model], method: MethodChoice
) -> Iterator[Identifier]:
    """One for each population of `models`."""
    return (Identifier(Population(name, settings), method, each) for name, each in models.items())


@dataclass(frozen=True)
class TestSet:
    """Test recordings. A decision takes `pooled` successive pulses of one recording."""

    identifier: Identifier
    modes: Sequence[Mode]
    cuts: Cuts
    _verdicts: dict[tuple[float | None, int], Any] = field(default_factory=dict)

    @cached_property
    def pulses(self) -> Pulses:
        return measured(self.identifier.method, self.cuts.pulses)

    @cached_property
    def scores(self) -> FloatArray:
        """Shape (pulses, emitters), each pulse standing alone."""
        if self.identifier.sees_truth:
            return matched_scores(self.identifier.emitters, self.modes, self.cuts)
        return np.asarray(self.identifier.method.score(self.identifier.library, self.pulses))

    @property
    def length(self) -> int:
        """The pulses in each recording."""
        return self.identifier.population.settings.pulses

    @property
    def truth(self) -> TextArray:
        """Each recording's emitter."""
        return self.cuts.labels.emitter[:: self.length]

    def decide(self, false_rejection: float | None, pooled: int | None = None) -> Any:
        """The method's own verdict on each recording, or on its first `pooled` pulses."""
        if (asked := (false_rejection, pooled or self.length)) not in self._verdicts:
            self._verdicts[asked] = self._decide(self._members(asked[1])[:, 0], false_rejection)
        return self._verdicts[asked]

    def correct(self, pooled: int) -> BoolArray:
        """Shape (recordings, decisions in each), with refusal off.

        A method that has no `decide` pools pulses by the mean of their scores.
        """
        members = self._members(pooled)
        if self.identifier.can_refuse and pooled == self.length:
            return (self.decide(0.0).emitter == self.truth)[:, None]
        if self.identifier.can_refuse and pooled > 1:
            named = np.asarray(self._decide(members.reshape(-1, pooled), 0.0).emitter)
            return named.reshape(members.shape[:2]) == self.truth[:, None]
        return (
            self.scores[members].mean(axis=2).argmax(axis=2)
            == self.cuts.labels.codes[members[..., 0]]
        )

    def strangeness(self, false_rejection: float) -> FloatArray:
        """How little each recording resembles any enrolled emitter, for a ROC curve."""
        if self.identifier.can_refuse and hasattr(
            verdicts := self.decide(false_rejection), "misfit"
        ):
            return np.asarray(verdicts.misfit)
        return -self.scores[self._members(self.length)[:, 0]].mean(axis=1).max(axis=1)

    def _decide(self, members: IntArray, false_rejection: float | None) -> Any:
        """A verdict for each row of pulse indices."""
        whole = members.size == len(self.pulses)
        pulses = self.pulses if whole else self.pulses.take(members.ravel())
        groups = np.arange(members.size) // members.shape[1]
        method, library = self.identifier.method, self.identifier.library
        return method.decide(library, pulses, groups, false_rejection)

    def _members(self, pooled: int) -> IntArray:
        """Pulse indices of shape (recordings, decisions in each, pooled)."""
        recordings = np.arange(len(self.cuts.pulses)).reshape(-1, self.length)
        return recordings[:, : self.length // pooled * pooled].reshape(len(recordings), -1, pooled)

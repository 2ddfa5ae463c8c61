"""`fingerprint`, the relation net and the ceiling, on the same pulses."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pulseprint.experiments.emitter_studies.ceiling import ceiling_scores
from pulseprint.experiments.emitter_studies.edge_net import EdgeRelationNet
from pulseprint.experiments.emitter_studies.population import Population
from pulseprint.files.arrays import BoolArray, FloatArray, IntArray
from pulseprint.identification.fingerprint.decisions import Decisions
from pulseprint.identification.fingerprint.method import Fingerprint
from pulseprint.identification.method import Model
from pulseprint.pulses.batch import Labels, Pulses
from pulseprint.simulation.field.chain import Conditions
from pulseprint.simulation.field.emitters import Emitter
from pulseprint.simulation.field.modes import UNHEARD_MODES, Mode


class Contest:
    """The methods as trained on one population's enrolment. With no model, the net sits out."""

    def __init__(self, population: Population, relation_model: Model | None) -> None:
        self.population = population
        self.settings = population.settings
        self.fingerprint = Fingerprint()
        self.relation_net = EdgeRelationNet(**self.settings.relation_net)
        cuts = population.enrolment()
        pulses = self.measured(cuts.pulses)
        self._models = self.fingerprint.train(pulses, cuts.labels), relation_model
        self.enrol(population.emitters, pulses, cuts.labels)

    def measured(self, pulses: Pulses) -> Pulses:
        """The pulses with `fingerprint`'s features attached."""
        return replace(pulses, features=self.fingerprint.features(pulses))

    def enrol(self, emitters: Sequence[Emitter], pulses: Pulses, labels: Labels) -> None:
        """Replace both libraries, with no training."""
        fingerprint_model, relation_model = self._models
        self.emitters = emitters
        self.gallery = self.fingerprint.enroll(fingerprint_model, pulses, labels)
        self.support = None
        if relation_model is not None:
            self.support = self.relation_net.enroll(relation_model, pulses, labels)

    def hear(
        self,
        recordings: int,
        modes: Sequence[Mode] = UNHEARD_MODES,
        conditions: Conditions | None = None,
        strangers: bool = False,
    ) -> "Hearing":
        """Record the enrolled emitters, or the population's strangers, and score every pulse."""
        heard = self.population.strangers if strangers else self.emitters
        cuts = self.population.record(heard, modes, conditions or Conditions(), recordings)
        scores = {}
        if self.support is not None:
            scores["relation_net"] = self.relation_net.score(self.support, cuts.pulses)
        if not strangers:
            scores["ceiling"] = ceiling_scores(self.emitters, modes, cuts)
        return Hearing(self, self.measured(cuts.pulses), cuts.labels.codes, scores)


@dataclass(frozen=True)
class Hearing:
    """Test recordings. A decision takes `pooled` successive pulses of one recording.

    `scores` holds the rivals' scores of single pulses, which are pooled by their mean.
    """

    contest: Contest
    pulses: Pulses
    truth: IntArray
    scores: dict[str, FloatArray]

    def decide(self, pooled: int, false_rejection: float | None = None) -> Decisions:
        """`fingerprint`'s decisions."""
        used = self._decisions(pooled).ravel()
        pulses = self.pulses if len(used) == len(self.pulses) else self.pulses.take(used)
        groups = np.arange(len(used)) // pooled
        return self.contest.fingerprint.decide(
            self.contest.gallery, pulses, groups, false_rejection
        )

    def correct(self, pooled: int) -> dict[str, BoolArray]:
        """For each method, shape (recordings, decisions in each), with refusal off."""
        members = self._decisions(pooled)
        best = {"fingerprint": self.decide(pooled).best.reshape(members.shape[:2])}
        for method, scores in self.scores.items():
            best[method] = scores[members].mean(axis=2).argmax(axis=2)
        return {method: chosen == self.truth[members[..., 0]] for method, chosen in best.items()}

    def misfits(self) -> dict[str, FloatArray]:
        """How little each whole recording resembles any enrolled emitter."""
        pooled = self.contest.settings.pulses
        relations = self.scores["relation_net"][self._decisions(pooled)[:, 0]].mean(axis=1)
        return {"fingerprint": self.decide(pooled).misfit, "relation_net": -relations.max(axis=1)}

    def _decisions(self, pooled: int) -> IntArray:
        """Pulse indices of shape (recordings, decisions in each, pooled)."""
        recordings = np.arange(len(self.pulses)).reshape(-1, self.contest.settings.pulses)
        whole = recordings.shape[1] // pooled * pooled
        return recordings[:, :whole].reshape(len(recordings), -1, pooled)

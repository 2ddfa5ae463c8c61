"""The two ways from a capture's detected pulses to likelihoods of emitters.

Likelihoods have a column for each enrolled emitter, in order of name, and a last for a stranger.
"""

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp, softmax

from pulseprint.experiments.emitter_studies.edge_net import EdgeRelationNet
from pulseprint.experiments.emitter_studies.population import held_out
from pulseprint.files.arrays import FloatArray, IntArray
from pulseprint.identification.fingerprint.entries import Entry
from pulseprint.identification.fingerprint.library import EmitterLibrary
from pulseprint.identification.fingerprint.measurements import members
from pulseprint.identification.method import Model
from pulseprint.identification.operations.grouping import Naming, group
from pulseprint.pulses.batch import Labels, Pulses
from pulseprint.pulses.dwells import Dwell


class FingerprintReporter:
    """What `pulseprint enroll` and `pulseprint identify` do."""

    def __init__(self, pulses: Pulses, labels: Labels) -> None:
        self.library = EmitterLibrary.fit(
            [
                Entry.measure(
                    pulses.take(rows),
                    emitter=labels.emitter[rows[0]],
                    recording=str(number),
                    mode=labels.mode[rows[0]],
                )
                for number, rows in enumerate(members(pulses.recording))
            ]
        )

    def likelihoods(self, heard: Dwell) -> FloatArray:
        """A row for each emitter heard."""
        naming = Naming(clues="hardware")
        return naming.decide(self.library, group(self.library, heard, naming)[1]).likelihoods


class RelationReporter:
    """The same detector and trains, with the relation net's mean logits for likelihoods.

    Their scale, and the level that stands for a stranger, are fitted to held-out recordings.
    """

    def __init__(self, net: EdgeRelationNet, model: Model, pulses: Pulses, labels: Labels) -> None:
        self.net = net
        held = held_out(pulses, labels)
        self.support = net.enroll(model, pulses.take(~held), labels.take(~held))
        logits = self._mean_logits(pulses.take(held), pulses.recording[held])
        first = np.unique(pulses.recording[held], return_index=True)[1]
        self.scale, self.offset = calibrate(logits, labels.codes[held][first])
        self.support = net.enroll(model, pulses, labels)

    def likelihoods(self, heard: Dwell) -> FloatArray:
        """A row for each train heard, from its pulses that collide with no other."""
        clean = heard.trains.typical[heard.kept]
        clean |= not clean.any()
        logits = self._mean_logits(heard.cuts.take(clean), heard.trains.source[heard.kept][clean])
        ratios = np.c_[self.scale * logits + self.offset, np.zeros(len(logits))]
        return softmax(ratios, axis=1)

    def _mean_logits(self, pulses: Pulses, groups: IntArray) -> FloatArray:
        logits = self.net.score(self.support, pulses).astype(float)
        return np.array([logits[rows].mean(axis=0) for rows in members(groups)])


def calibrate(scores: FloatArray, truth: IntArray) -> tuple[float, float]:
    """The scale and offset that make scores log likelihood ratios against a stranger.

    Each row counts twice: as it is, and as a stranger's, with its own emitter's score struck out.
    """
    own = np.arange(scores.shape[1]) == truth[:, None]

    def loss(parameters: FloatArray) -> float:
        ratios = parameters[0] * scores + parameters[1] - np.log(scores.shape[1])
        as_known = np.logaddexp(0, logsumexp(ratios, axis=1)) - ratios[own]
        as_stranger = np.logaddexp(0, logsumexp(np.where(own, -np.inf, ratios), axis=1))
        return float(np.mean(as_known + as_stranger))

    scale, offset = minimize(loss, [1.0, 0.0], bounds=[(0, 100), (None, None)]).x
    return float(scale), float(offset)

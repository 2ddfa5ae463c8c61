"""The paper's relation net, given an input that it can learn field emitters from.

On whole pulses its training collapses: units differ by a few percent, under a random phase and
carrier and a change of mode. So it sees the envelope around both edges, less the training mean.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pulseprint.experiments.emitter_studies.edges import LEADING, TRAILING, around_edges
from pulseprint.files.arrays import FloatArray
from pulseprint.identification.method import Model
from pulseprint.identification.networks.relation import RelationNet, Support
from pulseprint.pulses.batch import Labels, Pulses

PEDESTAL = 0.4  # the network takes its input's magnitude, so this keeps the differences' signs
TUNED = {"window": len(LEADING) + len(TRAILING), "queries_per_mode": 3, "learning_rate": 0.002}


@dataclass(frozen=True)
class EdgeSupport:
    support: Support
    mean: FloatArray


class EdgeRelationNet:
    """A method whose settings are those of `RelationNet`."""

    def __init__(self, **settings: Any) -> None:
        self.net = RelationNet(**(TUNED | settings))

    def train(self, pulses: Pulses, labels: Labels) -> Model:
        mean = np.abs(around_edges(pulses)).mean(axis=0)
        return self.net.train(_centred(pulses, mean), labels) | {"mean_envelope": mean}

    def enroll(self, model: Model, pulses: Pulses, labels: Labels) -> EdgeSupport:
        mean = model["mean_envelope"]
        return EdgeSupport(self.net.enroll(model, _centred(pulses, mean), labels), mean)

    def score(self, library: EdgeSupport, pulses: Pulses) -> FloatArray:
        """Logits of the relation scores."""
        return self.net.score(library.support, _centred(pulses, library.mean))


def _centred(pulses: Pulses, mean: FloatArray) -> Pulses:
    windows = (np.abs(around_edges(pulses)) - mean + PEDESTAL).astype(np.complex64)
    return Pulses.from_cuts(windows, pulses.sample_rate_hz, pulses.recording)

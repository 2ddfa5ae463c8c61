"""The paper's relation net, given an input that it can learn field emitters from.

On whole pulses its training collapses: units differ by a few percent, under a random phase and
carrier and a change of mode. So it sees the envelope around both edges, less the training mean.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pulseprint.files.arrays import BoolArray, FloatArray
from pulseprint.identification.method import Model
from pulseprint.identification.networks.relation import RelationNet, Support
from pulseprint.pulses.batch import Labels, Pulses

LEADING = np.arange(-16, 72)
TRAILING = np.arange(-20, 20)
SMOOTHING = 24
PEDESTAL = 0.4  # the network takes its input's magnitude, so this keeps the differences' signs
TUNED = {"window": len(LEADING) + len(TRAILING), "queries_per_mode": 3, "learning_rate": 0.002}


def edge_envelopes(pulses: Pulses) -> FloatArray:
    """Shape (pulses, 128): amplitude over the pulse's mean, aligned to a sample on each edge."""
    amplitude = np.abs(pulses.windows(int(pulses.lengths.max())))
    total = np.cumsum(amplitude, axis=1)
    smooth = (total[:, SMOOTHING:] - total[:, :-SMOOTHING]) / SMOOTHING
    halfway = (smooth[:, :1] + smooth.max(axis=1, keepdims=True)) / 2
    excess = np.cumsum(amplitude - halfway, axis=1)
    stop = (excess - np.minimum.accumulate(excess, axis=1)).argmax(axis=1)[:, None]
    start = np.where(np.arange(excess.shape[1]) <= stop, excess, np.inf).argmin(axis=1)[:, None]
    rows = np.arange(len(pulses))[:, None]
    level = (total[rows, stop] - total[rows, start]) / np.maximum(stop - start, 1)
    around = np.hstack([start + LEADING, stop + TRAILING]).clip(0, excess.shape[1] - 1)
    return amplitude[rows, around] / level


@dataclass(frozen=True)
class EdgeSupport:
    support: Support
    mean: FloatArray


class EdgeRelationNet:
    """A method whose settings are those of `RelationNet`."""

    def __init__(self, **settings: Any) -> None:
        self.net = RelationNet(**(TUNED | settings))

    def train(self, pulses: Pulses, labels: Labels) -> Model:
        mean = edge_envelopes(pulses).mean(axis=0)
        return self.net.train(_centred(pulses, mean), labels) | {"mean_envelope": mean}

    def enroll(self, model: Model, pulses: Pulses, labels: Labels) -> EdgeSupport:
        mean = model["mean_envelope"]
        return EdgeSupport(self.net.enroll(model, _centred(pulses, mean), labels), mean)

    def score(self, library: EdgeSupport, pulses: Pulses) -> FloatArray:
        """Logits of the relation scores."""
        return self.net.score(library.support, _centred(pulses, library.mean))

    def train_on_enrolment(self, pulses: Pulses, labels: Labels) -> Model:
        """Train, with the `held_out` recordings to pick the checkpoint."""
        return self.train(pulses, replace(labels, validation=held_out(pulses, labels)))


def held_out(pulses: Pulses, labels: Labels) -> BoolArray:
    """One recording of each emitter in each mode but the constant one."""
    _, first = np.unique(np.char.add(labels.emitter, labels.mode), return_index=True)
    return np.isin(pulses.recording, pulses.recording[first]) & ~labels.reference


def _centred(pulses: Pulses, mean: FloatArray) -> Pulses:
    windows = (edge_envelopes(pulses) - mean + PEDESTAL).astype(np.complex64)
    return Pulses.from_cuts(windows, pulses.sample_rate_hz, pulses.recording)

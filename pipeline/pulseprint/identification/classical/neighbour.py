"""What the four baselines share: nearest neighbour against enrolled pulses."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from pulseprint.files.arrays import ComplexArray, FloatArray
from pulseprint.identification.classical.settings import ClassicalSettings
from pulseprint.identification.method import Model
from pulseprint.pulses.batch import Labels, Pulses

Own = TypeVar("Own", bound=ClassicalSettings)

TINY = 1e-20
BLOCK_SAMPLES = 2**17


@dataclass(frozen=True)
class References:
    """Each emitter's reference features, less `centre` and divided by `scale`."""

    centre: FloatArray
    scale: FloatArray
    emitters: list[FloatArray]


class NearestNeighbour(ABC, Generic[Own]):
    settings: Own
    averaged = False  # compare with each emitter's mean in each mode, not with each of its pulses
    standardised = False  # for features in mixed units

    @abstractmethod
    def describe(self, windows: ComplexArray) -> FloatArray:
        """A row of features for each window, independent of its gain and carrier phase."""

    def features(self, pulses: Pulses) -> FloatArray:
        if pulses.features is not None:
            return pulses.features
        windows = pulses.windows(self.settings.window)
        rows = []
        for block in np.array_split(windows, windows.size // BLOCK_SAMPLES + 1):
            norm = np.linalg.norm(block.view(np.float32), axis=1, keepdims=True)
            rows.append(self.describe(block * (np.float32(block.shape[1] ** 0.5) / (norm + TINY))))
        return np.concatenate(rows).astype(np.float32)

    def train(self, pulses: Pulses, labels: Labels) -> Model:
        return {}

    def enroll(self, model: Model, pulses: Pulses, labels: Labels) -> References:
        enrolled = labels.reference | (self.settings.enrol_on == "all")
        features, known = self.features(pulses)[enrolled], labels.take(enrolled)
        centre = features.mean(0)
        scale = features.std(0) + np.float32(1e-6) if self.standardised else np.ones_like(centre)
        features, emitters = (features - centre) / scale, []
        for name in labels.names:
            own = known.emitter == name
            rows, modes = features[own], np.where(known.reference[own], "", known.mode[own])
            if self.averaged:
                rows = np.array([rows[modes == mode].mean(0) for mode in np.unique(modes)])
            emitters.append(rows)
        return References(centre, scale, emitters)

    def score(self, library: References, pulses: Pulses) -> FloatArray:
        """Minus the squared distance to each emitter's nearest reference."""
        features = (self.features(pulses) - library.centre) / library.scale
        nearest = [
            (2 * features @ rows.T - np.square(rows).sum(1)).max(1) for rows in library.emitters
        ]
        return np.column_stack(nearest) - np.square(features).sum(1, keepdims=True)

"""`fingerprint` as an identification method, on hardware alone."""

from typing import Any

import numpy as np

from pulseprint.files.arrays import FloatArray, IntArray
from pulseprint.identification.fingerprint.decisions import Decisions, Rules
from pulseprint.identification.fingerprint.demodulation import profiles_of
from pulseprint.identification.fingerprint.gallery import Gallery
from pulseprint.identification.fingerprint.measurements import alike
from pulseprint.identification.fingerprint.parameters import Values, WorkingParameters
from pulseprint.identification.fingerprint.population import Heard, Population
from pulseprint.identification.fingerprint.profiles import as_features, pool_groups
from pulseprint.identification.fingerprint.settings import FingerprintSettings
from pulseprint.identification.method import Model
from pulseprint.pulses.batch import Labels, Pulses


class Fingerprint:
    """Fits each pulse's hardware terms, and scores them by Gaussians with their full covariance."""

    def __init__(self, **settings: Any) -> None:
        self.settings = FingerprintSettings(**settings)
        self._last: tuple[Model, Population] | None = None

    def features(self, pulses: Pulses) -> FloatArray:
        """A row a pulse: its profile."""
        return as_features(profiles_of(pulses))

    def train(self, pulses: Pulses, labels: Labels) -> Model:
        """Learn how units, modes and recordings vary, and calibrate on held-out recordings."""
        return Population.learn(self._heard(pulses, labels)).arrays()

    def enroll(self, model: Model, pulses: Pulses, labels: Labels) -> Gallery:
        """The emitters of `labels`, which `train` need not have seen. One pulse each is enough."""
        if self._last is None or self._last[0] is not model:  # episodes share its matrices
            self._last = model, Population.from_arrays(model)
        return Gallery(labels.names, self._last[1], self._heard(pulses, labels))

    def score(self, library: Gallery, pulses: Pulses) -> FloatArray:
        """Log-probabilities of shape (pulses, emitters), each pulse standing alone."""
        return library.log_probabilities(pulses)

    def decide(
        self,
        library: Gallery,
        pulses: Pulses,
        groups: IntArray | None = None,
        false_rejection: float | None = None,
    ) -> Decisions:
        """Name the emitter of each group of pulses, or of each pulse, or say why not.

        A group is one emitter's pulses in one recording. Rows follow `np.unique(groups)`.
        `false_rejection` overrides the setting, and at zero every group is named.
        """
        return library.decide(pulses, groups, Rules.of(self.settings, false_rejection, None))

    def _heard(self, pulses: Pulses, labels: Labels) -> Heard:
        """Emitters or modes that share a recording id are separate recordings."""
        if not len(pulses) or len(pulses) != len(labels):
            raise ValueError(f"expected as many labels as pulses: {len(labels)}, {len(pulses)}")
        codes = labels.codes
        groups = alike(codes, labels.mode, pulses.recording)
        profiles, source = pool_groups(
            profiles_of(pulses), groups, self.settings.pulses_per_recording
        )
        emitter = np.array([codes[rows[0]] for rows in groups])
        return Heard(profiles, source, emitter, Values.of([WorkingParameters()] * len(groups)))

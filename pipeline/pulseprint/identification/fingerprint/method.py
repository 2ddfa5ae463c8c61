"""`fingerprint` as an identification method."""

from typing import Any

from pulseprint.files.arrays import FloatArray, IntArray
from pulseprint.identification.fingerprint.back_end.training import Fitted, Recordings, fit
from pulseprint.identification.fingerprint.decisions import Decisions, Gallery
from pulseprint.identification.fingerprint.front_end.features import extract
from pulseprint.identification.fingerprint.settings import FingerprintSettings
from pulseprint.identification.method import Model
from pulseprint.pulses.batch import Labels, Pulses


class Fingerprint:
    """Removes the intended modulation, measures what is left, and scores that by PLDA."""

    def __init__(self, **settings: Any) -> None:
        self.settings = FingerprintSettings(**settings)

    def features(self, pulses: Pulses) -> FloatArray:
        """A row a pulse: the features' values, their noise variances, and their bias variances."""
        return extract(pulses)

    def train(self, pulses: Pulses, labels: Labels) -> Model:
        """Learn how pulses, recordings and emitters vary, and calibrate on held-out recordings."""
        return fit(self._recordings(pulses, labels))[0].arrays()

    def enroll(self, model: Model, pulses: Pulses, labels: Labels) -> Gallery:
        """The emitters of `labels`, which `train` need not have seen. One pulse each is enough."""
        return Gallery.of(labels.names, Fitted.from_arrays(model), self._recordings(pulses, labels))

    def score(self, library: Gallery, pulses: Pulses) -> FloatArray:
        """Calibrated log-probabilities of shape (pulses, emitters), each pulse standing alone."""
        return library.log_probabilities(pulses)

    def decide(
        self,
        library: Gallery,
        pulses: Pulses,
        groups: IntArray | None = None,
        false_rejection: float | None = None,
    ) -> Decisions:
        """Name the emitter of each group of pulses, or of each pulse, or refuse it as unknown.

        A group is one emitter's pulses in one recording. Rows follow `np.unique(groups)`.
        `false_rejection` overrides the setting, and zero turns refusal off.
        """
        return library.decide(pulses, groups, self.settings, false_rejection)

    def _recordings(self, pulses: Pulses, labels: Labels) -> Recordings:
        return Recordings.of(pulses, labels, self.settings.pulses_per_recording)

"""Enrolled emitters, and the answers that they give."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, log_softmax, logit, logsumexp, softmax

from pulseprint.files.arrays import BoolArray, FloatArray, IntArray, TextArray
from pulseprint.identification.fingerprint.back_end import scoring
from pulseprint.identification.fingerprint.back_end.calibration import RATES
from pulseprint.identification.fingerprint.back_end.coverage import Coverage, typical
from pulseprint.identification.fingerprint.back_end.training import Fitted, Recordings
from pulseprint.identification.fingerprint.front_end.features import measure, split
from pulseprint.identification.fingerprint.measurements import Measurements
from pulseprint.identification.fingerprint.settings import FingerprintSettings
from pulseprint.pulses.batch import Pulses

UNKNOWN = "unknown"
RATE_TOLERANCE = 1e-4


@dataclass(frozen=True)
class Decisions:
    """A row a decision. Two-dimensional arrays have a column for each of `names`.

    `probabilities` suppose that the emitter is an enrolled one. `log_likelihood` is the log of the
    ratio to an arbitrary emitter's. `misfit` is near one where the best emitter explains the
    pulses, and `refused` marks the rows that are called unknown.
    """

    names: TextArray
    probabilities: FloatArray
    log_likelihood: FloatArray
    pulses: IntArray
    misfit: FloatArray
    refused: BoolArray
    stranger_probability: FloatArray

    @property
    def best(self) -> IntArray:
        """The column of the likeliest enrolled emitter."""
        return np.argmax(self.probabilities, axis=1)

    @property
    def emitter(self) -> TextArray:
        return np.where(self.refused, UNKNOWN, self.names[self.best])

    @property
    def probability(self) -> FloatArray:
        """The probability that `emitter` is right, with strangers allowed for."""
        named = self.probabilities.max(axis=1) * (1 - self.stranger_probability)
        return np.where(self.refused, self.stranger_probability, named)


@dataclass(frozen=True)
class Gallery:
    """The enrolled emitters, in the order of `names`."""

    names: TextArray
    enrolled: scoring.Enrolled
    distinctness: FloatArray
    coverage: Coverage
    fitted: Fitted
    sample_rate_hz: float

    @classmethod
    def of(cls, names: TextArray, fitted: Fitted, data: Recordings) -> "Gallery":
        """Enrol the emitters of `data`, whose codes index `names`."""
        pooled = fitted.pool(data.pulses, data.recording)
        enrolled = scoring.enrol(fitted.plda, pooled, data.emitter)
        coverage = Coverage.of(data.conditions, data.emitter)
        return cls(
            names, enrolled, scoring.distinctness(enrolled), coverage, fitted, data.sample_rate_hz
        )

    def log_probabilities(self, pulses: Pulses) -> FloatArray:
        """Shape (pulses, emitters), each pulse standing alone."""
        alone = self.fitted.pool(self._measure(pulses)[1], None)
        scores = scoring.log_likelihoods(self.enrolled, alone)
        return log_softmax(self._tempered(scores, np.ones(len(scores), int)), axis=1)

    def decide(
        self,
        pulses: Pulses,
        groups: IntArray | None,
        settings: FingerprintSettings,
        false_rejection: float | None,
    ) -> Decisions:
        """A decision for each distinct value of `groups`, or for each pulse.

        A given `false_rejection` alone decides what is refused. With none, the setting does, and
        no name is given to what is more likely a stranger than not.
        """
        by_default = false_rejection is None
        if false_rejection is None:
            false_rejection = settings.false_rejection
        if false_rejection != 0 and not RATES[0] <= false_rejection <= RATES[-1]:
            raise ValueError(f"false_rejection must be 0, or from {RATES[0]} to {RATES[-1]}")
        if groups is None:
            count = np.ones(len(pulses), int)
        elif len(groups := np.asarray(groups)) == len(pulses):
            count = np.unique(groups, return_counts=True)[1]
        else:
            raise ValueError(
                f"expected a group for each of {len(pulses)} pulses, got {len(groups)}"
            )
        conditions, measured = self._measure(pulses)
        pooled = self.fitted.pool(measured, groups)
        nearest = np.argmax(scoring.log_likelihoods(self.enrolled, pooled), axis=1)
        new_mode, echoed = self.coverage.allow(pooled, typical(conditions, groups), nearest)
        log_likelihood = self._tempered(scoring.log_ratios(self.enrolled, new_mode), count)
        misfit = scoring.misfits(self.enrolled, echoed, np.argmax(log_likelihood, axis=1))
        shown = pooled.seen.any(axis=1)
        refused = misfit > self.fitted.calibration.limit(count, false_rejection)
        refused |= ~shown & (false_rejection > 0)
        evidence = self.fitted.calibration.stranger_log_ratio(count, misfit) * shown
        # In deep noise a stranger fits well too: a good fit says no more than the likelihoods do.
        enrolled = logsumexp(log_likelihood, axis=1) - np.log(len(self.names))
        evidence = np.maximum(evidence, -np.maximum(enrolled, 0))
        stranger = expit(logit(settings.stranger_prior) + evidence) * (false_rejection > 0)
        refused |= by_default & (stranger > 0.5)
        probabilities = softmax(log_likelihood, axis=1)
        return Decisions(
            self.names, probabilities, log_likelihood, count, misfit, refused, stranger
        )

    def _tempered(self, scores: FloatArray, pulses: IntArray) -> FloatArray:
        """With the best emitter's lead cut to what enrolment and held-out recordings bear out."""
        best = scores.max(axis=1, keepdims=True)
        scores = best + (scores - best) * self.distinctness[scores.argmax(axis=1)]
        return self.fitted.calibration.weight(pulses)[:, None] * scores

    def _measure(self, pulses: Pulses) -> tuple[Measurements, Measurements]:
        if not math.isclose(pulses.sample_rate_hz, self.sample_rate_hz, rel_tol=RATE_TOLERANCE):
            raise ValueError(
                f"the pulses have {pulses.sample_rate_hz:.10g} S/s, "
                f"but the emitters were enrolled at {self.sample_rate_hz:.10g} S/s"
            )
        return split(measure(pulses))

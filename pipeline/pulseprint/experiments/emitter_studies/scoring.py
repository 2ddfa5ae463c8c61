"""From test sets to the rows of a study's table."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from pulseprint.experiments.emitter_studies.evaluation import TestSet, identifiers
from pulseprint.experiments.emitter_studies.settings import EmitterStudySettings, MethodChoice
from pulseprint.experiments.metrics import calibration_error
from pulseprint.experiments.study_rows import Estimate, bootstrap, share, table
from pulseprint.files.arrays import BoolArray, FloatArray
from pulseprint.identification.method import Model
from pulseprint.simulation.field.chain import Conditions
from pulseprint.simulation.field.modes import Mode

SURE = 0.99

Tables = dict[str, pd.DataFrame]
Metrics = Iterator[tuple[str, Estimate]]


def rows(
    study: str, method: MethodChoice, points: Iterable[tuple[str, Iterable[tuple[str, Estimate]]]]
) -> Tables:
    """The table of each setting's metrics."""
    listed = [
        (setting, method["name"], metric, *estimate)
        for setting, metrics in points
        for metric, estimate in metrics
    ]
    return {"rows": table(study, listed)}


def sweep(
    study: str,
    settings: EmitterStudySettings,
    models: Mapping[str, Model],
    method: MethodChoice,
    points: Mapping[str, tuple[Sequence[Mode], Conditions]],
) -> Tables:
    """Enrol as usual, and test every population at each named point."""
    enrolled = list(identifiers(settings, models, method))
    scored = (
        (setting, accuracies([each.test(settings.sweep_recordings, *point) for each in enrolled]))
        for setting, point in points.items()
    )
    return rows(study, method, scored)


def open_set(
    settings: EmitterStudySettings, models: Mapping[str, Model], method: MethodChoice, count: int
) -> Metrics:
    """Every metric, from `count` recordings of each emitter and stranger in each test mode."""
    enrolled = list(identifiers(settings, models, method))
    known = [each.test(count) for each in enrolled]
    yield from accuracies(known)
    if not enrolled[0].sees_truth:
        strangers = [each.test(count, strangers=True) for each in enrolled]
        yield from refusals(known, strangers, settings.false_rejection)
    if enrolled[0].can_refuse:
        yield from names_given(known, strangers)
        yield "calibration_error", bootstrap(calibration_error, *claims(known, settings.pulses))
    if all("collapsed" in model for model in models.values()):
        yield "collapsed", share(np.array([model["collapsed"] for model in models.values()]))


def accuracies(tests: Sequence[TestSet]) -> Metrics:
    """With refusal off: from whole recordings, and from single pulses."""
    yield "accuracy", accuracy(tests, tests[0].length)
    yield "single_pulse_accuracy", accuracy(tests, 1)


def accuracy(tests: Sequence[TestSet], pooled: int) -> Estimate:
    return share(np.concatenate([test.correct(pooled) for test in tests]))


def claims(tests: Sequence[TestSet], pooled: int) -> tuple[FloatArray, BoolArray]:
    """The probability claimed from each recording's first `pooled` pulses, and if it is right."""
    verdicts = [test.decide(0.0, pooled) for test in tests]
    right = [each.emitter == test.truth for each, test in zip(verdicts, tests, strict=True)]
    return np.concatenate([each.probability for each in verdicts]), np.concatenate(right)


def names_given(known: Sequence[TestSet], strangers: Sequence[TestSet]) -> Metrics:
    """What a user is told under the method's defaults."""
    outcomes = []
    for test in (*known, *strangers):
        verdicts = test.decide(None)
        named = _is_name(test, verdicts.emitter)
        sure = np.asarray(verdicts.probability) >= SURE
        outcomes.append([named, verdicts.emitter == test.truth, sure])
    named, right, sure = np.hstack(outcomes)
    count = sum(len(test.truth) for test in known)
    yield "known_named", share(right[:count])
    yield "strangers_not_named", share(~named[count:])
    yield "wrong_names", share(named & ~right)
    if np.any(named & sure):
        yield "wrong_at_99", share(~right[named & sure])


def refusals(
    known: Sequence[TestSet], strangers: Sequence[TestSet], false_rejection: float
) -> Metrics:
    """At the threshold that the method set at enrolment, if it has one, and at the ROC point."""
    if known[0].identifier.can_refuse:
        for metric, tests in (("strangers_refused", strangers), ("false_rejection", known)):
            answers = np.concatenate([test.decide(false_rejection).emitter for test in tests])
            yield metric, share(answers == "unknown")
    on_curve = refused_at(
        false_rejection, *(strangeness(t, false_rejection) for t in (known, strangers))
    )
    yield "strangers_refused_roc", share(on_curve)


def strangeness(tests: Sequence[TestSet], false_rejection: float) -> FloatArray:
    """Shape (populations, recordings)."""
    return np.array([test.strangeness(false_rejection) for test in tests])


def refused_at(false_rejection: float, known: FloatArray, strangers: FloatArray) -> BoolArray:
    """Which strangers fall beyond the threshold that refuses that share of the known recordings.

    Each population has its own threshold. This is a point of the ROC curve, since it is placed on
    the test recordings.
    """
    threshold = np.quantile(known, 1 - false_rejection, axis=1, keepdims=True, method="higher")
    return (strangers > threshold).ravel()


def _is_name(test: TestSet, answers: Sequence[str]) -> BoolArray:
    return np.isin(answers, [emitter.name for emitter in test.identifier.emitters])

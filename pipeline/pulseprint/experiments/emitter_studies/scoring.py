"""From hearings to rows."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from pulseprint.experiments.emitter_studies.contest import Contest, Hearing
from pulseprint.experiments.emitter_studies.population import Population
from pulseprint.experiments.emitter_studies.registry import POPULATIONS
from pulseprint.experiments.emitter_studies.settings import EmitterStudySettings
from pulseprint.experiments.study_rows import Row, share, table
from pulseprint.files.arrays import BoolArray, FloatArray
from pulseprint.identification.method import Model
from pulseprint.simulation.field.chain import Conditions
from pulseprint.simulation.field.modes import Mode


def contests(settings: EmitterStudySettings, models: Mapping[str, Model]) -> list[Contest]:
    """One for each reported population."""
    return [Contest(Population(name, settings), models[name]) for name in POPULATIONS]


def sweep(
    study: str,
    settings: EmitterStudySettings,
    models: Mapping[str, Model],
    points: Mapping[str, tuple[Sequence[Mode], Conditions]],
) -> dict[str, pd.DataFrame]:
    """Enrol as usual, and test every population at each named point."""
    trained = contests(settings, models)
    rows: list[Row] = []
    for setting, point in points.items():
        hearings = [contest.hear(settings.sweep_recordings, *point) for contest in trained]
        rows += accuracy_rows(setting, hearings)
    return {"rows": table(study, rows)}


def accuracy_rows(setting: str, hearings: Sequence[Hearing]) -> Iterator[Row]:
    """`accuracy` from whole recordings, and `single_pulse_accuracy`."""
    yield from pooled_rows(setting, "accuracy", hearings, hearings[0].contest.settings.pulses)
    yield from pooled_rows(setting, "single_pulse_accuracy", hearings, 1)


def pooled_rows(
    setting: str, metric: str, hearings: Sequence[Hearing], pooled: int
) -> Iterator[Row]:
    """Each method's share of right decisions from `pooled` pulses."""
    correct = [hearing.correct(pooled) for hearing in hearings]
    for method in correct[0]:
        yield setting, method, metric, *share(np.concatenate([each[method] for each in correct]))


def misfits(hearings: Sequence[Hearing]) -> dict[str, FloatArray]:
    """Each method's misfits, with shape (populations, recordings)."""
    each = [hearing.misfits() for hearing in hearings]
    return {method: np.array([one[method] for one in each]) for method in each[0]}


def refused_at(false_rejection: float, known: FloatArray, strangers: FloatArray) -> BoolArray:
    """Which strangers fall beyond the threshold that refuses that share of the known recordings.

    Each population has its own threshold. This is a point of the ROC curve, since it is placed on
    the test recordings.
    """
    threshold = np.quantile(known, 1 - false_rejection, axis=1, keepdims=True, method="higher")
    return (strangers > threshold).ravel()


def threshold_rows(
    setting: str, known: Sequence[Hearing], strangers: Sequence[Hearing], false_rejection: float
) -> Iterator[Row]:
    """Refusals at the threshold that `fingerprint` set at enrolment, and at the ROC point."""
    pooled = known[0].contest.settings.pulses
    for metric, hearings in (("strangers_refused", strangers), ("false_rejection", known)):
        refused = [hearing.decide(pooled, false_rejection).refused for hearing in hearings]
        yield setting, "fingerprint", metric, *share(np.concatenate(refused))
    of_strangers = misfits(strangers)
    for method, of_known in misfits(known).items():
        on_curve = refused_at(false_rejection, of_known, of_strangers[method])
        yield setting, method, "strangers_refused_roc", *share(on_curve)

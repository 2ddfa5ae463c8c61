"""One, four and sixteen pulses a decision, and the reliability of their probabilities."""

from collections.abc import Mapping

import pandas as pd

from pulseprint.experiments.emitter_studies.evaluation import identifiers
from pulseprint.experiments.emitter_studies.scoring import Tables, accuracy, claims, rows
from pulseprint.experiments.emitter_studies.settings import EmitterStudySettings, MethodChoice
from pulseprint.experiments.metrics import calibration_error, reliability
from pulseprint.experiments.study_rows import bootstrap
from pulseprint.identification.method import Model

POOLED = (1, 4, 16)


def run(
    settings: EmitterStudySettings, models: Mapping[str, Model], method: MethodChoice
) -> Tables:
    count = -(-settings.test_recordings // 2)
    tests = [each.test(count) for each in identifiers(settings, models, method)]
    points, curves = [], []
    for pooled in (count for count in POOLED if count <= settings.pulses):
        setting = f"{pooled} pulses" if pooled > 1 else "1 pulse"
        metrics = [("accuracy", accuracy(tests, pooled))]
        if tests[0].identifier.can_refuse:
            claimed = claims(tests, pooled)
            metrics.append(("calibration_error", bootstrap(calibration_error, *claimed)))
            bins = zip(("count", "confidence", "accuracy"), reliability(*claimed), strict=True)
            curves.append(
                pd.DataFrame({"setting": setting, "method": method["name"], **dict(bins)})
            )
        points.append((setting, metrics))
    diagrams = {"calibration": pd.concat(curves, ignore_index=True)} if curves else {}
    return rows("pooling", method, points) | diagrams

"""Thirty field emitters at 20 dB in unheard modes, with as many strangers."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from pulseprint.experiments.emitter_studies.scoring import accuracy_rows, contests, threshold_rows
from pulseprint.experiments.emitter_studies.settings import EmitterStudySettings
from pulseprint.experiments.metrics import calibration_error
from pulseprint.experiments.study_rows import Row, bootstrap, share, table
from pulseprint.identification.method import Model


def run(settings: EmitterStudySettings, models: Mapping[str, Model]) -> dict[str, pd.DataFrame]:
    trained = contests(settings, models)
    known = [contest.hear(settings.test_recordings) for contest in trained]
    strangers = [contest.hear(settings.test_recordings, strangers=True) for contest in trained]
    confidence = np.concatenate(
        [h.decide(settings.pulses).probabilities.max(axis=1) for h in known]
    )
    correct = np.concatenate([h.correct(settings.pulses)["fingerprint"].ravel() for h in known])
    setting = f"{settings.emitters} emitters"
    miscalibration = bootstrap(calibration_error, confidence, correct)
    collapsed = np.array([model["collapsed"] for model in models.values()])
    rows: list[Row] = [
        *accuracy_rows(setting, known),
        *threshold_rows(setting, known, strangers, settings.false_rejection),
        (setting, "fingerprint", "calibration_error", *miscalibration),
        (setting, "relation_net", "collapsed", *share(collapsed)),
    ]
    return {"rows": table("field_30", rows)}

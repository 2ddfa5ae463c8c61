"""One, four and sixteen pulses a decision, and the reliability of their probabilities."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from pulseprint.experiments.emitter_studies.scoring import contests, pooled_rows
from pulseprint.experiments.emitter_studies.settings import EmitterStudySettings
from pulseprint.experiments.metrics import calibration_error, reliability
from pulseprint.experiments.study_rows import Row, bootstrap, table
from pulseprint.identification.method import Model

POOLED = (1, 4, 16)


def run(settings: EmitterStudySettings, models: Mapping[str, Model]) -> dict[str, pd.DataFrame]:
    hearings = [contest.hear(settings.test_recordings) for contest in contests(settings, models)]
    rows: list[Row] = []
    curves = []
    for pooled in (count for count in POOLED if count <= settings.pulses):
        setting = f"{pooled} pulses" if pooled > 1 else "1 pulse"
        rows += pooled_rows(setting, "accuracy", hearings, pooled)
        correct = np.concatenate([hearing.correct(pooled)["fingerprint"] for hearing in hearings])
        claimed = np.concatenate([h.decide(pooled).probabilities.max(axis=1) for h in hearings])
        # Only the first decision of each recording counts, so that all are independent.
        first = claimed.reshape(correct.shape)[:, 0], correct[:, 0]
        rows.append(
            (setting, "fingerprint", "calibration_error", *bootstrap(calibration_error, *first))
        )
        bins = dict(zip(("count", "confidence", "accuracy"), reliability(*first), strict=True))
        curves.append(pd.DataFrame({"setting": setting, "method": "fingerprint", **bins}))
    return {"rows": table("pooling", rows), "calibration": pd.concat(curves, ignore_index=True)}

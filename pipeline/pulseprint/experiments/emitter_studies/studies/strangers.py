"""Strangers refused against known emitters refused, at several thresholds."""

from collections.abc import Mapping

import pandas as pd

from pulseprint.experiments.emitter_studies.scoring import (
    contests,
    misfits,
    refused_at,
    threshold_rows,
)
from pulseprint.experiments.emitter_studies.settings import EmitterStudySettings
from pulseprint.experiments.study_rows import table
from pulseprint.identification.method import Model

ASKED = (0.01, 0.05, 0.1)
CURVE = (0, 0.01, 0.02, 0.03, 0.05, 0.07, 0.1, 0.15, 0.2, 0.3, 0.5, 0.75, 1)


def run(settings: EmitterStudySettings, models: Mapping[str, Model]) -> dict[str, pd.DataFrame]:
    trained, recordings = contests(settings, models), 2 * settings.sweep_recordings
    known = [contest.hear(recordings) for contest in trained]
    strangers = [contest.hear(recordings, strangers=True) for contest in trained]
    rows = [
        row
        for asked in ASKED
        for row in threshold_rows(f"{asked:.0%} false rejection", known, strangers, asked)
    ]
    of_strangers = misfits(strangers)
    curve = [
        (method, rate, refused_at(rate, of_known, of_strangers[method]).mean())
        for method, of_known in misfits(known).items()
        for rate in CURVE
    ]
    columns = ["method", "false_rejection", "strangers_refused"]
    return {"rows": table("strangers", rows), "roc": pd.DataFrame(curve, columns=columns)}

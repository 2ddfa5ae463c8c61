"""Marine magnetrons of one model, enrolled in three pulse lengths and tested in each."""

from collections.abc import Mapping

from pulseprint.experiments.emitter_studies.scoring import Tables, open_set, rows
from pulseprint.experiments.emitter_studies.settings import EmitterStudySettings, MethodChoice
from pulseprint.identification.method import Model


def run(
    settings: EmitterStudySettings, models: Mapping[str, Model], method: MethodChoice
) -> Tables:
    if method["name"] == "matched_filter":  # no one template fits pulses whose edges jitter
        return rows("magnetrons", method, [])
    metrics = open_set(settings, models, method, -(-settings.test_recordings // 2))
    return rows("magnetrons", method, [("80, 300 and 800 ns", metrics)])

"""Thirty field emitters at 20 dB in unheard modes, with as many strangers."""

from collections.abc import Mapping

from pulseprint.experiments.emitter_studies.scoring import Tables, open_set, rows
from pulseprint.experiments.emitter_studies.settings import EmitterStudySettings, MethodChoice
from pulseprint.identification.method import Model


def run(
    settings: EmitterStudySettings, models: Mapping[str, Model], method: MethodChoice
) -> Tables:
    metrics = open_set(settings, models, method, settings.test_recordings)
    return rows("field_30", method, [(f"{settings.emitters} emitters", metrics)])

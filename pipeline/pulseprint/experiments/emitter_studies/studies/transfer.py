"""The protocol of `field_30`, on a family of transmitters that no method was developed on."""

from collections.abc import Mapping

from pulseprint.experiments.emitter_studies.scoring import Tables, open_set, rows
from pulseprint.experiments.emitter_studies.settings import EmitterStudySettings, MethodChoice
from pulseprint.identification.method import Model


def run(
    settings: EmitterStudySettings, models: Mapping[str, Model], method: MethodChoice
) -> Tables:
    metrics = open_set(settings, models, method, -(-settings.test_recordings // 2))
    return rows("transfer", method, [("active arrays", metrics)])

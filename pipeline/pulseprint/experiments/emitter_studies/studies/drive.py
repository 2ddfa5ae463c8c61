"""Enrolled at the amplifier's design drive, and tested above and below it."""

from collections.abc import Mapping
from dataclasses import replace

from pulseprint.experiments.emitter_studies.scoring import Tables, sweep
from pulseprint.experiments.emitter_studies.settings import EmitterStudySettings, MethodChoice
from pulseprint.identification.method import Model
from pulseprint.simulation.field.chain import Conditions
from pulseprint.simulation.field.modes import UNHEARD_MODES

DRIVES_DB = (-3.0, 0.0, 3.0)


def run(
    settings: EmitterStudySettings, models: Mapping[str, Model], method: MethodChoice
) -> Tables:
    points = {
        f"{db:g} dB": ([replace(mode, drive_db=db) for mode in UNHEARD_MODES], Conditions())
        for db in DRIVES_DB
    }
    return sweep("drive", settings, models, method, points)

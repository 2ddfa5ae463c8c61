"""Enrolled over open sea, and tested with more multipath or more Doppler shift."""

from collections.abc import Mapping

from pulseprint.experiments.emitter_studies.scoring import Tables, sweep
from pulseprint.experiments.emitter_studies.settings import EmitterStudySettings, MethodChoice
from pulseprint.identification.method import Model
from pulseprint.simulation.field.chain import Conditions
from pulseprint.simulation.field.channel import CHANNELS
from pulseprint.simulation.field.modes import UNHEARD_MODES


def run(
    settings: EmitterStudySettings, models: Mapping[str, Model], method: MethodChoice
) -> Tables:
    points = {name: (UNHEARD_MODES, Conditions(channel=path)) for name, path in CHANNELS.items()}
    return sweep("channel", settings, models, method, points)

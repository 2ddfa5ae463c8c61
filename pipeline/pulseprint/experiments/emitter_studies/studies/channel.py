"""Enrolled over open sea, and tested with more multipath or more Doppler shift."""

from collections.abc import Mapping

import pandas as pd

from pulseprint.experiments.emitter_studies.scoring import sweep
from pulseprint.experiments.emitter_studies.settings import EmitterStudySettings
from pulseprint.identification.method import Model
from pulseprint.simulation.field.chain import Conditions
from pulseprint.simulation.field.channel import CHANNELS
from pulseprint.simulation.field.modes import UNHEARD_MODES


def run(settings: EmitterStudySettings, models: Mapping[str, Model]) -> dict[str, pd.DataFrame]:
    points = {name: (UNHEARD_MODES, Conditions(channel=path)) for name, path in CHANNELS.items()}
    return sweep("channel", settings, models, points)

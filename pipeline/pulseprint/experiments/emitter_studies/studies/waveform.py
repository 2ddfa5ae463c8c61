"""Enrolled on rising linear FM, and tested on each waveform."""

from collections.abc import Mapping
from dataclasses import replace

import pandas as pd

from pulseprint.experiments.emitter_studies.scoring import sweep
from pulseprint.experiments.emitter_studies.settings import EmitterStudySettings
from pulseprint.identification.method import Model
from pulseprint.simulation.field.chain import Conditions
from pulseprint.simulation.field.modes import UNHEARD_MODES
from pulseprint.simulation.field.waveforms import WAVEFORMS


def run(settings: EmitterStudySettings, models: Mapping[str, Model]) -> dict[str, pd.DataFrame]:
    points = {
        name: ([replace(mode, waveform=name) for mode in UNHEARD_MODES], Conditions())
        for name in WAVEFORMS
    }
    return sweep("waveform", settings, models, points)

"""Enrolled on rising linear FM, and tested on each waveform."""

from collections.abc import Mapping
from dataclasses import replace

from pulseprint.experiments.emitter_studies.scoring import Tables, sweep
from pulseprint.experiments.emitter_studies.settings import EmitterStudySettings, MethodChoice
from pulseprint.identification.method import Model
from pulseprint.simulation.field.chain import Conditions
from pulseprint.simulation.field.modes import UNHEARD_MODES
from pulseprint.simulation.field.waveforms import WAVEFORMS


def run(
    settings: EmitterStudySettings, models: Mapping[str, Model], method: MethodChoice
) -> Tables:
    points = {
        name: ([replace(mode, waveform=name) for mode in UNHEARD_MODES], Conditions())
        for name in WAVEFORMS
    }
    return sweep("waveform", settings, models, method, points)

"""Enrolled at 20 dB, and tested at other signal-to-noise ratios."""

from collections.abc import Mapping

from pulseprint.experiments.emitter_studies.scoring import Tables, sweep
from pulseprint.experiments.emitter_studies.settings import EmitterStudySettings, MethodChoice
from pulseprint.identification.method import Model
from pulseprint.simulation.field.chain import Conditions
from pulseprint.simulation.field.modes import UNHEARD_MODES


def run(
    settings: EmitterStudySettings, models: Mapping[str, Model], method: MethodChoice
) -> Tables:
    points = {f"{snr_db:g} dB": (UNHEARD_MODES, Conditions(snr_db)) for snr_db in settings.snrs_db}
    return sweep("snr", settings, models, method, points)

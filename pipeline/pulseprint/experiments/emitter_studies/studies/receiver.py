"""Enrolled through a calibrated receiver, and tested through uncalibrated ones."""

from collections.abc import Mapping

import pandas as pd

from pulseprint.experiments.emitter_studies.scoring import sweep
from pulseprint.experiments.emitter_studies.settings import EmitterStudySettings
from pulseprint.identification.method import Model
from pulseprint.simulation.field.chain import Conditions
from pulseprint.simulation.field.modes import UNHEARD_MODES
from pulseprint.simulation.field.receiver import draw_receiver
from pulseprint.simulation.randomness import generator

OTHERS = ("other A", "other B", "other C")


def run(settings: EmitterStudySettings, models: Mapping[str, Model]) -> dict[str, pd.DataFrame]:
    points = {"same": (UNHEARD_MODES, Conditions())}
    for name in OTHERS:
        receiver = draw_receiver(generator(settings.seed, "receiver", name))
        points[name] = (UNHEARD_MODES, Conditions(receiver=receiver))
    return sweep("receiver", settings, models, points)

"""Enrolled through a calibrated receiver, and tested through uncalibrated ones."""

from collections.abc import Mapping

from pulseprint.experiments.emitter_studies.scoring import Tables, sweep
from pulseprint.experiments.emitter_studies.settings import EmitterStudySettings, MethodChoice
from pulseprint.identification.method import Model
from pulseprint.simulation.field.chain import Conditions
from pulseprint.simulation.field.modes import UNHEARD_MODES
from pulseprint.simulation.field.receiver import draw_receiver
from pulseprint.simulation.randomness import generator

OTHERS = ("other A", "other B", "other C")


def run(
    settings: EmitterStudySettings, models: Mapping[str, Model], method: MethodChoice
) -> Tables:
    points = {"same": (UNHEARD_MODES, Conditions())}
    for name in OTHERS:
        receiver = draw_receiver(generator(settings.seed, "receiver", name))
        points[name] = (UNHEARD_MODES, Conditions(receiver=receiver))
    return sweep("receiver", settings, models, method, points)

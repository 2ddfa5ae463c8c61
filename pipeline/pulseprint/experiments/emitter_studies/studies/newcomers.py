"""Emitters that no training saw, enrolled from the constant mode alone."""

from collections.abc import Mapping

import numpy as np

from pulseprint.experiments.emitter_studies.evaluation import Identifier
from pulseprint.experiments.emitter_studies.population import Population
from pulseprint.experiments.emitter_studies.scoring import Tables, accuracies, rows
from pulseprint.experiments.emitter_studies.settings import EmitterStudySettings, MethodChoice
from pulseprint.identification.method import Model
from pulseprint.simulation.field.chain import Conditions
from pulseprint.simulation.field.modes import CONSTANT

FEW = 5


def run(
    settings: EmitterStudySettings, models: Mapping[str, Model], method: MethodChoice
) -> Tables:
    points = []
    for recordings, pulses in (
        (1, min(FEW, settings.pulses)),
        (settings.enrolment_recordings, settings.pulses),
    ):
        tests = []
        for name, model in models.items():
            population = Population(name, settings)
            newcomers = population.strangers
            cuts = population.record(newcomers, [CONSTANT], Conditions(), recordings, "enrolment")
            kept = np.arange(len(cuts.pulses)) % settings.pulses < pulses
            enrolment = newcomers, cuts.pulses.take(kept), cuts.labels.take(kept)
            identifier = Identifier(population, method, model, enrolment)
            tests.append(identifier.test(settings.sweep_recordings))
        points.append((f"{recordings * pulses} pulses enrolled", list(accuracies(tests))))
    return rows("newcomers", method, points)

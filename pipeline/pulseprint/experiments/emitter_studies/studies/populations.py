"""Each drawn population by itself: the three of the other studies, and more."""

from collections.abc import Mapping

from pulseprint.experiments.emitter_studies.evaluation import identifiers
from pulseprint.experiments.emitter_studies.scoring import Tables, accuracies, rows
from pulseprint.experiments.emitter_studies.settings import EmitterStudySettings, MethodChoice
from pulseprint.experiments.emitter_studies.training import fit
from pulseprint.identification.method import Model

QUICK_TO_TRAIN = ("fingerprint", "shrinkage_lda", "matched_filter")


def run(
    settings: EmitterStudySettings, models: Mapping[str, Model], method: MethodChoice
) -> Tables:
    count = settings.further_populations * (method["name"] in QUICK_TO_TRAIN)
    further = [f"further_{number + 1}" for number in range(count)]
    models = {**models, **{name: fit(settings, name, method) for name in further}}
    points = (
        (each.population.name, accuracies([each.test(2 * settings.sweep_recordings)]))
        for each in identifiers(settings, models, method)
    )
    return rows("populations", method, points)

"""One method's model of one population, trained once for all studies."""

from dataclasses import replace
from typing import Any

from pulseprint.experiments.emitter_studies.matched_filter import MatchedFilter
from pulseprint.experiments.emitter_studies.population import Population, held_out
from pulseprint.experiments.emitter_studies.settings import EmitterStudySettings, MethodChoice
from pulseprint.files.plugins import load
from pulseprint.identification.method import Model
from pulseprint.pulses.batch import Pulses


def build(method: MethodChoice) -> Any:
    return load(method["class"])(**method["settings"])


def measured(method: Any, pulses: Pulses) -> Pulses:
    """The pulses with the method's own features attached, if it has any."""
    if not hasattr(method, "features"):
        return pulses
    return replace(pulses, features=method.features(pulses))


def fit(settings: EmitterStudySettings, population: str, method: MethodChoice) -> Model:
    """Train on the enrolment, of which the `held_out` recordings are for choosing a model."""
    if isinstance(built := build(method), MatchedFilter):
        return {}
    pulses, labels = Population(population, settings).enrolment()
    labels = replace(labels, validation=held_out(pulses, labels))
    return built.train(measured(built, pulses), labels)

"""The relation net of one population, trained once for all studies."""

from dataclasses import replace

from pulseprint.experiments.emitter_studies.population import Population
from pulseprint.experiments.emitter_studies.settings import EmitterStudySettings
from pulseprint.identification.method import Model
from pulseprint.identification.networks.relation import RelationNet


def fit(settings: EmitterStudySettings, name: str) -> Model:
    """Train on the enrolment. One recording of each varied mode picks the checkpoint."""
    cuts = Population(name, settings).enrolment()
    held_out = (cuts.pulses.recording % settings.enrolment_recordings == 0) & ~cuts.labels.reference
    labels = replace(cuts.labels, validation=held_out)
    return RelationNet(**settings.relation_net).train(cuts.pulses, labels)

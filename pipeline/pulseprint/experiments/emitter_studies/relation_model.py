"""The relation net of one population, trained once for all studies."""

from pulseprint.experiments.emitter_studies.edge_net import EdgeRelationNet
from pulseprint.experiments.emitter_studies.population import Population
from pulseprint.experiments.emitter_studies.settings import EmitterStudySettings
from pulseprint.identification.method import Model


def fit(settings: EmitterStudySettings, name: str) -> Model:
    cuts = Population(name, settings).enrolment()
    return EdgeRelationNet(**settings.relation_net).train_on_enrolment(cuts.pulses, cuts.labels)

"""The relation net that stands in `fingerprint`'s place."""

from dataclasses import replace

from pulseprint.experiments.emitter_studies.edge_net import EdgeRelationNet
from pulseprint.experiments.emitter_studies.population import held_out
from pulseprint.experiments.joined.enrolment import enrolment
from pulseprint.experiments.joined.settings import JoinedSettings
from pulseprint.identification.method import Model


def fit(settings: JoinedSettings, name: str) -> Model:
    pulses, labels = enrolment(settings)
    labels = replace(labels, validation=held_out(pulses, labels))
    return EdgeRelationNet(**settings.relation_net).train(pulses, labels)

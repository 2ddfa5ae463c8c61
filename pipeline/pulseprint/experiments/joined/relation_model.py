"""The relation net that stands in `fingerprint`'s place."""

from pulseprint.experiments.emitter_studies.edge_net import EdgeRelationNet
from pulseprint.experiments.joined.enrolment import enrolment
from pulseprint.experiments.joined.settings import JoinedSettings
from pulseprint.identification.method import Model


def fit(settings: JoinedSettings, name: str) -> Model:
    return EdgeRelationNet(**settings.relation_net).train_on_enrolment(*enrolment(settings))

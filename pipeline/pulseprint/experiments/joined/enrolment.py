"""The listed ships' radars, as the detector cuts them from their enrolment recordings."""

from dataclasses import replace

import numpy as np

from pulseprint.experiments.joined.settings import JoinedSettings
from pulseprint.pulses.batch import Labels, Pulses
from pulseprint.pulses.extraction import extract
from pulseprint.pulses.recording import Recording
from pulseprint.simulation.field.data_set import enrolment_takes
from pulseprint.simulation.field.modes import CONSTANT
from pulseprint.simulation.field.settings import DataSetSettings
from pulseprint.simulation.joined.register import Register


def enrolment(settings: JoinedSettings) -> tuple[Pulses, Labels]:
    """Each recording holds one radar, and has the label that a manifest would give it."""
    sizes = DataSetSettings(
        recordings=settings.enrolment_recordings, pulses=settings.enrolment_pulses
    )
    cuts, labels = [], []
    for number, take in enumerate(enrolment_takes(Register.draw(settings.seed).radars, sizes)):
        capture, (train,) = take.capture(settings.seed), take.trains
        recording = Recording.from_samples(capture.samples(), capture.sample_rate_hz)
        cuts.append(extract(recording, number).whole)
        modes = np.full(len(cuts[-1]), train.mode.name)
        named = Labels.of([train.emitter.name] * len(modes))
        labels.append(replace(named, mode=modes, reference=modes == CONSTANT.name))
    return Pulses.concatenate(cuts), Labels.concatenate(labels)

"""The ceiling: a matched filter that knows each emitter's clean pulse in the true mode."""

import numpy as np

from pulseprint.files.arrays import FloatArray, TextArray
from pulseprint.pulses.batch import Pulses
from pulseprint.simulation.lab.receiver import clean_pulse, delayed
from pulseprint.simulation.lab.settings import Case, SimulationSettings, mode_name

DELAYS_PER_SAMPLE = 32


def ceiling_scores(
    simulation: SimulationSettings, case: Case, pulses: Pulses, modes: TextArray
) -> FloatArray:
    """Shape (pulses, emitters): correlation, maximised over gain, phase and arrival time."""
    receiver = simulation.receiver
    jitter = receiver.arrival_jitter_s * receiver.sample_rate_hz
    delays = np.linspace(0, jitter, int(jitter * DELAYS_PER_SAMPLE) + 1)
    scores = np.empty((len(pulses), len(simulation.emitters)))
    for name, step in {mode_name(case, step): step for step in simulation.modes.test}.items():
        windows = pulses.windows(receiver.samples)[modes == name]
        for emitter in range(len(simulation.emitters)):
            pulse = clean_pulse(simulation, emitter, simulation.modes.mode(case, step))
            bank = delayed(pulse / np.linalg.norm(pulse), delays)
            scores[modes == name, emitter] = np.abs(windows @ bank.conj().T).max(axis=1)
    return scores

"""Labelled pulses, each in a window of its own, as a detector would cut them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from pulseprint.files.arrays import FloatArray
from pulseprint.pulses.batch import Labels, Pulses
from pulseprint.simulation.field.antenna import Antenna
from pulseprint.simulation.field.chain import Conditions, intercept
from pulseprint.simulation.field.modes import CONSTANT, Mode
from pulseprint.simulation.field.transmitters import Transmitter
from pulseprint.simulation.randomness import generator

ARRIVAL_SAMPLES = 4.0
GAIN_DB = 6.0


@dataclass(frozen=True)
class Cuts:
    """Pulses in order of mode, emitter and recording. `carrier_hz` is truth, not for methods."""

    pulses: Pulses
    labels: Labels
    carrier_hz: FloatArray


def record_cuts(
    emitters: Sequence[Transmitter],
    modes: Sequence[Mode],
    conditions: Conditions,
    *,
    recordings: int,
    pulses: int,
    seed: int,
    purpose: str = "test",
    antenna: Antenna | None = None,
) -> Cuts:
    """Make `recordings` recordings of `pulses` pulses for each emitter in each mode.

    A recording has its own drift, channel, carrier offset and receiver gain, and a pulse its own
    phase, arrival time and noise, all from one distribution for every emitter. They depend on the
    seed, the purpose and the names of the emitter and mode. Recording ids count from zero.
    """
    takes = list(product(modes, emitters, range(recordings)))
    batches, carriers_hz = [], []
    for index, (mode, emitter, take) in enumerate(takes):
        rng = generator(seed, purpose, emitter.name, mode.name, take)
        heard = intercept(emitter, mode, conditions, rng)
        gain = 10 ** (rng.uniform(-GAIN_DB, GAIN_DB) / 20)
        clean = heard.pulses(rng.uniform(-ARRIVAL_SAMPLES, ARRIVAL_SAMPLES, pulses), rng)
        if antenna:
            clean *= antenna.sweep(mode.arrivals_s(pulses, rng), rng)[:, None]
        samples = gain * conditions.receiver.demodulate(clean, rng)
        batches.append(Pulses.from_cuts(samples, conditions.receiver.sample_rate_hz, index))
        carriers_hz.append(heard.carrier_hz)
    mode_names = np.repeat([mode.name for mode, _, _ in takes], pulses)
    labels = Labels(
        np.repeat([emitter.name for _, emitter, _ in takes], pulses),
        mode_names,
        reference=mode_names == CONSTANT.name,
        validation=np.zeros(len(mode_names), bool),
    )
    return Cuts(Pulses.concatenate(batches), labels, np.repeat(carriers_hz, pulses))

"""The simulated data set: which subsets a shard holds, and how each is drawn."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pulseprint.pulses.batch import Labels, Pulses
from pulseprint.pulses.shards import Shard
from pulseprint.simulation.lab.receiver import receive
from pulseprint.simulation.lab.settings import Case, SimulationSettings, mode_name
from pulseprint.simulation.randomness import generator


class Subset(NamedTuple):
    """One emitter's pulses in one mode. The constant mode is drawn afresh for each step."""

    emitter: int
    step: int
    split: str


def _subsets(simulation: SimulationSettings, *splits: str) -> Iterator[Subset]:
    for split in splits:
        for step in getattr(simulation.modes, split):
            yield from (Subset(index, step, split) for index in range(len(simulation.emitters)))


def _draw(
    simulation: SimulationSettings, case: Case, snr_db: float, seed: int, subsets: list[Subset]
) -> tuple[Pulses, Labels]:
    count = simulation.pulses_per_subset
    windows = np.empty((len(subsets), count, simulation.receiver.samples), np.complex64)
    recordings = []
    for window, (emitter, step, _) in zip(windows, subsets, strict=True):
        mode = simulation.modes.mode(case, step)
        rng = generator(seed, "lab", emitter, case, step, snr_db)
        recordings.append(rng.integers(2**62))
        window[:] = receive(simulation, emitter, mode, snr_db, count, rng)
    pulses = Pulses.from_cuts(
        windows.reshape(-1, windows.shape[-1]),
        simulation.receiver.sample_rate_hz,
        np.repeat(recordings, count),
    )
    names = simulation.names
    return pulses, Labels(
        emitter=np.repeat([names[subset.emitter] for subset in subsets], count),
        mode=np.repeat([mode_name(case, subset.step) for subset in subsets], count),
        reference=np.full(len(pulses), case == "constant"),
        validation=np.repeat([subset.split == "validation" for subset in subsets], count),
    )


def simulate_shard(simulation: SimulationSettings, case: Case, snr_db: float, seed: int) -> Shard:
    """Every emitter in every mode of one case. A subset's pulses depend on nothing around it."""
    known, test = [*_subsets(simulation, "train", "validation")], [*_subsets(simulation, "test")]
    return {
        "known": _draw(simulation, case, snr_db, seed, known),
        "test": _draw(simulation, case, snr_db, seed, test),
    }

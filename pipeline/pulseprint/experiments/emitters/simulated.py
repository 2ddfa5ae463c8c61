"""The simulated data set: which subsets a shard holds, and how each is drawn."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pulseprint.pulses.batch import Labels, Pulses
from pulseprint.pulses.shards import Shard
from pulseprint.simulation.lab.receiver import receive
from pulseprint.simulation.lab.settings import Case, SimulationSettings
from pulseprint.simulation.randomness import generator


class Subset(NamedTuple):
    """One emitter's pulses in one mode. `draw` is the step that the split lists."""

    emitter: int
    draw: int
    split: str


def mode_step(case: Case, draw: int) -> int:
    """The constant case has one mode, drawn afresh for each step that a split lists."""
    return 0 if case == "constant" else draw


def mode_name(case: Case, step: int) -> str:
    return "constant" if case == "constant" else f"{case}:{step}"


def _subsets(simulation: SimulationSettings, *splits: str) -> Iterator[Subset]:
    for split in splits:
        for draw in getattr(simulation.modes, split):
            yield from (Subset(index, draw, split) for index in range(len(simulation.emitters)))


def _draw(
    simulation: SimulationSettings, case: Case, snr_db: float, seed: int, subsets: list[Subset]
) -> tuple[Pulses, Labels]:
    count = simulation.pulses_per_subset
    windows = np.empty((len(subsets), count, simulation.receiver.samples), np.complex64)
    recordings = []
    for window, (emitter, draw, _) in zip(windows, subsets, strict=True):
        mode = simulation.modes.mode(case, draw)
        rng = generator(seed, "lab", emitter, case, draw, snr_db)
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
        mode=np.repeat([mode_name(case, subset.draw) for subset in subsets], count),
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


def inside_modes(simulation: SimulationSettings, case: Case) -> list[str]:
    """The test modes that lie within the range of the constant, training and validation modes."""
    modes = simulation.modes
    heard = max(*modes.train, *modes.validation)
    return sorted({mode_name(case, step) for step in modes.test if mode_step(case, step) < heard})

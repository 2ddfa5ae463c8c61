"""The simulator against its floor: drawing that much noise, and writing it."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import h5py
import numpy as np

from benchmarks.harness import Case
from benchmarks.lab import simulation
from pulseprint.experiments.emitters.simulated import simulate_shard
from pulseprint.pulses.shards import write_shard
from pulseprint.simulation.lab.nonlinearity import amplifier_curve
from pulseprint.simulation.lab.settings import SimulationSettings


def ours(settings: SimulationSettings, path: Path) -> int:
    amplifier_curve.cache_clear()
    shard = simulate_shard(settings, "f+tau+B", 20, seed=0)
    write_shard(path, shard)
    return sum(pulses.samples.nbytes for pulses, _ in shard.values())


def floor(pulses: int, samples: int, path: Path) -> int:
    noise = np.random.default_rng(0).standard_normal((pulses, samples, 2), dtype=np.float32)
    with h5py.File(path, "w") as file:
        file["samples"] = noise
    return noise.nbytes


def cases() -> Iterator[Case]:
    with TemporaryDirectory() as folder:
        for count in (200, 1000):
            settings = simulation(count)
            pulses = count * len(settings.emitters) * len(settings.steps)
            yield Case(
                "simulate",
                f"{pulses} pulses",
                "NumPy noise and h5py",
                partial(ours, settings, Path(folder, "ours.h5")),
                partial(floor, pulses, settings.receiver.samples, Path(folder, "floor.h5")),
                np.testing.assert_equal,
            )

"""The simulated pulses that the identification benchmarks share."""

from functools import cache
from pathlib import Path

from pulseprint.experiments.emitters.simulated import simulate_shard
from pulseprint.files.yaml_files import read_yaml
from pulseprint.pulses.batch import Labels, Pulses
from pulseprint.simulation.lab.settings import SimulationSettings

PARAMS = Path(__file__).parents[1] / "params.yaml"


def simulation(pulses_per_subset: int) -> SimulationSettings:
    settings = read_yaml(PARAMS)["simulation"] | {"pulses_per_subset": pulses_per_subset}
    return SimulationSettings(**settings)


@cache
def cell(pulses_per_subset: int) -> tuple[tuple[Pulses, Labels], tuple[Pulses, Labels]]:
    """The known and the test pulses of the case in which everything changes, at 20 dB."""
    constant, changed = (
        simulate_shard(simulation(pulses_per_subset), case, 20, seed=7)
        for case in ("constant", "f+tau+B")
    )
    pulses, labels = zip(constant["known"], changed["known"], strict=True)
    return (Pulses.concatenate(pulses), Labels.concatenate(labels)), changed["test"]

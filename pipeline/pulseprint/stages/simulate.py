"""Simulates the shard of one case and SNR."""

from pathlib import Path
from typing import Any

from pulseprint.experiments.emitters.simulated import simulate_shard
from pulseprint.pulses.shards import write_shard
from pulseprint.simulation.lab.settings import Case, SimulationSettings


def run(out: Path, simulation: dict[str, Any], case: Case, snr_db: float, seed: int) -> None:
    shard = simulate_shard(SimulationSettings(**simulation), case, snr_db, seed)
    write_shard(
        out, shard, {"simulation": simulation, "case": case, "snr_db": snr_db, "seed": seed}
    )

"""Finds the pulses in a manifest's recordings, and shards them."""

from pathlib import Path
from typing import Any

from pulseprint.experiments.emitters.recorded import recorded_shard
from pulseprint.experiments.emitters.settings import DatasetSettings
from pulseprint.pulses.shards import write_shard


def run(out: Path, dataset: dict[str, Any], seed: int) -> None:
    shard = recorded_shard(DatasetSettings(**dataset), seed)
    write_shard(out, shard, {"dataset": dataset, "seed": seed})

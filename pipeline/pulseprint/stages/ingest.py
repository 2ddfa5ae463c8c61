"""Shards a user's pulses: those in a manifest's recordings, or a set of cut windows."""

from pathlib import Path
from typing import Any

from pulseprint.experiments.emitters.arrays import array_shard
from pulseprint.experiments.emitters.recorded import recorded_shard
from pulseprint.experiments.emitters.settings import DatasetSettings
from pulseprint.pulses.shards import write_shard


def run(out: Path, dataset: dict[str, Any], seed: int) -> None:
    settings = DatasetSettings(**dataset)
    shard = array_shard(settings) if settings.arrays else recorded_shard(settings, seed)
    write_shard(out, shard, {"dataset": dataset, "seed": seed})

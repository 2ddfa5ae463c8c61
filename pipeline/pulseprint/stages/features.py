"""Writes a shard again with one method's features in place of the samples."""

from pathlib import Path
from typing import Any

from pulseprint.identification.building import build
from pulseprint.pulses.shards import PARTS, described, load_shard, standing_alone, write_shard


def run(
    out: Path, shard: list[Path], method: str, settings: dict[str, Any], method_seed: int | None
) -> None:
    describer = build(method, settings, method_seed)
    parts = {}
    for part in PARTS:
        pulses, labels = load_shard(shard[0], part)
        shown = standing_alone(pulses) if part == "test" else pulses
        parts[part] = described(pulses, describer.features(shown)), labels
    write_shard(out, parts, {"method": method, "settings": settings})

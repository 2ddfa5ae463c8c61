"""Trains one method on the training and validation pulses of some shards."""

from pathlib import Path
from typing import Any

from pulseprint.files.atomic import final_name
from pulseprint.files.store import write_arrays
from pulseprint.identification.building import build
from pulseprint.pulses.shards import load_known


def run(
    out: Path,
    shards: list[Path],
    method: str,
    settings: dict[str, Any],
    method_seed: int | None,
    features: bool,
) -> None:
    learner = build(method, settings, method_seed)
    checkpoint = out.parent.with_name("checkpoints") / final_name(out)
    if hasattr(learner, "checkpoint"):
        learner.checkpoint = checkpoint
    model = learner.train(*load_known(shards))
    if not isinstance(model, dict):
        raise TypeError(f"train must return a dict of arrays, not {type(model).__name__}")
    maker = {"method": method, "settings": settings, "seed": method_seed, "features": features}
    write_arrays(out, model, maker)
    checkpoint.unlink(missing_ok=True)

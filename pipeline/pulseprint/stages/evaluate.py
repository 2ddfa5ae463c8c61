"""Tests one method in one cell."""

from pathlib import Path
from typing import Any

from pulseprint.experiments.emitters.evaluation import evaluate, votes_record
from pulseprint.experiments.emitters.settings import EvaluationSettings
from pulseprint.files.store import read_arrays, write_arrays
from pulseprint.identification.building import build
from pulseprint.pulses.shards import load_known, load_shard


def run(
    out: Path,
    shards: list[Path],
    model: list[Path],
    method: str,
    settings: dict[str, Any],
    method_seed: int | None,
    evaluation: dict[str, Any],
    seed: int,
) -> None:
    """The last of `shards` is the cell's own. `model` is empty for a method that never trains."""
    known, test = load_known(shards), load_shard(shards[-1], "test")
    trained = read_arrays(model[0]) if model else {}
    tested = build(method, settings, method_seed)
    votes = evaluate(tested, trained, known, test, EvaluationSettings(**evaluation), seed)
    write_arrays(out, votes_record(votes, known[1].names, test[1]))

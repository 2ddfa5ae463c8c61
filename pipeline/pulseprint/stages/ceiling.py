"""Scores one cell's test pulses with the simulator's own clean pulses."""

from pathlib import Path
from typing import Any

from pulseprint.experiments.emitters.ceiling import ceiling_scores
from pulseprint.experiments.emitters.evaluation import one_vote_each, votes_record
from pulseprint.files.store import write_arrays
from pulseprint.pulses.shards import load_shard
from pulseprint.simulation.lab.settings import Case, SimulationSettings


def run(out: Path, shard: list[Path], simulation: dict[str, Any], case: Case) -> None:
    pulses, truth = load_shard(shard[0], "test")
    scores = ceiling_scores(SimulationSettings(**simulation), case, pulses, truth.mode)
    write_arrays(out, votes_record(one_vote_each(scores), truth.names, truth))

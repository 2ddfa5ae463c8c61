"""Pulses scored from their samples: `fingerprint` against the literal relation network.

Ours is timed from raw samples. The network's inputs are prepared before its clock starts.
"""

import time
from collections.abc import Iterator
from functools import partial

import numpy as np
import torch
from torch import Tensor

from benchmarks.harness import Case
from benchmarks.literal import LiteralNetwork
from pulseprint.experiments.emitters.simulated import simulate_shard
from pulseprint.files.arrays import FloatArray
from pulseprint.identification.fingerprint.method import Fingerprint
from pulseprint.identification.networks.inputs import network_input
from pulseprint.identification.networks.relation import RelationNet, RelationNetwork
from pulseprint.identification.networks.runtime import restored
from pulseprint.pulses.batch import Pulses
from pulseprint.simulation.lab.settings import SimulationSettings

SIZES = (100, 3000)
BATCH_SIZES = (1, 2, 4, 8, 16, 32, 64, 128)
EPISODES = 200
SHOTS = 8
# Emitters so far apart that a briefly trained network, too, names nearly every pulse.
EMITTERS = [{"if_amplifier": {"ip2_dbm": ip2_dbm}} for ip2_dbm in (16, 18, 21, 25, 35)]


def literal_scores(network: LiteralNetwork, classes: Tensor, batch: int, inputs: Tensor) -> Tensor:
    with torch.inference_mode():
        batches = inputs.split(batch)
        return torch.cat([network.relate(classes, network.extractor(few)) for few in batches])


def fastest_batch(network: LiteralNetwork, classes: Tensor, inputs: Tensor) -> int:
    def seconds(batch: int) -> float:
        start = time.process_time()
        literal_scores(network, classes, batch, inputs)
        return time.process_time() - start

    return min(BATCH_SIZES, key=lambda batch: min(seconds(batch), seconds(batch)))


def same_emitters(ours: FloatArray, peer: Tensor) -> None:
    agreement = np.mean(ours.argmax(axis=1) == peer.argmax(dim=1).numpy())
    assert agreement > 0.9, f"the methods name the same emitter for only {agreement:.0%} of pulses"


def cases() -> Iterator[Case]:
    torch.set_num_threads(1)
    simulation = SimulationSettings.model_validate({"emitters": EMITTERS})
    shard = simulate_shard(simulation, "constant", snr_db=30, seed=0)
    known, labels = shard["known"]
    test = shard["test"][0]
    test = test.take(np.random.default_rng(0).permutation(len(test)))

    ours = Fingerprint()
    gallery = ours.enroll(ours.train(known, labels), known, labels)

    relation = RelationNet(episodes=EPISODES, device="cpu")
    trained = restored(
        RelationNetwork(relation.settings), relation.train(known, labels), relation.device
    )
    network = LiteralNetwork(trained)

    def inputs(pulses: Pulses) -> Tensor:
        return network_input(pulses, relation.settings, relation.device).mT.contiguous()

    support = np.concatenate([np.flatnonzero(labels.emitter == n)[:SHOTS] for n in labels.names])
    with torch.inference_mode():
        classes = network.extractor(inputs(known.take(support))).unflatten(0, (-1, SHOTS)).mean(1)
    batch = fastest_batch(network, classes, inputs(test.take(slice(max(BATCH_SIZES)))))

    for size in SIZES:
        pulses = test.take(slice(size))
        yield Case(
            "fingerprint",
            f"{size} pulses",
            f"literal relation net, batches of {batch}",
            partial(ours.score, gallery, pulses),
            partial(literal_scores, network, classes, batch, inputs(pulses)),
            same_emitters,
        )

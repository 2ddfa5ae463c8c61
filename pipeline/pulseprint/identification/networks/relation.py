"""The paper's method: a feature extractor, and a learned relation between support and query."""

from dataclasses import dataclass
from functools import cache
from math import log
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from pulseprint.files.arrays import FloatArray, IntArray
from pulseprint.identification.episodes import balanced_batches, relation_episodes, shots
from pulseprint.identification.method import Model
from pulseprint.identification.networks.inputs import network_input
from pulseprint.identification.networks.kernels.dispatch import inference
from pulseprint.identification.networks.kernels.interface import RELATION_UNITS
from pulseprint.identification.networks.layers import Block, Dense, FeatureExtractor, PairBlock
from pulseprint.identification.networks.runtime import choose_device, in_batches, restored
from pulseprint.identification.networks.settings import RelationSettings
from pulseprint.identification.networks.training import (
    EpisodicNetwork,
    Trainer,
    balanced_accuracy,
    validation_pulses,
)
from pulseprint.pulses.batch import Labels, Pulses

VALIDATION_SHOTS = 8
SUPPORT, QUERY = 0, 1


@cache
def _matches(ways: int, device: torch.device) -> Tensor:
    return torch.eye(ways, device=device)[:, None]


class RelationNetwork(EpisodicNetwork):
    """The paper's Figure 9.

    The first steps push every score down, and can kill all eight hidden units. `leak` and
    `prior_bias` prevent that.
    """

    def __init__(self, settings: RelationSettings) -> None:
        super().__init__()
        self.extractor = FeatureExtractor(settings)
        self.pair_block, self.block = PairBlock(settings), Block(settings, pooled=True)
        self.hidden = Dense(settings.length // 16, RELATION_UNITS, settings)
        self.output = nn.Linear(RELATION_UNITS, 1)
        self.leak = settings.leak
        if settings.prior_bias:
            nn.init.constant_(self.output.bias, -log(settings.ways - 1))

    def logits(self, hidden: Tensor) -> Tensor:
        return self.output(functional.leaky_relu(hidden, self.leak)).squeeze(-1)

    def forward(self, episode: Tensor) -> Tensor:
        """Relation scores, (ways × shots, ways), of an episode of shape (2, ways, shots, ...)."""
        support, queries = self.extractor(episode.flatten(0, 2)).chunk(2)
        classes = support.unflatten(0, episode.shape[1:3]).mean(1)
        maps = self.block(self.pair_block.pair(classes, queries))
        return self.logits(self.hidden(maps)).sigmoid().view(len(queries), -1)

    def loss(self, episode: Tensor) -> Tensor:
        """The paper's equation 2, as a mean."""
        ways = episode.shape[1]
        scores = self(episode).view(ways, -1, ways)
        return functional.mse_loss(scores, _matches(ways, scores.device).expand_as(scores))

    def guessing_loss(self, shape: tuple[int, ...]) -> float:
        return (1 - 1 / shape[1]) / shape[1]

    def halves(self, windows: Tensor, role: int) -> Tensor:
        """Each pulse's half of a pair, in the role of `SUPPORT` or `QUERY`, once trained."""
        return self.extractor.extract(windows, self.pair_block.halves()[role])

    @torch.no_grad()
    def relate(self, known: Tensor, supports: Tensor, asked: Tensor, queries: Tensor) -> Tensor:
        """Logits of the relation scores, with the arguments and shape of `Inference.relate`."""
        block = self.block.folded()
        hidden = inference(known, [block]).relate(
            known, supports, asked, queries, block, self.hidden.weight
        )
        return self.logits(hidden + self.hidden.bias)

    def scores(self, classes: Tensor, windows: Tensor) -> Tensor:
        """Shape (pulses, classes): `relate` for one episode, given each class's half."""

        def score(few: Tensor) -> Tensor:
            ways, queries = (torch.arange(len(each), device=few.device) for each in (classes, few))
            asked = self.halves(few, QUERY)
            return self.relate(classes, ways[None, :, None], asked, queries[None])[0]

        return in_batches(score, windows)


@dataclass(frozen=True)
class Support:
    network: RelationNetwork
    classes: Tensor


class RelationNet:
    """A class is the mean feature map of its support pulses."""

    episodic = True
    checkpoint: Path | None = None

    def __init__(self, **settings: Any) -> None:
        self.settings = RelationSettings(**settings)
        self.device = choose_device(self.settings.device)

    def episodes(self, pulses: Pulses, labels: Labels) -> IntArray:
        """The training episodes, followed by those for fine-tuning."""
        settings, rng = self.settings, np.random.default_rng([self.settings.seed, 1])
        size = min(settings.ways, len(labels.names)), shots(labels, settings.queries_per_mode)
        phases = (
            (~labels.validation, settings.episodes),
            (labels.validation, settings.fine_tune_episodes),
        )
        return np.concatenate(
            [
                relation_episodes(rng, labels, pulses.recording, queried, (count, *size))
                for queried, count in phases
            ]
        )

    def train(self, pulses: Pulses, labels: Labels) -> Model:
        torch.manual_seed(self.settings.seed)
        network = RelationNetwork(self.settings)
        windows = network_input(pulses, self.settings, self.device)
        trainer = Trainer(network, windows, self.episodes(pulses, labels), self.settings)
        rng = np.random.default_rng([self.settings.seed, 2])
        heard = labels.reference & ~labels.validation
        support = windows[balanced_batches(rng, labels, heard, 1, VALIDATION_SHOTS).reshape(-1)]
        queries = validation_pulses(labels)
        codes = labels.codes[queries]

        def validate() -> float:
            halves = network.halves(support, SUPPORT)
            classes = halves.unflatten(0, (-1, VALIDATION_SHOTS)).mean(1)
            return balanced_accuracy(network.scores(classes, windows[queries]), codes)

        return trainer.fit(validate, self.checkpoint)

    def enroll(self, model: Model, pulses: Pulses, labels: Labels) -> Support:
        network = restored(RelationNetwork(self.settings), model, self.device)
        halves = network.halves(network_input(pulses, self.settings, self.device), SUPPORT)
        classes = [halves[np.flatnonzero(labels.emitter == name)].mean(0) for name in labels.names]
        return Support(network, torch.stack(classes))

    def score(self, library: Support, pulses: Pulses) -> FloatArray:
        """Logits of the relation scores."""
        windows = network_input(pulses, self.settings, self.device)
        return library.network.scores(library.classes, windows).cpu().numpy()

    def score_episodes(
        self, model: Model, heard: Pulses, supports: IntArray, pulses: Pulses, queries: IntArray
    ) -> FloatArray:
        """Each pulse passes the extractor once, and episodes are put together on the device."""
        network = restored(RelationNetwork(self.settings), model, self.device)
        known, asked = (
            network.halves(network_input(each, self.settings, self.device), role)
            for each, role in ((heard, SUPPORT), (pulses, QUERY))
        )
        support, query = (torch.tensor(t, device=self.device) for t in (supports, queries))
        return network.relate(known, support, asked, query).cpu().numpy()

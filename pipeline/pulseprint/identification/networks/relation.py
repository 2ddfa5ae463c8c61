"""The paper's method: a feature extractor, and a learned relation between support and query."""

from dataclasses import dataclass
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
from pulseprint.identification.networks.layers import (
    Block,
    FeatureExtractor,
    PairBlock,
    dense,
    pool_relu,
)
from pulseprint.identification.networks.runtime import (
    choose_device,
    in_batches,
    network_input,
    restored,
)
from pulseprint.identification.networks.settings import RelationSettings
from pulseprint.identification.networks.training import (
    EpisodicNetwork,
    Trainer,
    balanced_accuracy,
    validation_pulses,
)
from pulseprint.pulses.batch import Labels, Pulses

HIDDEN_UNITS = 8
LEAK = 0.1
VALIDATION_SHOTS = 8


class RelationNetwork(EpisodicNetwork):
    """The paper's Figure 9.

    Unless `as_published`, the eight hidden units leak and the output starts at the share of pairs
    that match. Otherwise the first steps push every score down, and can kill all eight.
    """

    def __init__(self, settings: RelationSettings) -> None:
        super().__init__()
        self.extractor = FeatureExtractor()
        self.pair_block, self.block = PairBlock(), Block()
        self.hidden = dense(settings.length // 16, HIDDEN_UNITS, not settings.as_published)
        self.output = nn.Linear(HIDDEN_UNITS, 1)
        self.leak = 0.0 if settings.as_published else LEAK
        if not settings.as_published:
            nn.init.constant_(self.output.bias, -log(settings.ways - 1))

    def embed(self, windows: Tensor) -> Tensor:
        """Shape (pulses, 2, length, 32): each pulse's half of a pair, as support and as query."""
        maps = self.extractor(windows)
        return torch.stack(self.pair_block.halves(maps, maps), dim=1)

    def relate(self, classes: Tensor, queries: Tensor) -> Tensor:
        """Shape (queries, classes): logits of the relation score, from the halves of each pair."""
        pairs = pool_relu(queries[:, None] + classes).flatten(0, 1)
        hidden = self.hidden(pool_relu(self.block(pairs)).flatten(1))
        logits = self.output(functional.leaky_relu(hidden, self.leak))
        return logits.view(len(queries), len(classes))

    def forward(self, episode: Tensor) -> Tensor:
        """Relation scores, (ways × shots, ways), of an episode of shape (2, ways, shots, ...)."""
        support, queries = self.extractor(episode.flatten(0, 2)).chunk(2)
        classes = support.unflatten(0, episode.shape[1:3]).mean(1)
        logits = self.relate(*self.pair_block.halves(classes, queries))
        return logits.to(episode.dtype).sigmoid()

    def loss(self, episode: Tensor) -> Tensor:
        """The paper's equation 2, as a mean."""
        ways = episode.shape[1]
        matches = torch.eye(ways, device=episode.device)[:, None]
        return (self(episode).view(ways, -1, ways) - matches).square().mean()

    def guessing_loss(self, shape: tuple[int, ...]) -> float:
        return (1 - 1 / shape[1]) / shape[1]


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
        self._loaded: tuple[Model, RelationNetwork] | None = None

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
            halves = in_batches(network.embed, support)[:, 0]
            classes = halves.unflatten(0, (-1, VALIDATION_SHOTS)).mean(1)
            return balanced_accuracy(_scores(network, classes, windows[queries]), codes)

        return trainer.fit(validate, self.checkpoint)

    def embed(self, model: Model, pulses: Pulses) -> FloatArray:
        windows = network_input(pulses, self.settings, self.device)
        return in_batches(self._network(model).embed, windows).cpu().numpy()

    def enroll(self, model: Model, pulses: Pulses, labels: Labels) -> Support:
        halves = self.embed(model, pulses) if pulses.features is None else pulses.features
        members = (labels.names[:, None] == labels.emitter).astype(np.float32)
        means = members / members.sum(1, keepdims=True) @ halves[:, 0].reshape(len(labels), -1)
        classes = torch.from_numpy(means).view(-1, *halves.shape[2:]).to(self.device)
        return Support(self._network(model), classes)

    def score(self, library: Support, pulses: Pulses) -> FloatArray:
        """Logits of the relation scores."""
        network, classes = library.network, library.classes
        if pulses.features is None:
            windows = network_input(pulses, self.settings, self.device)
            return _scores(network, classes, windows).cpu().numpy()
        halves = torch.from_numpy(pulses.features[:, 1]).to(self.device)
        scores = in_batches(lambda few: network.relate(classes, few), halves, len(classes))
        return scores.cpu().numpy()

    def _network(self, model: Model) -> RelationNetwork:
        if self._loaded is None or self._loaded[0] is not model:
            self._loaded = model, restored(RelationNetwork(self.settings), model, self.device)
        return self._loaded[1]


def _scores(network: RelationNetwork, classes: Tensor, windows: Tensor) -> Tensor:
    def score(few: Tensor) -> Tensor:
        return network.relate(classes, network.embed(few)[:, 1])

    return in_batches(score, windows, -(-len(classes) // 4))

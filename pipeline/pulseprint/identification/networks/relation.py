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
    batch_size,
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
SUPPORT, QUERY = 0, 1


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

    def halves(self, windows: Tensor, role: int) -> Tensor:
        """Each pulse's half of a pair, in the role of `SUPPORT` or `QUERY`. For evaluation."""
        maps = self.extractor(windows)
        none = maps[:0]
        return self.pair_block.halves(*((maps, none) if role == SUPPORT else (none, maps)))[role]

    def relate(self, classes: Tensor, queries: Tensor) -> Tensor:
        """Shape (..., queries, classes): logits of the relation score, from the pairs' halves."""
        pairs = pool_relu(queries.unsqueeze(-3) + classes.unsqueeze(-4))
        hidden = self.hidden(pool_relu(self.block(pairs.flatten(0, -3))).flatten(1))
        return self.output(functional.leaky_relu(hidden, self.leak)).view(pairs.shape[:-2])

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
            halves = _halves(network, support, SUPPORT)
            classes = halves.unflatten(0, (-1, VALIDATION_SHOTS)).mean(1)
            return balanced_accuracy(_scores(network, classes, windows[queries]), codes)

        return trainer.fit(validate, self.checkpoint)

    def enroll(self, model: Model, pulses: Pulses, labels: Labels) -> Support:
        network = restored(RelationNetwork(self.settings), model, self.device)
        halves = _halves(network, network_input(pulses, self.settings, self.device), SUPPORT)
        classes = [halves[np.flatnonzero(labels.emitter == name)].mean(0) for name in labels.names]
        return Support(network, torch.stack(classes))

    def score(self, library: Support, pulses: Pulses) -> FloatArray:
        """Logits of the relation scores."""
        windows = network_input(pulses, self.settings, self.device)
        return _scores(library.network, library.classes, windows).cpu().numpy()

    @torch.inference_mode()
    def score_episodes(
        self, model: Model, heard: Pulses, supports: IntArray, pulses: Pulses, queries: IntArray
    ) -> FloatArray:
        """Each pulse passes the extractor once, and episodes are put together on the device."""
        network = restored(RelationNetwork(self.settings), model, self.device)
        known, asked = (
            _halves(network, network_input(each, self.settings, self.device), role)
            for each, role in ((heard, SUPPORT), (pulses, QUERY))
        )
        support, query = (torch.tensor(t, device=self.device) for t in (supports, queries))
        scores = known.new_empty((*query.shape, support.shape[1]))
        # Whole episodes at a time where several fit in a batch, and otherwise parts of one.
        fitting = batch_size(known, known.shape[1] * support.shape[1])
        episodes, width = max(fitting // query.shape[1], 1), min(fitting, query.shape[1])
        for first in range(0, len(query), episodes):
            rows = slice(first, first + episodes)
            bags = support[rows].flatten(0, 1)
            classes = functional.embedding_bag(bags, known.flatten(1), mode="mean")
            classes = classes.view(-1, support.shape[1], *known.shape[1:])
            for start in range(0, query.shape[1], width):
                part = rows, slice(start, start + width)
                few = functional.embedding(query[part], asked.flatten(1))
                scores[part] = network.relate(classes, few.unflatten(2, asked.shape[1:]))
        return scores.cpu().numpy()


def _halves(network: RelationNetwork, windows: Tensor, role: int) -> Tensor:
    return in_batches(lambda few: network.halves(few, role), windows)


def _scores(network: RelationNetwork, classes: Tensor, windows: Tensor) -> Tensor:
    def score(few: Tensor) -> Tensor:
        return network.relate(classes, network.halves(few, QUERY))

    return in_batches(score, windows, -(-len(classes) // 4))

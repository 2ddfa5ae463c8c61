"""The paper's network without its relation module: a plain classifier of the training emitters."""

from math import log
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from pulseprint.files.arrays import FloatArray
from pulseprint.identification.episodes import balanced_batches
from pulseprint.identification.method import Model
from pulseprint.identification.networks.inputs import network_input
from pulseprint.identification.networks.layers import Dense, FeatureExtractor
from pulseprint.identification.networks.runtime import choose_device, in_batches, restored
from pulseprint.identification.networks.settings import CnnSettings
from pulseprint.identification.networks.training import (
    EpisodicNetwork,
    Trainer,
    balanced_accuracy,
    validation_pulses,
)
from pulseprint.pulses.batch import Labels, Pulses

HIDDEN_UNITS = 128


class Classifier(EpisodicNetwork):
    """The paper's Figure 10."""

    def __init__(self, settings: CnnSettings, emitters: int) -> None:
        super().__init__()
        self.extractor = FeatureExtractor(settings)
        self.hidden = Dense(settings.length // 4, HIDDEN_UNITS, settings)
        self.output = nn.Linear(HIDDEN_UNITS, emitters)

    def head(self, maps: Tensor) -> Tensor:
        return self.output(self.hidden(maps).relu())

    def scores(self, windows: Tensor) -> Tensor:
        return in_batches(lambda few: self.head(self.extractor.extract(few)), windows)

    def loss(self, episode: Tensor) -> Tensor:
        """Cross-entropy of a batch of shape (emitters, pulses, ...)."""
        emitters, count = episode.shape[:2]
        truth = torch.arange(emitters * count, device=episode.device) // count
        return functional.cross_entropy(self.head(self.extractor(episode.flatten(0, 1))), truth)

    def guessing_loss(self, shape: tuple[int, ...]) -> float:
        return log(shape[0])


class Cnn:
    """Trained on the constant and the changed modes alike. It needs no support pulses."""

    checkpoint: Path | None = None

    def __init__(self, **settings: Any) -> None:
        self.settings = CnnSettings(**settings)
        self.device = choose_device(self.settings.device)

    def train(self, pulses: Pulses, labels: Labels) -> Model:
        settings, rng = self.settings, np.random.default_rng([self.settings.seed, 1])
        torch.manual_seed(settings.seed)
        network = Classifier(settings, len(labels.names))
        windows = network_input(pulses, settings, self.device)
        size = settings.pulses_per_emitter
        batches = np.concatenate(
            [
                balanced_batches(rng, labels, ~labels.validation, settings.episodes, size),
                balanced_batches(rng, labels, labels.validation, settings.fine_tune_episodes, size),
            ]
        )
        queries = validation_pulses(labels)
        codes = labels.codes[queries]
        model = Trainer(network, windows, batches, settings).fit(
            lambda: balanced_accuracy(network.scores(windows[queries]), codes), self.checkpoint
        )
        return model | {"names": labels.names}

    def enroll(self, model: Model, pulses: Pulses, labels: Labels) -> Classifier:
        if not np.array_equal(labels.names, model["names"]):
            raise ValueError("the CNN knows only the emitters that it was trained on")
        return restored(Classifier(self.settings, len(labels.names)), model, self.device)

    def score(self, library: Classifier, pulses: Pulses) -> FloatArray:
        """Logits of the class probabilities."""
        windows = network_input(pulses, self.settings, self.device)
        return library.scores(windows).cpu().numpy()

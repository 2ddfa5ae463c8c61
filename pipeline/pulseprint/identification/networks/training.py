"""One training loop for both networks, on any device, that resumes from its checkpoint."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.adam import adam

from pulseprint.files.arrays import FloatArray, IntArray
from pulseprint.files.store import read_arrays, write_arrays
from pulseprint.identification.episodes import changed_or_all
from pulseprint.identification.method import Model
from pulseprint.identification.networks.runtime import (
    from_arrays,
    replayed,
    side_by_side,
    to_arrays,
)
from pulseprint.identification.networks.settings import NetworkSettings
from pulseprint.pulses.batch import Labels

ADAM: dict[str, Any] = {"beta1": 0.9, "beta2": 0.999, "eps": 1e-8}  # PyTorch's defaults
ADAM |= {"weight_decay": 0, "amsgrad": False, "maximize": False}
CURRENT = "current/"
MOST_VALIDATION_PULSES = 1000
CHECKPOINT_EVERY_S = 15.0
COLLAPSED_GAIN = 0.1  # a run has collapsed if its loss is not this far below that of guessing


class EpisodicNetwork(nn.Module, ABC):
    hidden: nn.Linear

    @abstractmethod
    def loss(self, episode: Tensor) -> Tensor:
        """The loss of one episode's windows. Where a window stands in it gives its label."""

    @abstractmethod
    def guessing_loss(self, shape: tuple[int, ...]) -> float:
        """The loss of a network that ignores its input, on episodes of that shape."""


def parameter_groups(network: EpisodicNetwork) -> tuple[list[Tensor], list[Tensor]]:
    """Everything else, then the weights of the wide dense layer."""
    wide = network.hidden.weight
    return [each for each in network.parameters() if each is not wide], [wide]


def learning_rates(settings: NetworkSettings, count: int) -> FloatArray:
    """Shape (episodes, 2): the rate of each parameter group.

    Adam moves every weight by about the rate, so a unit with thousands of inputs needs a lower one.
    """
    episode = np.arange(count)[:, None]
    halving = 0.5 ** (episode // settings.halve_every)
    warming = np.minimum((episode + 1) / max(settings.warm_up_episodes, 1), 1)
    return settings.learning_rate * halving * warming * [1, settings.dense_rate_share]


def validation_pulses(labels: Labels) -> IntArray:
    """An even sample of the validation modes."""
    pulses = np.flatnonzero(changed_or_all(labels, labels.validation))
    return pulses[:: max(-(-len(pulses) // MOST_VALIDATION_PULSES), 1)]


class Trainer:
    """Steps through a table of episodes. All that a step reads and writes stays on the device."""

    def __init__(
        self,
        network: EpisodicNetwork,
        windows: Tensor,
        episodes: IntArray,
        settings: NetworkSettings,
    ) -> None:
        device = windows.device
        self.network, self.windows, self.settings = network.to(device), windows, settings
        self.episodes = torch.as_tensor(episodes, device=device)
        self._following = self.episodes.roll(-1, 0).flatten(1)
        self.rates = torch.tensor(learning_rates(settings, len(episodes)).T).float().to(device)
        self.losses = torch.zeros(len(episodes), device=device)
        self.cursor = torch.zeros(1, dtype=torch.long, device=device)
        self.episode = windows[self.episodes[0]].contiguous()
        # Adam's two moments and its count of steps, for each parameter. The optimiser's class
        # would hold them, but importing all it needs takes as long as a hundred steps.
        self.adam: dict[Tensor, tuple[Tensor, ...]] = {
            parameter: (
                torch.zeros_like(parameter),
                torch.zeros_like(parameter),
                torch.zeros((), device=device),
            )
            for parameter in network.parameters()
        }
        self._advance = replayed(self._step, device)

    def _step(self) -> None:
        self.network.zero_grad()
        loss = self.network.loss(self.episode)
        loss.backward()
        groups = zip(parameter_groups(self.network), self.rates, strict=True)
        side_by_side(
            loss.device,
            *(partial(self._update, *group) for group in groups),
            partial(self.losses.index_copy_, 0, self.cursor, loss.detach()[None]),
            self._fetch_next,
        )
        self.cursor += 1

    def _update(self, group: list[Tensor], rates: Tensor) -> None:
        means, squares, steps = map(list, zip(*(self.adam[each] for each in group), strict=True))
        gradients: list[Any] = [parameter.grad for parameter in group]
        rate = rates.gather(0, self.cursor)[0]
        adam(group, gradients, means, squares, [], steps, fused=True, lr=rate, **ADAM)

    def _fetch_next(self) -> None:
        pulses = self._following.index_select(0, self.cursor)[0]
        torch.index_select(self.windows, 0, pulses, out=self.episode.flatten(0, -3))

    def run_to(self, stop: int) -> None:
        for _ in range(int(self.cursor), stop):
            self._advance()

    def _tensors(self) -> dict[str, Tensor]:
        """All that training changes."""
        tensors = self.network.state_dict() | {
            name: getattr(self, name) for name in ("cursor", "losses", "episode")
        }
        for name, parameter in self.network.named_parameters():
            tensors |= {f"{name}.adam{at}": each for at, each in enumerate(self.adam[parameter])}
        return tensors

    def state(self) -> Model:
        return to_arrays(self._tensors(), CURRENT)

    def resume(self, state: Model) -> None:
        saved = from_arrays(state, CURRENT)
        for name, tensor in self._tensors().items():
            tensor.copy_(saved[name])

    def fit(self, validate: Callable[[], float], checkpoint: Path | None) -> Model:
        """Train, and return the weights that validated best, with the learning curve.

        `validate` gives NaN where there is nothing to validate on. Then, without `keep_best`, and
        when fine-tuning on the validation modes, the last weights are kept.
        """
        total = len(self.episodes)
        stops = np.r_[self.settings.validate_every : total : self.settings.validate_every, total]
        accuracies, best = np.full(len(stops), np.nan), {}
        if checkpoint and checkpoint.exists():
            state = read_arrays(checkpoint)
            self.resume(state)
            accuracies, best = state["accuracies"], to_arrays(from_arrays(state))
        saved_at = time.monotonic()
        keep_last = self.settings.fine_tune_episodes or not self.settings.keep_best
        for index in np.flatnonzero(stops > int(self.cursor)):
            self.run_to(stops[index])
            accuracies[index] = validate()
            if keep_last or not (accuracies > accuracies[index]).any():
                best = to_arrays(self.network.state_dict())
            if checkpoint and time.monotonic() - saved_at >= CHECKPOINT_EVERY_S:
                write_arrays(checkpoint, self.state() | best | {"accuracies": accuracies})
                saved_at = time.monotonic()
        losses = np.array([part.mean() for part in np.split(self.losses.cpu().numpy(), stops[:-1])])
        guessing = self.network.guessing_loss(self.episodes.shape[1:])
        return best | {
            "curve/step": stops,
            "curve/loss": losses,
            "curve/validation_accuracy": accuracies,
            "collapsed": np.array(not (losses < (1 - COLLAPSED_GAIN) * guessing).any()),
        }


def balanced_accuracy(scores: Tensor, codes: IntArray) -> float:
    """The mean over emitters of the share named correctly; NaN for no pulses."""
    correct = scores.argmax(1).cpu().numpy() == codes
    shares = [correct[codes == code].mean() for code in np.unique(codes)]
    return float(np.mean(shares)) if shares else np.nan

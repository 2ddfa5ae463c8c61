"""One training loop for both networks, on any device, that resumes from its checkpoint."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from pulseprint.files.arrays import FloatArray, IntArray
from pulseprint.files.store import read_arrays, write_arrays
from pulseprint.identification.episodes import changed_or_all
from pulseprint.identification.method import Model
from pulseprint.identification.networks.runtime import from_arrays, replayed, to_arrays
from pulseprint.identification.networks.settings import NetworkSettings
from pulseprint.pulses.batch import Labels

PUBLISHED_LEARNING_RATE = 0.01
WARM_UP_EPISODES = 50
MOST_VALIDATION_PULSES = 500
CHECKPOINT_EVERY_S = 15.0
COLLAPSED_GAIN = 0.1  # a run has collapsed if its loss is not this far below that of guessing


class EpisodicNetwork(nn.Module, ABC):
    @abstractmethod
    def loss(self, episode: Tensor) -> Tensor:
        """The loss of one episode's windows. Where a window stands in it gives its label."""

    @abstractmethod
    def guessing_loss(self, shape: tuple[int, ...]) -> float:
        """The loss of a network that ignores its input, on episodes of that shape."""


def learning_rates(settings: NetworkSettings, count: int) -> FloatArray:
    episode = np.arange(count)
    halving = 0.5 ** (episode // settings.halve_every)
    if settings.as_published:
        return PUBLISHED_LEARNING_RATE * halving
    return settings.learning_rate * halving * np.minimum((episode + 1) / WARM_UP_EPISODES, 1)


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
        # Carrier phase says nothing, so each use of a pulse gets a fresh one.
        angles = np.random.default_rng(settings.seed).random(episodes.shape, np.float32)
        angles *= 0 if settings.as_published else 2 * np.pi
        self.rotations = torch.as_tensor(np.exp(1j * angles), device=device)
        self.episodes = torch.as_tensor(episodes, device=device)
        self.rates = torch.tensor(learning_rates(settings, len(episodes))).float().to(device)
        self.losses = torch.zeros(len(episodes), device=device)
        self.cursor = torch.zeros(1, dtype=torch.long, device=device)
        self.rate = torch.zeros((), device=device)
        self.optimiser = torch.optim.Adam(
            network.parameters(), lr=self.rate, fused=True, capturable=windows.is_cuda
        )
        self._advance = replayed(self._step, device)

    def _step(self) -> None:
        pulses = torch.view_as_complex(self.windows)[self.episodes[self.cursor][0]]
        episode = torch.view_as_real(pulses * self.rotations[self.cursor][0, ..., None])
        self.rate.copy_(self.rates[self.cursor][0])
        self.optimiser.zero_grad()
        with torch.autocast("cuda", torch.bfloat16, enabled=episode.is_cuda, cache_enabled=False):
            loss = self.network.loss(episode)
        loss.backward()
        self.optimiser.step()
        self.losses.index_copy_(0, self.cursor, loss.detach()[None])
        self.cursor += 1

    def run_to(self, stop: int) -> None:
        self.network.train()
        for _ in range(int(self.cursor), stop):
            self._advance()
        self.network.eval()

    def state(self) -> Model:
        state = to_arrays(self.network.state_dict(), "current/")
        for index, moments in self.optimiser.state_dict()["state"].items():
            state |= to_arrays(moments, f"adam/{index}/")
        return state | to_arrays({"cursor": self.cursor, "losses": self.losses}, "progress/")

    def resume(self, state: Model) -> None:
        self.network.load_state_dict(from_arrays(state, "current/"))
        saved = self.optimiser.state_dict()
        indices = saved["param_groups"][0]["params"]
        saved["state"] = {index: from_arrays(state, f"adam/{index}/") for index in indices}
        self.optimiser.load_state_dict(saved)
        self.optimiser.param_groups[0]["lr"] = self.rate
        for name, tensor in from_arrays(state, "progress/").items():
            getattr(self, name).copy_(tensor)

    def fit(self, validate: Callable[[], float], checkpoint: Path | None) -> Model:
        """Train, and return the weights that validated best, with the learning curve.

        `validate` gives NaN where there is nothing to validate on. Then, and when fine-tuning on
        the validation modes, the last weights are kept.
        """
        total = len(self.episodes)
        stops = np.r_[self.settings.validate_every : total : self.settings.validate_every, total]
        accuracies, best = np.full(len(stops), np.nan), {}
        if checkpoint and checkpoint.exists():
            state = read_arrays(checkpoint)
            self.resume(state)
            accuracies, best = state["accuracies"], to_arrays(from_arrays(state))
        saved_at = time.monotonic()
        for index in np.flatnonzero(stops > int(self.cursor)):
            self.run_to(stops[index])
            accuracies[index] = validate()
            if self.settings.fine_tune_episodes or not (accuracies > accuracies[index]).any():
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

"""The relation net's training and testing against the literal network, on one device."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import torch
from torch.nn import functional

from benchmarks.harness import Case
from benchmarks.lab import cell
from benchmarks.literal import LiteralNetwork
from pulseprint.experiments.emitters.evaluation import draw_episodes, evaluate
from pulseprint.experiments.emitters.settings import EvaluationSettings
from pulseprint.files.arrays import Array
from pulseprint.identification.method import Model
from pulseprint.identification.networks.inputs import network_input
from pulseprint.identification.networks.relation import RelationNet, RelationNetwork
from pulseprint.identification.networks.runtime import restored
from pulseprint.identification.networks.training import Trainer, learning_rates
from pulseprint.pulses.batch import Pulses


def channels_first(method: RelationNet, pulses: Pulses) -> torch.Tensor:
    return network_input(pulses, method.settings, method.device).transpose(1, 2).contiguous()


def fresh(method: RelationNet) -> RelationNetwork:
    torch.manual_seed(0)
    return RelationNetwork(method.settings).to(method.device)


def train_ours(method: RelationNet, windows: torch.Tensor, episodes: Array) -> Array:
    trainer = Trainer(fresh(method), windows, episodes, method.settings)
    trainer.run_to(len(episodes))
    return trainer.losses.cpu().numpy()


def train_literal(method: RelationNet, windows: torch.Tensor, episodes: Array) -> Array:
    network = LiteralNetwork(fresh(method))
    wide = network.head[1].weight
    others = [each for each in network.parameters() if each is not wide]
    optimiser = torch.optim.Adam([{"params": others}, {"params": [wide]}])
    _, _, ways, shots = episodes.shape
    matches = torch.eye(ways, device=method.device).repeat_interleave(shots, 0)
    losses = []
    schedule = learning_rates(method.settings, len(episodes))
    for episode, rates in zip(torch.tensor(episodes, device=method.device), schedule, strict=True):
        for group, rate in zip(optimiser.param_groups, rates, strict=True):
            group["lr"] = float(rate)
        optimiser.zero_grad()
        loss = functional.mse_loss(network(windows[episode]), matches)
        loss.backward()
        optimiser.step()
        losses.append(loss.detach())
    return torch.stack(losses).cpu().numpy()


def same_losses(ours: Array, literal: Array) -> None:
    """Rounding grows over training, so only the first steps can agree closely."""
    np.testing.assert_allclose(ours[:10], literal[:10], rtol=0.03)
    np.testing.assert_allclose(ours.mean(), literal.mean(), atol=0.02)


def training_cases(device: str, episodes: int) -> Iterator[Case]:
    (pulses, labels), _ = cell(200)
    for queries, count in ((1, episodes), (4, episodes // 4 if device == "cpu" else episodes)):
        method = RelationNet(device=device, queries_per_mode=queries, episodes=count)
        table = method.episodes(pulses, labels)
        ours = partial(train_ours, method, network_input(pulses, method.settings, method.device))
        literal = partial(train_literal, method, channels_first(method, pulses))
        ours(table[:5]), literal(table[:5])
        size = f"{count} episodes of {table[0].size} pulses"
        peer = "literal PyTorch"
        yield Case(
            "relation_train", size, peer, partial(ours, table), partial(literal, table), same_losses
        )


@torch.inference_mode()
def evaluate_literal(method: RelationNet, model: Model, settings: EvaluationSettings) -> Array:
    (heard, labels), (pulses, truth) = cell(200)
    network = LiteralNetwork(restored(RelationNetwork(method.settings), model, method.device))
    pool, supports, queries = draw_episodes(labels, truth, settings, seed=0)
    known, test = channels_first(method, heard.take(pool)), channels_first(method, pulses)
    supports, answers = supports.reshape(len(supports), -1), []
    for support, asked in zip(
        *(torch.tensor(t, device=method.device) for t in (supports, queries)), strict=True
    ):
        maps = network.extractor(torch.cat([known[support], test[asked]]))
        classes = maps[: len(support)].unflatten(0, (-1, settings.shots)).mean(1)
        answers.append(network.relate(classes, maps[len(support) :]).argmax(1))
    votes = np.zeros((len(pulses), len(labels.names)), int)
    np.add.at(votes, (queries, torch.stack(answers).cpu().numpy()), 1)
    return votes


def same_votes(ours: Array, literal: Array) -> None:
    assert np.abs(ours - literal).sum() <= 0.002 * literal.sum()


def testing_cases(device: str) -> Iterator[Case]:
    method = RelationNet(device=device, episodes=100)
    model = method.train(*cell(200)[0])
    for shots in (3, 6):
        settings = EvaluationSettings(shots=shots)
        yield Case(
            "relation_evaluate",
            f"1000 episodes of {10 * shots} pulses",
            "literal PyTorch",
            partial(evaluate, method, model, *cell(200), settings, 0),
            partial(evaluate_literal, method, model, settings),
            same_votes,
        )


def cases() -> Iterator[Case]:
    yield from training_cases("cpu", 40)
    yield from testing_cases("cpu")

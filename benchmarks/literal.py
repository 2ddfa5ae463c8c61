"""The paper's relation network, written as it is described, in ordinary PyTorch."""

import torch
from torch import Tensor, nn

from pulseprint.identification.networks.relation import RelationNetwork


def block(channels: int, pooled: bool) -> nn.Sequential:
    layers = [nn.Conv1d(channels, 32, 3, padding=1, bias=False), nn.BatchNorm1d(32), nn.ReLU(True)]
    return nn.Sequential(*layers, *[nn.MaxPool1d(2)] * pooled)


class LiteralNetwork(nn.Module):
    """Starts from the weights of `ours`, so that the two can be compared."""

    def __init__(self, ours: RelationNetwork) -> None:
        super().__init__()
        self.extractor = nn.Sequential(
            block(2, True), block(32, True), block(32, False), block(32, False)
        )
        self.relation = nn.Sequential(block(64, True), block(32, True))
        self.head = nn.Sequential(
            nn.Flatten(),
            nn.Linear(ours.hidden.in_features, 8),
            nn.LeakyReLU(ours.leak),
            nn.Linear(8, 1),
            nn.Sigmoid(),
        )
        self.to(ours.hidden.weight).train(ours.training)
        self.load_state_dict(self.state_dict() | literal_names(ours.state_dict()))

    def relate(self, classes: Tensor, queries: Tensor) -> Tensor:
        shape = (len(queries), len(classes), -1, -1)
        pairs = torch.cat([classes[None].expand(shape), queries[:, None].expand(shape)], dim=2)
        return self.head(self.relation(pairs.flatten(0, 1))).view(shape[:2])

    def forward(self, episode: Tensor) -> Tensor:
        """Scores of an episode of shape (2, ways, shots, 2, length): support, then queries."""
        support, queries = self.extractor(episode.flatten(0, 2)).chunk(2)
        return self.relate(support.unflatten(0, episode.shape[1:3]).mean(1), queries)


def literal_names(tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    """Our weights, or their gradients, under the literal network's names and layout."""
    blocks = {f"extractor.blocks.{depth}": f"extractor.{depth}" for depth in range(4)}
    blocks |= {"pair_block": "relation.0", "block": "relation.1"}
    heads = {"hidden": "head.1", "output": "head.3"}
    renamed = {}
    for name, tensor in tensors.items():
        layer, _, part = name.rpartition(".")
        if name == "hidden.weight":  # ours flattens length first
            tensor = tensor.unflatten(1, (-1, 32)).transpose(1, 2).flatten(1)
        if layer in heads:
            renamed[f"{heads[layer]}.{part}"] = tensor
        else:
            part = {"weight": "0.weight", "gain": "1.weight"}.get(part, f"1.{part}")
            renamed[f"{blocks[layer]}.{part}"] = tensor
    return renamed

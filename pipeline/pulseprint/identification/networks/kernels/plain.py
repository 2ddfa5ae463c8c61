"""The same operations in ordinary PyTorch, for any device and precision."""

import torch
from torch import Tensor
from torch.nn import functional

from pulseprint.identification.networks.kernels.interface import EPSILON, MOMENTUM, Folded, Norm
from pulseprint.identification.networks.runtime import batch_size, in_batches


def _images(maps: Tensor) -> Tensor:
    """Channels-last images one row high, for which the libraries have their best kernels."""
    return maps.unsqueeze(1).permute(0, 3, 1, 2)


def _maps(images: Tensor) -> Tensor:
    return images.permute(0, 2, 3, 1).squeeze(1)


def _pooled(maps: Tensor) -> Tensor:
    even, odd = maps.unflatten(-2, (-1, 2)).unbind(-2)
    return torch.maximum(even, odd)


def convolve(maps: Tensor, weight: Tensor, shift: Tensor | None = None) -> Tensor:
    size = weight.shape[2]
    images = functional.conv2d(_images(maps), weight.unsqueeze(2), shift, padding=(0, size // 2))
    return _maps(images) if size % 2 else _maps(images)[:, 1:]


def add_pairs(classes: Tensor, queries: Tensor) -> Tensor:
    return (queries[:, None] + classes).flatten(0, 1)


def activate(maps: Tensor, norm: Norm, pooled: bool) -> Tensor:
    gain, bias, mean, variance = norm
    images = functional.batch_norm(
        _images(maps), mean, variance, gain, bias, True, MOMENTUM, EPSILON
    )
    return (_pooled(_maps(images)) if pooled else _maps(images)).relu()


def _through(maps: Tensor, blocks: list[Folded]) -> Tensor:
    for block in blocks:
        maps = convolve(maps, block.weight, block.shift)
        maps = _pooled(maps) if block.pooled else maps
        maps = maps.relu_() if block.rectified else maps
    return maps


def extract(windows: Tensor, blocks: list[Folded]) -> Tensor:
    return in_batches(lambda few: _through(few, blocks), windows)


def relate(
    known: Tensor, supports: Tensor, asked: Tensor, queries: Tensor, block: Folded, dense: Tensor
) -> Tensor:
    ways = supports.shape[1]
    out = known.new_empty((*queries.shape, ways, len(dense)))
    # Whole episodes at a time where several fit in a batch, and otherwise parts of one.
    fitting = batch_size(known, known.shape[1] * ways)
    episodes, width = max(fitting // queries.shape[1], 1), min(fitting, queries.shape[1])
    for first in range(0, len(queries), episodes):
        rows = slice(first, first + episodes)
        bags = supports[rows].flatten(0, 1)
        classes = functional.embedding_bag(bags, known.flatten(1), mode="mean")
        classes = classes.view(-1, 1, ways, *known.shape[1:])
        for start in range(0, queries.shape[1], width):
            part = rows, slice(start, start + width)
            few = functional.embedding(queries[part], asked.flatten(1))
            pairs = _pooled(few.unflatten(2, (1, *asked.shape[1:])) + classes).relu_()
            maps = _through(pairs.flatten(0, 2), [block])
            out[part] = functional.linear(maps.flatten(1), dense).unflatten(0, pairs.shape[:3])
    return out

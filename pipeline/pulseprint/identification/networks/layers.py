"""The paper's convolutional blocks, rearranged for speed and equal in outputs and gradients.

Feature maps have shape (pulses, length, channels). Calling a layer is a training pass. A trained
one is used through `folded`, so that no pulse informs another.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from pulseprint.identification.networks.kernels.dispatch import (
    Summed,
    activate,
    add_pairs,
    convolve,
    inference,
)
from pulseprint.identification.networks.kernels.interface import EPSILON, Folded, Norm
from pulseprint.identification.networks.settings import NetworkSettings

AVERAGING_GAIN = 5.0


class Block(nn.Module):
    """Convolution, batch norm, ReLU, and perhaps max-pooling by two."""

    running_mean: Tensor
    running_var: Tensor

    def __init__(self, settings: NetworkSettings, channels: int = 0, *, pooled: bool) -> None:
        """It takes as many `channels` as it gives, unless told otherwise."""
        super().__init__()
        self.pooled, filters = pooled, settings.filters
        self.weight = nn.Conv1d(
            channels or filters, filters, settings.kernel_size, bias=False
        ).weight
        self.gain = nn.Parameter(torch.ones(filters))
        self.bias = nn.Parameter(torch.zeros(filters))
        self.register_buffer("running_mean", torch.zeros(filters))
        self.register_buffer("running_var", torch.ones(filters))

    def activated(self, summed: Summed) -> Tensor:
        norm = Norm(self.gain, self.bias, self.running_mean, self.running_var)
        return activate(summed, norm, self.pooled)

    def forward(self, maps: Tensor) -> Tensor:
        return self.activated(convolve(maps, self.weight))

    @torch.no_grad()
    def folded(self) -> Folded:
        scale = self.gain * torch.rsqrt(self.running_var + EPSILON)
        shift = self.bias - self.running_mean * scale
        return Folded(self.weight * scale[:, None, None], shift, self.pooled)


class PairBlock(Block):
    """The block on every concatenated pair of a class and a query, with no pair convolved.

    The convolution is linear, so a pair's output is the sum of a class's half and a query's half.
    """

    def __init__(self, settings: NetworkSettings) -> None:
        super().__init__(settings, 2 * settings.filters, pooled=True)

    def pair(self, classes: Tensor, queries: Tensor) -> Tensor:
        """Shape (queries × classes, length / 2, channels)."""
        first, second = map(convolve, (classes, queries), self.weight.chunk(2, dim=1))
        return self.activated(add_pairs(first.maps, second.maps))

    def halves(self) -> tuple[Folded, Folded]:
        """What gives a class's half, and a query's. ReLU and pooling wait for their sum."""
        weight, shift, *_ = self.folded()
        first, second = weight.chunk(2, dim=1)
        return Folded(first, shift, rectified=False), Folded(second, 0 * shift, rectified=False)


class Dense(nn.Linear):
    """The first fully connected layer, on feature maps of that length.

    With `averaging_start`, each unit starts as a contrast of channels averaged along the pulse.
    What tells emitters apart is faint at any one place, and random weights bury it in noise.
    """

    def __init__(self, length: int, units: int, settings: NetworkSettings) -> None:
        filters = settings.filters
        super().__init__(length * filters, units)
        if settings.averaging_start and filters > 1:
            contrast = torch.randn(units, filters)
            contrast -= contrast.mean(1, keepdim=True)
            self.weight.data = contrast.repeat(1, length) * (AVERAGING_GAIN / filters**0.5 / length)

    def forward(self, maps: Tensor) -> Tensor:
        """The product is in the maps' precision, and the result in the weights'."""
        return functional.linear(maps.flatten(1), self.weight.to(maps.dtype)) + self.bias


class FeatureExtractor(nn.Module):
    """Four blocks, the first two pooled: (pulses, length, 2) to (pulses, length / 4, filters)."""

    def __init__(self, settings: NetworkSettings) -> None:
        super().__init__()
        self.blocks = nn.Sequential(
            Block(settings, 2, pooled=True),
            *(Block(settings, pooled=pooled) for pooled in (True, False, False)),
        )

    def forward(self, windows: Tensor) -> Tensor:
        return self.blocks(windows)

    def extract(self, windows: Tensor, *further: Folded) -> Tensor:
        """The trained blocks' maps, or those of `further` blocks after them."""
        blocks = [block.folded() for block in self.modules() if isinstance(block, Block)]
        blocks += further
        return inference(windows, blocks).extract(windows, blocks)

"""The paper's convolutional blocks, rearranged for speed and equal in outputs and gradients.

Feature maps have shape (pulses, length, channels). Batch norm is an affine map for each channel,
so wherever its statistics are known ahead of the convolution it is folded into the weights.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

FILTERS = 32
AVERAGING_GAIN = 5.0
_keep_where_positive = torch.ops.aten.threshold_backward


def convolve(maps: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """A width-3 convolution that keeps the length, run as a channels-last 2-D one."""
    images = maps.unsqueeze(1).permute(0, 3, 1, 2)
    result = functional.conv2d(images, weight.unsqueeze(2), bias, padding=(0, 1))
    return result.permute(0, 2, 3, 1).squeeze(1)


class _PoolRelu(torch.autograd.Function):
    """ReLU and max-pooling by two, with no index tensor and no pass at full length."""

    @staticmethod
    def forward(ctx: Any, maps: Tensor) -> Tensor:
        even, odd = maps[..., 0::2, :], maps[..., 1::2, :]
        pooled = torch.maximum(even, odd).relu_()
        if ctx.needs_input_grad[0]:
            ctx.save_for_backward(pooled, odd - even)
        return pooled

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Tensor:
        pooled, odd_lead = ctx.saved_tensors
        gradient = _keep_where_positive(gradient, pooled, 0)
        spread = gradient.new_empty((*pooled.shape[:-1], 2, pooled.shape[-1]))
        even, odd = spread.unbind(-2)
        _keep_where_positive.grad_input(gradient, odd_lead, 0, grad_input=odd)
        torch.sub(gradient, odd, out=even)
        return spread.flatten(-3, -2)


def pool_relu(maps: Tensor) -> Tensor:
    return _PoolRelu.apply(maps)


class Block(nn.Module):
    """Convolution and batch norm. The caller applies ReLU, or `pool_relu`."""

    running_mean: Tensor
    running_var: Tensor
    MOMENTUM, EPSILON = 0.1, 1e-5

    def __init__(self, channels: int = FILTERS) -> None:
        super().__init__()
        self.weight = nn.Conv1d(channels, FILTERS, 3, bias=False).weight
        self.gain = nn.Parameter(torch.ones(FILTERS))
        self.bias = nn.Parameter(torch.zeros(FILTERS))
        self.register_buffer("running_mean", torch.zeros(FILTERS))
        self.register_buffer("running_var", torch.ones(FILTERS))

    def affine(self, mean: Tensor, variance: Tensor) -> tuple[Tensor, Tensor]:
        """The scale and shift that batch norm applies, given the statistics."""
        scale = self.gain * torch.rsqrt(variance + self.EPSILON)
        return scale, torch.addcmul(self.bias, mean, scale, value=-1)

    def observe(self, mean: Tensor, variance: Tensor, count: int) -> tuple[Tensor, Tensor]:
        """`affine` for a training batch of `count` values a channel."""
        with torch.no_grad():
            self.running_mean.lerp_(mean, self.MOMENTUM)
            self.running_var.lerp_(variance * (count / (count - 1)), self.MOMENTUM)
        return self.affine(mean, variance)

    def folded(self, maps: Tensor, scale: Tensor, shift: Tensor) -> Tensor:
        return convolve(maps, self.weight * scale[:, None, None], shift)

    def forward(self, maps: Tensor) -> Tensor:
        if not self.training:
            return self.folded(maps, *self.affine(self.running_mean, self.running_var))
        images = convolve(maps, self.weight).unsqueeze(1).permute(0, 3, 1, 2)
        images = functional.batch_norm(
            images, self.running_mean, self.running_var, self.gain, self.bias, training=True
        )
        return images.permute(0, 2, 3, 1).squeeze(1)


class InputBlock(Block):
    """The first block. Its statistics follow from the covariance of the six input taps."""

    def __init__(self) -> None:
        super().__init__(channels=2)

    def forward(self, maps: Tensor) -> Tensor:
        if not self.training:
            return super().forward(maps)
        with torch.autocast(maps.device.type, enabled=False):
            padded = functional.pad(maps.permute(2, 0, 1), (1, 1))
            taps = padded.unfold(2, maps.shape[1], 1).transpose(1, 2).reshape(6, -1)
            centre = taps.mean(1, keepdim=True)
            taps = taps - centre
            weight = self.weight.flatten(1)
            variance = (weight @ (taps @ taps.T / taps.shape[1]) * weight).sum(1)
            affine = self.observe(weight @ centre[:, 0], variance, taps.shape[1])
        return self.folded(maps, *affine)


class PairBlock(Block):
    """The block on every concatenated pair of a class and a query, with no pair convolved.

    The convolution is linear, so a pair's output is the sum of a class's half and a query's half.
    The statistics over all pairs follow from those of the halves.
    """

    def __init__(self) -> None:
        super().__init__(channels=2 * FILTERS)

    def halves(self, classes: Tensor, queries: Tensor) -> tuple[Tensor, Tensor]:
        """The two terms of each pair's output, normalised, for the caller to add."""
        class_weight, query_weight = self.weight.chunk(2, dim=1)
        first, second = convolve(classes, class_weight), convolve(queries, query_weight)
        if self.training:
            wide = [half.to(self.gain.dtype) for half in (first, second)]
            means = [half.mean(0) for half in wide]
            within = sum((h - m).square().mean((0, 1)) for h, m in zip(wide, means, strict=True))
            along, mean = torch.var_mean(means[0] + means[1], dim=0, correction=0)
            count = len(first) * len(second) * first.shape[1]
            scale, shift = self.observe(mean, within + along, count)
        else:
            scale, shift = self.affine(self.running_mean, self.running_var)
        scale, shift = scale.to(first.dtype), shift.to(first.dtype)
        return torch.addcmul(shift, first, scale), second * scale


def dense(length: int, units: int, averaging: bool) -> nn.Linear:
    """The first fully connected layer, on flattened feature maps of that length.

    With `averaging`, each unit starts as a contrast of channels averaged along the pulse. What
    tells emitters apart is faint at any one place, and random weights bury it in noise.
    """
    layer = nn.Linear(length * FILTERS, units)
    if averaging:
        contrast = torch.randn(units, FILTERS)
        contrast -= contrast.mean(1, keepdim=True)
        layer.weight.data = contrast.repeat(1, length) * (AVERAGING_GAIN / FILTERS**0.5 / length)
    return layer


class FeatureExtractor(nn.Module):
    """Four blocks, the first two pooled: (pulses, length, 2) to (pulses, length / 4, 32)."""

    def __init__(self) -> None:
        super().__init__()
        self.blocks = nn.ModuleList([InputBlock(), Block(), Block(), Block()])

    def forward(self, maps: Tensor) -> Tensor:
        for depth, block in enumerate(self.blocks):
            maps = pool_relu(block(maps)) if depth < 2 else block(maps).relu_()
        return maps

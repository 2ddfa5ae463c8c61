"""Chooses the kernels for a tensor, and ties the hand-written gradients into autograd."""

from functools import cache
from subprocess import CalledProcessError
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from pulseprint.identification.networks.kernels import plain
from pulseprint.identification.networks.kernels.interface import (
    FILTERS,
    Folded,
    Inference,
    Norm,
    Training,
)

_LENGTH_MULTIPLES = {2: 16, FILTERS: 2}  # by the number of channels


@cache
def _gpu_kernels() -> Training | None:
    """Triton needs a card with bfloat16, and a C compiler for its launcher."""
    try:
        from pulseprint.identification.networks.kernels import gpu

        return gpu if gpu.supported() else None
    except (ImportError, RuntimeError, CalledProcessError):
        return None


def _suits_kernels(maps: Tensor) -> bool:
    """They check no bounds, so they get only the shapes that the paper's networks have."""
    _, length, channels = maps.shape
    return channels in _LENGTH_MULTIPLES and length % _LENGTH_MULTIPLES[channels] == 0


def _is_the_papers(weight: Tensor) -> bool:
    return (weight.shape[0], weight.shape[2]) == (FILTERS, 3)


def _cpu_kernels(maps: Tensor) -> Any:
    if not (maps.is_cpu and maps.dtype == torch.float32 and _suits_kernels(maps)):
        return None
    from pulseprint.identification.networks.kernels import cpu

    return cpu


def _training(maps: Tensor) -> Training | None:
    if maps.is_cuda and maps.dtype != torch.float64 and _suits_kernels(maps):
        return _gpu_kernels()
    return _cpu_kernels(maps)


def inference(maps: Tensor, blocks: list[Folded]) -> Inference:
    fits = all(_is_the_papers(block.weight) for block in blocks)
    return (_cpu_kernels(maps) if fits else None) or plain


class Summed(NamedTuple):
    """Maps on their way to batch norm, with its sums unless the plain path made them."""

    maps: Tensor
    sums: Tensor | None = None


def _summing(ctx: Any, kernels: Training, results: tuple[Tensor, Tensor]) -> tuple[Tensor, Tensor]:
    """The gradient through the sums is part of `activate_back`."""
    ctx.kernels = kernels
    ctx.mark_non_differentiable(results[1])
    ctx.set_materialize_grads(False)
    return results


class _Convolve(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, kernels: Training, maps: Tensor, weight: Tensor) -> tuple[Tensor, Tensor]:
        ctx.save_for_backward(maps, weight)
        return _summing(ctx, kernels, kernels.convolve(maps, weight))

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor, _: None) -> tuple[Tensor | None, ...]:
        return None, *ctx.kernels.convolve_back(*ctx.saved_tensors, gradient.contiguous())


class _AddPairs(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, kernels: Training, classes: Tensor, queries: Tensor
    ) -> tuple[Tensor, Tensor]:
        ctx.ways = len(classes)
        return _summing(ctx, kernels, kernels.add_pairs(classes, queries))

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor, _: None) -> tuple[Tensor | None, ...]:
        return None, *ctx.kernels.add_pairs_back(gradient.contiguous().unflatten(0, (-1, ctx.ways)))


class _Activate(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, kernels: Training, pooled: bool, maps: Tensor, sums: Tensor, *norm: Tensor
    ) -> Tensor:
        ctx.kernels, ctx.pooled = kernels, pooled
        out, terms = kernels.activate(maps, sums, Norm(*norm), pooled)
        ctx.save_for_backward(maps, terms)
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        given = *ctx.saved_tensors, ctx.pooled, gradient.contiguous()
        to_maps, to_gain, to_bias = ctx.kernels.activate_back(*given)
        return None, None, to_maps, None, to_gain, to_bias, None, None


def convolve(maps: Tensor, weight: Tensor) -> Summed:
    """A convolution that keeps the length."""
    needs_input_gradient = maps.requires_grad and maps.shape[2] < FILTERS
    if _is_the_papers(weight) and not needs_input_gradient and (kernels := _training(maps)):
        return Summed(*_Convolve.apply(kernels, maps.contiguous(), weight))
    return Summed(plain.convolve(maps, weight))


def add_pairs(classes: Tensor, queries: Tensor) -> Summed:
    """Shape (queries × classes, length, channels)."""
    if classes.shape[2] == FILTERS and (kernels := _training(classes)):
        return Summed(*_AddPairs.apply(kernels, classes.contiguous(), queries.contiguous()))
    return Summed(plain.add_pairs(classes, queries))


def activate(summed: Summed, norm: Norm, pooled: bool) -> Tensor:
    """Batch norm on the batch's own statistics, ReLU, and perhaps max-pooling by two."""
    if summed.sums is None:
        return plain.activate(summed.maps, norm, pooled)
    return _Activate.apply(_training(summed.maps), pooled, *summed, *norm)

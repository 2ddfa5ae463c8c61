"""`Training` on a CUDA GPU. Maps are stored in bfloat16, and sums and weights in float32."""

from typing import Any

import torch
import triton
from torch import Tensor

from pulseprint.identification.networks.kernels import gpu_convolution, gpu_normalisation
from pulseprint.identification.networks.kernels.interface import FILTERS, Norm

STORED = torch.bfloat16
CONVOLVING, CORRELATING, NORMALISING = 256, 128, 128  # programs in a launch, each a power of two
_CONVOLVE = {"BLOCK": 128, "num_warps": 4}
_CORRELATE = {"BLOCK": 128, "num_warps": 4}
_NORMALISE = {"BLOCK": 128, "num_warps": 16}


def supported() -> bool:
    """Whether the card has bfloat16. Raises if Triton cannot build its launcher."""
    target = triton.runtime.driver.active.get_current_target()
    return target.backend == "cuda" and target.arch >= 80


def _rows(maps: Tensor) -> int:
    return maps.shape[0] * maps.shape[1]


def _shape(maps: Tensor) -> dict[str, Any]:
    _, length, channels = maps.shape
    taps = max(triton.next_power_of_2(3 * channels), 16)  # the least that a matrix unit takes
    return {"rows": _rows(maps), "LENGTH": length, "CHANNELS": channels, "TAPS": taps}


def _sums(like: Tensor, *shape: int) -> Tensor:
    return like.new_empty(shape, dtype=torch.float32)


def convolve(maps: Tensor, weight: Tensor, backward: bool = False) -> Tensor:
    out = maps.new_empty((*maps.shape[:2], FILTERS), dtype=STORED)
    gpu_convolution.convolve[(CONVOLVING,)](
        maps, weight, out, STRIDE=weight.stride(0), BACKWARD=backward, **_shape(maps), **_CONVOLVE
    )
    return out


def convolve_back(maps: Tensor, weight: Tensor, gradient: Tensor) -> tuple[Tensor | None, Tensor]:
    channels = maps.shape[2]
    parts, to_weight = _sums(maps, CORRELATING, weight.numel()), _sums(maps, *weight.shape)
    gpu_convolution.correlate[(CORRELATING,)](maps, gradient, parts, **_shape(maps), **_CORRELATE)
    gpu_convolution.add_parts[(3 * channels,)](parts, to_weight, channels, CORRELATING)
    return convolve(gradient, weight, backward=True) if channels == FILTERS else None, to_weight


def activate(maps: Tensor, norm: Norm, pooled: bool) -> tuple[Tensor, Tensor]:
    pairs, grid = _rows(maps) // 2, (NORMALISING,)
    parts, terms = _sums(maps, NORMALISING, 2, FILTERS), _sums(maps, 4, FILTERS)
    out = maps.new_empty((len(maps), maps.shape[1] // (1 + pooled), FILTERS))
    gpu_normalisation.moments[grid](maps, parts, pairs, **_NORMALISE)
    gpu_normalisation.activate[grid](
        maps, parts, *norm, terms, out, pairs, pooled, NORMALISING, **_NORMALISE
    )
    return out, terms


def activate_back(
    maps: Tensor, terms: Tensor, pooled: bool, gradient: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    pairs, grid = _rows(maps) // 2, (NORMALISING,)
    given = maps, terms, gradient, _sums(maps, NORMALISING, 2, FILTERS)
    gradients = torch.empty_like(maps), _sums(maps, FILTERS), _sums(maps, FILTERS)
    gpu_normalisation.gradient_sums[grid](*given, pairs, pooled, **_NORMALISE)
    gpu_normalisation.activate_back[grid](
        *given, *gradients, pairs, pooled, NORMALISING, **_NORMALISE
    )
    return gradients

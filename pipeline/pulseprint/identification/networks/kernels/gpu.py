"""`Training` on a CUDA GPU. Maps are stored in bfloat16, and sums and weights in float32."""

from typing import Any

import torch
import triton
from torch import Tensor

from pulseprint.identification.networks.kernels import gpu_convolution, gpu_normalisation
from pulseprint.identification.networks.kernels.interface import FILTERS, Norm

STORED = torch.bfloat16
CONVOLVING, CORRELATING, NORMALISING = 256, 128, 256  # programs in a launch, each a power of two
_CONVOLVE = {"BLOCK": 64, "num_warps": 4}
_CORRELATE = {"BLOCK": 64, "num_warps": 4}
_NORMALISE = {"BLOCK": 64, "num_warps": 8}


def supported() -> bool:
    """Whether the card has bfloat16. Raises if Triton cannot build its launcher."""
    target = triton.runtime.driver.active.get_current_target()
    return target.backend == "cuda" and target.arch >= 80


def _rows(maps: Tensor) -> int:
    return maps.shape[0] * maps.shape[1]


def _shape(maps: Tensor, weight: Tensor) -> dict[str, Any]:
    _, length, channels = maps.shape
    taps = max(triton.next_power_of_2(3 * channels), 16)  # the least that a matrix unit takes
    return {
        "rows": _rows(maps),
        "LENGTH": length,
        "CHANNELS": channels,
        "TAPS": taps,
        "STRIDE": weight.stride(0),
    }


def _sums(like: Tensor, *shape: int) -> Tensor:
    return like.new_empty(shape, dtype=torch.float32)


def convolve(maps: Tensor, weight: Tensor) -> Tensor:
    out = maps.new_empty((*maps.shape[:2], FILTERS), dtype=STORED)
    gpu_convolution.convolve[(CONVOLVING,)](maps, weight, out, **_shape(maps, weight), **_CONVOLVE)
    return out


def convolve_back(maps: Tensor, weight: Tensor, gradient: Tensor) -> tuple[Tensor | None, Tensor]:
    channels = maps.shape[2]
    to_maps = torch.empty_like(maps) if channels == FILTERS else None
    parts, to_weight = _sums(maps, CORRELATING, weight.numel()), _sums(maps, *weight.shape)
    programs = CORRELATING + (0 if to_maps is None else CONVOLVING)
    options = _shape(maps, weight) | _CORRELATE | {"PROGRAMS": CORRELATING}
    gpu_convolution.convolve_back[(programs,)](maps, weight, gradient, to_maps, parts, **options)
    gpu_convolution.add_parts[(3 * channels,)](parts, to_weight, channels, CORRELATING)
    return to_maps, to_weight


def _over_pairs(kernel: Any, maps: Tensor, *arguments: Any, **options: Any) -> None:
    kernel[(NORMALISING,)](
        maps,
        *arguments,
        _rows(maps) // 2,
        PROGRAMS=NORMALISING,
        **options,
        **_NORMALISE,
    )


def activate(maps: Tensor, norm: Norm, pooled: bool) -> tuple[Tensor, Tensor]:
    parts, terms = _sums(maps, NORMALISING, 2, FILTERS), _sums(maps, 4, FILTERS)
    out = maps.new_empty((len(maps), maps.shape[1] // (1 + pooled), FILTERS))
    _over_pairs(gpu_normalisation.moments, maps, parts)
    _over_pairs(gpu_normalisation.activate, maps, parts, *norm, terms, out, POOLED=pooled)
    return out, terms


def activate_back(
    maps: Tensor, terms: Tensor, pooled: bool, gradient: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    given = maps, terms, gradient, _sums(maps, NORMALISING, 2, FILTERS)
    gradients = torch.empty_like(maps), _sums(maps, FILTERS), _sums(maps, FILTERS)
    _over_pairs(gpu_normalisation.gradient_sums, *given, POOLED=pooled)
    _over_pairs(gpu_normalisation.activate_back, *given, *gradients, POOLED=pooled)
    return gradients

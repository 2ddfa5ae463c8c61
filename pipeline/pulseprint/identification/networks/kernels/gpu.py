"""`Training` on a CUDA GPU. Maps are stored in bfloat16, and sums and weights in float32."""

from typing import Any

import torch
import triton
from torch import Tensor

from pulseprint.identification.networks.kernels import gpu_convolution, gpu_normalisation, gpu_pairs
from pulseprint.identification.networks.kernels.interface import FILTERS, Norm

STORED = torch.bfloat16
CONVOLVING, NORMALISING = 128, 256  # programs in a launch, each a power of two
_CONVOLVE = {"BLOCK": 128, "num_warps": 8}
_NORMALISE = {"BLOCK": 64, "num_warps": 8}
_UNPAIR = {"BLOCK": 128, "num_warps": 4}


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


def _maps(like: Tensor, pulses: int, length: int) -> Tensor:
    return like.new_empty((pulses, length, FILTERS), dtype=STORED)


def convolve(maps: Tensor, weight: Tensor) -> tuple[Tensor, Tensor]:
    results = _maps(maps, *maps.shape[:2]), _sums(maps, CONVOLVING, 2, FILTERS)
    gpu_convolution.convolve[(CONVOLVING,)](
        maps, weight, *results, **_shape(maps, weight), **_CONVOLVE
    )
    return results


def convolve_back(maps: Tensor, weight: Tensor, gradient: Tensor) -> tuple[Tensor | None, Tensor]:
    channels = maps.shape[2]
    to_maps = torch.empty_like(maps) if channels == FILTERS else None
    parts, to_weight = _sums(maps, CONVOLVING, weight.numel()), _sums(maps, *weight.shape)
    programs = CONVOLVING * (1 if to_maps is None else 2)
    options = _shape(maps, weight) | _CONVOLVE | {"PROGRAMS": CONVOLVING}
    gpu_convolution.convolve_back[(programs,)](maps, weight, gradient, to_maps, parts, **options)
    gpu_convolution.add_parts[(3 * channels,)](parts, to_weight, channels, CONVOLVING)
    return to_maps, to_weight


def add_pairs(classes: Tensor, queries: Tensor) -> tuple[Tensor, Tensor]:
    ways, length, _ = classes.shape
    out, parts = (
        _maps(classes, len(queries) * ways, length),
        _sums(classes, NORMALISING, 2, FILTERS),
    )
    gpu_pairs.add[(NORMALISING,)](
        classes, queries, out, parts, _rows(out), ways, length, **_NORMALISE
    )
    return out, parts


def add_pairs_back(gradient: Tensor) -> tuple[Tensor, Tensor]:
    queries, ways, length, _ = gradient.shape
    results = _maps(gradient, ways, length), _maps(gradient, queries, length)
    programs = ways * length + triton.cdiv(queries * length, _UNPAIR["BLOCK"])
    gpu_pairs.add_back[(programs,)](gradient, *results, queries, ways, length, **_UNPAIR)
    return results


def activate(maps: Tensor, sums: Tensor, norm: Norm, pooled: bool) -> tuple[Tensor, Tensor]:
    out, terms = _maps(maps, len(maps), maps.shape[1] // (1 + pooled)), _sums(maps, 4, FILTERS)
    gpu_normalisation.activate[(NORMALISING,)](
        maps, sums, *norm, terms, out, _rows(maps) // 2, pooled, len(sums), **_NORMALISE
    )
    return out, terms


def activate_back(
    maps: Tensor, terms: Tensor, pooled: bool, gradient: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    pairs, grid = _rows(maps) // 2, (NORMALISING,)
    given = maps, terms, gradient, _sums(maps, NORMALISING, 2, FILTERS)
    results = torch.empty_like(maps), _sums(maps, FILTERS), _sums(maps, FILTERS)
    gpu_normalisation.gradient_sums[grid](*given, pairs, pooled, **_NORMALISE)
    gpu_normalisation.activate_back[grid](
        *given, *results, pairs, pooled, NORMALISING, **_NORMALISE
    )
    return results

"""`Training` and `Inference` for float32 tensors on the CPU."""

from math import prod

import numpy as np
import torch
from torch import Tensor

from pulseprint.files.arrays import Array
from pulseprint.identification.networks.kernels import (
    cpu_convolution,
    cpu_inference,
    cpu_normalisation,
    plain,
)
from pulseprint.identification.networks.kernels.cpu_convolution import (
    LINEAR,
    POOLED,
    POOLED_TILE,
    RECTIFIED,
)
from pulseprint.identification.networks.kernels.interface import (
    FILTERS,
    Folded,
    Norm,
)
from pulseprint.identification.networks.kernels.simd import LANES, aligned


def _array(tensor: Tensor) -> Array:
    return np.ascontiguousarray(tensor.numpy(force=True))


def _by_pulse(maps: Tensor) -> Array:
    return _array(maps.flatten(1))


def _flat(maps: Tensor) -> Array:
    return _array(maps).reshape(-1)


def _empty(*shape: int) -> Tensor:
    """From NumPy, which asks for huge pages and so has far fewer page faults."""
    return torch.from_numpy(aligned.py_func(prod(shape)).reshape(shape))


def _filters(block: Folded) -> Array:
    return cpu_convolution.filters_of(_array(block.weight), False)


def _with_sums(maps: Tensor) -> tuple[Tensor, Tensor]:
    return maps, torch.from_numpy(cpu_normalisation.moments(_flat(maps)))


def convolve(maps: Tensor, weight: Tensor) -> tuple[Tensor, Tensor]:
    return _with_sums(
        torch.from_numpy(cpu_convolution.forward(_array(maps), _array(weight), False))
    )


def convolve_back(maps: Tensor, weight: Tensor, gradient: Tensor) -> tuple[Tensor | None, Tensor]:
    inputs, outputs = _array(maps), _array(gradient)
    to_weight = torch.from_numpy(cpu_convolution.weight_gradient(inputs, outputs))
    if maps.shape[2] < FILTERS:
        return None, to_weight
    return torch.from_numpy(cpu_convolution.forward(outputs, _array(weight), True)), to_weight


def add_pairs(classes: Tensor, queries: Tensor) -> tuple[Tensor, Tensor]:
    return _with_sums(plain.add_pairs(classes, queries))


def add_pairs_back(gradient: Tensor) -> tuple[Tensor, Tensor]:
    return gradient.sum(0), gradient.sum(1)


def activate(maps: Tensor, sums: Tensor, norm: Norm, pooled: bool) -> tuple[Tensor, Tensor]:
    out, terms = cpu_normalisation.activate(_flat(maps), *map(_array, (sums, *norm)), pooled)
    return torch.from_numpy(out.reshape(len(maps), -1, FILTERS)), torch.from_numpy(terms)


def activate_back(
    maps: Tensor, terms: Tensor, pooled: bool, gradient: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    out, gain, bias = cpu_normalisation.activate_back(
        _flat(maps), _array(terms), pooled, _flat(gradient)
    )
    return torch.from_numpy(out.reshape(maps.shape)), torch.from_numpy(gain), torch.from_numpy(bias)


def extract(windows: Tensor, blocks: list[Folded]) -> Tensor:
    taps, *filters = map(_filters, blocks)
    shifts = _array(torch.stack([block.shift for block in blocks]))
    then = np.array([POOLED if b.pooled else RECTIFIED if b.rectified else LINEAR for b in blocks])
    out = _empty(len(windows), windows.shape[1] >> sum(b.pooled for b in blocks), FILTERS)
    stacked = _array(torch.tensor(np.array(filters)))
    cpu_inference.extract(_by_pulse(windows), taps, stacked, shifts, then, _by_pulse(out))
    return out


def relate(
    known: Tensor, supports: Tensor, asked: Tensor, queries: Tensor, block: Folded, dense: Tensor
) -> Tensor:
    for table, halves in ((supports, known), (queries, asked)):
        if ((table < 0) | (table >= len(halves))).any():
            raise IndexError(f"an episode names a pulse outside the {len(halves)} given")
    units, tile = len(dense), POOLED_TILE * FILTERS
    padded = torch.nn.functional.pad(dense, (0, -dense.shape[1] % tile))
    by_tile = padded.view(units, -1, LANES).transpose(0, 1).reshape(-1, units * tile)
    out = _empty(*queries.shape, supports.shape[1], units)
    cpu_inference.relate(
        _by_pulse(known),
        _array(supports.long()),
        _by_pulse(asked),
        _array(queries.long()),
        _filters(block),
        _array(block.shift),
        _array(by_tile),
        out.numpy(),
    )
    return out

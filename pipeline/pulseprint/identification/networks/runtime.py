"""Getting weights on and off the device, and running a step there quickly."""

from collections.abc import Callable, Mapping
from functools import cache
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from pulseprint.files.arrays import Array
from pulseprint.identification.method import Model

Network = TypeVar("Network", bound=nn.Module)

WEIGHTS = "weights/"
CPU_BATCH_SAMPLES, GPU_BATCH_SAMPLES = 2**18, 2**21


def choose_device(name: str) -> torch.device:
    if name == "cuda" and not torch.cuda.is_available():
        raise ValueError("device is 'cuda', but PyTorch sees no GPU")
    return torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")


def batch_size(like: Tensor, samples_each: int) -> int:
    """How many items of that size to work on at once, on the device of `like`."""
    return max((GPU_BATCH_SAMPLES if like.is_cuda else CPU_BATCH_SAMPLES) // samples_each, 1)


@torch.no_grad()
def in_batches(function: Callable[[Tensor], Tensor], windows: Tensor) -> Tensor:
    """Apply `function` to a few windows at a time, which bounds the memory for their maps."""
    size = batch_size(windows, windows.shape[1])
    first = function(windows[:size])
    results = first.new_empty((len(windows), *first.shape[1:]))
    results[:size] = first
    for start in range(size, len(windows), size):
        results[start : start + size] = function(windows[start : start + size])
    return results


def to_arrays(tensors: Mapping[str, Tensor], prefix: str = WEIGHTS) -> Model:
    return {
        prefix + name: np.array(tensor.detach().cpu().numpy()) for name, tensor in tensors.items()
    }


def from_arrays(arrays: Mapping[str, Array], prefix: str = WEIGHTS) -> dict[str, Tensor]:
    return {
        name.removeprefix(prefix): torch.tensor(array)
        for name, array in arrays.items()
        if name.startswith(prefix)
    }


def restored(network: Network, model: Model, device: torch.device) -> Network:
    network.load_state_dict(from_arrays(model))
    return network.to(device).eval().requires_grad_(False)


def replayed(step: Callable[[], None], device: torch.device) -> Callable[[], None]:
    """On a GPU, `step` runs once, is then recorded as a CUDA graph, and replays from then on."""
    if device.type != "cuda":
        return step
    graph, recorded = torch.cuda.CUDAGraph(), False

    def record() -> None:
        step()
        graph.capture_begin()
        step()
        graph.capture_end()

    def run() -> None:
        nonlocal recorded
        if recorded:
            graph.replay()
        else:
            side_by_side(device, record)
            recorded = True

    return run


@cache
def _stream(parent: torch.cuda.Stream, index: int) -> torch.cuda.Stream:
    return torch.cuda.Stream()


def side_by_side(device: torch.device, *tasks: Callable[[], object]) -> None:
    """Run tasks that share nothing they write. On a GPU each has a stream of its own."""
    if device.type != "cuda":
        for task in tasks:
            task()
        return
    main = torch.cuda.current_stream()
    streams = [_stream(main, index) for index in range(len(tasks))]
    for stream, task in zip(streams, tasks, strict=True):
        stream.wait_stream(main)
        with torch.cuda.stream(stream):
            task()
    for stream in streams:
        main.wait_stream(stream)

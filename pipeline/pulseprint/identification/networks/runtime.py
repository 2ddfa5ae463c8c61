"""Getting pulses and weights on and off the device, and running a step there quickly."""

from collections.abc import Callable, Mapping
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from pulseprint.files.arrays import Array
from pulseprint.identification.method import Model
from pulseprint.identification.networks.settings import NetworkSettings
from pulseprint.pulses.batch import Pulses

Network = TypeVar("Network", bound=nn.Module)

TINY = 1e-30
WEIGHTS = "weights/"
WARM_UP_CALLS = 3
CPU_BATCH_SAMPLES, GPU_BATCH_SAMPLES = 2**15, 2**21  # the CPU's keeps feature maps in cache


def choose_device(name: str) -> torch.device:
    if name == "cuda" and not torch.cuda.is_available():
        raise ValueError("device is 'cuda', but PyTorch sees no GPU")
    return torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")


def network_input(pulses: Pulses, settings: NetworkSettings, device: torch.device) -> Tensor:
    """Shape (pulses, length, 2), from windows scaled to a mean square of one in I and in Q.

    The channels are the envelope, and the phase step about its mean weighted by the envelope.
    Neither depends on carrier phase. With `as_published` they are I and Q themselves.
    """

    def channels(iq: Tensor) -> Tensor:
        norm = torch.linalg.vector_norm(iq, dim=(1, 2), keepdim=True)
        iq = iq * ((2 * settings.window) ** 0.5 / norm.clamp_min(TINY))
        iq = functional.pad(iq, (0, 0, 0, settings.length - settings.window))
        if settings.as_published:
            return iq
        samples = torch.view_as_complex(iq)
        steps = samples * samples.roll(1, 1).conj()
        steps *= steps.sum(1, keepdim=True).sgn().conj()
        envelope = (samples.real.square() + samples.imag.square()).sqrt()
        weight = (envelope * envelope.roll(1, 1) + TINY).rsqrt()
        return torch.stack([envelope, steps.imag * weight], dim=2)

    windows = torch.view_as_real(torch.from_numpy(pulses.windows(settings.window)))
    return in_batches(channels, windows.to(device))


def batch_size(like: Tensor, samples_each: int) -> int:
    """How many items of that size to work on at once, on the device of `like`."""
    return max((GPU_BATCH_SAMPLES if like.is_cuda else CPU_BATCH_SAMPLES) // samples_each, 1)


@torch.no_grad()
def in_batches(function: Callable[[Tensor], Tensor], windows: Tensor, copies: int = 1) -> Tensor:
    """Apply `function`, which makes about `copies` maps of each window, to a few at a time."""
    size = batch_size(windows, windows.shape[1] * copies)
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
    """The network with the model's weights, in evaluation mode: no pulse informs another."""
    network.load_state_dict(from_arrays(model))
    return network.to(device).eval().requires_grad_(False)


def replayed(step: Callable[[], None], device: torch.device) -> Callable[[], None]:
    """On a GPU, `step` is recorded as a CUDA graph after a few calls, and replayed from then on."""
    if device.type != "cuda":
        return step
    graph, stream, calls = torch.cuda.CUDAGraph(), torch.cuda.Stream(), 0

    def run() -> None:
        nonlocal calls
        calls += 1
        if calls <= WARM_UP_CALLS:
            stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(stream):
                step()
            torch.cuda.current_stream().wait_stream(stream)
            return
        if calls == WARM_UP_CALLS + 1:
            with torch.cuda.graph(graph, stream=stream):
                step()
        graph.replay()

    return run

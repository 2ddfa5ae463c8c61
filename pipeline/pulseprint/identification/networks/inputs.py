"""What the networks see of a pulse."""

import numpy as np
import torch
from torch import Tensor

from pulseprint.files.arrays import Array
from pulseprint.files.compiling import njit
from pulseprint.identification.networks.settings import NetworkSettings
from pulseprint.pulses.batch import Pulses

TINY = 1e-30


@njit(cache=True, error_model="numpy", fastmath={"reassoc", "contract"})
def _channels(windows: Array, raw: bool, out: Array) -> None:
    """Both arrays hold a row for each pulse, with its two channels interleaved."""
    window, length = windows.shape[1] // 2, out.shape[1] // 2
    i, q, envelope = np.zeros((3, length + 1), np.float32)  # led by the last sample
    for pulse in range(len(windows)):
        iq, channels, energy = windows[pulse], out[pulse], TINY**2
        for part in range(2 * window):
            energy += np.float64(iq[part]) ** 2
        gain = np.float32(np.sqrt(2 * window / energy))
        for at in range(window):
            i[at + 1], q[at + 1] = iq[2 * at] * gain, iq[2 * at + 1] * gain
        if raw:
            for at in range(length):
                channels[2 * at], channels[2 * at + 1] = i[at + 1], q[at + 1]
            continue
        i[0], q[0] = i[length], q[length]
        for at in range(length + 1):
            envelope[at] = np.sqrt(i[at] * i[at] + q[at] * q[at])
        along = across = np.float32(0)
        for at in range(length):
            along += i[at + 1] * i[at] + q[at + 1] * q[at]
            across += q[at + 1] * i[at] - i[at + 1] * q[at]
        size = np.hypot(along, across) + np.float32(TINY)
        cos, sin = along / size, across / size
        for at in range(length):
            step = (q[at + 1] * i[at] - i[at + 1] * q[at]) * cos
            step -= (i[at + 1] * i[at] + q[at + 1] * q[at]) * sin
            channels[2 * at] = envelope[at + 1]
            channels[2 * at + 1] = step / np.sqrt(
                envelope[at + 1] * envelope[at] + np.float32(TINY)
            )


def network_input(pulses: Pulses, settings: NetworkSettings, device: torch.device) -> Tensor:
    """Shape (pulses, length, 2), from windows scaled to a mean square of one in I and in Q.

    The channels are the envelope, and the phase step about its mean weighted by the envelope.
    Neither depends on carrier phase. With `input: iq` they are I and Q themselves.
    """
    windows = np.ascontiguousarray(pulses.windows(settings.window), np.complex64)
    out = np.empty((len(pulses), 2 * settings.length), np.float32)
    _channels(windows.view(np.float32), settings.input == "iq", out)
    return torch.from_numpy(out).unflatten(1, (-1, 2)).to(device)

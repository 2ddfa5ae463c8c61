"""What exact zeros mean: lost samples, silence, or noise fainter than the quantiser's step."""

import numpy as np

from pulseprint.files.arrays import BoolArray, ComplexArray
from pulseprint.pulses.floor import CELL
from pulseprint.pulses.runs import indices_of, runs_of

DROPOUT_CELLS = 8
INSPECTED = 1 << 16


def faint_noise_step(samples: ComplexArray) -> float:
    """The quantiser's step if noise only now and then moves a sample off one value, else 0."""
    head = samples[:INSPECTED]
    rest = np.sort(head[:: len(head) // 255 + 1].copy().view(np.float32).reshape(-1, 2), axis=0)
    head = head - rest[len(rest) // 2].view(np.complex64)
    starts, stops = runs_of(head != 0)
    if len(starts) < 8 or np.mean(stops - starts <= 2) < 0.4:
        return 0.0
    parts = np.abs(head.view(np.float32))
    return float(parts[parts > 0].min())


def dropouts(samples: ComplexArray) -> BoolArray | None:
    """The cells in long stretches of exact zeros, or None if there are no such stretches."""
    zero = samples[:: 64 if len(samples) < 16 * INSPECTED else 256] == 0
    if not np.any(zero[1:] & zero[:-1]) and np.all(samples[:INSPECTED:CELL]):
        return None
    count = len(samples) // CELL
    starts, stops = runs_of((samples[: count * CELL] == 0).view(np.uint32) == 0x01010101)
    long = stops - starts >= min(DROPOUT_CELLS, count // 16 + 1)
    if not long.any():
        return None
    blank = np.zeros(count, bool)
    blank[indices_of(starts[long], stops[long])] = True
    return blank


def noisy_share(samples: ComplexArray) -> float:
    """The share of these samples that has the deep, quick fades of Gaussian noise."""
    frames = samples[: len(samples) // 64 * 64].reshape(-1, 64)
    amplitude = np.abs(frames[:: len(frames) // 1024 + 1])
    amplitude = amplitude[np.count_nonzero(amplitude, axis=1) > 32]
    mean = amplitude.mean(axis=1, keepdims=True)
    crossings = np.diff(amplitude > mean, axis=1).sum(axis=1)
    rough = (amplitude.std(axis=1) > 0.4 * mean[:, 0]) & (crossings >= 6)
    return float(rough.sum() / max(len(rough), 1))

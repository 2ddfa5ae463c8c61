"""The baselines' view of a pulse: its two edges, aligned to a sample, whatever its width."""

import numpy as np

from pulseprint.files.arrays import ComplexArray
from pulseprint.pulses.batch import Pulses

LEADING = np.arange(-16, 72)
TRAILING = np.arange(-20, 20)
SMOOTHING = 24


def around_edges(pulses: Pulses) -> ComplexArray:
    """Shape (pulses, 128): the samples about both edges, over the pulse's mean amplitude."""
    windows = pulses.windows(int(pulses.lengths.max()))
    amplitude = np.abs(windows)
    total = np.cumsum(amplitude, axis=1)
    smooth = (total[:, SMOOTHING:] - total[:, :-SMOOTHING]) / SMOOTHING
    halfway = (smooth[:, :1] + smooth.max(axis=1, keepdims=True)) / 2
    excess = np.cumsum(amplitude - halfway, axis=1)
    stop = (excess - np.minimum.accumulate(excess, axis=1)).argmax(axis=1)[:, None]
    start = np.where(np.arange(excess.shape[1]) <= stop, excess, np.inf).argmin(axis=1)[:, None]
    rows = np.arange(len(pulses))[:, None]
    level = (total[rows, stop] - total[rows, start]) / np.maximum(stop - start, 1)
    around = np.hstack([start + LEADING, stop + TRAILING]).clip(0, excess.shape[1] - 1)
    return windows[rows, around] / level

"""Interleaved I and Q with no header, as GNU Radio, rtl_sdr and hackrf_transfer write them."""

from contextlib import ExitStack
from pathlib import Path

import numpy as np

from pulseprint.pulses.formats.binary import Layout
from pulseprint.pulses.formats.registry import RAW_TYPES
from pulseprint.pulses.recording import Recording


def load(path: Path, resources: ExitStack) -> Recording:
    dtype = np.dtype(RAW_TYPES["." + path.name.lower().rpartition(".")[2]])
    return Layout(path, dtype).recording(path.stat().st_size)

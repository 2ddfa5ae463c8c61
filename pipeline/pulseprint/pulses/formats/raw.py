"""Interleaved I and Q with no header, as GNU Radio, rtl_sdr and hackrf_transfer write them."""

from contextlib import ExitStack
from pathlib import Path

import numpy as np

from pulseprint.pulses.formats.binary import Layout
from pulseprint.pulses.formats.registry import RAW_ENDINGS, RAW_TYPES, ending
from pulseprint.pulses.recording import Recording


def load(path: Path, resources: ExitStack, format: str = "") -> Recording:
    """`format` is a key of `RAW_TYPES`; by default, the one that the name ends with."""
    dtype = np.dtype(RAW_TYPES[format or RAW_ENDINGS[ending(path) or ""]])
    return Layout(path, dtype).recording(path.stat().st_size)

"""Interleaved I and Q with no header, as GNU Radio, rtl_sdr and hackrf_transfer write them."""

from contextlib import ExitStack
from pathlib import Path

import numpy as np

from pulseprint.files.arrays import Array
from pulseprint.pulses.formats.binary import Layout
from pulseprint.pulses.formats.registry import RAW_ENDINGS, RAW_TYPES, ending
from pulseprint.pulses.recording import Recording


def load(path: Path, resources: ExitStack, format: str = "") -> Recording:
    """`format` is a key of `RAW_TYPES`; by default, the one that the name ends with."""
    dtype = np.dtype(RAW_TYPES[format or RAW_ENDINGS[ending(path) or ""]])
    return Layout(path, dtype).recording(path.stat().st_size)


def sample_bytes(format: str) -> int:
    return 2 * np.dtype(RAW_TYPES[format]).itemsize


def parts(buffer: bytes | bytearray | memoryview, format: str) -> Array:
    """Whole samples of a stream as `Recording.stored` gives them, (samples, 1, 2), uncopied."""
    return np.frombuffer(buffer, RAW_TYPES[format]).reshape(-1, 1, 2)

"""WAV and RF64. Two channels are I and Q, as SDR programs write them; others are real.

SciPy's reader cannot stream 24-bit samples, and takes a truncated file with only a warning.
"""

import struct
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np

from pulseprint.files.arrays import Array
from pulseprint.files.errors import InputError
from pulseprint.pulses.formats.binary import Layout
from pulseprint.pulses.recording import Recording

PCM, FLOAT, EXTENSIBLE = 1, 3, 0xFFFE
TYPES = {(PCM, 8): "u1", (PCM, 16): "<i2", (PCM, 24): "V3", (PCM, 32): "<i4"}
TYPES |= {(FLOAT, 32): "<f4", (FLOAT, 64): "<f8"}
UNKNOWN_SIZES = (0, 0xFFFFFFFF)  # left by a writer that streams
MOST_CHUNKS = 1000


def load(path: Path, resources: ExitStack) -> Recording:
    try:
        chunks, offset, size = _chunks(path)
        code, channels, rate, _, _, bits = struct.unpack_from("<HHIIHH", chunks[b"fmt "])
        if code == EXTENSIBLE:
            (code,) = struct.unpack_from("<H", chunks[b"fmt "], 24)
        if b"ds64" in chunks:
            (size,) = struct.unpack_from("<Q", chunks[b"ds64"], 8)
    except (struct.error, KeyError) as error:
        raise InputError(path, "is truncated, or no WAV file: its header is incomplete") from error
    if (code, bits) not in TYPES or not channels or not rate:
        raise InputError(path, f"is not plain PCM or floating point (format {code}, {bits} bits)")
    present = path.stat().st_size - offset
    if size in UNKNOWN_SIZES:
        size = present
    if size > present:
        raise InputError(path, f"is truncated: it has {present:,} of {size:,} bytes of samples")
    parts = 2 if channels == 2 else 1
    layout = Layout(path, np.dtype(TYPES[code, bits]), channels // parts, parts, offset)
    recording = layout.recording(size, float(rate))
    if bits == 24:
        return replace(recording, stored=lambda start, stop: _widened(layout.read(start, stop)))
    return recording


def _chunks(path: Path) -> tuple[dict[bytes, bytes], int, int]:
    """The start of each chunk ahead of the samples, and the samples' offset and stated size."""
    chunks: dict[bytes, bytes] = {}
    with path.open("rb") as file:
        container, _, form = struct.unpack("<4sI4s", file.read(12))
        if container not in (b"RIFF", b"RF64") or form != b"WAVE":
            raise InputError(path, "is no WAV file: it starts with neither RIFF nor RF64")
        for _ in range(MOST_CHUNKS):
            name, size = struct.unpack("<4sI", file.read(8))
            start = file.tell()
            if name == b"data":
                return chunks, start, size
            chunks[name] = file.read(min(size, 64))
            file.seek(start + size + size % 2)
    raise InputError(path, f"has no samples in its first {MOST_CHUNKS} chunks")


def _widened(triples: Array) -> Array:
    """24-bit numbers as the top bytes of 32-bit ones."""
    wide = np.zeros((*triples.shape, 4), np.uint8)
    wide[..., 1:] = triples[..., None].view(np.uint8)
    return wide.view("<i4")[..., 0]

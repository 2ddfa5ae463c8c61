"""WAV and RF64. Pairs of channels are I and Q, as SDR programs write them; odd ones are real.

SciPy's reader cannot stream 24-bit samples, and believes sizes that recorders leave wrong.
"""

import re
import struct
from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from itertools import accumulate
from pathlib import Path
from typing import IO

import numpy as np

from pulseprint.files.arrays import Array
from pulseprint.files.errors import InputError, caution
from pulseprint.pulses.formats.binary import Layout
from pulseprint.pulses.recording import Capture, Recording

PCM, FLOAT, EXTENSIBLE = 1, 3, 0xFFFE
TYPES = {(PCM, 1): "u1", (PCM, 2): "<i2", (PCM, 3): "V3", (PCM, 4): "<i4"}
TYPES |= {(FLOAT, 4): "<f4", (FLOAT, 8): "<f8"}
"""By the bytes that hold a number. One of 12 or 20 bits fills them from the top."""
WRAP = 1 << 32
CHUNK_NAME = re.compile(rb"[A-Za-z_][A-Za-z\d _]{3}")
LONGEST_HEADER = 1 << 16


def load(path: Path, resources: ExitStack) -> Recording:
    try:
        with path.open("rb") as file:
            headers, data = _chunks(path, file)
        code, channels, rate, _, frame, bits = struct.unpack_from("<HHIIHH", headers[b"fmt "])
        if code == EXTENSIBLE:
            (code,) = struct.unpack_from("<H", headers[b"fmt "], 24)
        offset, size = data[-1]
    except (struct.error, LookupError) as error:
        raise InputError(path, "is truncated, or no WAV file: its header is incomplete") from error
    width = max(frame // max(channels, 1), -(-bits // 8))
    if (code, width) not in TYPES or not channels or not rate:
        raise InputError(path, f"is not plain PCM or floating point (format {code}, {bits} bits)")
    parts = 2 - channels % 2
    layout = Layout(path, np.dtype(TYPES[code, width]), channels // parts, parts)
    data[-1] = offset, size - size % layout.sample_bytes  # a recorder may stop within a sample
    data = [chunk for chunk in data if chunk[1]] or data
    *starts, length = accumulate((layout.count(size, path) for _, size in data), initial=0)
    stored = layout.scattered(starts, [offset for offset, _ in data])
    tuning, time_s = _auxiliary(headers.get(b"auxi", b""))
    return Recording(
        str(path),
        (lambda start, stop: _widened(stored(start, stop))) if width == 3 else stored,
        (Capture(0, length, tuning, time_s),),
        float(rate),
        tuple(range(layout.channels)),
        dated=time_s is not None,
    )


def _chunks(path: Path, file: IO[bytes]) -> tuple[dict[bytes, bytes], list[tuple[int, int]]]:
    """The start of each kind of chunk, and the offset and true size of each that holds samples."""
    container, _, form = struct.unpack("<4sI4s", file.read(12))
    if container not in (b"RIFF", b"RF64", b"BW64") or form != b"WAVE":
        raise InputError(path, "is no WAV file: it starts with neither RIFF nor RF64")
    headers: dict[bytes, bytes] = {}
    data: list[tuple[int, int]] = []
    at, end = 12, path.stat().st_size
    while not _is_end(file, at, end):
        file.seek(at)
        name, size = struct.unpack("<4sI", file.read(8))
        start = at + 8
        if name == b"data":
            if b"ds64" in headers and size == WRAP - 1:
                (size,) = struct.unpack_from("<Q", headers[b"ds64"], 8)
            size = _true_size(path, file, start, size, end)
            data.append((start, size))
        elif not name.isascii() or not name.decode().isprintable():
            raise InputError(path, f"is damaged: no chunk starts at byte {at:,}")
        elif name in (b"fmt ", b"ds64", b"auxi"):
            headers[name] = file.read(min(size, LONGEST_HEADER))
        at = _after(file, start + size, end) or start + size + size % 2
    return headers, data


def _true_size(path: Path, file: IO[bytes], start: int, stated: int, end: int) -> int:
    """A chunk of samples ends where the file does, or where another chunk starts."""
    present = end - start
    for size in reversed(range(stated, present + 1, WRAP)):  # it may have wrapped past 4 GiB
        if _after(file, start + size, end):
            return size
    # A writer that streams leaves 0, or nearly the most that 31 or 32 bits can hold.
    if stated and not (stated + LONGEST_HEADER) % (WRAP // 2) <= 2 * LONGEST_HEADER < stated:
        if stated > present + min(start, LONGEST_HEADER):  # some count the header in
            raise InputError(path, f"is truncated: it has {present:,} of {stated:,} sample bytes")
        if stated < present:
            caution(path, f"its header counts {stated:,} of {present:,} sample bytes; all are read")
    return present


def _after(file: IO[bytes], stop: int, end: int) -> int | None:
    """Where a chunk or the file's end follows `stop`, padded to an even place or not."""
    for at in dict.fromkeys((stop + stop % 2, stop)):
        if _is_end(file, at, end):
            return at
        file.seek(at)
        name, size = struct.unpack("<4sI", file.read(8))
        if name == b"data" or (CHUNK_NAME.fullmatch(name) and at + 8 + size <= end):
            return at
    return None


def _is_end(file: IO[bytes], at: int, end: int) -> bool:
    """Whether nothing is left that could be a chunk, or only a tag for music players."""
    file.seek(min(at, end))
    return end - at < 8 or (end - at < LONGEST_HEADER and file.read(3) in (b"ID3", b"TAG"))


def _auxiliary(chunk: bytes) -> tuple[float | None, float | None]:
    """The tuning and start time in `auxi`: SpectraVue's structure, or SDR Console's XML."""
    text = chunk.replace(b"\0", b"")
    if b"<?xml" in text or b"<SDR-XML" in text:
        keys = (b"RadioCenterFreq", b"UTCSeconds")
        found = [re.search(rb'\b%b="(\d{1,12}(\.\d+)?)"' % key, text) for key in keys]
        tuning, time_s = (float(each[1]) if each else 0.0 for each in found)
        return tuning or None, time_s or None
    tuning, time_s = 0.0, 0.0
    with suppress(struct.error, ValueError):  # it is missing, or holds no time
        year, month, _, day, hour, minute, second, ms, tuning = struct.unpack_from("<8H16xI", chunk)
        time_s = datetime(year, month, day, hour, minute, second, 1000 * ms, UTC).timestamp()
    return float(tuning) or None, time_s or None


def _widened(triples: Array) -> Array:
    """24-bit numbers as the top bytes of 32-bit ones."""
    wide = np.zeros((*triples.shape, 4), np.uint8)
    wide[..., 1:] = triples[..., None].view(np.uint8)
    return wide.view("<i4")[..., 0]

"""Interleaved samples at a known place in a file."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from pulseprint.files.arrays import Array
from pulseprint.files.errors import InputError
from pulseprint.pulses.recording import Capture, Recording

MOST_CHANNELS = 1024


@dataclass(frozen=True)
class Layout:
    """From byte `offset` on, each sample is `channels` times `parts` numbers of type `dtype`."""

    path: Path
    dtype: np.dtype
    channels: int = 1
    parts: int = 2
    offset: int = 0

    @property
    def sample_bytes(self) -> int:
        return self.dtype.itemsize * self.channels * self.parts

    def count(self, size: int, name: Path) -> int:
        """The number of samples in `size` bytes, which must be whole."""
        if size <= 0:
            raise InputError(name, "holds no samples")
        if size % self.sample_bytes:
            whole = f"{size:,} bytes are no whole number of {self.sample_bytes}-byte samples"
            raise InputError(name, f"is truncated: {whole}")
        return size // self.sample_bytes

    def read(self, start: int, stop: int) -> Array:
        """Shape (samples, channels, parts). Only this stretch is mapped, and only while used."""
        if self.path.stat().st_size < self.offset + stop * self.sample_bytes:
            raise InputError(self.path, f"is truncated: it ends before sample {stop:,}")
        if stop == start:
            return np.empty((0, self.channels, self.parts), self.dtype)
        offset, shape = (
            self.offset + start * self.sample_bytes,
            (stop - start, self.channels, self.parts),
        )
        return np.require(
            np.asarray(np.memmap(self.path, self.dtype, "r", offset, shape)), None, "A"
        )

    def scattered(
        self, starts: Sequence[int], offsets: Sequence[int]
    ) -> Callable[[int, int], Array]:
        """A `read` for samples in pieces, which begin with samples `starts` at bytes `offsets`."""

        def read(start: int, stop: int) -> Array:
            first, pieces = bisect_right(starts, start) - 1, []
            for at in range(first, max(bisect_left(starts, stop), first + 1)):
                end = min(stop, starts[at + 1]) if at + 1 < len(starts) else stop
                piece = replace(self, offset=offsets[at] - starts[at] * self.sample_bytes)
                pieces.append(piece.read(max(start, starts[at]), end))
                if len(pieces) > 1:
                    pieces[-1] = pieces[-1].copy()  # each map holds the file open
            return pieces[0] if len(pieces) == 1 else np.concatenate(pieces, dtype=self.dtype)

        return read

    def recording(self, size: int) -> Recording:
        """All of the next `size` bytes as one capture."""
        captures = (Capture(0, self.count(size, self.path)),)
        channels = tuple(range(self.channels))
        return Recording(str(self.path), self.read, captures, channels=channels)

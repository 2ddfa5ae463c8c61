"""What the shape of a bare array says about the samples in it."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from pulseprint.files.arrays import Array
from pulseprint.files.errors import InputError
from pulseprint.pulses.recording import Capture, Recording, as_parts

MOST_CHANNELS = 8


def from_matrix(
    path: Path, shape: tuple[int, ...], take: Callable[[tuple[slice, ...]], Array]
) -> Recording:
    """The recording in an array that `take` slices.

    Time runs along the longer axis. Two real rows or columns are I and Q, and up to
    `MOST_CHANNELS` are channels. In a larger matrix, each row is a capture of its own.
    """
    if 0 in shape:
        raise InputError(path, "holds no samples")
    axes = [axis for axis, size in enumerate(shape) if size > 1]
    if len(axes) not in (1, 2):
        raise InputError(path, f"holds an array of shape {shape}, not a vector or a matrix")

    def along(axis: int, start: int, stop: int) -> Array:
        index = tuple(slice(start, stop) if at == axis else slice(None) for at in range(len(shape)))
        block = np.moveaxis(take(index), axis, 0).reshape(stop - start, -1)
        if block.dtype.kind not in "iufc":
            raise InputError(path, f"holds values of type {block.dtype}, not numbers")
        wide = block.dtype.kind in "iu" and block.itemsize == 8  # no converter has 64 bits
        return block.astype(float) if wide else block

    if len(axes) == 2 and min(shape[axis] for axis in axes) > MOST_CHANNELS:
        rows, width = (shape[axis] for axis in axes)

        def in_rows(start: int, stop: int) -> Array:
            block = along(axes[0], start // width, -(-stop // width)).reshape(-1, 1)
            return as_parts(block[start % width :][: stop - start])

        captures = tuple(Capture(row * width, (row + 1) * width) for row in range(rows))
        return Recording(str(path), in_rows, captures)

    time = max(axes, key=shape.__getitem__)

    def stored(start: int, stop: int) -> Array:
        parts = as_parts(along(time, start, stop))
        return parts.reshape(-1, 1, 2) if parts.shape[1:] == (2, 1) else parts

    channels = tuple(range(stored(0, 1).shape[1]))
    return Recording(str(path), stored, (Capture(0, shape[time]),), channels=channels)

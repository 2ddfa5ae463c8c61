"""What the shape and the values of a bare array say about the samples in it."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from pulseprint.files.arrays import Array
from pulseprint.files.errors import InputError
from pulseprint.pulses.recording import Capture, Recording

MOST_CHANNELS = 8
PROBED_VALUES = 1 << 20
RAMP_POINTS = 32

Take = Callable[[tuple[slice, ...]], Array]
"""Slices an array. The result has one more axis, for I and Q or for a real value."""


def is_time_axis(length: int, take: Callable[[slice], Array]) -> bool:
    """Whether real numbers rise steadily from first to last, as no signal's do."""
    if length < RAMP_POINTS:
        return False
    with np.errstate(invalid="ignore"):
        spaced = np.diff(take(slice(0, length, length // RAMP_POINTS)).ravel().astype(float))
        adjacent = np.diff(take(slice(0, RAMP_POINTS)).ravel().astype(float))
    return bool(spaced.min() > 0 and adjacent.min() >= 0)


def from_matrix(path: Path, shape: tuple[int, ...], take: Take) -> Recording:
    """The recording in an array.

    Up to `MOST_CHANNELS` rows or columns are channels, two real ones are I and Q, and a time axis
    among them is left out. In a larger matrix, each row or each column is a capture of its own.
    """
    if 0 in shape:
        raise InputError(path, "holds no samples")
    axes = [axis for axis, size in enumerate(shape) if size > 1]
    if len(axes) not in (1, 2):
        raise InputError(path, f"holds an array of shape {shape}, not a vector or a matrix")

    def along(axis: int, which: slice) -> Array:
        """Shape (taken along `axis`, all across it, parts)."""
        block = take(tuple(which if at == axis else slice(None) for at in range(len(shape))))
        if block.dtype.kind not in "iuf":
            raise InputError(path, f"holds values of type {block.dtype}, not numbers")
        block = np.moveaxis(block, axis, 0).reshape(block.shape[axis], -1, block.shape[-1])
        wide = block.dtype.kind in "iu" and block.itemsize == 8  # no converter has 64 bits
        return block.astype(float) if wide else block

    if len(axes) == 2 and min(shape[axis] for axis in axes) > MOST_CHANNELS:
        across = _capture_axis(axes, shape, along)
        count = shape[across]
        width = int(np.prod(shape)) // count

        def in_turn(start: int, stop: int) -> Array:
            block = along(across, slice(start // width, -(-stop // width)))
            return block.reshape(-1, 1, block.shape[-1])[start % width :][: stop - start]

        captures = tuple(Capture(at * width, (at + 1) * width) for at in range(count))
        return Recording(str(path), in_turn, captures)

    time = max(axes, key=shape.__getitem__)
    _, lanes, parts = along(time, slice(1)).shape

    def is_signal(lane: int) -> bool:
        return not is_time_axis(shape[time], lambda which: along(time, which)[:, lane, 0])

    kept = list(filter(is_signal, range(lanes)))
    if not kept:
        raise InputError(path, "holds only a time axis: its numbers rise from first to last")

    def stored(start: int, stop: int) -> Array:
        block = along(time, slice(start, stop))
        block = block if len(kept) == lanes else block[:, kept]
        return block.reshape(-1, 1, 2) if (len(kept), parts) == (2, 1) else block

    channels = tuple(range(stored(0, 1).shape[1]))
    return Recording(str(path), stored, (Capture(0, shape[time]),), channels=channels)


def _capture_axis(
    axes: list[int], shape: tuple[int, ...], along: Callable[[int, slice], Array]
) -> int:
    """The axis that counts captures. Along the other, which is time, pulses come and go.

    So time is the axis on which the envelope has the greater autocovariance at a lag of one.
    Where neither has any, it is the longer.
    """
    covariances = []
    for axis in axes:
        lines = along(axis, slice(None, None, int(np.prod(shape)) // PROBED_VALUES + 1))
        with np.errstate(all="ignore"):
            envelope = np.linalg.norm(lines - np.median(lines, axis=(0, 1)), axis=2)
            envelope -= envelope.mean(axis=1, keepdims=True)
            products = envelope[:, 1:] * envelope[:, :-1]
            covariances.append(products.mean() - 4 * products.std() / np.sqrt(products.size))
    if max(covariances) > 0:
        return axes[int(np.argmax(covariances))]
    return min(axes, key=shape.__getitem__)

"""A pulse's smoothed, normalised envelope, and where its edges cross a level."""

from typing import NamedTuple

import numpy as np

from pulseprint.files.arrays import ComplexArray, FloatArray, IntArray
from pulseprint.identification.classical.neighbour import TINY


class Envelope(NamedTuple):
    """`shape` averages 0 outside the pulse and 1 within `start:stop`. A row a pulse."""

    shape: FloatArray
    start: IntArray
    stop: IntArray


def envelope_of(windows: ComplexArray, smoothing: int) -> Envelope:
    """The magnitude of complex samples is the Hilbert envelope of the real signal."""
    magnitude = np.abs(windows)
    length = magnitude.shape[1]
    level = np.square(magnitude).sum(1, keepdims=True) / (magnitude.sum(1, keepdims=True) + TINY)
    excess = np.cumsum(np.pad(magnitude - 0.6 * level, ((0, 0), (1, 0))), axis=1)
    stop = np.argmax(excess - np.minimum.accumulate(excess, axis=1), axis=1)
    start = np.argmin(np.where(np.arange(length + 1) <= stop[:, None], excess, np.inf), axis=1)
    inside = (np.arange(length) >= start[:, None]) & (np.arange(length) < stop[:, None])
    top, base = (  # exact zeros are padding
        (magnitude * where).sum(1) / np.maximum((where & (magnitude > 0)).sum(1), 1)
        for where in (inside, ~inside)
    )
    padded = np.pad(magnitude, ((0, 0), (smoothing // 2, (smoothing - 1) // 2)), "edge")
    smooth = sum(padded[:, shift : shift + length] for shift in range(smoothing)) / smoothing
    return Envelope((smooth - base[:, None]) / (top - base + TINY)[:, None], start, stop)


def sampled(shape: FloatArray, at: FloatArray | IntArray) -> FloatArray:
    """Each row at its own positions, interpolated linearly and held beyond the ends."""
    held = np.clip(at, 0, shape.shape[1] - 1)
    left = np.minimum(held.astype(int), shape.shape[1] - 2)
    low, high = (np.take_along_axis(shape, left + step, axis=1) for step in (0, 1))
    return low + (high - low) * (held - left)


def crossing(edges: FloatArray, level: float) -> FloatArray:
    """Where each rising edge passes `level`, in samples from the row's start.

    Noise may cross a level many times. The crossing taken is the last before the edge first
    reaches half height for levels up to a half, and the first for levels above.
    """
    position = np.arange(edges.shape[1])
    reached = (np.maximum.accumulate(edges, axis=1) < max(level, 0.5)).sum(1, keepdims=True)
    below = np.where((edges < level) & (position < reached), position, 0).max(1, keepdims=True)
    low, high = sampled(edges, below), sampled(edges, below + 1)
    return (below + np.clip((level - low) / np.maximum(high - low, TINY), 0, 1))[:, 0]

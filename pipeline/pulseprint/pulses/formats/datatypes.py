"""Notices samples that are plainly not of the type that their file's name or metadata gives.

Read as the right type, a receiver's numbers crowd round their middle. Read as another, they spread
over much of its range. So the likely type is the one with the least description length (Rissanen,
Automatica 14, 1978), here under a Laplace law fitted to each short stretch.
"""

import numpy as np

from pulseprint.files.arrays import Array
from pulseprint.pulses.formats.registry import RAW_TYPES
from pulseprint.pulses.recording import Recording

STRETCHES = 16
STRETCH_BYTES = 512
PLAIN_SHARE = 0.85  # of the declared type's cost, that another must get below
RANDOM_BITS = {"i": 7.5, "u": 7.5, "f": 7.2}  # a byte, above which a type has found no order
LEAST_BITS = 0.6  # that another must then save; noise costs 6.6 as floats, and 6.9 as doubles
CLIPPED_BITS = 2.5  # the same, if clipping could explain the disorder

CANDIDATES = {name: np.dtype(RAW_TYPES[name]) for name in ("cu8", "cs8", "cs16", "cu16", "cf32")}
CANDIDATES |= {"cf64": np.dtype("<f8")}
CANDIDATES |= {"big-endian cs16": np.dtype(">i2"), "big-endian cf32": np.dtype(">f4")}


def likelier_type(recording: Recording) -> str | None:
    """The name of a type that fits the bytes plainly better, if there is one."""
    first = recording.stored(0, 1)
    length = -(-STRETCH_BYTES // first.nbytes)
    starts = np.arange(STRETCHES) * (len(recording) // STRETCHES // 16 * 16)  # aligned for any type
    if starts[1] < length or (first.dtype.kind != "f" and first.itemsize > 2):
        return None
    pieces = (recording.stored(at, at + length).astype(first.dtype) for at in starts.tolist())
    joined = b"".join(piece.tobytes()[:STRETCH_BYTES] for piece in pieces)
    probe = np.frombuffer(joined, np.uint8).reshape(STRETCHES, STRETCH_BYTES)
    probe = probe[(probe[:, 16:] != probe[:, :-16]).any(axis=1)]  # a constant tells nothing
    if len(probe) < STRETCHES // 2:
        return None
    numbers = probe.view(first.dtype)
    lanes = [numbers[:, 0::2], numbers[:, 1::2]]
    # I and Q are equally strong, unless one is missing. Channels need not be.
    unlike = first.shape[1] > 1 or any((lane == lane[0, 0]).all() for lane in lanes)
    apart = lanes if unlike else [numbers]
    declared = float(np.mean([_bits_a_byte(each, coarse=True) for each in apart]))
    costs = {
        name: _bits_a_byte(probe.view(dtype), coarse=name == "cf32")
        for name, dtype in CANDIDATES.items()
    }
    best = min(costs, key=costs.__getitem__)
    limit = min(PLAIN_SHARE * declared, declared - 1)
    if declared > RANDOM_BITS[first.dtype.kind]:
        limit = declared - (CLIPPED_BITS if _is_clipped(numbers) else LEAST_BITS)
    return best if costs[best] < limit and CANDIDATES[best] != first.dtype else None


def _is_clipped(numbers: Array) -> bool:
    """Whether every stretch is driven into both rails, which are neighbours in another type."""
    at_rails = (numbers == numbers.min()) | (numbers == numbers.max())
    return bool(at_rails.mean(axis=1).min() > 0.25)


def _bits_a_byte(stretches: Array, coarse: bool) -> float:
    """The cost of coding the quietest rows.

    They hold the noise between pulses. A strong pulse fills the range of any type. If `coarse`,
    the numbers may come from a converter with fewer bits, scaled to fill this type.
    """
    with np.errstate(all="ignore"):
        values = stretches.astype(float)
        pairs = values.reshape(len(values), -1, 2)
        middle = np.sort(pairs, axis=1)[:, pairs.shape[1] // 2, None]
        spread = np.abs(pairs - middle).mean(axis=(1, 2))[:, None]
        step = np.abs(np.spacing(stretches)) if stretches.dtype.kind == "f" else np.ones(1)
        levels = np.unique(values)
        if coarse and 1 < len(levels) < 0.9 * values.size:
            step = np.fmax(step, np.sort(np.diff(levels))[len(levels) // 10])
        bits = np.log2(1 + 2 * np.e * spread / step)
    if stretches.dtype.kind == "f":
        bits = np.where(np.abs(values) < np.finfo(stretches.dtype).tiny, np.inf, bits)
        bits = np.where(values == 0, 1, bits)  # silence, or a part that is not there
    costs = np.sort(np.fmin(bits / stretches.itemsize, 8).mean(axis=1))
    return float(costs[: len(costs) // 4].mean())

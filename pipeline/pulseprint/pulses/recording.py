"""Samples that can be read a stretch at a time, whatever holds them."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pulseprint.files.arrays import Array, ComplexArray
from pulseprint.files.errors import InputError

HILBERT_REACH = 127
"""Samples on each side. The image of a real tone is 50 dB down from 0.01 to 0.49 of the rate."""


@dataclass(frozen=True)
class Capture:
    """Samples `start:stop`, taken without a break at one tuning. `time_s` is that of the first."""

    start: int
    stop: int
    center_frequency_hz: float | None = None
    time_s: float | None = None


@dataclass(frozen=True)
class Annotation:
    """Samples `start:stop`, as marked in a recording's metadata.

    The edges of its band, if it gives them, are offsets from the tuning.
    """

    start: int
    stop: int
    label: str = ""
    low_hz: float | None = None
    high_hz: float | None = None


@dataclass(frozen=True)
class Recording:
    """`stored(start, stop)` gives samples as the file holds them: (samples, channels, parts).

    There are two parts, I and Q, or one if the samples are real. Times count from 1970 UTC if
    `dated`. `verify` raises if the file fails a checksum that it declares. If `inverted`, the
    stored spectrum is mirrored about the tuning, and `read` puts it right.
    """

    name: str
    stored: Callable[[int, int], Array]
    captures: tuple[Capture, ...]
    sample_rate_hz: float = math.nan
    channels: tuple[int, ...] = (0,)
    dated: bool = False
    annotations: tuple[Annotation, ...] = ()
    verify: Callable[[], None] | None = None
    inverted: bool = False

    @classmethod
    def from_samples(
        cls,
        samples: Array,
        sample_rate_hz: float,
        *,
        center_frequency_hz: float | None = None,
        start_time_s: float | None = None,
        name: str = "samples",
    ) -> "Recording":
        """One channel of complex or real samples that are already in memory."""
        samples = np.asarray(samples)
        if samples.ndim != 1 or not len(samples) or samples.dtype.kind not in "iufc":
            raise InputError(name, f"is no row of numbers: {samples.dtype}, shape {samples.shape}")
        if not 0 < sample_rate_hz < math.inf:
            raise InputError(name, f"its sample rate {sample_rate_hz:g} is not a positive number")
        capture = Capture(0, len(samples), center_frequency_hz, start_time_s)
        return cls(name, lambda a, b: with_parts(samples[a:b, None]), (capture,), sample_rate_hz)

    def __len__(self) -> int:
        return self.captures[-1].stop

    @property
    def step(self) -> float:
        return step_of(self.stored(0, 1).dtype)

    def read(self, start: int, stop: int, channel: int = 0) -> ComplexArray:
        """Samples as complex64, integers scaled to ±1, and real ones as their analytic signal.

        The result may be the caller's own array: do not write to it.
        """
        samples = self._as_stored(start, stop, channel)
        return samples.conj() if self.inverted else samples

    def _as_stored(self, start: int, stop: int, channel: int) -> ComplexArray:
        if self.stored(0, 1).shape[2] == 2:
            return as_complex(self.stored(start, stop)[:, channel])
        first, last = max(start - HILBERT_REACH, 0), min(stop + HILBERT_REACH, len(self))
        real = scaled(self.stored(first, last)[:, channel, 0])
        missing = (first - start + HILBERT_REACH, stop + HILBERT_REACH - last)
        return _analytic(np.pad(real, missing, mode="symmetric"))


def with_parts(block: Array) -> Array:
    """Real numbers, complex ones or records of two fields, with their parts on a new last axis."""
    if len(block.dtype.names or ()) == 2:
        return np.stack([block[name] for name in block.dtype.names or ()], axis=-1)
    if block.dtype.kind == "c":
        return np.ascontiguousarray(block)[..., None].view(block.real.dtype)
    return block[..., None]


def step_of(dtype: np.dtype) -> float:
    """The quantiser's step, where full scale is 1, or 0 for floating-point samples."""
    return 0.0 if dtype.kind == "f" else 2.0 ** (1 - 8 * dtype.itemsize)


def as_complex(pairs: Array) -> ComplexArray:
    """I and Q as stored, (samples, 2), as complex64 with integers scaled to ±1."""
    return scaled(pairs).view(np.complex64)[:, 0]


def scaled(stored: Array) -> Array:
    """Numbers as float32, with integers scaled to ±1."""
    if stored.dtype.kind == "f":
        with np.errstate(over="ignore", invalid="ignore"):  # the detector refuses infinities
            return np.ascontiguousarray(stored, dtype=np.float32)
    values = stored.astype(np.float32, order="C")
    values *= step_of(stored.dtype)
    if stored.dtype.kind == "u":
        values -= 1
    return values


def _analytic(padded: Array) -> ComplexArray:
    """Add the Hilbert transform, and drop `HILBERT_REACH` samples from each end."""
    lags = np.arange(-HILBERT_REACH, HILBERT_REACH + 1, 2)  # the even taps are zero
    taps = (2 / (np.pi * lags) * np.kaiser(len(lags), 6)).astype(np.float32)
    analytic = padded[HILBERT_REACH:-HILBERT_REACH].astype(np.complex64)
    for phase in range(min(2, len(analytic))):
        with np.errstate(all="ignore"):
            analytic.imag[phase::2] = np.convolve(padded[phase::2], taps, "valid")
    return analytic

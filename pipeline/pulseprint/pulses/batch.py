"""Pulses of any length, and what is known about them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from pulseprint.files.arrays import Array, BoolArray, ComplexArray, FloatArray, IntArray, TextArray


@dataclass(frozen=True)
class Table:
    """Fields that are arrays of one length."""

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        return cls(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)))

    def __len__(self) -> int:
        return len(getattr(self, fields(self)[0].name))

    def take(self, which: IntArray | BoolArray | slice) -> Self:
        return type(self)(*(column[which] for column in self.columns().values()))

    def columns(self) -> dict[str, Array]:
        return {field.name: getattr(self, field.name) for field in fields(self)}


@dataclass(frozen=True)
class Measurement(Table):
    """A row a cut. Times count from the cut's first sample, and frequencies from the tuning.

    The edges lie at half amplitude, and `carrier_hz` is the frequency midway between them.
    `sweep_hz_s` is zero unless the modulation is linear FM. Powers are those of a sample of the
    cut. No filter has touched the band from `clear_low_hz` to `clear_high_hz`, which is infinite
    if none was needed and may wrap past half the sample rate. `dc_offset` was subtracted from the
    cut. With it added back, I or Q is clipped where its size reaches `clip_level`, which is
    infinite if the pulse did not clip.
    """

    rise_s: FloatArray
    fall_s: FloatArray
    carrier_hz: FloatArray
    sweep_hz_s: FloatArray
    bandwidth_hz: FloatArray
    modulation: TextArray
    signal_power: FloatArray
    noise_power: FloatArray
    clear_low_hz: FloatArray
    clear_high_hz: FloatArray
    clip_level: FloatArray
    dc_offset: ComplexArray


@dataclass(frozen=True)
class Pulses:
    """Complex baseband cuts, each holding one pulse with some noise on both sides of it.

    Pulse `i` is `samples[offsets[i]:offsets[i + 1]]`. Pulses with the same `recording` id share a
    channel and a receiver. `features` holds a method's own cached description, a row a pulse.
    Cuts from the detector carry their `measurement`; `measurement.measure` gives that of any.
    """

    samples: ComplexArray
    offsets: IntArray
    sample_rate_hz: float
    recording: IntArray
    features: Array | None = None
    measurement: Measurement | None = None

    @classmethod
    def from_cuts(
        cls,
        cuts: Sequence[ComplexArray] | ComplexArray,
        sample_rate_hz: float,
        recording: IntArray | int = 0,
    ) -> "Pulses":
        """Build from a list of 1-D arrays, or from one array of shape (pulses, samples)."""
        if isinstance(cuts, np.ndarray):
            samples, offsets = cuts.reshape(-1), np.arange(len(cuts) + 1) * cuts.shape[1]
        else:
            samples = np.concatenate([np.empty(0, np.complex64), *cuts])
            offsets = np.cumsum([0, *map(len, cuts)])
        ids = np.full(len(cuts), recording, dtype=np.int64)
        return cls(samples.astype(np.complex64, copy=False), offsets, sample_rate_hz, ids)

    @classmethod
    def concatenate(cls, parts: Sequence["Pulses"]) -> "Pulses":
        """Join batches of one sample rate. Recording ids are kept as they are."""
        rates = {part.sample_rate_hz for part in parts}
        if len(rates) != 1:
            raise ValueError(f"expected one sample rate, got {sorted(rates)}")
        features = [part.features for part in parts if part.features is not None]
        measured = [part.measurement for part in parts if part.measurement is not None]
        return cls(
            np.concatenate([part.samples for part in parts]),
            np.cumsum(np.concatenate([[0], *(part.lengths for part in parts)])),
            rates.pop(),
            np.concatenate([part.recording for part in parts]),
            np.concatenate(features) if len(features) == len(parts) else None,
            Measurement.concatenate(measured) if len(measured) == len(parts) else None,
        )

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, index: int) -> ComplexArray:
        index = range(len(self))[index]
        return self.samples[self.offsets[index] : self.offsets[index + 1]]

    def __iter__(self) -> Iterator[ComplexArray]:
        return (self[index] for index in range(len(self)))

    @property
    def lengths(self) -> IntArray:
        return np.diff(self.offsets)

    def take(self, which: IntArray | BoolArray | slice) -> "Pulses":
        """The pulses chosen by indices, a mask or a slice."""
        starts, stops = self.offsets[:-1][which], self.offsets[1:][which]
        spans = zip(starts.tolist(), stops.tolist(), strict=True)
        cuts = [self.samples[start:stop] for start, stop in spans if start < stop]
        return Pulses(
            np.concatenate([self.samples[:0], *cuts]),
            np.concatenate([[0], np.cumsum(stops - starts)]),
            self.sample_rate_hz,
            self.recording[which],
            None if self.features is None else self.features[which],
            None if self.measurement is None else self.measurement.take(which),
        )

    def windows(self, length: int) -> ComplexArray:
        """Shape (pulses, length): each cut from its start, padded with zeros or cropped.

        A measured cut that is too long loses its leading margin first: a pulse that fits is then
        centred, and one that does not starts an eighth of the way in.
        """
        if np.all(self.lengths == length):
            return self.samples.reshape(len(self), length)
        windows = np.zeros((len(self), length), np.complex64)
        skips = np.zeros(len(self), int)
        if self.measurement is not None:
            rise = np.ceil(self.measurement.rise_s * self.sample_rate_hz).astype(int)
            width = np.ceil(self.measurement.fall_s * self.sample_rate_hz).astype(int) - rise
            lead = np.where(width <= length, (length - width) // 2, length // 8)
            skips = np.maximum(rise - lead, 0) * (self.lengths > length)
        for window, cut, skip in zip(windows, self, skips, strict=True):
            window[: len(cut) - skip] = cut[skip : skip + length]
        return windows


@dataclass(frozen=True)
class Labels(Table):
    """A row a pulse.

    `mode` names the working parameters, and is empty where they are not known. `reference` marks
    the pulses that may serve as support: those of the constant mode. `validation` marks pulses held
    out from fitting, for choosing checkpoints and thresholds.
    """

    emitter: TextArray
    mode: TextArray
    reference: BoolArray
    validation: BoolArray

    @classmethod
    def of(cls, emitters: Sequence[str] | TextArray) -> "Labels":
        """Labels that give the emitter alone."""
        count = len(emitters)
        return cls(
            np.asarray(emitters, dtype=str),
            np.full(count, ""),
            np.ones(count, bool),
            np.zeros(count, bool),
        )

    @property
    def names(self) -> TextArray:
        """The distinct emitters, sorted: the order of the columns of every score matrix."""
        return np.unique(self.emitter)

    @property
    def codes(self) -> IntArray:
        """Each pulse's position in `names`."""
        return np.unique(self.emitter, return_inverse=True)[1]

"""Pulses of any length, and what is known about them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields

import numpy as np

from pulseprint.files.arrays import Array, BoolArray, ComplexArray, IntArray, TextArray


@dataclass(frozen=True)
class Pulses:
    """Complex baseband cuts, each holding one pulse with some noise on both sides of it.

    Pulse `i` is `samples[offsets[i]:offsets[i + 1]]`. Pulses with the same `recording` id share a
    channel and a receiver. `features` holds a method's own cached description, a row a pulse.
    """

    samples: ComplexArray
    offsets: IntArray
    sample_rate_hz: float
    recording: IntArray
    features: Array | None = None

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
        return cls(
            np.concatenate([part.samples for part in parts]),
            np.cumsum(np.concatenate([[0], *(part.lengths for part in parts)])),
            rates.pop(),
            np.concatenate([part.recording for part in parts]),
            np.concatenate(features) if len(features) == len(parts) else None,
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
        )

    def windows(self, length: int) -> ComplexArray:
        """Shape (pulses, length): each cut from its start, padded with zeros or cropped."""
        if np.all(self.lengths == length):
            return self.samples.reshape(len(self), length)
        windows = np.zeros((len(self), length), np.complex64)
        for window, cut in zip(windows, self, strict=True):
            window[: len(cut)] = cut[:length]
        return windows


@dataclass(frozen=True)
class Labels:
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

    @classmethod
    def concatenate(cls, parts: Sequence["Labels"]) -> "Labels":
        return cls(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)))

    def __len__(self) -> int:
        return len(self.emitter)

    @property
    def names(self) -> TextArray:
        """The distinct emitters, sorted: the order of the columns of every score matrix."""
        return np.unique(self.emitter)

    @property
    def codes(self) -> IntArray:
        """Each pulse's position in `names`."""
        return np.unique(self.emitter, return_inverse=True)[1]

    def take(self, which: IntArray | BoolArray | slice) -> "Labels":
        return Labels(*(getattr(self, f.name)[which] for f in fields(self)))

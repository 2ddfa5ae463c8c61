"""An emitter library: enrolled recordings, the model fitted to them, and how well it does."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pulseprint.files.arrays import Array, IntArray, TextArray
from pulseprint.identification.fingerprint.back_end.training import Fitted, Recordings, fit
from pulseprint.identification.fingerprint.decisions import Decisions, Gallery
from pulseprint.identification.fingerprint.describe import describe
from pulseprint.identification.fingerprint.entries import Entry, select, stack
from pulseprint.identification.fingerprint.settings import FingerprintSettings
from pulseprint.identification.fingerprint.validation import Validation, validate
from pulseprint.pulses.batch import Pulses


@dataclass(frozen=True, eq=False)
class EmitterLibrary:
    """Immutable: adding or removing gives a new library, refitted to all that it then holds."""

    entries: tuple[Entry, ...]
    settings: FingerprintSettings
    fitted: Fitted
    validation: Validation | None

    @classmethod
    def fit(
        cls, entries: Iterable[Entry], settings: FingerprintSettings | None = None
    ) -> "EmitterLibrary":
        """Raises `ValueError` if the entries cannot make a library, with the reason."""
        settings = settings or FingerprintSettings()
        kept = select(entries, settings)
        data = _recordings(kept, settings)
        fitted, trials = fit(data)
        return cls(kept, settings, fitted, validate(kept, _names(kept), data, trials))

    def added(self, entries: Iterable[Entry]) -> "EmitterLibrary":
        return self.fit([*self.entries, *entries], self.settings)

    def without(self, emitter: str) -> "EmitterLibrary":
        kept = [entry for entry in self.entries if entry.emitter != emitter]
        if len(kept) == len(self.entries):
            raise ValueError(f"no emitter is called '{emitter}'")
        return self.fit(kept, self.settings)

    @property
    def names(self) -> TextArray:
        return _names(self.entries)

    @property
    def sample_rate_hz(self) -> float:
        return self.entries[0].sample_rate_hz

    @cached_property
    def gallery(self) -> Gallery:
        return Gallery.of(self.names, self.fitted, _recordings(self.entries, self.settings))

    def decide(
        self, pulses: Pulses, groups: IntArray | None = None, false_rejection: float | None = None
    ) -> Decisions:
        """As `Fingerprint.decide`, for pulses at the library's sample rate."""
        return self.gallery.decide(pulses, groups, self.settings, false_rejection)

    def summary(self) -> dict[str, Array]:
        """A row an emitter: the counts of its recordings, stored pulses and named modes."""
        names = self.names
        owned = [
            [entry for entry in self.entries if entry.emitter == name] for name in names.tolist()
        ]
        return {
            "emitter": names,
            "recordings": np.array([len(own) for own in owned]),
            "pulses": np.array([sum(map(len, own)) for own in owned]),
            "modes": np.array([len({entry.mode for entry in own} - {""}) for own in owned]),
        }

    def describe(self) -> dict[str, Array]:
        """Each emitter's fingerprint: `emitter, feature, mean, spread`."""
        return describe(*stack(self.entries))


def _names(entries: Iterable[Entry]) -> TextArray:
    return np.unique([entry.emitter for entry in entries])


def _recordings(entries: tuple[Entry, ...], settings: FingerprintSettings) -> Recordings:
    return Recordings.of(*stack(entries), settings.pulses_per_recording)

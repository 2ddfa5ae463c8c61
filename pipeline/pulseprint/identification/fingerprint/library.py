"""An emitter library: enrolled recordings, and what has been learned from them."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from pulseprint.files.arrays import Array, FloatArray, IntArray, TextArray
from pulseprint.identification.fingerprint.decisions import Decisions, Evidence, Rules, decide
from pulseprint.identification.fingerprint.describe import describe_profiles
from pulseprint.identification.fingerprint.entries import Entry, heard_in, select
from pulseprint.identification.fingerprint.gallery import Gallery
from pulseprint.identification.fingerprint.parameters import WorkingParameters
from pulseprint.identification.fingerprint.population import Heard, Population
from pulseprint.identification.fingerprint.settings import FingerprintSettings
from pulseprint.pulses.batch import Pulses


@dataclass(frozen=True, eq=False)
class EmitterLibrary:
    """Immutable: every change gives a new library. `history` is its keeper's, and is JSON."""

    entries: tuple[Entry, ...]
    settings: FingerprintSettings
    population: Population
    history: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def fit(
        cls, entries: Iterable[Entry], settings: FingerprintSettings | None = None
    ) -> "EmitterLibrary":
        """Raises `ValueError` if the entries cannot make a library. It may be empty."""
        settings = settings or FingerprintSettings()
        kept = select(entries, settings)
        return cls(kept, settings, Population.learn(_heard(kept)))

    def added(self, entries: Iterable[Entry], refit: bool = True) -> "EmitterLibrary":
        """Without `refit` it keeps what it knows of how units vary, which is much quicker."""
        return self._holding([*self.entries, *entries], refit)

    def without(self, emitter: str) -> "EmitterLibrary":
        if emitter not in self.names:
            raise ValueError(f"no emitter is called '{emitter}'")
        return self.without_entries({e.id for e in self.entries if e.emitter == emitter})

    def without_entries(self, ids: Collection[str], refit: bool = True) -> "EmitterLibrary":
        return self._holding([entry for entry in self.entries if entry.id not in ids], refit)

    def relabelled(
        self, ids: Collection[str], emitter: str, refit: bool = True
    ) -> "EmitterLibrary":
        entries = [replace(e, emitter=emitter) if e.id in ids else e for e in self.entries]
        return self._holding(entries, refit)

    def _holding(self, entries: list[Entry], refit: bool) -> "EmitterLibrary":
        kept = select(entries, self.settings)
        learn = Population.learn if refit else self.population.covering
        return replace(self, entries=kept, population=learn(_heard(kept)))

    @cached_property
    def names(self) -> TextArray:
        return np.unique(np.array([entry.emitter for entry in self.entries], str))

    @cached_property
    def gallery(self) -> Gallery:
        return Gallery(self.names, self.population, _heard(self.entries))

    def __getstate__(self) -> dict[str, Any]:
        """A gallery's caches do not travel between processes."""
        return {name: value for name, value in vars(self).items() if name != "gallery"}

    def decide(
        self,
        pulses: Pulses,
        groups: IntArray | None = None,
        false_rejection: float | None = None,
        *,
        parameters: Sequence[WorkingParameters] | None = None,
        name_at: float | None = None,
    ) -> Decisions:
        """As `Fingerprint.decide`. With `parameters`, one for each group, settings count too."""
        rules = Rules.of(self.settings, false_rejection, name_at)
        return self.gallery.decide(pulses, groups, rules, parameters)

    def decide_entries(
        self,
        entries: Sequence[Entry],
        *,
        leave_out: Literal["nothing", "recording", "emitter"] = "nothing",
        clues: str = "all",
        false_rejection: float | None = None,
        name_at: float | None = None,
    ) -> Decisions:
        """A row an entry, as if the library lacked that entry's recording or its whole emitter."""
        rules = Rules.of(self.settings, false_rejection, name_at)
        if leave_out == "nothing" or not entries:
            return decide(self.names, _evidence(self.gallery, entries, clues), rules)
        emitters, recordings, ids = (
            np.array([getattr(entry, name) for entry in self.entries], str)
            for name in ("emitter", "recording", "id")
        )
        rows = []
        for entry in entries:
            hidden = emitters == entry.emitter
            if leave_out == "recording":
                hidden &= (ids == entry.id) | ((recordings == entry.recording) & (recordings != ""))
            rows.append(_evidence(self.gallery, [entry], clues, hidden=hidden))
        return decide(self.names, Evidence.concatenate(rows), rules)

    def likeness(
        self,
        entries: Sequence[Entry],
        others: Sequence[Entry] | None = None,
        *,
        clues: str = "all",
    ) -> FloatArray:
        """Shape (entries, others): the log ratio of the likelihoods of one emitter and of two.

        It is zero where two cannot be compared. The library only says how units vary, and where it
        does not know, physics does.
        """
        others = entries if others is None else others
        heard = heard_in(others, np.arange(len(others)))
        population = self.population.covering(heard, teach=False)
        gallery = Gallery(np.arange(len(others)).astype(str), population, heard)
        evidence = _evidence(gallery, entries, clues, pairs=True)
        compared = np.isfinite(evidence.pairs["own"]) & ~evidence.poor[:, None]
        return evidence.against(evidence.pairs["sister"]) * compared + evidence.settings

    def summary(self) -> dict[str, Array]:
        """A row an emitter: the counts of its recordings, measured pulses and named modes."""
        owned = [[e for e in self.entries if e.emitter == name] for name in self.names.tolist()]
        return {
            "emitter": self.names,
            "recordings": np.array([len(own) for own in owned], int),
            "pulses": np.array([sum(map(len, own)) for own in owned], int),
            "modes": np.array([len({entry.mode for entry in own} - {""}) for own in owned], int),
        }

    def describe(self) -> dict[str, Array]:
        """Each emitter's fingerprint, and its spread between recordings."""
        heard = _heard(self.entries)
        return describe_profiles(heard.profiles, self.names[heard.emitter[heard.source]])


def _heard(entries: Sequence[Entry]) -> Heard:
    emitters = np.array([entry.emitter for entry in entries], str)
    return heard_in(entries, np.unique(emitters, return_inverse=True)[1])


def _evidence(gallery: Gallery, entries: Sequence[Entry], clues: str, **options: Any) -> Evidence:
    heard = heard_in(entries, np.arange(len(entries)))
    parameters = None if clues == "hardware" else [entry.parameters for entry in entries]
    counts = np.array(list(map(len, entries)), int)
    return gallery.evidence(
        heard.profiles, heard.source, counts, parameters, clues != "settings", **options
    )

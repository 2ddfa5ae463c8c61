"""What a library remembers of its emitters, though it drops their oldest recordings."""

import math
import re
from collections.abc import Iterable
from copy import copy, deepcopy
from dataclasses import asdict, dataclass, field, replace

from pulseprint.identification.fingerprint.entries import Entry
from pulseprint.identification.fingerprint.library import EmitterLibrary

NUMBERED = re.compile(r"E(\d{4,9})", re.IGNORECASE)


@dataclass
class History:
    """`heard` has each emitter's first and last time, since 1970, and `formerly` its old names.

    `discovered` lists the emitters that no person has named or added to. `issued` is the last
    number that one was given, so that no name is used twice. `unfitted` counts the recordings
    that have joined since the library last learned how units vary.
    """

    issued: int = 0
    unfitted: int = 0
    discovered: list[str] = field(default_factory=list)
    heard: dict[str, list[float]] = field(default_factory=dict)
    formerly: dict[str, list[str]] = field(default_factory=dict)

    @classmethod
    def of(cls, library: EmitterLibrary) -> "History":
        """A copy that may be changed, and then `kept`."""
        history = cls(**deepcopy(library.history))
        history.hear(library.entries)
        return history

    def kept(self, library: EmitterLibrary) -> EmitterLibrary:
        """The library with this history, less the emitters that it no longer holds."""
        self.hear(library.entries)
        names = set(library.names.tolist())
        formerly = {
            name: [each for each in old if each not in names]
            for name, old in self.formerly.items()
            if name in names
        }
        heard = {name: span for name, span in self.heard.items() if name in names}
        discovered = [name for name in self.discovered if name in names]
        history = asdict(replace(self, discovered=discovered, heard=heard, formerly=formerly))
        kept = copy(library)  # with its gallery, which is slow to build
        vars(kept)["history"] = history
        return kept

    def hear(self, entries: Iterable[Entry]) -> None:
        for entry in entries:
            if number := NUMBERED.fullmatch(entry.emitter):
                self.issued = max(self.issued, int(number[1]))
            if math.isfinite(entry.time_s):
                self._widen(entry.emitter, [entry.time_s])

    def forget(self, entry: Entry) -> None:
        """A recording was not this emitter's after all, so it bounds its times no longer."""
        if span := [each for each in self.heard.pop(entry.emitter, []) if each != entry.time_s]:
            self._widen(entry.emitter, span)

    def issue(self) -> str:
        """A name for a newly discovered emitter."""
        self.issued += 1
        self.discovered.append(f"E{self.issued:04}")
        return self.discovered[-1]

    def vouch(self, *names: str) -> None:
        """A person has labelled these emitters, so that `discover` never merges them away."""
        self.discovered = [name for name in self.discovered if name not in names]

    def move(self, old: str, new: str) -> None:
        """The emitter `old` becomes `new`, or a part of it."""
        self.formerly.setdefault(new, []).extend([*self.formerly.pop(old, []), old])
        if old in self.heard:
            self._widen(new, self.heard.pop(old))

    def _widen(self, name: str, times_s: list[float]) -> None:
        times_s = [*times_s, *self.heard.get(name, [])]
        self.heard[name] = [min(times_s), max(times_s)]

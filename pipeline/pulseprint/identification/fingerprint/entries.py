"""What a library keeps of one emitter in one recording."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import nan

import numpy as np

from pulseprint.files.arrays import Array, FloatArray, IntArray
from pulseprint.identification.fingerprint.decisions import UNDECIDED, UNKNOWN
from pulseprint.identification.fingerprint.demodulation import (
    LONGEST_CUT,
    SHORTEST_PULSE,
    profiles_of,
)
from pulseprint.identification.fingerprint.measurements import evenly
from pulseprint.identification.fingerprint.parameters import Values, WorkingParameters
from pulseprint.identification.fingerprint.population import Heard
from pulseprint.identification.fingerprint.profiles import PROFILE, pool
from pulseprint.identification.fingerprint.settings import FingerprintSettings
from pulseprint.pulses.batch import Pulses
from pulseprint.pulses.measurement import measure

MOST_EMITTERS = 1000
MOST_ENTRIES = 100_000
ENTRY_SAMPLES = 1 << 15  # kept of a recording, or else one pulse
MOST_SAMPLES = 1 << 27  # kept in a library: a gigabyte
MEASURED_SAMPLES = 1 << 20  # of a recording: so many leave less noise than there is drift


@dataclass(frozen=True, eq=False)
class Entry:
    """`profiles` has the mean of each of its modes, and `samples` some of its cuts.

    Entries of format 1 have no samples, and keep the features of their `controls` instead.
    """

    emitter: str
    recording: str
    mode: str
    validation: bool
    time_s: float
    parameters: WorkingParameters
    profiles: Array
    samples: Pulses
    controls: dict[str, FloatArray] = field(default_factory=dict)

    @classmethod
    def measure(
        cls,
        pulses: Pulses,
        *,
        emitter: str,
        recording: str,
        mode: str = "",
        validation: bool = False,
        parameters: WorkingParameters | None = None,
        time_s: float = nan,
        settings: FingerprintSettings | None = None,
    ) -> "Entry":
        """Measure up to `settings.pulses_per_recording` pulses, evenly spread."""
        most = (settings or FingerprintSettings()).pulses_per_recording
        pulses = _within(pulses.take(evenly(len(pulses), most)), MEASURED_SAMPLES)
        if pulses.features is None:
            pulses = replace(pulses, measurement=measure(pulses))
        profiles = profiles_of(pulses)
        usable = (profiles["pulses"] > 0) & (pulses.lengths > 0)
        samples = _within(replace(pulses.take(usable), features=None), ENTRY_SAMPLES)
        labels = str(emitter), str(recording), str(mode), validation, float(time_s)
        return cls(*labels, parameters or WorkingParameters(), pool(profiles), samples)

    def __len__(self) -> int:
        """The number of pulses that were measured."""
        return int(self.profiles["pulses"].sum())

    @cached_property
    def id(self) -> str:
        """A digest of what was measured, which no relabelling changes."""
        return hashlib.sha256(self.profiles.tobytes()).hexdigest()[:16]

    @property
    def sample_rate_hz(self) -> float:
        return self.samples.sample_rate_hz

    @property
    def clipped(self) -> float:
        """The share of the measured pulses that clip. They count only if nearly all do."""
        return float(self.profiles["clipped"] @ self.profiles["pulses"] / max(len(self), 1))


def _within(pulses: Pulses, samples: int) -> Pulses:
    """Evenly spread pulses of about that many samples in all, and at least one."""
    share = samples / max(len(pulses.samples), 1)
    return pulses if share >= 1 else pulses.take(evenly(len(pulses), int(share * len(pulses)) or 1))


def heard_in(entries: Sequence[Entry], emitter: IntArray) -> Heard:
    profiles = np.concatenate([np.zeros(0, PROFILE), *(entry.profiles for entry in entries)])
    source = np.repeat(np.arange(len(entries)), [len(entry.profiles) for entry in entries])
    return Heard(profiles, source, emitter, Values.of([entry.parameters for entry in entries]))


def select(entries: Iterable[Entry], settings: FingerprintSettings) -> tuple[Entry, ...]:
    """The entries that a library keeps: none twice, and a bounded number for each emitter."""
    distinct: dict[str, Entry] = {}
    silent = set()
    for entry in entries:
        if not len(entry):
            silent.add(entry.emitter)
            continue
        earlier = distinct.pop(entry.id, entry)
        if earlier.emitter != entry.emitter:
            raise ValueError(
                f"'{entry.recording}' is labelled '{entry.emitter}', but its pulses are those of "
                f"'{earlier.recording}', labelled '{earlier.emitter}'"
            )
        distinct[entry.id] = entry
    by_emitter = defaultdict(list)
    for entry in distinct.values():
        by_emitter[entry.emitter].append(entry)
    if unheard := sorted(silent - set(by_emitter)):
        raise ValueError(
            f"'{unheard[0]}' has no pulse that can be measured: those stand above the noise, and "
            f"have from {SHORTEST_PULSE} to {LONGEST_CUT:,} samples"
        )
    for own in by_emitter.values():
        while len(own) > settings.recordings_per_emitter:
            commonest = Counter(entry.mode for entry in own).most_common(1)[0][0]
            own.remove(next(entry for entry in own if entry.mode == commonest))
    kept = [entry for name in sorted(by_emitter) for entry in by_emitter[name]]
    check(kept)
    while sum(sizes := [len(entry.samples.samples) for entry in kept]) > MOST_SAMPLES:
        for at in np.flatnonzero(np.array(sizes) > max(sizes) / 2):
            samples = kept[at].samples
            kept[at] = replace(kept[at], samples=samples.take(slice(1, None, 2)))
    return tuple(kept)


def check(entries: Sequence[Entry]) -> None:
    """Raise `ValueError` if these entries cannot make a library."""
    names = {entry.emitter for entry in entries}
    for name in names:
        if name.strip().casefold() in ("", UNKNOWN, UNDECIDED) or "\0" in name:
            raise ValueError(f"an emitter cannot be called {name!r}")
    if len(names) > MOST_EMITTERS or len(entries) > MOST_ENTRIES:
        raise ValueError(
            f"a library holds at most {MOST_EMITTERS:,} emitters and {MOST_ENTRIES:,} recordings"
        )

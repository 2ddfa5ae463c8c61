"""What a library keeps of a recording: enough to refit, and no samples."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from pulseprint.files.arrays import FloatArray
from pulseprint.identification.controls import CONTROLS
from pulseprint.identification.fingerprint.decisions import UNKNOWN
from pulseprint.identification.fingerprint.front_end.features import measure
from pulseprint.identification.fingerprint.front_end.frames import LONGEST_CUT, SHORTEST_PULSE
from pulseprint.identification.fingerprint.measurements import evenly
from pulseprint.identification.fingerprint.settings import FingerprintSettings
from pulseprint.pulses.batch import Labels, Pulses

MOST_EMITTERS = 1000
MOST_PULSES = 1_000_000


@dataclass(frozen=True, eq=False)
class Entry:
    """One emitter in one recording. `features` and each of `controls` have a row a pulse."""

    emitter: str
    recording: str
    mode: str
    validation: bool
    sample_rate_hz: float
    features: FloatArray
    controls: dict[str, FloatArray]

    @classmethod
    def measure(
        cls,
        pulses: Pulses,
        *,
        emitter: str,
        recording: str,
        mode: str = "",
        validation: bool = False,
        settings: FingerprintSettings | None = None,
    ) -> "Entry":
        """Measure up to `settings.pulses_per_recording` pulses, evenly spread."""
        most = (settings or FingerprintSettings()).pulses_per_recording
        pulses = pulses.take(evenly(len(pulses), most))
        measured = measure(pulses)
        usable = np.flatnonzero(measured.seen.any(axis=1))
        pulses = replace(pulses.take(usable), features=None)
        controls = {name: control().features(pulses) for name, control in CONTROLS.items()}
        features = measured.take(usable).pack()
        rate_hz = float(pulses.sample_rate_hz)
        return cls(str(emitter), str(recording), str(mode), validation, rate_hz, features, controls)

    def __len__(self) -> int:
        return len(self.features)


def select(entries: Iterable[Entry], settings: FingerprintSettings) -> tuple[Entry, ...]:
    """The entries that a library keeps: none twice, and a bounded number for each emitter."""
    distinct: dict[bytes, Entry] = {}
    silent = set()
    for entry in entries:
        if not len(entry):
            silent.add(entry.emitter)
            continue
        digest = hashlib.sha256(entry.features.tobytes()).digest()
        earlier = distinct.pop(digest, entry)
        if earlier.emitter != entry.emitter:
            raise ValueError(
                f"'{entry.recording}' is labelled '{entry.emitter}', but its pulses are those of "
                f"'{earlier.recording}', labelled '{earlier.emitter}'"
            )
        distinct[digest] = entry
    by_emitter = defaultdict(list)
    for entry in distinct.values():
        by_emitter[entry.emitter].append(entry)
    if unheard := sorted(silent - set(by_emitter)):
        raise ValueError(
            f"'{unheard[0]}' has no pulse that can be measured: those have from {SHORTEST_PULSE} "
            f"to {LONGEST_CUT:,} samples"
        )
    for own in by_emitter.values():
        while len(own) > settings.recordings_per_emitter:
            commonest = Counter(entry.mode for entry in own).most_common(1)[0][0]
            own.remove(next(entry for entry in own if entry.mode == commonest))
    kept = tuple(entry for name in sorted(by_emitter) for entry in by_emitter[name])
    check(kept)
    return kept


def check(entries: Sequence[Entry]) -> None:
    """Raise `ValueError` if these entries cannot make a library."""
    names = {entry.emitter for entry in entries}
    if not names:
        raise ValueError("a library needs at least one emitter")
    for name in names:
        if name.strip().casefold() in ("", UNKNOWN) or "\0" in name:
            raise ValueError(f"an emitter cannot be called {name!r}")
    if len(rates := sorted({entry.sample_rate_hz for entry in entries})) > 1:
        listed = " and ".join(f"{rate:.10g}" for rate in rates)
        raise ValueError(f"a library has one sample rate, but the recordings have {listed} S/s")
    if len(names) > MOST_EMITTERS or sum(map(len, entries)) > MOST_PULSES:
        raise ValueError(
            f"a library holds at most {MOST_EMITTERS:,} emitters and {MOST_PULSES:,} pulses"
        )


def stack(entries: Sequence[Entry], control: str | None = None) -> tuple[Pulses, Labels]:
    """The entries' features, or a control's, as one batch. Recording ids index `entries`."""
    rows = [entry.features if control is None else entry.controls[control] for entry in entries]
    recording = np.repeat(np.arange(len(entries)), list(map(len, entries)))
    pulses = Pulses(
        np.zeros(0, np.complex64),
        np.zeros(len(recording) + 1, int),
        entries[0].sample_rate_hz,
        recording,
        np.concatenate(rows),
    )
    labels = Labels(
        np.array([entry.emitter for entry in entries]),
        np.array([entry.mode for entry in entries]),
        np.ones(len(entries), bool),
        np.array([entry.validation for entry in entries]),
    )
    return pulses, labels.take(recording)

"""Turns labelled recordings into an emitter library, or adds them to one."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from pulseprint.files.arrays import BoolArray
from pulseprint.files.errors import InputError
from pulseprint.files.reading import quoted
from pulseprint.identification.fingerprint import entries as stored
from pulseprint.identification.fingerprint.library import EmitterLibrary
from pulseprint.identification.fingerprint.settings import FingerprintSettings
from pulseprint.identification.operations.grouping import entry_of
from pulseprint.pulses.dwells import Dwell, Search, dwell
from pulseprint.pulses.jobs import Advance, for_each, one_thread
from pulseprint.pulses.manifest import Entry
from pulseprint.pulses.recording import Recording


@dataclass(frozen=True)
class Measured:
    """What one recording adds to a library, and what its user should know."""

    entry: Entry
    emitters: list[stored.Entry]
    sample_rate_hz: float
    notes: list[str]


def measure_recordings(
    entries: Sequence[Entry],
    library: EmitterLibrary | None = None,
    *,
    settings: FingerprintSettings | None = None,
    annotations: bool = False,
    advance: Advance | None = None,
    workers: int | None = 1,
) -> tuple[list[Measured], list[InputError]]:
    """What the recordings that can be read add, and the faults of the others."""
    work = partial(_measure, library.settings if library else settings, annotations)
    results = list(for_each(work, entries, advance, workers))
    faults = [result for result in results if isinstance(result, InputError)]
    return [result for result in results if isinstance(result, Measured)], faults


def build_library(
    measured: Sequence[Measured],
    library: EmitterLibrary | None = None,
    *,
    settings: FingerprintSettings | None = None,
    source: str | os.PathLike[str] = "recordings",
) -> EmitterLibrary:
    """A new library, or `library` with more in it. `source` names the recordings in errors."""
    emitters = [emitter for each in measured for emitter in each.emitters]
    silent = {each.entry.emitter for each in measured if not each.emitters}
    silent -= {emitter.emitter for emitter in emitters}
    if silent - {""}:
        name = quoted(min(silent - {""}))
        raise InputError(source, f"no whole pulse was found in any recording of {name}")
    try:
        with one_thread():
            return library.added(emitters) if library else EmitterLibrary.fit(emitters, settings)
    except ValueError as error:
        raise InputError(source, str(error)) from error


def enroll(
    entries: Sequence[Entry],
    library: EmitterLibrary | None = None,
    *,
    settings: FingerprintSettings | None = None,
    annotations: bool = False,
) -> EmitterLibrary:
    """Both steps, raising at the first bad recording. Those with `split` test are left out."""
    chosen = [entry for entry in entries if entry.split != "test"]
    measured, faults = measure_recordings(
        chosen, library, settings=settings, annotations=annotations
    )
    if faults:
        raise faults[0]
    return build_library(measured, library, settings=settings)


def _measure(
    settings: FingerprintSettings | None,
    annotations: bool,
    entry: Entry,
    recording: Recording,
) -> Measured:
    heard = dwell(recording, Search(annotations))
    labels, notes = heard.pulses.label, []
    if entry.emitter and entry.emitter in labels:
        chosen = {entry.emitter: labels == entry.emitter}
    elif entry.emitter:
        chosen = {entry.emitter: _main_emitter(heard)}
        if others := np.count_nonzero(heard.trains.typical & ~chosen[entry.emitter]):
            notes.append(f"{entry.name}: left out {others} pulses that keep another radar's time")
    elif not (chosen := {name: labels == name for name in set(labels.tolist()) - {""}}):
        remedy = "list it in a manifest, give --emitter, or use labelled --annotations"
        raise InputError(entry.origin or entry.name, f"names no emitter: {remedy}")

    emitters = []
    for name, own in sorted(chosen.items()):
        if (own & _whole(heard))[heard.kept].any():
            labelled = {"emitter": name, "recording": entry.name, "mode": entry.mode}
            emitters.append(entry_of(heard, own, **labelled, settings=settings))
    if not emitters:
        notes.append(f"{entry.name}: holds no whole pulse, and adds nothing")
    return Measured(entry, emitters, heard.cuts.sample_rate_hz, notes)


def _whole(heard: Dwell) -> BoolArray:
    """The pulses that are neither cut nor mixed with another, or a file's only pulse."""
    return heard.trains.typical & (~heard.pulses.partial | (len(heard.pulses) == 1))


def _main_emitter(heard: Dwell) -> BoolArray:
    """The largest source, and each other one that takes turns with it."""
    trains = heard.trains
    return ~np.isin(
        trains.source, [n for n in np.unique(trains.source)[1:] if trains.concurrent(0, n)]
    )

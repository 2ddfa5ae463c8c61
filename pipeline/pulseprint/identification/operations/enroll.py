"""Turns labelled recordings into an emitter library, or adds them to one."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from pulseprint.files.arrays import BoolArray
from pulseprint.files.errors import InputError, caution
from pulseprint.files.reading import quoted
from pulseprint.identification.fingerprint import entries as stored
from pulseprint.identification.fingerprint.library import EmitterLibrary
from pulseprint.identification.fingerprint.settings import FingerprintSettings
from pulseprint.identification.fingerprint.validation import inverted, mirrored
from pulseprint.identification.operations.grouping import entry_of
from pulseprint.identification.operations.history import History
from pulseprint.pulses.dwells import Dwell, Search, each_dwell
from pulseprint.pulses.jobs import Advance, one_thread
from pulseprint.pulses.manifest import Entry
from pulseprint.pulses.tables import masking


@dataclass(frozen=True)
class Measured:
    """What one recording adds to a library, and what its user should know."""

    entry: Entry
    emitters: list[stored.Entry]
    notes: list[str]


def measure_recordings(
    entries: Sequence[Entry],
    settings: FingerprintSettings | None = None,
    search: Search | None = None,
    advance: Advance | None = None,
    workers: int | None = 1,
) -> tuple[list[Measured], list[InputError]]:
    """The recordings that can be read, and the faults of the others."""
    work = partial(measure_dwell, settings)
    results = list(each_dwell(work, entries, search or Search(), advance, workers))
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
    heard = {emitter.emitter for emitter in emitters}
    if silent := {each.entry.emitter for each in measured} - heard - {""}:
        cause = f"no pulse that can be measured was found in any recording of {quoted(min(silent))}"
        raise InputError(source, cause)
    if not emitters:
        raise InputError(source, "no pulse that can be measured was found")
    history = History() if library is None else History.of(library)
    history.hear(emitters)
    history.vouch(*heard)
    try:
        with one_thread():
            if library is None:
                return history.kept(EmitterLibrary.fit(emitters, settings))
            _check_spectra(library, emitters)
            return history.kept(library.added(emitters))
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
    settings = settings if library is None else library.settings
    measured, faults = measure_recordings(chosen, settings, Search(annotations))
    if faults:
        raise faults[0]
    for each in measured:
        for note in each.notes:
            caution(each.entry.name, note)
    return build_library(measured, library, settings=settings)


def measure_dwell(settings: FingerprintSettings | None, entry: Entry, heard: Dwell) -> Measured:
    """Measure the emitter that `entry` names, or each that the annotations do."""
    labels, notes = heard.pulses.label, []
    if entry.emitter and entry.emitter in labels:
        chosen = {entry.emitter: labels == entry.emitter}
    elif entry.emitter:
        chosen = {entry.emitter: _main_emitter(heard)}
        if others := np.count_nonzero(heard.trains.typical & ~chosen[entry.emitter]):
            notes.append(
                f"holds another transmitter, whose {others} pulses keep other time and are left "
                f"out; the {np.count_nonzero(heard.trains.typical) - others} of the largest train "
                f"are taken for {quoted(entry.emitter)}"
            )
    elif not (chosen := {name: labels == name for name in set(labels.tolist()) - {""}}):
        remedy = "list it in a manifest, give --emitter, or use labelled --annotations"
        raise InputError(entry.origin or entry.name, f"names no emitter: {remedy}")

    measured = [
        entry_of(heard, own, emitter=name, recording=entry.name, mode=entry.mode, settings=settings)
        for name, own in sorted(chosen.items())
        if own.any()
    ]
    return Measured(entry, list(filter(len, measured)), [*notes, *_flaws(heard, measured)])


def _flaws(heard: Dwell, measured: Sequence[stored.Entry]) -> Iterator[str]:
    if not len(heard.pulses):
        masked = f": {masking(heard.continuous)}" if len(heard.continuous) else ""
        yield f"holds no pulse, and adds nothing{masked}"
    for each in measured:
        if not len(each):
            yield f"adds nothing: no pulse of {quoted(each.emitter)} is whole and can be measured"
        elif each.clipped:
            yield f"{each.clipped:.0%} of its pulses clip, which hides the hardware"


def _main_emitter(heard: Dwell) -> BoolArray:
    """The largest source, and each other one that takes turns with it."""
    trains = heard.trains
    others = [number for number in np.unique(trains.source)[1:] if trains.concurrent(0, number)]
    return ~np.isin(trains.source, others)


def _check_spectra(library: EmitterLibrary, entries: Sequence[stored.Entry]) -> None:
    """Point out mirrored recordings now: once enrolled, they would vouch for each other."""
    known = [entry for entry in entries if entry.emitter in library.names]
    verdicts = library.decide_entries(known, clues="hardware")
    odd = [entry for entry, named in zip(known, verdicts.named, strict=True) if not named]
    for entry, name in zip(odd, mirrored(library, odd), strict=True):
        if name == entry.emitter:
            caution(entry.recording, inverted(entry))

"""A person's corrections to a library. One that cannot be made raises `ValueError`."""

from collections.abc import Sequence
from pathlib import PurePath

from pulseprint.files.reading import did_you_mean, quoted
from pulseprint.identification.fingerprint.entries import Entry
from pulseprint.identification.fingerprint.library import EmitterLibrary
from pulseprint.identification.operations.history import History

SHORT_ID = 8


def remove(library: EmitterLibrary, names: Sequence[str]) -> EmitterLibrary:
    """Without these emitters."""
    return _without(library, [entry for name in names for entry in _owned(library, name)])


def remove_recordings(library: EmitterLibrary, recordings: Sequence[str]) -> EmitterLibrary:
    """Without these recordings, each given by its path or its id."""
    return _without(library, [_recording(library, each) for each in recordings])


def relabel(library: EmitterLibrary, recording: str, name: str) -> EmitterLibrary:
    """With one recording under another emitter, which may be a new one."""
    entry, history = _recording(library, recording), History.of(library)
    history.vouch(name)
    history.forget(entry)
    return history.kept(library.relabelled([entry.id], name))


def rename(library: EmitterLibrary, old: str, new: str) -> EmitterLibrary:
    if new in library.names:
        raise ValueError(f"already has an emitter {quoted(new)}; --merge joins two into one")
    return _moved(library, old, new)


def merge(library: EmitterLibrary, old: str, into: str) -> EmitterLibrary:
    """With the recordings of `old` under the emitter `into`."""
    _owned(library, into)
    if old == into:
        raise ValueError(f"{quoted(old)} cannot be merged into itself")
    return _moved(library, old, into)


def _moved(library: EmitterLibrary, old: str, new: str) -> EmitterLibrary:
    ids, history = [entry.id for entry in _owned(library, old)], History.of(library)
    history.move(old, new)
    history.vouch(new)
    return history.kept(library.relabelled(ids, new, refit=new in library.names))


def _without(library: EmitterLibrary, entries: Sequence[Entry]) -> EmitterLibrary:
    ids, history = {entry.id for entry in entries}, History.of(library)
    if len(ids) == len(library.entries):
        raise ValueError("would be left with no emitter; delete the file instead")
    for entry in entries:
        history.forget(entry)
    return history.kept(library.without_entries(ids))


def _owned(library: EmitterLibrary, name: str) -> list[Entry]:
    if not (entries := [entry for entry in library.entries if entry.emitter == name]):
        raise ValueError(
            f"has no emitter {quoted(name)}{did_you_mean(name, library.names.tolist())}"
        )
    return entries


def _recording(library: EmitterLibrary, wanted: str) -> Entry:
    """By its id, by its path as enrolled, or by a path that ends as that one does."""
    entries = library.entries
    found = [e for e in entries if wanted in (e.recording, e.id, e.id[:SHORT_ID])]
    found = found or [e for e in entries if _end_alike(wanted, e.recording)]
    if len(found) == 1:
        return found[0]
    count = f"{len(found)} recordings" if found else "no recording"
    raise ValueError(
        f"has {count} {quoted(wanted)}; --recordings lists them, each with an id to give"
    )


def _end_alike(first: str, second: str) -> bool:
    pairs = list(zip(PurePath(first).parts[::-1], PurePath(second).parts[::-1], strict=False))
    return bool(pairs) and all(one == other for one, other in pairs)

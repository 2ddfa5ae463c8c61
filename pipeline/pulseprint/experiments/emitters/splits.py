"""Assigns each recording of a manifest to training, validation or test. Never a single pulse."""

import hashlib
from dataclasses import replace

from pulseprint.files.errors import InputError
from pulseprint.files.reading import did_you_mean, quoted
from pulseprint.pulses.manifest import Entry


def is_reference(entry: Entry, reference_mode: str) -> bool:
    return not reference_mode or entry.mode.casefold() == reference_mode.casefold()


def with_splits(entries: list[Entry], manifest: str, reference_mode: str, seed: int) -> list[Entry]:
    """The entries, with splits drawn where the manifest gives none, checked for use."""
    if not any(is_reference(entry, reference_mode) for entry in entries):
        hint = did_you_mean(reference_mode, [entry.mode for entry in entries])
        cause = f"no row has the mode {quoted(reference_mode)} of dataset.reference_mode{hint}"
        raise InputError(manifest, cause)
    by_emitter: dict[str, list[Entry]] = {}
    for entry in entries:
        by_emitter.setdefault(entry.emitter, []).append(entry)
    if len(by_emitter) < 2:
        raise InputError(manifest, "lists one emitter; identification needs at least two")
    if not any(entry.split for entry in entries):
        entries = [e for own in by_emitter.values() for e in _drawn(own, reference_mode, seed)]
    for entry in entries:
        if not entry.split:
            raise InputError(entry.origin, "has no split; give one in every row, or in none")
    trained = {e.emitter for e in entries if e.split == "train" and is_reference(e, reference_mode)}
    for emitter in sorted(by_emitter.keys() - trained):
        mode = f" in the mode {quoted(reference_mode)}" if reference_mode else ""
        raise InputError(manifest, f"emitter {quoted(emitter)} has no training recording{mode}")
    if not any(entry.split == "test" for entry in entries):
        raise InputError(manifest, "has no row with the split 'test'")
    return entries


def _drawn(entries: list[Entry], reference_mode: str, seed: int) -> list[Entry]:
    """A quarter for test and a quarter for validation, from the changed modes where there are any.

    The order comes from the file names, so sorting the manifest changes nothing.
    """
    if len(entries) < 2:
        cause = f"is the only recording of {quoted(entries[0].emitter)}; testing needs a second"
        raise InputError(entries[0].origin, cause)
    changed = [entry for entry in entries if not is_reference(entry, reference_mode)]
    drawn = sorted(
        changed or entries, key=lambda e: hashlib.sha256(f"{seed} {e.name}".encode()).digest()
    )
    quarter = max(len(drawn) // 4, 1)
    splits = dict(zip(drawn, ["test"] * quarter + ["validation"] * quarter * (len(drawn) > 2)))  # noqa: B905
    return [replace(entry, split=splits.get(entry, "train")) for entry in entries]

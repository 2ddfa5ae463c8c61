"""A shard from a user's recordings."""

import numpy as np

from pulseprint.experiments.emitters.settings import MOST_SAMPLES, RECORDED_WINDOW, DatasetSettings
from pulseprint.experiments.emitters.splits import is_reference, with_splits
from pulseprint.files.errors import InputError
from pulseprint.pulses.batch import Labels, Pulses
from pulseprint.pulses.extraction import scan
from pulseprint.pulses.manifest import Entry, read_manifest
from pulseprint.pulses.reading import open_recording
from pulseprint.pulses.shards import Shard


def _first_pulses(entry: Entry, recording_id: int, dataset: DatasetSettings) -> Pulses:
    most = dataset.pulses_per_recording
    parts: list[Pulses] = []
    with open_recording(entry) as recording:
        for part in scan(recording, recording_id, annotations=dataset.annotations):
            parts.append(part.whole.take(slice(most - sum(map(len, parts)))))
            if sum(map(len, parts)) == most:
                break
    pulses = Pulses.concatenate(parts)
    if not len(pulses):
        raise InputError(entry.origin, f"no whole pulse was found in {entry.name}")
    return pulses


def recorded_shard(dataset: DatasetSettings, seed: int) -> Shard:
    """The whole pulses of each recording, up to the limit, labelled from the manifest."""
    listed = read_manifest(dataset.manifest)
    entries = with_splits(listed, dataset.manifest, dataset.reference_mode, seed)
    entries.sort(key=lambda entry: (entry.name, entry.channel or 0))
    found: list[tuple[Entry, Pulses]] = []
    room = MOST_SAMPLES
    for index, entry in enumerate(entries):
        pulses = _first_pulses(entry, index, dataset)
        found.append((entry, pulses))
        if pulses.sample_rate_hz != (rate := found[0][1].sample_rate_hz):
            raise InputError(
                entry.origin,
                f"{entry.name} has {pulses.sample_rate_hz:g} samples a second, but "
                f"{entries[0].name} has {rate:g}; the methods compare pulses at one rate",
            )
        room -= max(len(pulses.samples), len(pulses) * (dataset.window or RECORDED_WINDOW))
        if room < 0:
            cause = (
                f"has over {MOST_SAMPLES:,} samples of pulses: lower dataset.pulses_per_recording"
            )
            raise InputError(dataset.manifest, cause)
    _refuse_leaks(found)
    reference_mode = dataset.reference_mode
    return {
        "known": _labelled([pair for pair in found if pair[0].split != "test"], reference_mode),
        "test": _labelled([pair for pair in found if pair[0].split == "test"], reference_mode),
    }


def _refuse_leaks(found: list[tuple[Entry, Pulses]]) -> None:
    """A file listed twice, or a copy of one, would be tested on what it was trained on."""
    seen: dict[int, Entry] = {}
    for entry, pulses in found:
        twin = seen.setdefault(hash(pulses.samples.tobytes()), entry)
        if twin is not entry:
            raise InputError(entry.origin, f"{entry.name} holds the same pulses as {twin.name}")


def _labelled(found: list[tuple[Entry, Pulses]], reference_mode: str) -> tuple[Pulses, Labels]:
    rows = [
        (e.emitter, e.mode, is_reference(e, reference_mode), e.split == "validation")
        for e, _ in found
    ]
    counts = [len(pulses) for _, pulses in found]
    labels = Labels(*(np.repeat(column, counts) for column in zip(*rows, strict=True)))
    return Pulses.concatenate([pulses for _, pulses in found]), labels

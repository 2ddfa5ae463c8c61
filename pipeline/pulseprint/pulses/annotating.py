"""Writes pulses as annotations into a SigMF copy of their recording, for viewers."""

import json
from collections.abc import Sequence
from contextlib import ExitStack
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from typing import IO, Any

import numpy as np
from sigmf import __specification__

from pulseprint.files.arrays import Array
from pulseprint.files.atomic import atomic_path
from pulseprint.files.errors import InputError
from pulseprint.files.outputs import ANNOTATED_COPY, check_outputs
from pulseprint.pulses.descriptors import Descriptors
from pulseprint.pulses.formats.registry import READERS, SIGMF_PAIR, SIGMF_READER, ending
from pulseprint.pulses.formats.sigmf import index_origin
from pulseprint.pulses.formats.sigmf_files import META, locate
from pulseprint.pulses.manifest import Entry
from pulseprint.pulses.reading import open_recording
from pulseprint.pulses.recording import Recording, scaled

GENERATOR = "pulseprint"
EXTENSION = {"name": GENERATOR, "version": "1.0.0", "optional": True}  # marks a copy as ours
VIEWABLE = ("cf32_le", "ci16_le", "ci8", "cu8", "rf32_le", "ri16_le", "ri8", "ru8")  # by inspectrum
COPIED_SAMPLES = 1 << 20


def copy_names(entries: Sequence[Entry], folder: Path) -> list[Path]:
    """A metadata file in `folder` for each entry, numbered where two recordings share a name.

    Of the files that are there, only earlier copies may be replaced.
    """
    if folder.exists() and not folder.is_dir():
        raise InputError(folder, "is a file, and a folder is needed")
    sources = [file for entry in entries for file in entry.files]
    resolved = {file.resolve() for file in sources}
    taken: set[str] = set()
    names = []
    for entry in entries:
        end = ending(entry.path) or entry.path.suffix
        stem = plain = entry.path.name[: len(entry.path.name) - len(end)]
        for number in count(2):
            if stem.casefold() not in taken:
                break
            stem = f"{plain}-{number}"
        taken.add(stem.casefold())
        if any((folder / (stem + suffix)).resolve() in resolved for suffix in SIGMF_PAIR):
            raise InputError(folder, f"holds {entry.path.name} itself; copies need another folder")
        names.append(folder / (stem + META))
    pairs = [name.with_suffix(suffix) for name in names for suffix in SIGMF_PAIR]
    check_outputs([(file, ANNOTATED_COPY) for file in pairs], sources)
    return names


def write_annotated(entry: Entry, pulses: Descriptors, labels: Array, path: Path) -> None:
    """A SigMF recording keeps its own metadata. Samples keep their type if viewers can open it."""
    with ExitStack() as resources:
        recording = resources.enter_context(open_recording(entry, verify=False))
        metadata, origin = _own_metadata(entry, resources)
        metadata_path = resources.enter_context(atomic_path(path))
        data_path = resources.enter_context(atomic_path(path.with_suffix(SIGMF_PAIR[1])))
        with data_path.open("wb") as file:
            datatype = _write_samples(recording, file)
        header = metadata["global"]
        others = [x for x in header.get("core:extensions") or [] if x != EXTENSION]
        header |= {
            "core:datatype": datatype,
            "core:sample_rate": recording.sample_rate_hz,
            "core:num_channels": len(recording.channels),
            "core:extensions": [*others, EXTENSION],
        }
        metadata["captures"] = _segments(recording, metadata.get("captures") or [], origin)
        marks = [
            m for m in metadata.get("annotations") or [] if m.get("core:generator") != GENERATOR
        ]
        marks += _marks(recording, pulses, labels, origin)
        metadata["annotations"] = sorted(marks, key=lambda mark: mark.get("core:sample_start", 0))
        metadata_path.write_text(json.dumps(metadata, indent=1), encoding="utf-8")


def _own_metadata(entry: Entry, resources: ExitStack) -> tuple[Any, int]:
    """A SigMF recording's, less what describes its bytes, and the index of its first sample."""
    if READERS.get(ending(entry.path) or "") != SIGMF_READER:
        return {"global": {"core:version": __specification__}}, 0
    dataset = locate(entry.path, resources)
    for key in ("dataset", "sha512", "trailing_bytes"):
        dataset.metadata["global"].pop(f"core:{key}", None)
    return dataset.metadata, index_origin(entry.path, dataset)


def _write_samples(recording: Recording, file: IO[bytes]) -> str:
    """Returns the SigMF datatype written."""
    probe = recording.stored(0, 1)
    kind = "rc"[probe.shape[2] - 1]
    datatype = f"{kind}{probe.dtype.kind}{8 * probe.itemsize}" + "_le" * (probe.itemsize > 1)
    channels = list(recording.channels) if len(recording.channels) < probe.shape[1] else slice(None)
    for start in range(0, len(recording), COPIED_SAMPLES):
        block = recording.stored(start, min(start + COPIED_SAMPLES, len(recording)))[:, channels]
        block = block if datatype in VIEWABLE else scaled(block)
        file.write(np.ascontiguousarray(block, block.dtype.newbyteorder("<")).data)
    return datatype if datatype in VIEWABLE else f"{kind}f32_le"


def _segments(recording: Recording, own: list[Any], origin: int) -> list[Any]:
    """The recording's own segments, with the tunings and times that were found elsewhere."""
    segments = {segment.get("core:sample_start", origin): segment for segment in own}
    for capture in recording.captures:
        segment = segments.setdefault(origin + capture.start, {})
        segment["core:frequency"] = capture.center_frequency_hz or 0.0
        if recording.dated and capture.time_s is not None:
            moment = datetime.fromtimestamp(capture.time_s, UTC)
            segment.setdefault("core:datetime", f"{moment:%Y-%m-%dT%H:%M:%S.%f}Z")
    for start, segment in segments.items():
        segment["core:sample_start"] = start
        segment.pop("core:header_bytes", None)
    return [segments[start] for start in sorted(segments)]


def _marks(recording: Recording, pulses: Descriptors, labels: Array, origin: int) -> list[Any]:
    centres = pulses.frequency_hz
    if recording.inverted:  # the samples stay as they are, so the boxes are mirrored to match
        tunings = np.array([capture.center_frequency_hz or 0.0 for capture in recording.captures])
        stops = [capture.stop for capture in recording.captures]
        centres = 2 * tunings[np.searchsorted(stops, pulses.start, "right")] - centres
    columns = (pulses.start, pulses.stop, centres, pulses.bandwidth_hz, labels)
    return [
        {
            "core:sample_start": origin + start,
            "core:sample_count": stop - start,
            "core:freq_lower_edge": centre - width / 2,
            "core:freq_upper_edge": centre + width / 2,
            "core:label": label,
            "core:generator": GENERATOR,
        }
        for start, stop, centre, width, label in zip(*(c.tolist() for c in columns), strict=True)
    ]

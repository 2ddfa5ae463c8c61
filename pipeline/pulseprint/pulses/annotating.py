"""Writes pulses as annotations into a SigMF copy of their recording, for viewers."""

import json
import shutil
from collections.abc import Sequence
from contextlib import ExitStack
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
from pulseprint.pulses.formats.registry import READERS, SIGMF_PAIR, ending
from pulseprint.pulses.formats.sigmf import index_origin
from pulseprint.pulses.formats.sigmf_files import META, locate
from pulseprint.pulses.manifest import Entry
from pulseprint.pulses.reading import open_recording
from pulseprint.pulses.recording import Recording

GENERATOR = "pulseprint"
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
    """A SigMF recording keeps its own metadata and bytes. Any other is converted."""
    with ExitStack() as resources:
        metadata_path = resources.enter_context(atomic_path(path))
        data_path = resources.enter_context(atomic_path(path.with_suffix(SIGMF_PAIR[1])))
        if READERS.get(ending(entry.path) or "") == READERS[META]:
            metadata, origin = _copy(entry, data_path, resources)
        else:
            with data_path.open("wb") as file:
                metadata, origin = _convert(resources.enter_context(open_recording(entry)), file), 0
        marks = [
            m for m in metadata.get("annotations") or [] if m.get("core:generator") != GENERATOR
        ]
        for start, stop, centre, width, label in zip(
            *(column.tolist() for column in (pulses.start, pulses.stop)),
            *(column.tolist() for column in (pulses.frequency_hz, pulses.bandwidth_hz, labels)),
            strict=True,
        ):
            marks.append(
                {
                    "core:sample_start": origin + start,
                    "core:sample_count": stop - start,
                    "core:freq_lower_edge": centre - width / 2,
                    "core:freq_upper_edge": centre + width / 2,
                    "core:label": label,
                    "core:generator": GENERATOR,
                }
            )
        metadata["annotations"] = sorted(marks, key=lambda mark: mark.get("core:sample_start", 0))
        metadata_path.write_text(json.dumps(metadata, indent=1), encoding="utf-8")


def _copy(entry: Entry, target: Path, resources: ExitStack) -> tuple[Any, int]:
    dataset = locate(entry.path, resources)
    with dataset.path.open("rb") as source, target.open("wb") as file:
        source.seek(dataset.offset)
        shutil.copyfileobj(source, file)
        file.truncate(dataset.size)
    origin = index_origin(entry.path, dataset)
    metadata, header = dataset.metadata, dataset.metadata["global"]
    header.pop("core:dataset", None)
    if header.get("core:sample_rate") is None:
        header["core:sample_rate"] = entry.sample_rate_hz
    metadata["captures"] = metadata.get("captures") or [{"core:sample_start": origin}]
    if entry.center_frequency_hz is not None:
        metadata["captures"][0].setdefault("core:frequency", entry.center_frequency_hz)
    return metadata, origin


def _convert(recording: Recording, file: IO[bytes]) -> Any:
    _, channels, parts = (probe := recording.stored(0, 1)).shape
    dtype = np.dtype("<f4") if probe.dtype == np.float16 else probe.dtype.newbyteorder("<")
    for start in range(0, len(recording), COPIED_SAMPLES):
        block = recording.stored(start, min(start + COPIED_SAMPLES, len(recording)))
        file.write(block.astype(dtype).tobytes())
    datatype = f"{'rc'[parts - 1]}{dtype.kind}{8 * dtype.itemsize}"
    header = {
        "core:version": __specification__,
        "core:datatype": datatype + ("_le" if dtype.itemsize > 1 else ""),
        "core:sample_rate": recording.sample_rate_hz,
        "core:num_channels": channels,
    }
    captures = [
        {"core:sample_start": capture.start, "core:frequency": capture.center_frequency_hz or 0.0}
        for capture in recording.captures
    ]
    return {"global": header, "captures": captures}

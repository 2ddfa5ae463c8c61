"""Which recordings there are, and what the user says about each."""

# ruff: noqa: PTH100, PTH112, PTH113  (pathlib raises on a name that is too long; os.path does not)
import json
import math
import os
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pulseprint.files.errors import InputError
from pulseprint.files.reading import quoted
from pulseprint.pulses.formats.registry import READERS, SIGMF_PAIR, ending

SPLITS = ("train", "validation", "test")
MANIFEST_SUFFIXES = (".csv", ".tsv", ".xlsx")
COLUMNS = (
    "path",
    "emitter",
    "mode",
    "sample_rate",
    "center_frequency_hz",
    "start_time",
    "bearing_deg",
    "split",
    "channel",
)
Tell = Callable[[str], None]
"""Told which columns and rows of a manifest were ignored."""


@dataclass(frozen=True)
class Entry:
    """One recording. `name` is its path as the user wrote it, and text left out is "".

    `start_time_s` counts from 1970 UTC if `dated`. With no `channel`, all channels are read.
    `origin` names the manifest and row, if the entry comes from one.
    """

    path: Path
    name: str
    emitter: str = ""
    mode: str = ""
    split: str = ""
    sample_rate_hz: float | None = None
    center_frequency_hz: float | None = None
    start_time_s: float | None = None
    dated: bool = False
    bearing_deg: float | None = None
    channel: int | None = None
    origin: str = ""

    @property
    def files(self) -> tuple[Path, ...]:
        """The files that exist and make up the recording, metadata first."""
        paths = [self.path]
        if ending(self.path) in SIGMF_PAIR:
            paths = [self.path.with_suffix(suffix) for suffix in SIGMF_PAIR]
            if not os.path.isfile(paths[1]):
                paths[1:] = _named_dataset(paths[0])
        return tuple(filter(os.path.isfile, paths))

    def require_file(self) -> None:
        """Raise if the entry points nowhere."""
        if not os.path.isfile(self.path):
            cause = "is a folder" if os.path.isdir(self.path) else "does not exist"
            if self.origin:
                raise InputError(self.origin, f"{self.path} {cause}")
            raise InputError(self.name, cause)


def read_manifest(
    path: str | os.PathLike[str],
    *,
    labelled: bool = True,
    check_files: bool = True,
    tell: Tell | None = None,
) -> list[Entry]:
    """The rows of a manifest. If `labelled`, each must name an emitter."""
    from pulseprint.files.tables import read_table  # pandas is slow to import

    required = COLUMNS[: 2 if labelled else 1]
    table = read_table(path, required, COLUMNS[len(required) :])
    if not len(table):
        raise InputError(path, "lists no recordings")

    fields: dict[str, Any] = {"name": table.text("path", required=True)}
    for column in ("emitter", "mode", "split"):
        if column in table:
            fields[column] = table.text(column, required=column in required)
    if "split" in table:
        fields["split"] = [split.lower() for split in fields["split"]]
        for index, split in enumerate(fields["split"]):
            if split and split not in SPLITS:
                raise table.error(index, f"split {quoted(split)} is not one of {', '.join(SPLITS)}")
    for column in ("sample_rate", "sample_rate_hz"):
        if column in table:
            fields["sample_rate_hz"] = table.numbers(column)
            table.refuse(fields["sample_rate_hz"] <= 0, column, "is not positive")
    for column in ("center_frequency_hz", "bearing_deg", "channel"):
        if column in table:
            fields[column] = table.numbers(column)
    if "channel" in table:
        faulty = (fields["channel"] < 0) | (fields["channel"] % 1 > 0)
        table.refuse(faulty, "channel", "is not a whole number from 0")
    if "start_time" in table:
        fields["start_time_s"] = table.times("start_time")
    dated = "start_time" in table and table.is_dated("start_time")

    if tell:
        for note in table.notes():
            tell(f"{path}: {note}")

    entries = []
    for index, row in enumerate(table.rows):
        given = {field: _value(field, values[index]) for field, values in fields.items()}
        located = _locate(Path(path).parent, given["name"])
        entries.append(Entry(located, **given, dated=dated, origin=f"{path}: row {row}"))
        if check_files:
            entries[-1].require_file()
    return entries


def list_recordings(
    paths: Iterable[str | os.PathLike[str]],
    *,
    sample_rate_hz: float | None = None,
    center_frequency_hz: float | None = None,
    channel: int | None = None,
    tell: Tell | None = None,
) -> list[Entry]:
    """The recordings that files, folders and manifests stand for, each once.

    The keywords serve where neither a manifest nor the file itself gives a value. A missing file
    is reported when it is opened, so that it does not stop the others.
    """
    entries: dict[tuple[str, int | None], Entry] = {}
    for given in paths:
        for entry in _expand(os.fspath(given), tell):
            earlier = entries.setdefault((_identity(entry), entry.channel), entry)
            if entry.emitter and earlier.emitter not in ("", entry.emitter):
                names = f"{quoted(earlier.emitter)} and {quoted(entry.emitter)}"
                raise InputError(entry.origin, f"{entry.name} is listed for both {names}")
    return _with_defaults(entries.values(), sample_rate_hz, center_frequency_hz, channel)


def _with_defaults(
    entries: Iterable[Entry],
    sample_rate_hz: float | None,
    center_frequency_hz: float | None,
    channel: int | None,
) -> list[Entry]:
    """Fill in what the entries leave out."""
    if sample_rate_hz is not None and not 0 < sample_rate_hz < math.inf:
        raise InputError("sample rate", f"{sample_rate_hz:g} is not a positive number")
    if center_frequency_hz is not None and not math.isfinite(center_frequency_hz):
        raise InputError("centre frequency", f"{center_frequency_hz:g} is not a finite number")
    defaults = {
        "sample_rate_hz": sample_rate_hz,
        "center_frequency_hz": center_frequency_hz,
        "channel": channel,
    }
    filled = []
    for entry in entries:
        missing: dict[str, Any] = {k: v for k, v in defaults.items() if getattr(entry, k) is None}
        filled.append(replace(entry, **missing))
    return filled


def _expand(given: str, tell: Tell | None) -> list[Entry]:
    path = Path(given)
    if os.path.isdir(given):
        return _with_own_manifest(_in_folder(path), path / "manifest.csv", tell)
    if path.suffix.lower() in MANIFEST_SUFFIXES:
        return read_manifest(path, labelled=False, check_files=False, tell=tell)
    if ending(path) is None and os.path.isfile(given + SIGMF_PAIR[0]):
        path = Path(given + SIGMF_PAIR[0])
    return [Entry(path, given)]


def _in_folder(folder: Path) -> list[Entry]:
    """Every recording in or below a folder, but for hidden ones."""
    found = [
        path
        for path in sorted(folder.rglob("*"))
        if ending(path)
        and not path.is_dir()
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    ]
    metadata = [Entry(path, "") for path in found if ending(path) == SIGMF_PAIR[0]]
    described = {file for entry in metadata for file in entry.files[1:]}
    entries = [Entry(path, str(path)) for path in found if path not in described]
    if not entries:
        raise InputError(folder, f"holds no recording: no name ends with {', '.join(READERS)}")
    return entries


def _with_own_manifest(entries: list[Entry], manifest: Path, tell: Tell | None) -> list[Entry]:
    """Add what a folder's own manifest, if it has one, says about the recordings that it lists."""
    if not manifest.is_file():
        return entries
    try:
        rows = read_manifest(manifest, labelled=False, check_files=False, tell=tell)
    except InputError as error:
        if tell:
            tell(f"{error}; the folder is read without it")
        return entries
    listed = defaultdict(list)
    for row in rows:
        listed[_identity(row)].append(row)
    return [
        replace(row, path=entry.path, name=entry.name)
        for entry in entries
        for row in listed.get(_identity(entry), [entry])
    ]


def _identity(entry: Entry) -> str:
    """The same for both files of a SigMF pair, and however the path is spelled."""
    paired = ending(entry.path) in SIGMF_PAIR
    return os.path.abspath(entry.path.with_suffix("") if paired else entry.path)


def _locate(folder: Path, name: str) -> Path:
    """A manifest's path, which may be written for Windows or leave out SigMF's suffix."""
    plain = name.replace("\\", "/")
    spellings = [folder / each for each in (name, plain, plain + SIGMF_PAIR[0])]
    return next(filter(os.path.isfile, spellings), spellings[0])


def _value(field: str, cell: Any) -> Any:
    if isinstance(cell, str):
        return cell
    if math.isnan(cell):
        return None
    return int(cell) if field == "channel" else float(cell)


def _named_dataset(metadata: Path) -> list[Path]:
    """The file that `core:dataset` names. The reader reports metadata that cannot be parsed."""
    try:
        return [metadata.parent / json.loads(metadata.read_bytes())["global"]["core:dataset"]]
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        return []

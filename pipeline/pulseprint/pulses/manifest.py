"""Which recordings there are, and what the user says about each."""

# ruff: noqa: PTH100, PTH112, PTH113  (pathlib raises on a name that is too long; os.path does not)
import math
import os
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pulseprint.files.errors import InputError
from pulseprint.files.reading import quoted
from pulseprint.pulses.folders import MANIFEST_SUFFIXES, contents, files_of, manifests_in
from pulseprint.pulses.formats.registry import RAW_ENDINGS, RAW_TYPES, SIGMF_PAIR, ending

SPLITS = ("train", "validation", "test")
MOST_NAMES_SHOWN = 10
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
    "inverted",
)
NUMBERS = {
    "sample_rate_hz": ("sample_rate_hz", "sample_rate"),
    "center_frequency_hz": ("center_frequency_hz", "center_frequency", "centre_frequency"),
    "bearing_deg": ("bearing_deg",),
    "channel": ("channel",),
}
"""The columns that may give each of an entry's numbers."""
Tell = Callable[[str], None]
"""Told what was ignored: columns and rows of a manifest, or files of a folder."""


@dataclass(frozen=True)
class Entry:
    """One recording. `name` is its path as the user wrote it, and text left out is "".

    `start_time_s` counts from 1970 UTC if `dated`. With no `channel`, all channels are read.
    `origin` names the manifest and row, if the entry comes from one. `format`, a key of
    `RAW_TYPES`, says what a file with no header holds. If `inverted`, its spectrum is mirrored.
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
    format: str = ""
    inverted: bool | None = None

    @property
    def files(self) -> tuple[Path, ...]:
        """The files that exist and make up the recording, metadata first."""
        return files_of(self.path)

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
    for field, spellings in NUMBERS.items():
        if column := next((name for name in spellings if name in table), ""):
            fields[field] = table.numbers(column)
            if field == "sample_rate_hz":
                table.refuse(fields[field] <= 0, column, "is not positive")
    if "channel" in table:
        faulty = (fields["channel"] < 0) | (fields["channel"] % 1 > 0)
        table.refuse(faulty, "channel", "is not a whole number from 0")
    if "inverted" in table:
        fields["inverted"] = table.flags("inverted")
    if "start_time" in table:
        fields["start_time_s"] = table.times("start_time", sparse=True)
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
    format: str = "",
    inverted: bool = False,
    tell: Tell | None = None,
) -> list[Entry]:
    """The recordings that files, folders and manifests stand for, each once.

    The keywords serve where a manifest gives no value. `format` is for the files whose names do
    not say what they hold, or for those with no header if every name does. A missing file is
    reported when it is opened, so that it does not stop the others.
    """
    if sample_rate_hz is not None and not 0 < sample_rate_hz < math.inf:
        raise InputError("sample rate", f"{sample_rate_hz:g} is not a positive number")
    if center_frequency_hz is not None and not math.isfinite(center_frequency_hz):
        raise InputError("centre frequency", f"{center_frequency_hz:g} is not a finite number")
    known = RAW_ENDINGS.get("." + format.lower().lstrip(".").removesuffix("_le"), "")
    if format and not known:
        raise InputError("format", f"{quoted(format)} is not one of {', '.join(RAW_TYPES)}")
    entries: dict[tuple[str, int | None], Entry] = {}
    for given in paths:
        for entry in _expand(os.fspath(given), bool(known), tell or (lambda note: None)):
            earlier = entries.setdefault((_identity(entry), entry.channel), entry)
            if entry.emitter and earlier.emitter not in ("", entry.emitter):
                names = f"{quoted(earlier.emitter)} and {quoted(entry.emitter)}"
                raise InputError(entry.origin, f"{entry.name} is listed for both {names}")
    defaults = {
        "sample_rate_hz": sample_rate_hz,
        "center_frequency_hz": center_frequency_hz,
        "channel": channel,
        "inverted": inverted or None,
    }
    all_named = all(ending(entry.path) for entry in entries.values())
    filled = []
    for entry in entries.values():
        missing: dict[str, Any] = {k: v for k, v in defaults.items() if getattr(entry, k) is None}
        if all_named or not ending(entry.path):
            missing["format"] = known
        filled.append(replace(entry, **missing))
    return filled


def _expand(given: str, any_name: bool, tell: Tell) -> list[Entry]:
    path = Path(given)
    if os.path.isdir(given):
        return _in_folder(path, any_name, tell)
    if path.suffix.lower() in MANIFEST_SUFFIXES:
        return read_manifest(path, labelled=False, check_files=False, tell=tell)
    if not os.path.isfile(given) or (ending(path) is None and not any_name):
        path = Path(given + SIGMF_PAIR[0]) if os.path.isfile(given + SIGMF_PAIR[0]) else path
    return [Entry(path, given)]


def _in_folder(folder: Path, any_name: bool, tell: Tell) -> list[Entry]:
    """Every recording in or below a folder, with what its own manifest says about each."""
    recordings, others = contents(folder, any_name)
    names = _some([str(path.relative_to(folder)) for path in others])
    advice = "" if any_name else "; --format reads bare samples under any name"
    if not recordings:
        raise InputError(folder, "holds no recording" + f", only {names}{advice}" * bool(others))
    if others:
        tell(f"{folder}: passed over {names}{advice}")
    listed = defaultdict(list)
    for manifest in manifests_in(folder)[:1]:
        try:
            for row in read_manifest(manifest, labelled=False, check_files=False, tell=tell):
                listed[_identity(row)].append(row)
        except InputError as error:
            if not error.cause.startswith(("has no column 'path'", "is empty", "lists no")):
                raise
            tell(f"{error}; the folder is read without it")  # it is some other kind of manifest
    entries = [
        replace(row, path=entry.path, name=entry.name)
        for entry in (Entry(path, str(path)) for path in recordings)
        for row in listed.pop(_identity(entry), [entry])
    ]
    if listed:
        unread = _some([rows[0].name for rows in listed.values()])
        tell(f"{folder}: its manifest also lists {unread}, which it does not hold as recordings")
    return entries


def _some(names: list[str]) -> str:
    more = len(names) - MOST_NAMES_SHOWN
    return ", ".join(names[:MOST_NAMES_SHOWN]) + (f" and {more:,} more" if more > 0 else "")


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
    return {"channel": int, "inverted": bool}.get(field, float)(cell)

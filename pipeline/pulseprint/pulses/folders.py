"""The files that make up a recording, and those that a folder holds."""

# ruff: noqa: PTH112, PTH113  (pathlib raises on a name that is too long; os.path does not)
import json
import os
from contextlib import suppress
from glob import escape
from pathlib import Path

from pulseprint.files.errors import InputError
from pulseprint.pulses.formats.registry import SIGMF_PAIR, ending

MANIFEST_SUFFIXES = (".csv", ".tsv", ".xlsx")
DOCUMENTS = frozenset(
    f".{suffix}"
    for group in (
        "csv tsv xlsx xls ods txt md rst log json yaml yml xml ini cfg html pdf doc docx",
        "png jpg jpeg svg py m sh ipynb grc h5 hdf5 npz zip gz xz bz2 tar 7z dvc",
    )
    for suffix in group.split()
)
"""Files in a folder that hold no bare samples, whatever `--format` says."""


def files_of(path: Path) -> tuple[Path, ...]:
    """The files that exist and make up a recording, metadata first."""
    paths = [path]
    if ending(path) in SIGMF_PAIR:
        metadata = partner(path, SIGMF_PAIR[0])
        paths = [metadata, _named_dataset(metadata) or partner(path, SIGMF_PAIR[1])]
    return tuple(filter(os.path.isfile, paths))


def partner(path: Path, suffix: str) -> Path:
    """The file of the same name that ends with `suffix`, in any letter case."""
    plain = path.with_suffix(suffix)
    if os.path.isfile(plain):
        return plain
    pattern = "".join(f"[{letter}{letter.upper()}]" for letter in suffix)
    with suppress(OSError):
        return min(path.parent.glob(escape(path.stem) + pattern), default=plain)
    return plain


def manifests_in(folder: Path) -> list[Path]:
    """The files named as a folder's own manifest, in any letter case. The first one counts."""
    if not os.path.isdir(folder):
        return []
    found = [path for path in sorted(folder.glob("[mM]*")) if path.is_file()]
    return [p for end in MANIFEST_SUFFIXES for p in found if p.name.lower() == f"manifest{end}"]


def contents(folder: Path, any_name: bool) -> tuple[list[Path], list[Path]]:
    """The recordings in and below a folder, and what is passed over. Neither holds hidden files.

    With `any_name`, a file is a recording unless it is named as a document is.
    """

    def refuse(error: OSError) -> None:
        raise InputError(error.filename, f"cannot be read: {error.strerror}")

    files, others = [], []
    for parent, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = [name for name in folders if not name.startswith(".")]
        others += [Path(parent, name) for name in folders if Path(parent, name).is_symlink()]
        files += [Path(parent, name) for name in names if not name.startswith(".")]
    metadata = [path for path in files if ending(path) == SIGMF_PAIR[0]]
    described = {file for path in metadata for file in files_of(path)[1:]}
    recordings: list[Path] = []
    for path in sorted(set(files) - described - set(manifests_in(folder)[:1])):
        document = path.suffix.lower() in DOCUMENTS or path.name.upper() in ("README", "LICENSE")
        (recordings if ending(path) or (any_name and not document) else others).append(path)
    return recordings, sorted(others, key=lambda path: path.suffix.lower() in DOCUMENTS)


def _named_dataset(metadata: Path) -> Path | None:
    """The file that `core:dataset` names. The reader reports metadata that cannot be parsed."""
    with suppress(OSError, ValueError, LookupError, TypeError, RecursionError):
        if b"core:dataset" in (text := metadata.read_bytes()):
            name = str(json.loads(text)["global"]["core:dataset"] or "")
            # A pair that was renamed may still give the name that its data file had.
            if not name.endswith(SIGMF_PAIR[1]) or os.path.isfile(metadata.parent / name):
                return metadata.parent / name if name else None
    return None

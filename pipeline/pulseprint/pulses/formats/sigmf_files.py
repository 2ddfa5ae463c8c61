"""Finds the metadata and the samples of a SigMF pair or archive."""

import json
import lzma
import shutil
import tarfile
import tempfile
import zipfile
import zlib
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from pulseprint.files.errors import InputError
from pulseprint.files.reading import MIB, read_text
from pulseprint.pulses.folders import files_of, partner
from pulseprint.pulses.formats.registry import SIGMF_PAIR, ending

META, DATA = SIGMF_PAIR
MOST_METADATA_BYTES = 256 * MIB
DAMAGE = (tarfile.TarError, zipfile.BadZipFile, EOFError, zlib.error, lzma.LZMAError)


@dataclass(frozen=True)
class Dataset:
    """Parsed metadata, and the `size` bytes from `offset` in `path` that it describes."""

    metadata: Any
    path: Path
    offset: int
    size: int


def locate(path: Path, resources: ExitStack) -> Dataset:
    """A compressed archive's samples are unpacked to a file that lasts as long as `resources`."""
    if ending(path) not in SIGMF_PAIR:
        try:
            return _in_archive(path, resources)
        except DAMAGE as error:
            cause = str(error).splitlines()[0].rstrip(":")
            raise InputError(path, f"is truncated, or no SigMF archive: {cause}") from error
    meta = partner(path, META)
    if not meta.is_file():
        raise InputError(path, f"its metadata file {meta.name} is missing")
    metadata = _parse(meta, read_text(meta, MOST_METADATA_BYTES))
    files = files_of(meta)
    if len(files) < 2:
        expected = metadata["global"].get("core:dataset", path.with_suffix(DATA).name)
        raise InputError(path, f"its data file {expected} is missing")
    return Dataset(metadata, files[1], 0, files[1].stat().st_size)


def _in_archive(path: Path, resources: ExitStack) -> Dataset:
    if ending(path) == ".sigmf.zip":
        with zipfile.ZipFile(path) as zipped:
            meta, data = _pair(path, zipped.namelist())
            metadata = _parse(path, zipped.open(meta).read(MOST_METADATA_BYTES))
            size = zipped.getinfo(data).file_size
            return Dataset(metadata, _unpack(path, zipped.open(data), size, resources), 0, size)
    with tarfile.open(path) as tar:
        members = {member.name: member for member in tar if member.isfile()}
        meta, data = _pair(path, list(members))
        text, samples = tar.extractfile(meta), tar.extractfile(data)
        assert text is not None and samples is not None
        metadata, size = _parse(path, text.read(MOST_METADATA_BYTES)), members[data].size
        with path.open("rb") as file:
            plain = file.read(262).endswith(b"ustar")
        if plain and not members[data].issparse():
            return Dataset(metadata, path, members[data].offset_data, size)
        return Dataset(metadata, _unpack(path, samples, size, resources), 0, size)


def _pair(path: Path, names: list[str]) -> tuple[str, str]:
    metas = [name for name in names if name.endswith(META) and not Path(name).name.startswith("._")]
    if len(metas) != 1:
        raise InputError(path, f"holds {len(metas)} recordings, not one; unpack it first")
    data = metas[0].removesuffix(META) + DATA
    if data not in names:
        raise InputError(path, f"its data file {Path(data).name} is missing")
    return metas[0], data


def _unpack(path: Path, samples: IO[bytes], size: int, resources: ExitStack) -> Path:
    folder = Path(resources.enter_context(tempfile.TemporaryDirectory()))
    if size > shutil.disk_usage(folder).free:
        raise InputError(path, f"needs {size:,} free bytes in {folder.parent}; set TMPDIR")
    with (folder / "samples").open("wb") as file:
        shutil.copyfileobj(samples, file, MIB)
    return folder / "samples"


def _parse(path: Path, text: str | bytes) -> Any:
    try:
        metadata = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(path, f"its metadata is not JSON: {error}") from error
    if not isinstance(metadata, dict) or not isinstance(metadata.get("global"), dict):
        raise InputError(path, "its metadata has no 'global' object")
    return metadata

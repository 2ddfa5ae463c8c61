"""A few small files kept as one zip archive, so that they appear together or not at all."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import BadZipFile, ZipFile, ZipInfo

from pulseprint.files.atomic import atomic_path
from pulseprint.files.errors import InputError, damaged


@contextmanager
def bundle(path: Path) -> Iterator[Path]:
    """Yield an empty folder, and archive what is put in it. Equal files give equal archives."""
    with atomic_path(path) as partial, TemporaryDirectory() as folder:
        yield Path(folder)
        with ZipFile(partial, "w") as archive:
            for file in sorted(filter(Path.is_file, Path(folder).rglob("*"))):
                archive.writestr(ZipInfo(file.relative_to(folder).as_posix()), file.read_bytes())


def read_bundle(path: Path) -> dict[str, bytes]:
    """Each file's contents, by its relative path."""
    try:
        with ZipFile(path) as archive:
            files = {name: archive.read(name) for name in archive.namelist()}
    except (OSError, BadZipFile, zlib.error, NotImplementedError, ValueError) as error:
        raise damaged(path, error) from error
    if any(Path(name).is_absolute() or ".." in Path(name).parts for name in files):
        raise InputError(path, "holds a file name that leads out of the results folder")
    return files

"""Writes that leave either the whole new file or the old one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pulseprint.files.errors import InputError

PARTIAL_PREFIX = ".partial-"


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yield a temporary name beside `path`, and rename it to `path` if the block succeeds.

    The temporary name keeps the suffix, for writers that choose a format by it. A failure of the
    file system, such as a full disk, becomes an `InputError` that names `path`.
    """
    partial = path.with_name(f"{PARTIAL_PREFIX}{os.getpid()}-{path.name}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield partial
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else str(error)
        raise InputError(path, f"cannot be written: {cause}") from error


def final_name(partial: Path) -> str:
    """The name that a path from `atomic_path` will get."""
    return partial.name.removeprefix(PARTIAL_PREFIX).partition("-")[2]


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 text atomically."""
    with atomic_path(path) as partial:
        partial.write_text(text, encoding="utf-8")

"""Adds rows to a CSV table as they come, so that a stop at any moment leaves whole rows."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import BinaryIO

from pulseprint.files.arrays import Array
from pulseprint.files.atomic import locked
from pulseprint.files.columns import csv_lines
from pulseprint.files.errors import InputError
from pulseprint.files.reading import MIB


def append_columns(columns: Mapping[str, Array], path: Path) -> None:
    """Add rows to the table at `path`, which is made if missing, and must have these columns.

    A last row that a crash has cut short is dropped first. So are these rows, if not all fit.
    """
    header, table = _encoded({name: x[:0] for name, x in columns.items()}), _encoded(columns)
    try:
        with locked(path), path.open("a+b", buffering=0) as file:
            file.seek(0)
            if not header.startswith(file.read(len(header))):
                remedy = "choose another name, or move it away"
                raise InputError(path, f"has other columns, so it cannot be continued; {remedy}")
            size = _whole_rows(file)
            left = memoryview(table)[len(header) if size else 0 :]
            file.truncate(size)
            try:
                while left:
                    left = left[file.write(left) :]
            finally:
                if left:
                    file.truncate(size)
    except OSError as error:
        raise InputError(path, f"cannot be written: {error.strerror or error}") from error


def _encoded(columns: Mapping[str, Array]) -> bytes:
    return "".join(csv_lines(columns)).encode("utf-8", "backslashreplace")


def _whole_rows(file: BinaryIO) -> int:
    """The size of the file up to its last line end."""
    size = file.seek(0, os.SEEK_END)
    start = file.seek(max(size - MIB, 0))
    end = file.read().rfind(b"\n")
    return size if end < 0 and start else start + end + 1

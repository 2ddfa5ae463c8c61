"""Keeps a command from writing over what it reads."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from pulseprint.files.errors import InputError


def refuse_overwriting(output: Path, inputs: Iterable[Path]) -> None:
    """Raise if `output` is a folder, or one of `inputs` under any name."""
    if output.is_dir():
        raise InputError(output, "is a folder; give the name of a file")
    for path in inputs:
        with suppress(OSError):  # either may not exist
            if output.samefile(path):
                raise InputError(output, "is also an input; choose another name for the output")

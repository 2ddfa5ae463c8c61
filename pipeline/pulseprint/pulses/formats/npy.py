"""NumPy's own format."""

from contextlib import ExitStack
from pathlib import Path
from tokenize import TokenError

import numpy as np

from pulseprint.files.arrays import Array
from pulseprint.files.errors import InputError
from pulseprint.pulses.formats.matrix import from_matrix
from pulseprint.pulses.recording import Recording, with_parts


def load(path: Path, resources: ExitStack) -> Recording:
    def mapped() -> Array:
        """A new map for each read: one that is kept would grow to the size of the file."""
        try:
            return np.lib.format.open_memmap(path, mode="r")
        except (ValueError, SyntaxError, TokenError, OverflowError) as error:
            raise InputError(path, f"is truncated, or no array of numbers: {error}") from error

    return from_matrix(path, mapped().shape, lambda index: with_parts(np.array(mapped()[index])))

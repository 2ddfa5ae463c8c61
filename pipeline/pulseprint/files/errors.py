"""The one error that stands for bad input, and the one warning for doubtful input."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike


class InputError(ValueError):
    """A fault in something the user supplied. Front ends print it without a traceback."""

    def __init__(self, source: str | PathLike[str], cause: str) -> None:
        super().__init__(source, cause)
        self.source = source
        self.cause = cause

    def __str__(self) -> str:
        return f"{self.source}: {self.cause}"


class InputWarning(UserWarning):
    """Something that the user should know of an input which is still used."""


def caution(source: str | PathLike[str], cause: str) -> None:
    """Warn about an input. The command prints it as one line, from a worker too."""
    warnings.warn(f"{source}: {cause}", InputWarning, stacklevel=1)


@contextmanager
def plain_errors() -> Iterator[None]:
    """End the process on bad input, with the message alone and exit status 1."""
    try:
        yield
    except InputError as error:
        sys.exit(f"error: {error}")


def damaged(artifact: str | PathLike[str], error: Exception) -> InputError:
    """The error for one of the workflow's own files that cannot be read back."""
    return InputError(artifact, f"is damaged ({error}); delete it and run the workflow again")

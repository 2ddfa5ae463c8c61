"""The one error that stands for bad input."""

from os import PathLike


class InputError(ValueError):
    """A fault in something the user supplied. Front ends print it without a traceback."""

    def __init__(self, source: str | PathLike[str], cause: str) -> None:
        super().__init__(source, cause)
        self.source = source
        self.cause = cause

    def __str__(self) -> str:
        return f"{self.source}: {self.cause}"

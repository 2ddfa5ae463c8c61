"""numba's `njit`, with a cache that also works where the package and the home are read-only."""

import atexit
import os
import shutil
import stat
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba


def njit(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """A decorator that takes numba's own options."""

    def decorate(function: Callable[..., Any]) -> Any:
        try:
            return numba.njit(**options)(function)
        except RuntimeError:  # numba found no folder that it can write to
            config: Any = numba.config
            usual, config.CACHE_DIR = config.CACHE_DIR, str(_private_folder())
            try:
                return numba.njit(**options)(function)
            finally:
                config.CACHE_DIR = usual

    return decorate


@cache
def _private_folder() -> Path:
    """A temporary folder that no other user can write to, since what it holds will be run."""
    with suppress(OSError, AttributeError):
        folder = Path(tempfile.gettempdir(), f"pulseprint-{os.getuid()}")
        folder.mkdir(mode=0o700, exist_ok=True)
        status = folder.lstat()
        if status.st_uid == os.getuid() and status.st_mode == stat.S_IFDIR | 0o700:
            return folder
    folder = Path(tempfile.mkdtemp(prefix="pulseprint-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder

"""How the CPU's kernels are compiled and cached."""

import zlib
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path
from typing import Any

from filelock import BaseFileLock, FileLock

from pulseprint.files.compiling import njit

LONGEST_WAIT_S = 60
_SOURCES = zlib.crc32(b"".join(map(Path.read_bytes, sorted(Path(__file__).parent.glob("*.py")))))

inlined = njit(forceinline=True, error_model="numpy", no_cpython_wrapper=True)


@cache
def _lock(folder: str) -> BaseFileLock:
    return FileLock(Path(folder, "compiling.lock"), timeout=LONGEST_WAIT_S)


def compiled(function: Callable[..., Any]) -> Any:
    """A cached numba function. Of jobs that start together, one compiles it and the rest load it.

    numba's cache watches only the function's own file, so the other files here join its name.
    """
    function.__qualname__ += f"_{_SOURCES:08x}"
    kernel: Any = njit(cache=True, nogil=True, error_model="numpy")(function)
    compile_or_load = kernel.compile

    def in_turn(signature: Any) -> Any:
        with ExitStack() as held:
            with suppress(OSError, NotImplementedError):  # the lock only saves time
                held.enter_context(_lock(kernel.stats.cache_path))
            return compile_or_load(signature)

    kernel.compile = in_turn
    return kernel

"""The same work on many recordings, where a bad one costs only its own result."""

import multiprocessing
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import cache
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

from pulseprint.files.arrays import Array
from pulseprint.files.errors import InputError
from pulseprint.pulses.manifest import Entry
from pulseprint.pulses.reading import open_recording
from pulseprint.pulses.recording import Recording

Result = TypeVar("Result")
Advance = Callable[[float], None]
"""Told of progress, as a share of all the work."""

WORTH_FORKING_BYTES = 32 << 20
FIXED_COST_BYTES = 1 << 20  # opening a recording and measuring its noise
MOST_WORKERS = 8

_inherited: Any = None


def for_each(
    work: Callable[[Entry, Recording], Result],
    entries: Sequence[Entry],
    advance: Advance | None = None,
    workers: int | None = 1,
) -> Iterator[Result | InputError]:
    """Each entry's result, or its fault, in order. No `workers` means as many as pay."""
    sizes = [FIXED_COST_BYTES + sum(f.stat().st_size for f in entry.files) for entry in entries]
    total, tell = sum(sizes), advance or (lambda share: None)
    if workers is None:
        workers = min(_cores(), MOST_WORKERS) if total > WORTH_FORKING_BYTES else 1
    if min(workers, len(entries)) <= 1 or sys.platform != "linux":
        for entry, size in zip(entries, sizes, strict=True):
            yield _attempt(work, entry, tell, size / total)
        return
    # A forked worker starts with the modules and the library that its parent has loaded.
    context = multiprocessing.get_context("fork")
    pool = ProcessPoolExecutor(min(workers, len(entries)), context, _inherit, (work,))
    try:
        for result, size in zip(pool.map(_attempt_inherited, entries), sizes, strict=True):
            tell(size / total)
            yield result
    finally:
        pool.shutdown(cancel_futures=True)


def one_thread() -> AbstractContextManager[Any]:
    """Keep BLAS to one thread: the matrices are small, and more threads only slow them."""
    return _blas().limit(limits=1)


def _attempt(
    work: Callable[[Entry, Recording], Result], entry: Entry, tell: Advance, share: float
) -> Result | InputError:
    """Progress follows the samples as they are read, so that one long file moves the bar too."""
    left = share

    def stored(start: int, stop: int) -> Array:
        nonlocal left
        step = min(share * (stop - start) / (len(recording) * len(recording.channels)), left)
        left -= step
        tell(step)
        return recording.stored(start, stop)

    try:
        with one_thread(), open_recording(entry) as recording:
            return work(entry, replace(recording, stored=stored))
    except InputError as error:
        return error
    finally:
        tell(left)


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController()


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else 1


def _inherit(work: Any) -> None:
    global _inherited
    _inherited = work


def _attempt_inherited(entry: Entry) -> Any:
    return _attempt(_inherited, entry, lambda share: None, 0)

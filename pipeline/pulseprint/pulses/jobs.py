"""The same work on many recordings, where a bad one costs only its own result."""

import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from contextlib import AbstractContextManager, suppress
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

WORTH_FORKING_BYTES = 128 << 20  # searched in about the time that a worker takes to load kernels
FIXED_COST_BYTES = 1 << 20  # opening a recording and measuring its noise
MOST_WORKERS = 8
KILLED = "was not finished: a worker was killed, perhaps for lack of memory; try --workers 1"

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
        pending: deque[Future[Any]] = deque()
        with suppress(BrokenExecutor):
            pending.extend(pool.submit(_attempt_inherited, entry) for entry in entries)
        for entry, size in zip(entries, sizes, strict=True):
            result = InputError(entry.name, KILLED)
            with suppress(BrokenExecutor):
                result = pending.popleft().result() if pending else result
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
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # the parent speaks for all
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _attempt_inherited(entry: Entry) -> Any:
    return _attempt(_inherited, entry, lambda share: None, 0)

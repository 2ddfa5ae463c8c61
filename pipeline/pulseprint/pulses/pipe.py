"""A receiver's samples on the standard input."""

import os
import queue
import signal
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

import numpy as np

from pulseprint.files.arrays import ComplexArray
from pulseprint.files.errors import InputError, caution
from pulseprint.pulses.formats.registry import RAW_TYPES
from pulseprint.pulses.manifest import Entry
from pulseprint.pulses.recording import as_complex, step_of

STDIN = "stdin"  # its name in rows and messages
READ_BYTES = 1 << 20
BUFFER_BYTES = 64 << 20  # what the receiver may send while a dwell is being named
LATE_S = 2.0
POLL_S = 0.1


def is_pipe(entries: Sequence[Entry]) -> bool:
    """Whether the recordings are the standard input, which cannot be one among others."""
    piped = any(entry.name == "-" and not entry.origin for entry in entries)
    if piped and len(entries) > 1:
        raise InputError(STDIN, "the standard input must be the only recording")
    return piped


@contextmanager
def open_pipe(entry: Entry) -> Iterator[tuple[Iterator[ComplexArray], float]]:
    """Blocks of samples, and their quantiser's step. Ctrl-C ends them as the pipe's end would."""
    if not entry.format:
        raise InputError(STDIN, f"a pipe needs --format, one of {', '.join(RAW_TYPES)}")
    if os.isatty(0):
        raise InputError(STDIN, "is a terminal; pipe a receiver's samples into the command")
    if entry.channel:
        raise InputError(STDIN, f"has no channel {entry.channel}, only 0")
    reader = _Reader()
    with _stopping(reader.stopped):
        reader.start()
        yield _blocks(reader, entry), step_of(np.dtype(RAW_TYPES[entry.format]))


class _Reader(threading.Thread):
    """Empties the pipe while the main thread works, since a receiver cannot wait."""

    def __init__(self) -> None:
        super().__init__(daemon=True)
        self.stopped = threading.Event()
        self._chunks: queue.Queue[bytes | OSError] = queue.Queue()
        self._sent = self._taken = 0  # bytes; each has one writer

    def run(self) -> None:
        with suppress(ImportError, AttributeError, OSError):  # only Linux can widen a pipe
            import fcntl

            fcntl.fcntl(0, fcntl.F_SETPIPE_SZ, READ_BYTES)
        try:
            while not self.stopped.is_set() and (chunk := os.read(0, READ_BYTES)):
                self._chunks.put(chunk)
                self._sent += len(chunk)
                while self._sent - self._taken > BUFFER_BYTES and not self.stopped.is_set():
                    self.stopped.wait(POLL_S / 20)
            self._chunks.put(b"")
        except OSError as error:
            self._chunks.put(error)

    def chunks(self) -> Iterator[bytes]:
        """All that was read before the pipe ended or was stopped."""
        while True:
            try:
                chunk = self._chunks.get(timeout=POLL_S)
            except queue.Empty:
                if self.stopped.is_set():
                    return
                continue
            if isinstance(chunk, OSError):
                raise InputError(STDIN, f"cannot be read: {chunk.strerror or chunk}") from chunk
            if not chunk:
                return
            self._taken += len(chunk)
            yield chunk


def _blocks(reader: _Reader, entry: Entry) -> Iterator[ComplexArray]:
    """Lag is that of a queue: it grows with the time spent on a block, less the block's own."""
    dtype = np.dtype(RAW_TYPES[entry.format])
    size, rest = 2 * dtype.itemsize, b""
    lag_s, reported_s = 0.0, LATE_S / 2
    for chunk in reader.chunks():
        chunk, began_s = rest + chunk, time.monotonic()
        whole = len(chunk) - len(chunk) % size
        rest = chunk[whole:]
        if not whole:
            continue
        block = as_complex(np.frombuffer(memoryview(chunk)[:whole], dtype).reshape(-1, 2))
        yield block.conj() if entry.inverted else block
        lasts_s = len(block) / (entry.sample_rate_hz or np.inf)
        lag_s = max(lag_s + time.monotonic() - began_s - lasts_s, 0)
        if lag_s > 2 * reported_s:
            cause = "a live receiver will drop samples; lower its rate"
            caution(STDIN, f"falling behind, by {lag_s:.0f} s so far: {cause}")
            reported_s = lag_s
        elif not lag_s:
            reported_s = LATE_S / 2


@contextmanager
def _stopping(stopped: threading.Event) -> Iterator[None]:
    """Set `stopped` at the first Ctrl-C or SIGTERM. A second acts as usual."""
    ours = threading.current_thread() is threading.main_thread()
    usual = {each: signal.getsignal(each) for each in (signal.SIGINT, signal.SIGTERM) if ours}

    def stop(*_: object) -> None:
        stopped.set()
        for each, handler in usual.items():
            signal.signal(each, handler)

    for each in usual:
        signal.signal(each, stop)
    try:
        yield
    finally:
        stop()

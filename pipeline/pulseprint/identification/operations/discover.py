"""From unlabelled recordings or a pipe to rows and a growing library: `pulseprint discover`."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

from pulseprint.files.atomic import locked
from pulseprint.files.errors import InputError
from pulseprint.identification.fingerprint import entries as stored
from pulseprint.identification.fingerprint.library import EmitterLibrary
from pulseprint.identification.fingerprint.storage import read_library, write_library
from pulseprint.identification.operations.discovery import learn
from pulseprint.identification.operations.grouping import Naming, group
from pulseprint.identification.operations.verdicts import Verdict, columns
from pulseprint.pulses.dwells import Dwell, Search, each_dwell
from pulseprint.pulses.jobs import Advance, one_thread
from pulseprint.pulses.manifest import Entry
from pulseprint.pulses.pipe import is_pipe
from pulseprint.pulses.tables import Tables, tabulate

BATCH = 256  # dwells of files that are grouped together
SAVE_EVERY_S = 60.0  # while only the times last heard change


class LibraryFile:
    """A library in a file, which other commands may change between two batches."""

    def __init__(self, path: Path) -> None:
        self.path, self._saved_s = path, time.monotonic()
        self.library = self._saved = EmitterLibrary.fit([])
        self._version: tuple[int, ...] | None = None
        self._refresh()

    @contextmanager
    def updating(self, last: bool = False) -> Iterator[None]:
        """Surrounds each change to `library`, and saves it."""
        with locked(self.path):
            self._refresh()
            yield
            grown = self.library.entries != self._saved.entries
            due = last or time.monotonic() > self._saved_s + SAVE_EVERY_S
            if grown or (
                due and self.library.entries and self.library.history != self._saved.history
            ):
                write_library(self.library, self.path)
                self._saved, self._saved_s = self.library, time.monotonic()
                self._version = self._version_now()

    def _refresh(self) -> None:
        if (version := self._version_now()) not in (self._version, None):
            self.library = self._saved = read_library(self.path)
            self._version = version

    def _version_now(self) -> tuple[int, ...] | None:
        with suppress(OSError):
            if (status := self.path.stat()).st_size:
                return status.st_ino, status.st_mtime_ns, status.st_size
        return None


@dataclass(frozen=True)
class Observed:
    """A dwell's tables, still without verdicts, and a measured entry for each emitter's row."""

    tables: Tables
    emitters: list[stored.Entry]


def discover(
    kept: LibraryFile,
    entries: Sequence[Entry],
    search: Search,
    naming: Naming,
    advance: Advance | None = None,
    workers: int | None = 1,
) -> Iterator[Tables | InputError]:
    """Each dwell's rows, or its recording's fault. A pipe's come live, and files' at the end."""
    live = is_pipe(entries)
    work = partial(_observe, kept, naming, live or bool(search.every_s))
    results = each_dwell(work, entries, search, advance, workers)
    done: list[tuple[Tables, list[Verdict]]] = []
    while batch := list(islice(results, 1 if live else BATCH)):
        yield from (each for each in batch if isinstance(each, InputError))
        observed = [each for each in batch if isinstance(each, Observed)]
        heard = [emitter for each in observed for emitter in each.emitters]
        verdicts: list[Verdict] = []
        if heard:
            with kept.updating(), one_thread():
                kept.library, verdicts = learn(kept.library, heard, naming)
        each_verdict = iter(verdicts)
        done += [(each.tables, list(islice(each_verdict, len(each.emitters)))) for each in observed]
        if live:
            yield from _answered(done, kept.library)
            done.clear()
    with kept.updating(last=True):
        library = kept.library
    yield from _answered(done, library)


def _observe(
    kept: LibraryFile, naming: Naming, divided: bool, entry: Entry, dwell: Dwell
) -> Observed:
    of_pulse, emitters = group(kept.library, dwell, naming)
    tables = tabulate(entry, dwell, of_pulse, {"number": np.arange(len(emitters))})
    order = tables.rows.pop("number")[: len(emitters)].astype(int)
    recording = f"{entry.name} at {tables.rows['time'][0]}" if divided else entry.name
    return Observed(tables, [replace(emitters[at], recording=recording) for at in order])


def _answered(
    done: Sequence[tuple[Tables, list[Verdict]]], library: EmitterLibrary
) -> Iterator[Tables]:
    """The tables with their verdicts."""
    said = columns([verdict for _, verdicts in done for verdict in verdicts], library)
    first = 0
    for tables, verdicts in done:
        rows, own = tables.rows, slice(first, first := first + len(verdicts))
        for name, column in said.items():
            blank = np.full(len(rows["path"]), "", object)
            rows.setdefault(name, blank)[: len(verdicts)] = column[own]
        yield tables

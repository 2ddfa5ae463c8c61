"""pulseprint from Python: the commands' own code, with tables as DataFrames.

Bad input raises `InputError`, which names the file and the cause.
"""

import warnings
from collections.abc import Callable, Iterable, Iterator
from os import PathLike
from pathlib import Path

import pandas as pd

from pulseprint.files.arrays import Array
from pulseprint.files.errors import InputError, caution
from pulseprint.fusion.batch import fuse
from pulseprint.fusion.centre import FusionCentre
from pulseprint.fusion.learned.classifying import classify
from pulseprint.fusion.learned.learning import learn_classes
from pulseprint.fusion.scoring import score
from pulseprint.identification.fingerprint.library import EmitterLibrary
from pulseprint.identification.fingerprint.storage import read_library, write_library
from pulseprint.identification.operations import discover as discovery
from pulseprint.identification.operations import enroll as enrolment
from pulseprint.identification.operations.grouping import Naming
from pulseprint.identification.operations.identify import identifier
from pulseprint.identification.trained import load_model
from pulseprint.pulses.batch import Labels, Pulses
from pulseprint.pulses.dwells import Dwell, Search, each_dwell, each_live
from pulseprint.pulses.manifest import Entry, list_recordings
from pulseprint.pulses.shards import load_shard
from pulseprint.pulses.tables import Tables, masking, stack, tabulate

__all__ = [
    "EmitterLibrary",
    "FusionCentre",
    "InputError",
    "Labels",
    "Pulses",
    "classify",
    "discover",
    "enroll",
    "find_pulses",
    "find_pulses_live",
    "fuse",
    "identify",
    "identify_live",
    "learn_classes",
    "load_model",
    "load_shard",
    "read_library",
    "score",
    "write_library",
]

Location = str | PathLike[str]
Recordings = Location | Iterable[Location]
"""Recordings, folders of them, or manifests."""
Band = tuple[float, float] | None


def _library(library: EmitterLibrary | Location) -> EmitterLibrary:
    return library if isinstance(library, EmitterLibrary) else read_library(Path(library))


def _entries(recordings: Recordings, sample_rate_hz: float | None) -> list[Entry]:
    paths = [recordings] if isinstance(recordings, str | PathLike) else recordings
    return list_recordings(paths, sample_rate_hz=sample_rate_hz)


def _tables(results: Iterable[Tables | InputError], skip_bad: bool) -> list[Tables]:
    results = list(results)
    tables = [each for each in results if isinstance(each, Tables)]
    for fault in (each for each in results if isinstance(each, InputError)):
        if not (skip_bad and tables):
            raise fault
        warnings.warn(str(fault), stacklevel=3)
    for each in tables:
        if len(each.continuous):
            caution(each.entry.name, masking(each.continuous))
    return tables


def _live(
    work: Callable[[Entry, Dwell], Tables],
    blocks: Iterable[Array],
    sample_rate_hz: float,
    center_frequency_hz: float | None,
    search: Search,
) -> Iterator[Tables]:
    entry = Entry(
        Path("-"), "stream", sample_rate_hz=sample_rate_hz, center_frequency_hz=center_frequency_hz
    )
    for tables in each_live(work, blocks, entry, search):
        yield from _tables([tables], False)


def find_pulses(
    recordings: Recordings,
    *,
    sample_rate_hz: float | None = None,
    band_hz: Band = None,
    skip_bad: bool = False,
) -> pd.DataFrame:
    """The table of `pulseprint pulses`. With `skip_bad`, an unreadable recording only warns."""
    results = each_dwell(tabulate, _entries(recordings, sample_rate_hz), Search(band_hz=band_hz))
    return pd.DataFrame(stack([each.pulse_columns() for each in _tables(results, skip_bad)]))


def find_pulses_live(
    blocks: Iterable[Array],
    sample_rate_hz: float,
    *,
    center_frequency_hz: float | None = None,
    band_hz: Band = None,
    every_s: float | None = None,
) -> Iterator[pd.DataFrame]:
    """As `pulseprint pulses -`: a table for each `every_s` of complex samples, given in blocks."""
    search = Search(band_hz=band_hz, every_s=every_s)
    for each in _live(tabulate, blocks, sample_rate_hz, center_frequency_hz, search):
        yield pd.DataFrame(each.timed(each.pulse_columns()))


def enroll(
    manifest: Recordings,
    library: EmitterLibrary | None = None,
    *,
    sample_rate_hz: float | None = None,
) -> EmitterLibrary:
    """A library of the manifest's emitters, and of those in `library`. Test rows are left out."""
    return enrolment.enroll(_entries(manifest, sample_rate_hz), library)


def discover(
    recordings: Recordings,
    library: Location,
    *,
    sample_rate_hz: float | None = None,
    name_at: float | None = None,
    clues: str = "all",
    band_hz: Band = None,
    every_s: float | None = None,
    skip_bad: bool = False,
) -> pd.DataFrame:
    """The table of `pulseprint discover`. The file `library` grows, and is made if missing."""
    search, naming = Search(band_hz=band_hz, every_s=every_s), Naming(None, name_at, clues)
    entries, kept = _entries(recordings, sample_rate_hz), discovery.LibraryFile(Path(library))
    results = discovery.discover(kept, entries, search, naming)
    return pd.DataFrame(stack([each.rows for each in _tables(results, skip_bad)]))


def identify(
    library: EmitterLibrary | Location,
    recordings: Recordings,
    *,
    sample_rate_hz: float | None = None,
    false_rejection: float | None = None,
    name_at: float | None = None,
    clues: str = "all",
    band_hz: Band = None,
    every_s: float | None = None,
    skip_bad: bool = False,
) -> pd.DataFrame:
    """The table of `pulseprint identify`: a row for each emitter heard in each recording."""
    work = identifier(_library(library), Naming(false_rejection, name_at, clues))
    search = Search(band_hz=band_hz, every_s=every_s)
    results = each_dwell(work, _entries(recordings, sample_rate_hz), search)
    return pd.DataFrame(stack([each.rows for each in _tables(results, skip_bad)]))


def identify_live(
    library: EmitterLibrary | Location,
    blocks: Iterable[Array],
    sample_rate_hz: float,
    *,
    center_frequency_hz: float | None = None,
    false_rejection: float | None = None,
    name_at: float | None = None,
    clues: str = "all",
    band_hz: Band = None,
    every_s: float | None = None,
) -> Iterator[pd.DataFrame]:
    """As `pulseprint identify LIBRARY -`: rows for each `every_s` of complex samples, in blocks."""
    work = identifier(_library(library), Naming(false_rejection, name_at, clues))
    search = Search(band_hz=band_hz, every_s=every_s)
    for each in _live(work, blocks, sample_rate_hz, center_frequency_hz, search):
        yield pd.DataFrame(each.rows)

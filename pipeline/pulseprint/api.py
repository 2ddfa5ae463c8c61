"""pulseprint from Python: the commands' own code, with tables as DataFrames.

Bad input raises `InputError`, which names the file and the cause.
"""

import warnings
from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path

import pandas as pd

from pulseprint.files.errors import InputError
from pulseprint.fusion.batch import fuse
from pulseprint.fusion.centre import FusionCentre
from pulseprint.fusion.learned.classifying import classify
from pulseprint.fusion.learned.learning import learn_classes
from pulseprint.identification.fingerprint.library import EmitterLibrary
from pulseprint.identification.fingerprint.storage import read_library, write_library
from pulseprint.identification.operations import enroll as enrolment
from pulseprint.identification.operations import identify as identification
from pulseprint.pulses.batch import Labels, Pulses
from pulseprint.pulses.manifest import Entry, list_recordings
from pulseprint.pulses.shards import load_shard
from pulseprint.pulses.survey import PULSE_COLUMNS, stack, survey

__all__ = [
    "EmitterLibrary",
    "FusionCentre",
    "InputError",
    "Labels",
    "Pulses",
    "classify",
    "enroll",
    "find_pulses",
    "fuse",
    "identify",
    "learn_classes",
    "load_shard",
    "read_library",
    "write_library",
]

Location = str | PathLike[str]
Recordings = Location | Iterable[Location]
"""Recordings, folders of them, or manifests."""


def _entries(recordings: Recordings, sample_rate_hz: float | None) -> list[Entry]:
    paths = [recordings] if isinstance(recordings, str | PathLike) else recordings
    return list_recordings(paths, sample_rate_hz=sample_rate_hz)


def _report(faults: Sequence[InputError], skip_bad: bool) -> None:
    for fault in faults:
        if not skip_bad:
            raise fault
        warnings.warn(str(fault), stacklevel=3)


def find_pulses(
    recordings: Recordings, *, sample_rate_hz: float | None = None, skip_bad: bool = False
) -> pd.DataFrame:
    """The table of `pulseprint pulses`. With `skip_bad`, an unreadable recording only warns."""
    results, faults = survey(_entries(recordings, sample_rate_hz))
    _report(faults, skip_bad and bool(results))
    return pd.DataFrame(stack([result.columns() for result in results], PULSE_COLUMNS))


def enroll(
    manifest: Recordings,
    library: EmitterLibrary | None = None,
    *,
    sample_rate_hz: float | None = None,
) -> EmitterLibrary:
    """A library of the manifest's emitters, and of those in `library`. Test rows are left out."""
    return enrolment.enroll(_entries(manifest, sample_rate_hz), library)


def identify(
    library: EmitterLibrary | Location,
    recordings: Recordings,
    *,
    sample_rate_hz: float | None = None,
    false_rejection: float | None = None,
    skip_bad: bool = False,
) -> pd.DataFrame:
    """The table of `pulseprint identify`: a row for each emitter heard in each recording."""
    if not isinstance(library, EmitterLibrary):
        library = read_library(Path(library))
    entries = _entries(recordings, sample_rate_hz)
    results, faults = identification.identify(library, entries, false_rejection=false_rejection)
    _report(faults, skip_bad and bool(results))
    columns = identification.row_columns(library)
    return pd.DataFrame(stack([result.rows for result in results], columns))

"""The table of `pulseprint pulses`: a row for each pulse of each recording."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial

import numpy as np

from pulseprint.files.arrays import Array, FloatArray, IntArray
from pulseprint.files.errors import InputError
from pulseprint.pulses.collisions import resolve
from pulseprint.pulses.descriptors import Descriptors
from pulseprint.pulses.extraction import scan
from pulseprint.pulses.jobs import Advance, for_each
from pulseprint.pulses.manifest import Entry
from pulseprint.pulses.recording import Recording
from pulseprint.pulses.trains import separate

Columns = dict[str, Array]
MEASURED = ("toa_s", "width_s", "frequency_hz", "bandwidth_hz", "amplitude_db", "snr_db")
NOTED = ("modulation", "clipped", "partial", "overlapped", "channel", "start", "stop", "label")
PULSE_COLUMNS = ("path", *MEASURED, *NOTED, "train")


@dataclass(frozen=True)
class Surveyed:
    """The pulses of one recording, and the number of each one's train."""

    entry: Entry
    pulses: Descriptors
    train: IntArray

    def columns(self) -> Columns:
        """`PULSE_COLUMNS`, with no more digits than a measurement can mean."""
        described = self.pulses.columns()
        columns = {name: described[name] for name in MEASURED + NOTED}
        for name in ("width_s", "bandwidth_hz", "amplitude_db", "snr_db"):
            columns[name] = columns[name].astype(np.float32)
        columns["frequency_hz"] = columns["frequency_hz"].round(3)
        columns["toa_s"] = columns["toa_s"].round(13)
        path = np.full(len(self.pulses), self.entry.name, dtype=object)
        return {"path": path, **columns, "train": self.train}


def survey(
    entries: Sequence[Entry],
    *,
    annotations: bool = False,
    advance: Advance | None = None,
    workers: int | None = 1,
) -> tuple[list[Surveyed], list[InputError]]:
    """The pulses of the recordings that can be read, and the faults of the others."""
    results = list(for_each(partial(_survey, annotations), entries, advance, workers))
    faults = [result for result in results if isinstance(result, InputError)]
    return [result for result in results if isinstance(result, Surveyed)], faults


def stack(tables: Sequence[Columns], names: Sequence[str]) -> Columns:
    """The rows of several tables, one after another."""
    if not tables:
        return {name: np.empty(0) for name in names}
    return {name: np.concatenate([table[name] for table in tables]) for name in names}


def as_written(times_s: FloatArray, dated: bool) -> Array:
    """Times as a report file holds them: ISO 8601 in UTC if `dated`, and otherwise seconds."""
    if not dated:
        return times_s.round(9).astype(object)
    moments = (datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=s) for s in times_s.tolist())
    return np.array([f"{moment:%Y-%m-%dT%H:%M:%S.%f}Z" for moment in moments], dtype=object)


def _survey(annotations: bool, entry: Entry, recording: Recording) -> Surveyed:
    parts = [part.descriptors for part in scan(recording, annotations=annotations)]
    pulses = Descriptors.concatenate(parts)
    trains = separate(pulses, recording.sample_rate_hz)
    if not annotations:
        pulses, trains, _ = resolve(recording, pulses, trains)
    return Surveyed(entry, pulses, trains.train)

"""Names the emitters in recordings: the rows that `pulseprint identify` writes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from pulseprint.files.arrays import Array
from pulseprint.files.errors import InputError
from pulseprint.identification.fingerprint.back_end.calibration import RATES
from pulseprint.identification.fingerprint.decisions import UNKNOWN
from pulseprint.identification.fingerprint.library import EmitterLibrary
from pulseprint.identification.operations.grouping import name_emitters
from pulseprint.identification.operations.listening import listen
from pulseprint.pulses.jobs import Advance, for_each, one_thread
from pulseprint.pulses.manifest import Entry
from pulseprint.pulses.recording import Recording
from pulseprint.pulses.survey import Columns, Surveyed, as_written
from pulseprint.pulses.trains import REPORT_COLUMNS, signal_report

LEADING_COLUMNS = ("path", "emitter", "probability", "pulses", "time", "bearing_deg")


@dataclass(frozen=True)
class Identified:
    """The `rows` of one recording, and its pulses, whose `train` is the position of their row."""

    rows: Columns
    surveyed: Surveyed

    def pulse_columns(self) -> Columns:
        """The table of `pulseprint pulses`, with each pulse's emitter and its probability."""
        answers = {
            name: self.rows[name][self.surveyed.train] for name in ("emitter", "probability")
        }
        return self.surveyed.columns() | answers


def row_columns(library: EmitterLibrary) -> list[str]:
    """The names of the columns of `Identified.rows`, in order."""
    likelihoods = [f"likelihood_{name}" for name in (*library.names.tolist(), UNKNOWN)]
    return [*LEADING_COLUMNS, *REPORT_COLUMNS, *likelihoods]


def identify(
    library: EmitterLibrary,
    entries: Sequence[Entry],
    *,
    false_rejection: float | None = None,
    annotations: bool = False,
    advance: Advance | None = None,
    workers: int | None = 1,
) -> tuple[list[Identified], list[InputError]]:
    """The answers for the recordings that can be read, and the faults of the others."""
    _check_rate(false_rejection)
    with one_thread():
        library.gallery  # noqa: B018  (built once, ahead of any worker)
    work = partial(_identify, library, false_rejection, annotations)
    results = list(for_each(work, entries, advance, workers))
    faults = [result for result in results if isinstance(result, InputError)]
    return [result for result in results if isinstance(result, Identified)], faults


def identify_samples(
    library: EmitterLibrary,
    samples: Array,
    sample_rate_hz: float,
    *,
    center_frequency_hz: float | None = None,
    start_time_s: float | None = None,
    bearing_deg: float | None = None,
    false_rejection: float | None = None,
    name: str = "samples",
) -> Identified:
    """As `identify`, for one channel of samples that are already in memory."""
    _check_rate(false_rejection)
    recording = Recording.from_samples(
        samples,
        sample_rate_hz,
        center_frequency_hz=center_frequency_hz,
        start_time_s=start_time_s,
        name=name,
    )
    entry = Entry(Path(name), name, bearing_deg=bearing_deg)
    with one_thread():
        return _identify(library, false_rejection, False, entry, recording)


def _check_rate(false_rejection: float | None) -> None:
    if false_rejection and not RATES[0] <= false_rejection <= RATES[-1]:
        cause = f"{false_rejection:g} is neither 0 nor from {RATES[0]:g} to {RATES[-1]:g}"
        raise InputError("false rejection", cause)


def _identify(
    library: EmitterLibrary,
    false_rejection: float | None,
    annotations: bool,
    entry: Entry,
    recording: Recording,
) -> Identified:
    heard = listen(recording, library.sample_rate_hz, annotations=annotations)
    pulses, names = heard.pulses, row_columns(library)
    if not len(pulses):
        rows = _blank_rows(names, entry, np.array([recording.captures[0].time_s or 0.0]), recording)
        return Identified(rows, Surveyed(entry, pulses, heard.trains.train))

    emitters = name_emitters(library, heard, false_rejection)
    arrivals_s = np.full(len(emitters.name), np.inf)
    np.minimum.at(arrivals_s, emitters.of_pulse, pulses.time_s)
    order = np.argsort(arrivals_s, kind="stable")
    rows = _blank_rows(names, entry, arrivals_s[order], recording)
    rows["emitter"] = emitters.name[order].astype(object)
    rows["probability"] = emitters.probability[order].round(6)
    rows["pulses"] = np.bincount(emitters.of_pulse)[order]
    for row, emitter in enumerate(order):
        own = emitters.of_pulse == emitter
        for column, value in signal_report(pulses.take(own), heard.trains.typical[own]).items():
            rows[column][row] = float(f"{value:.{12 if column.endswith('hz') else 7}g}")
    likelihoods = emitters.likelihoods[order].T
    rows |= zip(names[-len(likelihoods) :], likelihoods, strict=True)
    return Identified(rows, Surveyed(entry, pulses, np.argsort(order)[emitters.of_pulse]))


def _blank_rows(names: list[str], entry: Entry, times_s: Array, recording: Recording) -> Columns:
    count = len(times_s)
    return {name: np.full(count, np.nan) for name in names} | {
        "path": np.full(count, entry.name, dtype=object),
        "emitter": np.full(count, "", dtype=object),
        "pulses": np.zeros(count, int),
        "time": as_written(times_s, recording.dated),
        "bearing_deg": np.full(count, entry.bearing_deg, dtype=float),
    }

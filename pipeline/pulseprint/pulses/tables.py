"""The tables of a dwell: a row for each emitter, for each pulse and for each continuous signal."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from pulseprint.files.arrays import Array, FloatArray, IntArray
from pulseprint.pulses.batch import Pulses
from pulseprint.pulses.descriptors import Continuous, Descriptors
from pulseprint.pulses.dwells import Dwell
from pulseprint.pulses.manifest import Entry
from pulseprint.pulses.trains.report import signal_report

Columns = dict[str, Array]
MEASURED = ("toa_s", "width_s", "frequency_hz", "bandwidth_hz", "amplitude_db", "snr_db")
NOTED = ("modulation", "clipped", "partial", "overlapped", "channel", "start", "stop", "label")
EXAMPLES = 32
EMPTY_ROW: dict[str, object] = {
    "path": "",
    "emitter": "",
    "probability": np.nan,
    "pulses": 0,
    "time": "",
    **dict.fromkeys(("bearing_deg", "pri_low_s", "pri_high_s"), np.nan),
    **dict.fromkeys(("frequency_low_hz", "frequency_high_hz"), np.nan),
    **dict.fromkeys(("width_low_s", "width_high_s", "amplitude_db"), np.nan),
    **dict.fromkeys(("kind", "reason", "runner_up", "pri_kind"), ""),
    **dict.fromkeys(("pri_mean_s", "pri_error_s"), np.nan),
    "pri_levels_s": "",
    "scan_period_s": np.nan,
    "echoes": 0,
    "clipped": 0,
}
"""The columns of an emitter's row in order, ahead of any likelihoods."""


@dataclass(frozen=True)
class Tables:
    """`rows` has a row an emitter, or one that says there is none. `train` is each pulse's row.

    `origin_s` is the time from which a stream's `toa_s` counts, since 1970 if `dated`.
    """

    entry: Entry
    rows: Columns
    pulses: Descriptors
    train: IntArray
    continuous: Continuous
    samples: range
    origin_s: float
    dated: bool
    examples: tuple[Pulses, ...] = ()

    def with_examples(self, dwell: Dwell) -> "Tables":
        """With the strongest few cuts of each row's main train, unclipped if it has any."""
        examples = []
        for row in range(self.train.max(initial=-1) + 1):
            main = np.bincount(dwell.trains.train[self.train == row]).argmax()
            cuts, pulses = dwell.clean((self.train == row) & (dwell.trains.train == main))
            examples.append(cuts.take(np.lexsort((-pulses.snr_db, pulses.clipped))[:EXAMPLES]))
        return replace(self, examples=tuple(examples))

    def pulse_columns(self) -> Columns:
        """A row a pulse, with no more digits than a measurement can mean.

        Once emitters are named, each pulse has its emitter and the probability of that.
        """
        described = self.pulses.columns()
        columns = {name: described[name] for name in MEASURED + NOTED}
        for name in ("width_s", "bandwidth_hz", "amplitude_db", "snr_db"):
            columns[name] = columns[name].astype(np.float32)
        columns["frequency_hz"] = columns["frequency_hz"].round(3)
        columns["toa_s"] = columns["toa_s"].round(13)
        columns |= {"train": self.train, "kind": self.pulses.kind}
        if "emitter" in self.rows:
            columns |= {name: self.rows[name][self.train] for name in ("emitter", "probability")}
        return {"path": np.full(len(self.pulses), self.entry.name, dtype=object), **columns}

    def continuous_columns(self) -> Columns:
        columns = self.continuous.columns()
        for name, places in (("_hz", 0), ("_s", 9), ("_db", 1)):
            columns |= {key: x.round(places) for key, x in columns.items() if key.endswith(name)}
        return {"path": np.full(len(self.continuous), self.entry.name, dtype=object), **columns}

    def timed(self, columns: Columns) -> Columns:
        """One of a stream's tables with a `time`, since `toa_s` starts again with each run."""
        if "time" in columns:
            return columns
        elapsed_s = columns["toa_s" if "toa_s" in columns else "start_s"]
        return columns | {"time": as_written(self.origin_s + elapsed_s, self.dated)}


def tabulate(
    entry: Entry,
    dwell: Dwell,
    of_pulse: IntArray | None = None,
    answers: Mapping[str, Array] | None = None,
) -> Tables:
    """Rows in order of arrival, for the emitters `of_pulse` or, by default, the dwell's sources.

    `answers` holds more columns, an item an emitter: its name, its probability and so on.
    """
    pulses = dwell.pulses
    of_pulse = dwell.trains.source if of_pulse is None else of_pulse
    first_s = np.full(of_pulse.max(initial=-1) + 1, np.inf)
    np.minimum.at(first_s, of_pulse, pulses.time_s)
    order = np.argsort(first_s, kind="stable")
    reports = [signal_report(pulses, dwell.trains, of_pulse == emitter) for emitter in order]
    if not reports and len(dwell.continuous):
        reports = [{"kind": "continuous", "reason": f"no pulse, but {masking(dwell.continuous)}"}]
    count, answered = max(len(order), 1), answers or {}

    rows: Columns = {
        name: np.array([row.get(name, blank) for row in reports or [{}]], _type_of(blank))
        for name, blank in EMPTY_ROW.items()
        if answers is not None or name not in ("emitter", "probability")
    }
    rows["path"] = np.full(count, entry.name, dtype=object)
    rows["time"] = as_written(
        first_s[order] if len(order) else np.array([dwell.start_s]), dwell.dated
    )
    rows["bearing_deg"] = np.full(count, entry.bearing_deg, dtype=float)
    for name, column in answered.items():
        blanks = rows.get(name, np.full(count, np.nan))
        rows[name] = column[order].astype(blanks.dtype) if len(order) else blanks
        if name == "reason" and len(order):
            both = zip(blanks, rows[name], strict=True)
            rows[name] = np.array(["; ".join(filter(None, each)) for each in both], object)
    origin_s = dwell.start_s - dwell.samples.start / dwell.cuts.sample_rate_hz
    train = np.argsort(order)[of_pulse]
    return Tables(
        entry, rows, pulses, train, dwell.continuous, dwell.samples, origin_s, dwell.dated
    )


def masking(signals: Continuous) -> str:
    """In words, the band that continuous signals hide most."""
    at = np.argmax(signals.masking_db * (signals.high_hz - signals.low_hz))
    band = f"{signals.low_hz[at] / 1e6:.3f} to {signals.high_hz[at] / 1e6:.3f} MHz"
    more = f", and {len(signals) - 1} more" * (len(signals) > 1)
    return f"a continuous signal masks {band} by {signals.masking_db[at]:.0f} dB{more}"


def stack(tables: Sequence[Columns]) -> Columns:
    """The rows of one or more tables, one after another."""
    return {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}


def as_written(times_s: FloatArray, dated: bool) -> Array:
    """Times as a report file holds them: ISO 8601 in UTC if `dated`, and otherwise seconds."""
    if not dated:
        return times_s.round(9).astype(object)
    moments = np.round(times_s * 1e6).astype(np.int64).astype("datetime64[us]")
    return np.datetime_as_string(moments, timezone="UTC").astype(object)


def _type_of(blank: object) -> type:
    return object if isinstance(blank, str) else type(blank)

"""A shard from windows that are already cut, as public data sets are published."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pulseprint.experiments.emitters.array_files import Stored, open_arrays
from pulseprint.experiments.emitters.settings import (
    MOST_SAMPLES,
    RECORDED_WINDOW,
    ArraySettings,
    DatasetSettings,
)
from pulseprint.files.arrays import Array, BoolArray, ComplexArray, IntArray, TextArray
from pulseprint.files.errors import InputError
from pulseprint.files.reading import did_you_mean, quoted
from pulseprint.pulses.batch import Labels, Pulses
from pulseprint.pulses.recording import with_parts
from pulseprint.pulses.shards import Shard

BLOCK_SAMPLES = 2**22  # read at once
SHORTEST, LONGEST = 16, 65536  # windows, as `dataset.window` allows


@dataclass(frozen=True)
class _Selection:
    """The `rows` of the file to use, in order, with what is known of each."""

    rows: IntArray
    labels: Labels
    recording: IntArray
    test: BoolArray
    axis: int  # of the samples' array, along which the windows lie
    length: int


def window_of(dataset: DatasetSettings) -> int:
    """The samples that the paper's methods get. It checks an array set's labels and split."""
    if not dataset.arrays:
        return dataset.window or RECORDED_WINDOW
    with open_arrays(Path(dataset.arrays.path)) as named:
        length = _select(dataset.arrays, dataset.pulses_per_recording, named).length
    return dataset.window or length


def array_shard(dataset: DatasetSettings) -> Shard:
    """The windows of one emitter that agree in every group count as one recording.

    A pulse's `mode` gives its groups' values, as JSON.
    """
    settings = dataset.arrays
    assert settings
    with open_arrays(Path(settings.path)) as named:
        chosen = _select(settings, dataset.pulses_per_recording, named)
        windows = _read(named(settings.samples), chosen, settings)
    known = ~chosen.test
    heard = {hash(windows[row].tobytes()) for row in np.flatnonzero(known)}
    test = chosen.test.copy()  # a copy of a training window would flatter every method
    test[test] = [hash(windows[row].tobytes()) not in heard for row in np.flatnonzero(test)]
    if not test.any():
        raise InputError(settings.path, "every test window is a copy of a training window")

    def part(rows: BoolArray) -> tuple[Pulses, Labels]:
        pulses = Pulses.from_cuts(windows[rows], settings.sample_rate_hz, chosen.recording[rows])
        return pulses, chosen.labels.take(rows)

    return {"known": part(known), "test": part(test)}


def _select(settings: ArraySettings, most: int, named: Callable[[str], Stored]) -> _Selection:
    path, shape = settings.path, named(settings.samples).shape
    columns = {
        name: _label(path, name, named(name), shape)
        for name in (settings.emitter, *settings.groups)
    }
    count = len(columns[settings.emitter][1])
    for name, (_, codes) in columns.items():
        if len(codes) != count:
            cause = f"{quoted(name)} has {len(codes):,} labels, and the emitters have {count:,}"
            raise InputError(path, cause)
    axis = shape.index(count)
    length = _windows(named(settings.samples).read(axis, 0, 1), axis, settings).shape[1]

    recording = np.zeros(count, int)
    for values, codes in columns.values():
        recording = np.unique(recording * len(values) + codes, return_inverse=True)[1]
    rows, late = _spread(recording, most)
    if len(rows) * length > MOST_SAMPLES:
        cause = f"gives over {MOST_SAMPLES:,} samples: lower dataset.pulses_per_recording"
        raise InputError(path, cause)
    text = {name: values[codes[rows]] for name, (values, codes) in columns.items()}
    test, validation = _split(settings, text, late)

    _, first, recording = np.unique(recording[rows], return_index=True, return_inverse=True)
    modes = [{name: str(text[name][row]) for name in settings.groups} for row in first]
    mode = np.array([json.dumps(each, ensure_ascii=False) for each in modes])[recording]
    labels = Labels(text[settings.emitter], mode, np.ones(len(rows), bool), validation)
    return _Selection(rows, labels, recording, test, axis, length)


def _label(
    path: str, name: str, stored: Stored, samples: tuple[int, ...]
) -> tuple[TextArray, IntArray]:
    """The distinct values as text, and each window's position among them."""
    sizes = [size for size in stored.shape if size > 1]
    if len(sizes) not in (1, 2) or sizes[0] not in samples or stored.shape == samples:
        cause = f"{quoted(name)} has the shape {stored.shape}, and the samples have {samples}"
        raise InputError(path, f"{cause}; a label for each window is needed")
    values = stored.whole().squeeze()
    if values.ndim == 2:
        if not ((values == 1).sum(axis=1) == 1).all() or np.count_nonzero(values) != len(values):
            raise InputError(path, f"{quoted(name)} has several columns, and is not one-hot")
        values = values.argmax(axis=1)
    if values.dtype.kind == "f" and not np.isfinite(values).all():
        row = np.argmin(np.isfinite(values))
        raise InputError(path, f"{quoted(name)} has no value for window {row:,}")
    if values.dtype.kind == "O":
        values = np.array([_text(value) for value in values])
    distinct, codes = np.unique(values, return_inverse=True)
    return np.array([_text(value) for value in distinct.tolist()]), codes


def _text(value: object) -> str:
    """MATLAB stores the label 3 as 3.0, and pads rows of text with spaces."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return (value.decode() if isinstance(value, bytes) else str(value)).strip()


def _spread(recording: IntArray, most: int) -> tuple[IntArray, IntArray]:
    """At most `most` rows of each recording, evenly, and the quarter of it that each lies in."""
    order, sizes = np.argsort(recording, kind="stable"), np.bincount(recording)
    rank = np.empty(len(recording), int)
    rank[order] = np.arange(len(recording)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    rows = np.flatnonzero(rank * most % sizes[recording] < most)
    return rows, 4 * rank[rows] // sizes[recording[rows]]


def _split(
    settings: ArraySettings, text: Mapping[str, TextArray], quarter: IntArray
) -> tuple[BoolArray, BoolArray]:
    """Which windows test, and which validate. Where no group says, whole quarters of recordings."""

    def among(key: str, wanted: Mapping[str, tuple[str, ...]]) -> BoolArray:
        marked = np.zeros(len(quarter), bool)
        for name, values in wanted.items():
            present = np.unique(text[name]).tolist()
            for value in values:
                if value not in present:
                    hint = did_you_mean(value, present) or f"; it has {quoted(', '.join(present))}"
                    cause = f"{quoted(name)} is never {quoted(value)}, as dataset.arrays.{key} says"
                    raise InputError(settings.path, cause + hint)
            marked |= np.isin(text[name], values)
        return marked

    test = among("test", settings.test) if settings.test else quarter == 3
    validation = quarter == (3 if settings.test else 2)
    if settings.validation:
        validation = among("validation", settings.validation)
    validation &= ~test
    emitter = text[settings.emitter]
    if len(names := np.unique(emitter)) < 2:
        raise InputError(settings.path, "holds one emitter; identification needs at least two")
    if len(untrained := np.setdiff1d(names, emitter[~test & ~validation])):
        raise InputError(settings.path, f"emitter {quoted(untrained[0])} has no training window")
    if not test.any():
        raise InputError(settings.path, "has too few windows of each emitter to test on")
    return test, validation


def _read(stored: Stored, chosen: _Selection, settings: ArraySettings) -> ComplexArray:
    windows = np.empty((len(chosen.rows), chosen.length), np.complex64)
    block = chosen.rows // max(BLOCK_SAMPLES // chosen.length, 1)
    for part in np.split(np.arange(len(block)), np.flatnonzero(np.diff(block)) + 1):
        rows = chosen.rows[part]
        values = stored.read(chosen.axis, rows[0], rows[-1] + 1).take(rows - rows[0], chosen.axis)
        windows[part] = _windows(values, chosen.axis, settings)
        if not (finite := np.isfinite(windows[part]).all(axis=1)).all():
            raise InputError(settings.path, f"window {rows[finite.argmin()]:,} is not finite")
    return windows


def _windows(values: Array, axis: int, settings: ArraySettings) -> ComplexArray:
    """Shape (windows, samples), from complex numbers or from pairs of I and Q on any axis."""
    where = f"{settings.path}: {quoted(settings.samples)}"
    values = with_parts(values) if values.dtype.names else values
    if values.dtype.kind not in "iufc":
        raise InputError(where, "holds no numbers")
    values = np.moveaxis(values, axis, 0)
    each = tuple(size for size in values.shape[1:] if size > 1)
    values = values.reshape(len(values), *each)
    if values.dtype.kind != "c":
        if len(each) == 1 and settings.layout and each[0] % 2 == 0:
            values = values.reshape(
                len(values), *((2, -1) if settings.layout == "halves" else (-1, 2))
            )
        elif len(each) != 2 or 2 not in each:
            raise InputError(
                where,
                f"has real windows of shape {each}, which do not show I from Q; "
                "for rows that hold both, set dataset.arrays.layout to halves or interleaved",
            )
        i, q = np.moveaxis(values.astype(np.float32), 2 if values.shape[2] == 2 else 1, 0)
        middle = (np.iinfo(values.dtype).max / 2) * (1 + 1j) if values.dtype.kind == "u" else 0
        values = i + 1j * q - middle
    if values.ndim != 2 or not SHORTEST <= values.shape[1] <= LONGEST:
        cause = f"has windows of shape {each}; one row of {SHORTEST} to {LONGEST:,} is needed"
        raise InputError(where, cause)
    return values

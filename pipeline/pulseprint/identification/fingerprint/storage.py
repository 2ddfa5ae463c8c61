"""The library file: HDF5, versioned and checksummed. Reading it runs no code."""

import io
import json
import math
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from pydantic import BaseModel, Field, NonNegativeInt, PositiveFloat, PositiveInt, ValidationError

from pulseprint.files.arrays import Array
from pulseprint.files.atomic import atomic_path
from pulseprint.files.errors import InputError
from pulseprint.identification.controls import CONTROLS
from pulseprint.identification.fingerprint import format1
from pulseprint.identification.fingerprint.decisions import UNDECIDED
from pulseprint.identification.fingerprint.entries import MOST_ENTRIES, MOST_SAMPLES, Entry, check
from pulseprint.identification.fingerprint.library import EmitterLibrary
from pulseprint.identification.fingerprint.parameters import WorkingParameters
from pulseprint.identification.fingerprint.population import Population
from pulseprint.identification.fingerprint.profiles import (
    COLUMNS,
    MOST_MODES,
    PROFILE,
    as_features,
    check_profiles,
    from_features,
    pool,
)
from pulseprint.identification.fingerprint.settings import FingerprintSettings
from pulseprint.pulses.batch import Measurement, Pulses
from pulseprint.pulses.measurement import measure

FORMAT = b"pulseprint emitter library"
VERSION = 2
"""Raise it whenever the layout changes, or the meaning of a profile."""
MOST_INDEX_BYTES = 1 << 26
MOST_PULSES = 1_000_000  # in format 1
MOST_MODEL_NUMBERS = 1 << 18  # in one array


class _Labels(BaseModel):
    emitter: str
    recording: str
    mode: str
    validation: bool


class _Row(_Labels):
    """The last three count the entry's rows in the datasets of those names."""

    time_s: float
    parameters: WorkingParameters
    sample_rate_hz: PositiveFloat
    profiles: int = Field(ge=1, le=MOST_MODES)
    cuts: NonNegativeInt
    controls: NonNegativeInt


class _Index(BaseModel):
    settings: FingerprintSettings
    history: dict[str, Any]
    entries: list[_Row] = Field(max_length=MOST_ENTRIES)


class _Row1(_Labels):
    pulses: PositiveInt


class _Index1(BaseModel):
    sample_rate_hz: PositiveFloat
    settings: FingerprintSettings
    entries: list[_Row1] = Field(min_length=1, max_length=MOST_ENTRIES)


def write_library(library: EmitterLibrary, path: Path) -> None:
    """Replace `path` with the whole library, or leave it as it was."""
    entries = library.entries
    rows = [
        {name: getattr(entry, name) for name in (*_Labels.model_fields, "time_s", "sample_rate_hz")}
        | {"recording": entry.recording.encode(errors="replace").decode()}
        | {"parameters": asdict(entry.parameters), "profiles": len(entry.profiles)}
        | {
            "cuts": len(entry.samples),
            "controls": max(map(len, entry.controls.values()), default=0),
        }
        for entry in entries
    ]
    index = {"settings": library.settings.model_dump(), "history": library.history, "entries": rows}
    cuts = [Pulses.from_cuts([], 1.0), *(entry.samples for entry in entries)]
    measured = Measurement.concatenate([measure(pulses) for pulses in cuts]).columns()
    measured["modulation"] = measured["modulation"].astype("S8")
    arrays = {
        "index": np.frombuffer(json.dumps(index, default=np.generic.item).encode(), np.uint8),
        "profiles": as_features(
            np.concatenate([np.zeros(0, PROFILE), *(e.profiles for e in entries)])
        ),
        "samples": np.concatenate([pulses.samples for pulses in cuts]),
        "lengths": np.concatenate([pulses.lengths for pulses in cuts]),
        **{f"measurement/{name}": column for name, column in measured.items()},
        **{f"model/{name}": array for name, array in library.population.arrays().items()},
    }
    for name, control in CONTROLS.items():
        kept = [entry.controls[name] for entry in entries if entry.controls]
        arrays[f"controls/{name}"] = np.concatenate([np.zeros((0, control.size), "f4"), *kept])
    # The file is built in memory, because HDF5 crashes on closing if a chunk could not be written.
    # Its 1.10 format puts checksums on the file's own structure.
    image = io.BytesIO()
    with h5py.File(image, "w", libver=("v110", "v110")) as file:
        file.attrs.update(format=np.bytes_(FORMAT), version=VERSION)
        for name, array in arrays.items():
            file.create_dataset(name, data=array, fletcher32=array.size > 0)
    with atomic_path(Path(path)) as partial:
        partial.write_bytes(image.getbuffer())


def read_library(path: Path) -> EmitterLibrary:
    """Raises `InputError` for a file that is missing, no library, damaged or of a newer version."""
    try:
        Path(path).open("rb").close()
    except OSError as error:
        raise InputError(path, f"cannot be read: {error.strerror}") from error
    if not h5py.is_hdf5(path):
        raise InputError(path, "is not an emitter library")
    try:
        with h5py.File(path, "r", locking=False) as file:
            if not np.array_equal(file.attrs.get("format"), FORMAT):
                raise InputError(path, "is not an emitter library")
            if (version := int(file.attrs["version"])) > VERSION:
                raise InputError(
                    path,
                    f"is a library of version {version}, from a newer pulseprint; this one reads "
                    f"versions up to {VERSION}, so upgrade it",
                )
            if version < 1:
                raise ValueError(f"unknown version {version}")
            size = min(_dataset(file, "index").size, MOST_INDEX_BYTES)
            index = _array(file, "index", (size,), "u").tobytes()
            return _read(file, index) if version == VERSION else _migrate(file, index)
    except InputError:
        raise
    except (OSError, KeyError, TypeError, ValueError, RuntimeError) as error:
        cause = "its index is not valid" if isinstance(error, ValidationError) else error
        raise InputError(path, f"is a damaged emitter library: {cause}") from error


def _read(file: h5py.File, text: bytes) -> EmitterLibrary:
    index = _Index.model_validate_json(text)
    rows = index.entries
    counts = [row.profiles for row in rows]
    profiles = check_profiles(from_features(_array(file, "profiles", (sum(counts), COLUMNS))))
    entries = tuple(
        Entry(
            **row.model_dump(include={*_Labels.model_fields, "time_s"}),
            parameters=row.parameters,
            profiles=profiles[span],
            samples=replace(samples, sample_rate_hz=row.sample_rate_hz),
            controls=controls,
        )
        for row, span, samples, controls in zip(
            rows,
            _spans(counts),
            _cuts(file, [row.cuts for row in rows]),
            _controls(file, [row.controls for row in rows]),
            strict=True,
        )
    )
    check(entries)
    model = {}
    for name in _item(file, "model"):
        if (dataset := _dataset(file, f"model/{name}")).size > MOST_MODEL_NUMBERS:
            raise ValueError(f"'model/{name}' is too large")
        model[name] = _array(file, f"model/{name}", dataset.shape)
    return EmitterLibrary(entries, index.settings, Population.from_arrays(model), index.history)


def _migrate(file: h5py.File, text: bytes) -> EmitterLibrary:
    """A library of format 1, fitted anew to the features that it holds."""
    index = _Index1.model_validate_json(text)
    counts, rate_hz = [row.pulses for row in index.entries], index.sample_rate_hz
    controls = list(_controls(file, counts))
    features = _array(file, "features", (sum(counts), format1.COLUMNS))
    entries = []
    for row, span, kept in zip(index.entries, _spans(counts), controls, strict=True):
        labels = row.model_dump(exclude={"pulses"})
        if row.emitter.strip().casefold() == UNDECIDED:  # it was a name like any other
            labels["emitter"] = f"{row.emitter} (an emitter)"
        profiles = check_profiles(pool(format1.profiles_from(features[span], rate_hz)))
        labels |= {"time_s": math.nan, "parameters": WorkingParameters(), "controls": kept}
        entries.append(Entry(**labels, profiles=profiles, samples=Pulses.from_cuts([], rate_hz)))
    settings = index.settings.model_dump()
    if settings["stranger_prior"] == 0.1:  # that format's default, which suited its own verdicts
        del settings["stranger_prior"]
    return EmitterLibrary.fit(entries, FingerprintSettings(**settings))


def _cuts(file: h5py.File, counts: list[int]) -> Iterator[Pulses]:
    if (count := sum(counts)) > MOST_SAMPLES // 4:
        raise ValueError("it lists too many cuts")
    lengths = _array(file, "lengths", (count,), "i")
    if np.any(lengths < 0) or lengths.sum(dtype=float) > MOST_SAMPLES:
        raise ValueError("'lengths' are out of range")
    offsets = np.concatenate([[0], np.cumsum(lengths)])
    samples = _array(file, "samples", (int(offsets[-1]),), "c").astype(np.complex64, copy=False)
    columns = {
        name: _array(file, f"measurement/{name}", (count,), "fcS", finite=False)
        for name in Measurement.__dataclass_fields__
    }
    measured = Measurement(**columns | {"modulation": columns["modulation"].astype(str)})
    pulses = Pulses(samples, offsets, 1.0, np.zeros(count, int), measurement=measured)
    return (pulses.take(span) for span in _spans(counts))


def _controls(file: h5py.File, counts: list[int]) -> Iterator[dict[str, Array]]:
    if (count := sum(counts)) > MOST_PULSES:
        raise ValueError(f"it lists more than {MOST_PULSES:,} pulses")
    each = {n: _array(file, f"controls/{n}", (count, c.size)) for n, c in CONTROLS.items()}
    for span in _spans(counts):
        yield {name: rows[span] for name, rows in each.items() if span.stop > span.start}


def _spans(counts: list[int]) -> list[slice]:
    stops = np.cumsum(counts, dtype=int).tolist()
    return [slice(stop - count, stop) for count, stop in zip(counts, stops, strict=True)]


def _item(file: h5py.File, name: str) -> Any:
    """An item of this file: HDF5 would otherwise follow links into others."""
    item = file
    for part in name.split("/"):
        if not isinstance(item, h5py.Group) or not isinstance(
            item.get(part, getlink=True), h5py.HardLink
        ):
            raise ValueError(f"'{name}' is missing")
        item = item[part]
    return item


def _dataset(file: h5py.File, name: str) -> h5py.Dataset:
    item = _item(file, name)
    if not isinstance(item, h5py.Dataset) or item.is_virtual or item.external:
        raise ValueError(f"'{name}' is not stored in it")
    if item.compression:
        raise ValueError(f"'{name}' is compressed")
    return item


def _array(
    file: h5py.File, name: str, shape: tuple[int, ...], kinds: str = "f", finite: bool = True
) -> Array:
    """Values of a known shape and kind, checked before any is read."""
    dataset = _dataset(file, name)
    if dataset.shape != shape or dataset.dtype.kind not in kinds or dataset.dtype.itemsize > 16:
        raise ValueError(f"'{name}' should hold numbers of shape {shape}")
    array = dataset[()]
    if finite and not np.isfinite(array).all():
        raise ValueError(f"'{name}' holds values that are not finite")
    return array

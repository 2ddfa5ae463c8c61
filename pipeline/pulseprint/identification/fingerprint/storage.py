"""The library file: HDF5, versioned and checksummed. Reading it runs no code."""

import io
from pathlib import Path

import h5py
import numpy as np
from pydantic import PositiveFloat, PositiveInt, ValidationError

from pulseprint.files.arrays import Array
from pulseprint.files.atomic import atomic_path
from pulseprint.files.errors import InputError
from pulseprint.files.settings import Settings
from pulseprint.identification.controls import CONTROLS
from pulseprint.identification.fingerprint.back_end.calibration import POOL_SIZES, RATES
from pulseprint.identification.fingerprint.back_end.training import Fitted
from pulseprint.identification.fingerprint.entries import MOST_PULSES, Entry, check
from pulseprint.identification.fingerprint.front_end.features import CLUES, NAMES
from pulseprint.identification.fingerprint.library import EmitterLibrary
from pulseprint.identification.fingerprint.measurements import Measurements
from pulseprint.identification.fingerprint.settings import FingerprintSettings
from pulseprint.identification.fingerprint.validation import Validation

FORMAT = b"pulseprint emitter library"
VERSION = 1
"""Raise it whenever the layout changes, or the meaning of any feature."""
MOST_INDEX_BYTES = 1 << 26
_SCORED = len(CLUES)
MODEL_SHAPES = {
    **dict.fromkeys(("mean", "floor", "slopes", "gains"), (_SCORED,)),
    **dict.fromkeys(("between", "within", "shape"), (_SCORED, _SCORED)),
    "span": (2,),
    "weights": (len(POOL_SIZES),),
    "odds": (len(POOL_SIZES), 2),
    "limits": (len(POOL_SIZES), len(RATES)),
}


class _Row(Settings):
    emitter: str
    recording: str
    mode: str
    validation: bool
    pulses: PositiveInt


class _Index(Settings):
    sample_rate_hz: PositiveFloat
    settings: FingerprintSettings
    validation: Validation | None
    entries: list[_Row]


def write_library(library: EmitterLibrary, path: Path) -> None:
    """Replace `path` with the whole library, or leave it as it was."""
    entries = library.entries
    index = _Index(
        sample_rate_hz=library.sample_rate_hz,
        settings=library.settings,
        validation=library.validation,
        entries=[
            _Row(
                emitter=entry.emitter,
                recording=entry.recording.encode(errors="replace").decode(),
                mode=entry.mode,
                validation=entry.validation,
                pulses=len(entry),
            )
            for entry in entries
        ],
    )
    arrays = {
        "index": np.frombuffer(index.model_dump_json().encode(), np.uint8),
        "features": np.concatenate([entry.features for entry in entries]),
        **{f"controls/{c}": np.concatenate([e.controls[c] for e in entries]) for c in CONTROLS},
        **{f"model/{name}": array for name, array in library.fitted.arrays().items()},
    }
    # The file is built in memory, because HDF5 crashes on closing if a chunk could not be written.
    # Its 1.10 format puts checksums on the file's own structure.
    image = io.BytesIO()
    with h5py.File(image, "w", libver=("v110", "v110")) as file:
        file.attrs.update(format=np.bytes_(FORMAT), version=VERSION)
        for name, array in arrays.items():
            file.create_dataset(name, data=array, fletcher32=True)
    with atomic_path(Path(path)) as partial:
        partial.write_bytes(image.getbuffer())


def read_library(path: Path) -> EmitterLibrary:
    """Raises `InputError` for a file that is missing, no library, damaged or of another version."""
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
                    f"version {VERSION}, so upgrade it",
                )
            if version < VERSION:
                raise ValueError(f"unknown version {version}")
            return _read(file)
    except InputError:
        raise
    except (OSError, KeyError, TypeError, ValueError, RuntimeError) as error:
        cause = "its index is not valid" if isinstance(error, ValidationError) else error
        raise InputError(path, f"is a damaged emitter library: {cause}") from error


def _read(file: h5py.File) -> EmitterLibrary:
    size = min(_dataset(file, "index").size, MOST_INDEX_BYTES)
    index = _Index.model_validate_json(_array(file, "index", (size,)).tobytes())
    counts = [row.pulses for row in index.entries]
    if (pulses := sum(counts)) > MOST_PULSES:
        raise ValueError(f"it lists more than {MOST_PULSES:,} pulses")
    features = _array(file, "features", (pulses, 3 * len(NAMES)))
    measured = Measurements.unpack(features)
    if np.any(measured.variances <= 0) or np.any(measured.biases < 0):
        raise ValueError("'features' has variances that are not positive")
    controls = {
        name: _array(file, f"controls/{name}", (pulses, control.size))
        for name, control in CONTROLS.items()
    }
    entries = tuple(
        Entry(
            **row.model_dump(exclude={"pulses"}),
            sample_rate_hz=index.sample_rate_hz,
            features=features[stop - row.pulses : stop],
            controls={name: rows[stop - row.pulses : stop] for name, rows in controls.items()},
        )
        for row, stop in zip(index.entries, np.cumsum(counts), strict=True)
    )
    check(entries)
    model = {name: _array(file, f"model/{name}", shape) for name, shape in MODEL_SHAPES.items()}
    for name in ("between", "within", "shape"):
        np.linalg.cholesky(model[name])  # raises a ValueError unless it is a covariance
    return EmitterLibrary(entries, index.settings, Fitted.from_arrays(model), index.validation)


def _dataset(file: h5py.File, name: str) -> h5py.Dataset:
    """A dataset whose data are in this file: HDF5 would otherwise follow links into others."""
    item = file
    for part in name.split("/"):
        if not isinstance(item, h5py.Group) or not isinstance(
            item.get(part, getlink=True), h5py.HardLink
        ):
            raise ValueError(f"'{name}' is missing")
        item = item[part]
    if not isinstance(item, h5py.Dataset) or item.is_virtual or item.external:
        raise ValueError(f"'{name}' is not stored in it")
    if item.compression:
        raise ValueError(f"'{name}' is compressed")
    return item


def _array(file: h5py.File, name: str, shape: tuple[int, ...]) -> Array:
    """Numbers of a known shape, checked before any is read."""
    dataset = _dataset(file, name)
    if dataset.shape != shape or dataset.dtype.kind not in "uf":
        raise ValueError(f"'{name}' should hold numbers of shape {shape}")
    array = dataset[()]
    if not np.isfinite(array).all():
        raise ValueError(f"'{name}' holds values that are not finite")
    return array

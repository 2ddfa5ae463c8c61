"""Named arrays in HDF5, `.npz` and `.mat` files, read a stretch of rows at a time."""

import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import BadZipFile, ZipFile, is_zipfile

import h5py
import numpy as np
from numpy.lib import format as npy

from pulseprint.files.arrays import Array
from pulseprint.files.errors import InputError
from pulseprint.files.reading import did_you_mean, quoted

UNREADABLE = (OSError, ValueError, EOFError, BadZipFile, zlib.error)


class Stored(NamedTuple):
    """`read(axis, start, stop)` gives that stretch of one axis, and all of the others."""

    shape: tuple[int, ...]
    read: Callable[[int, int, int], Array]

    def whole(self) -> Array:
        return self.read(0, 0, self.shape[0])


@contextmanager
def open_arrays(path: Path) -> Iterator[Callable[[str], Stored]]:
    """Yields a function from a name to its array, with the axes in the order its writer saw."""
    try:
        with ExitStack() as resources:
            arrays, describe = _open(path, resources)

            def named(name: str) -> Stored:
                if name not in arrays:
                    hint = did_you_mean(name, arrays) or f"; it has {quoted(', '.join(arrays))}"
                    raise InputError(path, f"has no array {quoted(name)}{hint}")
                stored = describe(arrays[name])
                if not stored.shape or 0 in stored.shape:
                    raise InputError(path, f"{quoted(name)} holds no rows")
                return stored

            yield named
    except InputError:
        raise
    except UNREADABLE as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(path, f"cannot be read as HDF5, .npz or .mat: {cause}") from error


def _open(path: Path, resources: ExitStack) -> tuple[Mapping[str, Any], Callable[[Any], Stored]]:
    if resources.enter_context(path.open("rb")).read(6) == b"MATLAB":
        from pulseprint.pulses.formats.mat import open_matlab  # SciPy is slow to import

        stored = open_matlab(path, resources, squeeze=True)
        if isinstance(stored, h5py.File):
            return stored, _matlab_dataset
        return {name: np.asarray(v) for name, v in stored.items() if name[0] != "_"}, _sliceable
    if h5py.is_hdf5(path):
        return resources.enter_context(h5py.File(path, "r", locking=False)), _sliceable
    if not is_zipfile(path):
        raise ValueError("it is none of them")
    archive = resources.enter_context(ZipFile(path))
    members = {name.removesuffix(".npy"): name for name in archive.namelist()}
    return members, lambda name: _member(resources.enter_context(archive.open(name)))


def _sliceable(array: Any) -> Stored:
    def read(axis: int, start: int, stop: int) -> Array:
        return array[(slice(None),) * axis + (slice(start, stop),)]

    return Stored(getattr(array, "shape", ()), read)


def _reversed(stored: Stored) -> Stored:
    last = len(stored.shape) - 1
    return Stored(stored.shape[::-1], lambda axis, *rows: stored.read(last - axis, *rows).T)


def _matlab_dataset(dataset: Any) -> Stored:
    """HDF5 sees MATLAB's axes in reverse."""
    if dataset.attrs.get("MATLAB_class") in (b"cell", b"char"):
        raise ValueError(f"{dataset.name[1:]} is text in version 7.3; save the labels as numbers")
    return _reversed(_sliceable(dataset))


def _member(file: Any) -> Stored:
    """One `.npy` of an archive, which may be compressed: it is read forwards, never whole."""
    version = npy.read_magic(file)
    header = npy.read_array_header_1_0 if version == (1, 0) else npy.read_array_header_2_0
    shape, fortran, dtype = header(file)
    if dtype.hasobject:
        raise ValueError(f"{file.name} holds pickled objects; save it as numbers or text")
    shape, first = shape[::-1] if fortran else shape, file.tell()

    def read(axis: int, start: int, stop: int) -> Array:
        run = int(np.prod(shape[axis + 1 :])) * dtype.itemsize
        stretches = []
        for outer in range(int(np.prod(shape[:axis]))):
            file.seek(first + (outer * shape[axis] + start) * run)
            stretches.append(file.read((stop - start) * run))
        values = np.frombuffer(b"".join(stretches), dtype)
        return values.reshape(*shape[:axis], stop - start, *shape[axis + 1 :])

    return _reversed(Stored(shape, read)) if fortran else Stored(shape, read)

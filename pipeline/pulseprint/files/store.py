"""Named arrays in one HDF5 file: contiguous, checksummed, and with no pickles."""

import json
import zlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from pulseprint.files.arrays import Array
from pulseprint.files.atomic import atomic_path
from pulseprint.files.errors import InputError, damaged

FORMAT_VERSION = 1


def _checksum(array: Array) -> int:
    return zlib.crc32(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)


def write_arrays(path: Path, arrays: Mapping[str, Any], provenance: Any = None) -> None:
    """Store numbers, booleans and text. A slash in a name makes an HDF5 group."""
    # HDF5 writes through a Python file, so that a full disk is an ordinary OSError.
    with atomic_path(path) as partial, partial.open("w+b") as raw, h5py.File(raw, "w") as file:
        file.attrs.update(
            version=FORMAT_VERSION, names=json.dumps([*arrays]), provenance=json.dumps(provenance)
        )
        for name, value in arrays.items():
            array = np.asarray(value)
            if array.dtype.kind == "U":
                array = np.strings.encode(array, "utf-8")
            elif array.dtype.kind not in "biufc":
                raise TypeError(f"'{name}' must be an array of numbers or text, not {array.dtype}")
            file.create_dataset(name, data=array).attrs["crc32"] = _checksum(array)


def read_arrays(path: Path, wanted: Callable[[str], bool] = lambda _: True) -> dict[str, Array]:
    """Read the arrays whose names are `wanted`, and refuse any that has changed on disk."""
    arrays = {}
    try:
        with h5py.File(path, "r", locking=False) as file:
            if file.attrs["version"] != FORMAT_VERSION:
                raise ValueError(f"format version {file.attrs['version']}")
            for name in filter(wanted, json.loads(file.attrs["names"])):
                array = np.asarray(file[name][()], file[name].dtype)
                if _checksum(array) != file[name].attrs["crc32"]:
                    raise ValueError(f"wrong checksum in '{name}'")
                is_text = array.dtype.kind == "S"
                arrays[name] = np.strings.decode(array, "utf-8") if is_text else array
    except FileNotFoundError:
        raise InputError(path, "no such file") from None
    except (OSError, KeyError, ValueError, RuntimeError) as error:
        raise damaged(path, error) from error
    return arrays

"""MATLAB files. Version 7.3 is streamed; older ones, which end at 2 GB, are loaded whole."""

import math
import zlib
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from scipy.io.matlab import MatReadError, loadmat

from pulseprint.files.arrays import Array
from pulseprint.files.errors import InputError
from pulseprint.files.reading import quoted
from pulseprint.pulses.formats.matrix import from_matrix
from pulseprint.pulses.recording import Recording

RATE_NAMES = ("fs", "sample_rate", "samplerate", "sample_rate_hz")
SAMPLE_NAMES = ("iq", "samples", "signal", "data", "x", "y")


def load(path: Path, resources: ExitStack) -> Recording:
    transposed = h5py.is_hdf5(path)  # HDF5 sees MATLAB's columns as rows
    try:
        stored = resources.enter_context(h5py.File(path)) if transposed else loadmat(path)
    except (MatReadError, ValueError, TypeError, IndexError, OSError, zlib.error) as error:
        raise InputError(path, f"is truncated, or no MATLAB file: {error}") from error
    variables = {name.lower(): value for name, value in stored.items() if _is_numeric(value)}
    parts = _choose(path, {name: value for name, value in variables.items() if value.size > 1})

    def take(index: tuple[slice, ...]) -> Array:
        blocks = [part[index[::-1]].T if transposed else part[index] for part in parts]
        if blocks[0].dtype.names:
            blocks = [blocks[0]["real"], blocks[0]["imag"]]
        return blocks[0] + 1j * blocks[1] if len(blocks) == 2 else blocks[0]

    recording = from_matrix(path, parts[0].shape[:: -1 if transposed else 1], take)
    rates = [variables[name] for name in RATE_NAMES if name in variables]
    if rates and rates[0].size == 1 and rates[0].dtype.kind in "iuf":
        rate = float(rates[0][()].item())
        return replace(recording, sample_rate_hz=rate if 0 < rate < math.inf else math.nan)
    return recording


def _is_numeric(value: Any) -> bool:
    if isinstance(value, h5py.Dataset) and value.attrs.get("MATLAB_class") in (b"char", "char"):
        return False
    return isinstance(value, np.ndarray | h5py.Dataset) and (
        value.dtype.kind in "iuf" or _is_complex(value)
    )


def _is_complex(value: Any) -> bool:
    return value.dtype.kind == "c" or value.dtype.names == ("real", "imag")


def _choose(path: Path, arrays: dict[str, Any]) -> list[Any]:
    """The variable that holds the samples, or the pair that holds I and Q."""
    if not arrays:
        raise InputError(path, "holds no array of numbers at its top level")
    complex_names = [name for name, value in arrays.items() if _is_complex(value)]
    if not complex_names and {"i", "q"} <= set(arrays) and arrays["i"].shape == arrays["q"].shape:
        return [arrays["i"], arrays["q"]]
    candidates = complex_names or list(arrays)
    chosen = [name for name in candidates if name in SAMPLE_NAMES] or candidates
    if len(chosen) > 1 and "iq" not in chosen:
        names = ", ".join(map(quoted, chosen[:8]))
        raise InputError(path, f"holds several arrays ({names}); name the samples 'iq'")
    return [arrays["iq" if "iq" in chosen else chosen[0]]]

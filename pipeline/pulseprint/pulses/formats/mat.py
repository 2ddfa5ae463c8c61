"""MATLAB files. Version 7.3 is streamed; older ones, which end at 2 GB, are loaded whole."""

import math
import warnings
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from scipy.io.matlab import MatReadError, loadmat

from pulseprint.files.arrays import Array
from pulseprint.files.errors import InputError
from pulseprint.files.reading import quoted
from pulseprint.pulses.formats.matrix import from_matrix, is_time_axis
from pulseprint.pulses.recording import Recording, with_parts

# In lower case, without underscores. Keysight and Tektronix write Y, XDelta and InputCenter;
# Rohde & Schwarz writes Ch1_Data, Ch1_Clock_Hz and Ch1_CFrequency_Hz.
SAMPLE_NAMES = ("iq", "iqdata", "samples", "signal", "data", "x", "y", "ch1data")
PAIR_NAMES = (("i", "q"), ("re", "im"), ("real", "imag"))
TIME_NAMES = ("t", "time", "times", "timeaxis")
RATE_NAMES = ("fs", "samplerate", "sampleratehz", "samplingrate", "samprate", "ch1clockhz")
INTERVAL_NAMES = ("xdelta", "dt", "tinterval")
TUNING_NAMES = ("inputcenter", "centerfrequency", "centerfrequencyhz", "ch1cfrequencyhz", "fc")
MOST_DEPTH = 8
MOST_VARIABLES = 10_000

Name = tuple[str, ...]
"""A variable's name, then those of the fields that lead into it."""


def open_matlab(path: Path, resources: ExitStack, squeeze: bool = False) -> Any:
    """The variables by name. Version 7.3 is an HDF5 file, which sees MATLAB's columns as rows."""
    with _reading(path):
        if h5py.is_hdf5(path):
            return resources.enter_context(h5py.File(path, locking=False))
        return loadmat(path, squeeze_me=squeeze)


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (MatReadError, ValueError, TypeError, LookupError, OSError, zlib.error) as error:
        raise InputError(path, f"is truncated, or no MATLAB file: {error}") from error


def load(path: Path, resources: ExitStack) -> Recording:
    stored = open_matlab(path, resources)
    transposed = isinstance(stored, h5py.File)
    with _reading(path):
        variables = dict(islice(_numeric(stored), MOST_VARIABLES + 1))
    if len(variables) > MOST_VARIABLES:
        raise InputError(path, f"holds more arrays than the limit of {MOST_VARIABLES:,}")
    names = _choose(path, variables)
    arrays = [variables[name] for name in names]
    dtype = None if transposed else _class_of(path, names[0], arrays[0])

    def take(index: tuple[slice, ...]) -> Array:
        blocks = [with_parts(x[index[::-1]].T if transposed else x[index]) for x in arrays]
        block = blocks[0] if len(blocks) == 1 else np.concatenate(blocks, axis=-1)
        return block.astype(dtype or block.dtype, copy=False)

    recording = from_matrix(path, arrays[0].shape[:: -1 if transposed else 1], take)
    rate = _scalar(variables, RATE_NAMES, names[0])
    rate = 1 / _scalar(variables, INTERVAL_NAMES, names[0]) if math.isnan(rate) else rate
    tuning = _scalar(variables, TUNING_NAMES, names[0])
    # A frequency inside the sampled band, or beside real samples, is a carrier and no tuning.
    tuned = tuning > np.nan_to_num(rate) / 2 and recording.stored(0, 1).shape[2] == 2
    captures = [replace(each, center_frequency_hz=tuning) for each in recording.captures]
    tunings = tuple(captures) if tuned else recording.captures
    return replace(recording, sample_rate_hz=rate, captures=tunings)


def _numeric(value: Any, name: Name = ()) -> Iterator[tuple[Name, Any]]:
    """The arrays of numbers in a file, a struct or a cell array."""
    if len(name) > MOST_DEPTH:
        return
    if isinstance(value, dict | h5py.Group):
        for key in value:
            own = isinstance(value, dict) or type(value.get(key, getlink=True)) is h5py.HardLink
            if own and not key.startswith(("#", "__")):
                yield from _numeric(value[key], (*name, key))
    elif isinstance(value, h5py.Dataset):
        text = value.attrs.get("MATLAB_class") in (b"char", "char", b"logical", b"string")
        if h5py.check_dtype(ref=value.dtype):
            for at, each in enumerate(value[()].flat):
                yield from _numeric(value.file[each], _element(name, at, value.size))
        elif _is_numeric(value) and not text and "MATLAB_empty" not in value.attrs:
            yield name, value
    elif isinstance(value, np.ndarray) and value.dtype.hasobject:
        for at, each in enumerate(value.flat):
            fields = {key: each[key] for key in value.dtype.names} if value.dtype.names else each
            yield from _numeric(fields, _element(name, at, value.size))
    elif isinstance(value, np.ndarray) and _is_numeric(value):
        yield name, value


def _element(name: Name, at: int, count: int) -> Name:
    return name if count == 1 else (*name[:-1], f"{name[-1]}({at + 1})")


def _is_numeric(value: Any) -> bool:
    return value.dtype.kind in "iuf" or _is_complex(value)


def _is_complex(value: Any) -> bool:
    return value.dtype.kind == "c" or value.dtype.names == ("real", "imag")


def _word(name: Name) -> str:
    return name[-1].lower().replace("_", "")


def _choose(path: Path, variables: dict[Name, Any]) -> list[Name]:
    """The variable that holds the samples, or the pair that holds I and Q."""
    arrays = {name: x for name, x in variables.items() if x.size > 1 and not _is_time(name, x)}
    if not arrays:
        raise InputError(path, "holds no array of numbers that could be samples")
    candidates = [[name] for name, value in arrays.items() if _is_complex(value)]
    if not candidates:
        placed = {(name[:-1], _word(name), value.shape): name for name, value in arrays.items()}
        candidates = [
            [name, placed[parent, second, shape]]
            for (parent, word, shape), name in placed.items()
            for first, second in PAIR_NAMES
            if word == first and (parent, second, shape) in placed
        ]
    candidates = candidates or [[name] for name in arrays]
    for words in (SAMPLE_NAMES, SAMPLE_NAMES[:1]):
        candidates = [each for each in candidates if _word(each[0]) in words] or candidates
    if len(candidates) > 1:
        names = ", ".join(quoted(".".join(each[0])) for each in candidates[:8])
        raise InputError(path, f"holds several arrays ({names}); save the samples as one, 'iq'")
    return candidates[0]


def _is_time(name: Name, value: Any) -> bool:
    if _is_complex(value):
        return False
    if _word(name) in TIME_NAMES:
        return True
    return max(value.shape) == value.size and is_time_axis(
        value.size, lambda which: value[tuple(which if n > 1 else 0 for n in value.shape)]
    )


def _class_of(path: Path, name: Name, value: Array) -> np.dtype | None:
    """The type that MATLAB gives whole numbers, which decides their full scale.

    The file may hold doubles as bytes, and SciPy reads complex integers as floats. Asked for
    MATLAB's types, it drops every imaginary part, so that takes a second reading.
    """
    if np.any(with_parts(value.flat[:: value.size // 4096 + 1]) % 1):
        return None
    with warnings.catch_warnings(action="ignore"):
        typed = dict(_numeric(loadmat(path, mat_dtype=True, variable_names=name[:1])))
    return typed[name].real.dtype if name in typed else None


def _scalar(variables: dict[Name, Any], words: tuple[str, ...], samples: Name) -> float:
    """A positive number under one of `words`, as near to the samples as any; or NaN."""
    found = [
        (name[:-1] != samples[: len(name) - 1], -len(name), words.index(_word(name)), x[()].item())
        for name, x in variables.items()
        if x.size == 1 and x.dtype.kind in "iuf" and _word(name) in words
    ]
    value = float(min(found)[-1]) if found else math.nan
    return value if 0 < value < math.inf else math.nan

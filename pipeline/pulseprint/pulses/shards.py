"""Shards: the labelled pulses of one case and SNR, or of one manifest, in an HDF5 file."""

from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from pulseprint.files.store import read_arrays, write_arrays
from pulseprint.pulses.batch import Labels, Measurement, Pulses

Part = Literal["known", "test"]
"""`known` holds the training and validation pulses."""
PARTS: tuple[Part, ...] = ("known", "test")
MOST_JOINED_BYTES = 2**29
Shard = Mapping[Part, tuple[Pulses, Labels]]


def write_shard(path: Path, shard: Shard, provenance: Any = None) -> None:
    """Each part is a group, with one contiguous array for each field of `Pulses` and `Labels`.

    The pulses' `measurement`, if they carry one, is a group within it.
    """
    arrays = {
        f"{part}/{name}": value
        for part, (pulses, labels) in shard.items()
        for name, value in (vars(pulses) | vars(labels)).items()
        if value is not None
    }
    for part in shard:
        if (measurement := arrays.pop(f"{part}/measurement", None)) is not None:
            arrays |= {f"{part}/measurement/{k}": v for k, v in measurement.columns().items()}
    write_arrays(path, arrays, provenance)


def load_shard(path: str | Path, part: Part = "known") -> tuple[Pulses, Labels]:
    """The `known` or the `test` pulses of a shard, with their labels."""
    if part not in PARTS:
        raise ValueError(f"part must be one of {PARTS}, not {part!r}")
    stored = read_arrays(Path(path), lambda name: name.startswith(f"{part}/"))
    arrays = {name.partition("/")[2]: array for name, array in stored.items()}
    measured = [arrays.get(f"measurement/{field.name}") for field in fields(Measurement)]
    columns = [column for column in measured if column is not None]
    pulses = Pulses(
        arrays["samples"],
        arrays["offsets"],
        float(arrays["sample_rate_hz"]),
        arrays["recording"],
        arrays.get("features"),
        Measurement(*columns) if len(columns) == len(measured) else None,
    )
    return pulses, Labels(*(arrays[field.name] for field in fields(Labels)))


def load_known(paths: Sequence[Path]) -> tuple[Pulses, Labels]:
    """The `known` pulses of several shards.

    Beyond a cell's own two shards, each is thinned evenly so that together they fit in
    `MOST_JOINED_BYTES`. Memory then does not grow with the number of shards.
    """
    parts = []
    for path in paths:
        pulses, labels = load_shard(path)
        size = (pulses.samples if pulses.features is None else pulses.features).nbytes
        if len(paths) > 2 and (stride := -(-size * len(paths) // MOST_JOINED_BYTES)) > 1:
            every = np.arange(0, len(pulses), stride)
            pulses, labels = pulses.take(every), labels.take(every)
        parts.append((pulses, labels))
    if len(parts) == 1:
        return parts[0]
    return Pulses.concatenate([p for p, _ in parts]), Labels.concatenate([lab for _, lab in parts])


def standing_alone(pulses: Pulses) -> Pulses:
    """Test pulses each get a recording id of their own, since a shared id gives the label away."""
    return replace(pulses, recording=-1 - np.arange(len(pulses)))


def described(pulses: Pulses, features: Any) -> Pulses:
    """The same pulses with `features` in place of their samples."""
    features = np.asarray(features)
    if features.shape[:1] != (len(pulses),):
        raise ValueError(f"expected a row for each of {len(pulses)} pulses, got {features.shape}")
    offsets = np.zeros(len(pulses) + 1, np.int64)
    samples = np.empty(0, np.complex64)
    return Pulses(samples, offsets, pulses.sample_rate_hz, pulses.recording, features)

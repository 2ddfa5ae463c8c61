"""Detection against its floor: reading a cached cf32 file in blocks, and taking its power."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.harness import Case
from pulseprint.files.arrays import IntArray
from pulseprint.pulses.detection import detect
from pulseprint.pulses.manifest import Entry
from pulseprint.pulses.reading import open_recording
from pulseprint.simulation.randomness import complex_noise, generator

FLOOR_BLOCK = 1 << 18
WIDTH, INTERVAL, AMPLITUDE = 100, 10_000, 10.0  # 1% duty at 20 dB


def cases() -> Iterator[Case]:
    for exponent in (22, 26):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "pulses.cf32"
            starts = _write(path, 1 << exponent)
            yield Case(
                "detect",
                f"2^{exponent} samples",
                "floor: np.fromfile and power",
                partial(_detect, path),
                partial(_read_power, path),
                partial(_check, starts, 1 << exponent),
            )


def _write(path: Path, length: int) -> IntArray:
    rng = generator(0, "detect")
    starts = np.arange(INTERVAL // 2, length - WIDTH, INTERVAL)
    samples = complex_noise(rng, (length,), 1.0)
    samples[starts[:, None] + np.arange(WIDTH)] += AMPLITUDE * np.exp(0.7j * np.arange(WIDTH))
    samples.tofile(path)
    return starts


def _detect(path: Path) -> IntArray:
    with open_recording(Entry(path, path.name, sample_rate_hz=1e8)) as recording:
        blocks = detect(recording, recording.captures[0])
        return np.concatenate([block.first + block.starts[block.own] for block in blocks])


def _read_power(path: Path) -> int:
    count = 0
    with path.open("rb") as file:
        while len(block := np.fromfile(file, np.complex64, FLOOR_BLOCK)):
            count += len(block.real**2 + block.imag**2)
    return count


def _check(starts: IntArray, length: int, found: IntArray, read: int) -> None:
    np.testing.assert_equal(read, length)
    np.testing.assert_allclose(found, starts, atol=2)

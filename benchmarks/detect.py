"""`pulseprint pulses`, less its start-up, against its floor: one 64-point FFT of the same file."""

import io
import tempfile
from collections.abc import Callable, Iterator
from contextlib import redirect_stderr, redirect_stdout
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.harness import Case
from pulseprint.cli.main import app
from pulseprint.files.arrays import Array, ComplexArray, IntArray
from pulseprint.simulation.randomness import complex_noise, generator

RATE_HZ, MHZ = 56e6, 1e6
PIECE, PIECES = 1 << 21, 16  # the file repeats one piece
FLOOR_BLOCK, FLOOR_BINS = 1 << 16, 64
NOISE_STEPS = 100

# Width and interval in microseconds, carrier and sweep in MHz, and SNR in dB.
Radar = tuple[float, float, float, float, float]
BANDS: dict[str, list[Radar]] = {
    "a quiet band": [],
    "three sparse radars, a carrier and a wide interferer": [
        (0.8, 1110, -8, 0, 30),
        (2, 497, -20, 0, 25),
        (20, 903, 0, 4, 25),
    ],
    "one train at 25% duty": [(10, 40, 6, 5, 25)],
    "five colliding trains": [
        (5, 53, -20, 0, 25),
        (8, 79, -10, 2, 28),
        (10, 101, 0.5, 0, 22),
        (12, 127, 10, -2, 25),
        (20, 191, 20, 0, 28),
    ],
}


def cases() -> Iterator[Case]:
    for name, radars in BANDS.items():
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "band.cs16"
            starts = write_band(path, radars, interferers="interferer" in name)
            ours: Callable[[], Path] = partial(_command, path)
            ours()
            peer = "floor: read, 64-point FFT and power"
            yield Case("detect", name, peer, ours, partial(_floor, path), partial(_check, starts))


def write_band(path: Path, radars: list[Radar], *, interferers: bool) -> IntArray:
    """Write the file, and give the start of each pulse."""
    rng = generator(0, "detect")
    samples, starts = complex_noise(rng, (PIECE,), 1.0), [np.empty(0, int)]
    for width_us, interval_us, carrier_mhz, sweep_mhz, snr_db in radars:
        time_us = np.arange(-width_us / 2, width_us / 2, MHZ / RATE_HZ)
        cycles = carrier_mhz * time_us + sweep_mhz / (2 * width_us) * time_us**2
        interval = interval_us * RATE_HZ / MHZ
        own = np.arange(interval * rng.uniform(0.1, 0.5), PIECE - interval, interval).astype(int)
        turned = np.exp(2j * np.pi * (cycles + rng.random((len(own), 1))))
        samples[own[:, None] + np.arange(len(time_us))] += 10 ** (snr_db / 20) * turned
        starts.append(own)
    if interferers:
        samples += _interferers(rng)
    piece = np.rint(NOISE_STEPS * samples.view(np.float32)).astype("<i2")
    path.write_bytes(piece.tobytes() * PIECES)
    return np.sort((np.concatenate(starts) + PIECE * np.arange(PIECES)[:, None]).ravel())


def _interferers(rng: np.random.Generator) -> ComplexArray:
    """A carrier of 30 dB at 24.5 MHz, and 20 dB of noise from 8 to 17 MHz."""
    frequency_mhz = np.fft.fftfreq(PIECE, MHZ / RATE_HZ)
    wide = np.fft.ifft(complex_noise(rng, (PIECE,), 1.0) * (np.abs(frequency_mhz - 12.5) < 4.5))
    return 10 * wide / wide.std() + 10**1.5 * np.exp(2j * np.pi * 7 / 16 * np.arange(PIECE))


def _command(path: Path) -> Path:
    output = path.with_suffix(".csv")
    arguments = ["pulses", str(path), "--sample-rate", str(RATE_HZ), "-o", str(output)]
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
        app([*arguments, "--workers", "1"], standalone_mode=False)
    return output


def _floor(path: Path) -> int:
    count = 0
    with path.open("rb") as file:
        while len(block := np.fromfile(file, "<i2", 2 * FLOOR_BLOCK)):
            frames: Array = block.astype(np.float32).view(np.complex64).reshape(-1, FLOOR_BINS)
            np.fft.fft(frames, norm="ortho", out=frames)
            count += (frames.real**2 + frames.imag**2).size
    return count


def _check(starts: IntArray, output: Path, read: int) -> None:
    """At least 98% of the pulses sent are found within 8 samples, and hardly any others."""
    import pandas as pd

    np.testing.assert_equal(read, PIECE * PIECES)
    found = np.sort(pd.read_csv(output)["start"].to_numpy(int))
    near = np.searchsorted(found, starts + 8, "right") > np.searchsorted(found, starts - 8)
    wrong = max(int(np.sum(~near)), len(found) - len(starts))
    np.testing.assert_array_less(wrong, 0.02 * len(starts) + 1)

"""Pulse trains whose every parameter is known."""

import numpy as np

from pulseprint.pulses.extraction import extract
from pulseprint.pulses.recording import Recording
from pulseprint.simulation.randomness import complex_noise

RATE = 1e6


def noise(length, seed=0):
    return complex_noise(np.random.default_rng(seed), (length,), 1.0)


def chirp(width, frequency=0.11, sweep=0.0):
    time = np.arange(width) - (width - 1) / 2
    return np.exp(2j * np.pi * (frequency * time + sweep / (2 * width) * time**2))


def train(length, starts, shape, snr_db):
    """Noiseless copies of `shape` with random phases, at `snr_db` over unit power."""
    samples = np.zeros(length, np.complex64)
    phases = np.exp(2j * np.pi * np.random.default_rng(1).random(len(starts)))
    gains = 10 ** (np.resize(snr_db, len(starts)) / 20) * phases / np.std(np.append(shape, -shape))
    for start, gain in zip(starts, gains, strict=True):
        samples[start : start + len(shape)] += gain * shape
    return samples


def spaced(length, width, duty):
    period = width / duty
    return np.arange((period - width) / 2, length - width - 2, period).astype(int)


def described(samples, **keywords):
    return extract(Recording.from_samples(samples, RATE, **keywords)).descriptors


def assert_found(pulses, starts, width, tolerance):
    assert len(pulses) == len(starts)
    np.testing.assert_allclose(pulses.start, starts, atol=tolerance)
    np.testing.assert_allclose(pulses.stop, np.add(starts, width), atol=tolerance)

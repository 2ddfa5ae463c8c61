"""Random streams named by what they generate, and receiver noise."""

import hashlib

import numpy as np

from pulseprint.files.arrays import ComplexArray


def generator(seed: int, *identity: str | int | float) -> np.random.Generator:
    """A stream that depends on `seed` and on what it is for, never on order or worker."""
    name = repr([part if isinstance(part, str) else float(part) for part in identity])
    entropy = int.from_bytes(hashlib.sha256(name.encode()).digest()[:16], "little")
    return np.random.Generator(np.random.SFC64([seed, entropy]))


def complex_noise(rng: np.random.Generator, shape: tuple[int, ...], power: float) -> ComplexArray:
    """Circular white Gaussian noise as complex64, with E|n|² = `power`."""
    noise = rng.standard_normal((*shape, 2), dtype=np.float32)
    noise *= np.float32(np.sqrt(power / 2))
    return noise.view(np.complex64)[..., 0]

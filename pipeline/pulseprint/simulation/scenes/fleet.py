"""Targets drawn from a class library, and what an ESM sensor can say of them at each level."""

from dataclasses import dataclass

import numpy as np

from pulseprint.files.arrays import Array, FloatArray, IntArray
from pulseprint.simulation.scenes.paths import Paths, manoeuvring


@dataclass(frozen=True)
class Kind:
    """A class of target: the mean and spread of its speed and length, and its Rayleigh scale."""

    speed: tuple[float, float]
    length: tuple[float, float]
    amplitude: float
    category: str
    turn_rate_deg_s: float = 3.0

    def entry(self) -> dict[str, object]:
        """The class as a library describes it."""
        return {
            "speed": {"normal": list(self.speed)},
            "length": {"normal": list(self.length)},
            "amplitude": {"rayleigh": self.amplitude},
            "category": self.category,
        }


@dataclass(frozen=True)
class Fleet:
    """Each target's path, its index among `kinds`, and its true length."""

    kinds: dict[str, Kind]
    paths: Paths
    kind: IntArray
    length: FloatArray

    def amplitudes(self, rng: np.random.Generator, targets: IntArray) -> FloatArray:
        """Signal level: a Rayleigh amplitude for each intercept of `targets`."""
        scales = np.array([kind.amplitude for kind in self.kinds.values()])
        return rng.rayleigh(scales[self.kind[targets]])

    def lengths(self, rng: np.random.Generator, targets: IntArray, noise_m: float) -> FloatArray:
        """Attribute level: a measured length for each intercept."""
        return rng.normal(self.length[targets], noise_m)

    def opinions(self, rng: np.random.Generator, accuracy: float) -> Array:
        """Declaration level: the class that a sensor takes each target for, and keeps to."""
        count = len(self.kinds)
        slip = rng.integers(1, count, len(self.kind)) * (rng.random(len(self.kind)) >= accuracy)
        return np.array(list(self.kinds), dtype=object)[(self.kind + slip) % count]


def draw_fleet(
    rng: np.random.Generator, kinds: dict[str, Kind], count: int, radius_m: float, duration_s: float
) -> Fleet:
    """Targets of random kinds and courses, which start anywhere within `radius_m` of the origin."""
    kind = rng.integers(len(kinds), size=count)
    drawn = [list(kinds.values())[index] for index in kind]
    speeds = np.abs([rng.normal(*each.speed) for each in drawn])
    lengths = np.array([rng.normal(*each.length) for each in drawn])
    side, courses = rng.uniform(0, 2 * np.pi, (2, count))
    starts = radius_m * np.sqrt(rng.random((count, 1))) * np.c_[np.sin(side), np.cos(side)]
    rates = np.array([each.turn_rate_deg_s for each in drawn])
    return Fleet(kinds, manoeuvring(rng, starts, courses, speeds, duration_s, rates), kind, lengths)

"""What every kind of transmitter provides, and how a production line scatters its units."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self, TypeVar

import numpy as np

from pulseprint.files.arrays import ComplexArray, FloatArray
from pulseprint.simulation.field.modes import Mode
from pulseprint.simulation.randomness import generator

ACCEPTANCE_SIGMAS = 3.0


@dataclass(frozen=True)
class Transmitter(ABC):
    """One unit, with its feed line and the crystal that times its pulses.

    `tolerances` are standard deviations between units; for a complex value, of each of its parts.
    """

    tolerances: ClassVar[dict[str, float]]

    name: str = "nominal"
    echo: complex = 0j
    echo_delay_s: float = 80e-9
    clock_ppm: float = 0.0  # by which its intervals are long

    @abstractmethod
    def transmit(self, mode: Mode, time_s: FloatArray) -> ComplexArray:
        """One pulse about its own carrier, from a trigger at time zero."""

    @abstractmethod
    def keyed_s(self, mode: Mode) -> tuple[float, float]:
        """The times outside which nothing is sent."""

    def edges_s(self, mode: Mode) -> tuple[float, float]:
        """The times of the half-amplitude edges."""
        return 0.0, mode.width_s

    def offset_hz(self, mode: Mode) -> float:
        """The carrier, from the centre of the radar's band."""
        return mode.frequency_hz

    def fired(self, rng: np.random.Generator) -> Self:
        """The unit as it is for one pulse: itself, if all its pulses are alike."""
        return self


Unit = TypeVar("Unit", bound=Transmitter)


def perturb(unit: Unit, share: float, rng: np.random.Generator) -> Unit:
    """Move every parameter by a normal step of `share` times its tolerance, cut at three sigma.

    A share of 1 makes a new unit from the design. A small one is drift between recordings.
    """
    steps = rng.standard_normal((len(unit.tolerances), 2))
    steps = steps.clip(-ACCEPTANCE_SIGMAS, ACCEPTANCE_SIGMAS)
    moved: dict[str, Any] = {}
    for (name, sigma), (real, imag) in zip(unit.tolerances.items(), steps.tolist(), strict=True):
        value = getattr(unit, name)
        step = complex(real, imag) if isinstance(value, complex) else real
        moved[name] = value + share * sigma * step
    return replace(unit, **moved)


def produce(design: Unit, seed: int, count: int, prefix: str) -> list[Unit]:
    """Units `<prefix>01`, `<prefix>02` and so on. Each depends on `seed` and its name alone."""
    names = [f"{prefix}{number:02}" for number in range(1, count + 1)]
    return [
        perturb(replace(design, name=name), 1.0, generator(seed, "emitter", name)) for name in names
    ]

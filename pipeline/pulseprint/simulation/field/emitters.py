"""Units of one production line, and how each drifts."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pulseprint.simulation.randomness import generator

ACCEPTANCE_SIGMAS = 3.0


@dataclass(frozen=True)
class Emitter:
    """One transmitter. The defaults are the design values of an X-band solid-state radar."""

    name: str = "nominal"
    iq_gain_db: float = 0.0
    iq_skew_deg: float = 0.0
    leakage: complex = 0j
    rise_s: float = 100e-9
    fall_s: float = 150e-9
    ringing_depth: float = 0.15
    ringing_hz: float = 4e6
    ringing_decay_s: float = 300e-9
    backoff_db: float = 1.2  # input below saturation: the design sits at 1 dB of compression
    am_pm_deg: float = 25.0
    droop_db_per_us: float = 0.1
    thermal_deg: float = 10.0
    thermal_s: float = 1.5e-6
    echo: complex = 0j
    echo_delay_s: float = 80e-9


TOLERANCES = {
    "iq_gain_db": 0.1,
    "iq_skew_deg": 0.7,
    "leakage": 0.005,
    "rise_s": 12e-9,
    "fall_s": 18e-9,
    "ringing_depth": 0.04,
    "ringing_hz": 0.4e6,
    "ringing_decay_s": 45e-9,
    "backoff_db": 0.3,
    "am_pm_deg": 5.0,
    "droop_db_per_us": 0.025,
    "thermal_deg": 2.0,
    "thermal_s": 0.2e-6,
    "echo": 0.005,
    "echo_delay_s": 4e-9,
}
"""Standard deviations between units; for a complex value, of each of its two parts."""


def perturb(emitter: Emitter, share: float, rng: np.random.Generator) -> Emitter:
    """Move every parameter by a normal step of `share` times its tolerance, cut at three sigma.

    A share of 1 makes a new unit from the design. A small one is drift between recordings.
    """
    steps = rng.standard_normal((len(TOLERANCES), 2)).clip(-ACCEPTANCE_SIGMAS, ACCEPTANCE_SIGMAS)
    moved: dict[str, Any] = {}
    for (name, tolerance), (real, imag) in zip(TOLERANCES.items(), steps.tolist(), strict=True):
        value = getattr(emitter, name)
        step = complex(real, imag) if isinstance(value, complex) else real
        moved[name] = value + share * tolerance * step
    return replace(emitter, **moved)


def draw_emitters(seed: int, count: int, prefix: str = "radar") -> list[Emitter]:
    """Units `radar01`, `radar02` and so on. Each depends on `seed` and its own name alone."""
    names = [f"{prefix}{number:02}" for number in range(1, count + 1)]
    return [perturb(Emitter(name), 1.0, generator(seed, "emitter", name)) for name in names]

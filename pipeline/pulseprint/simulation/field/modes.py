"""Working parameters: everything that a radar's operator can change."""

from dataclasses import dataclass

import numpy as np

from pulseprint.files.arrays import FloatArray


@dataclass(frozen=True)
class Mode:
    """A waveform and its timing.

    `frequency_hz` counts from the centre of the radar's band, and `drive_db` from the amplifier's
    design drive. Several `intervals_s` make a stagger. `jitter` moves each interval uniformly by up
    to that share of itself.
    """

    name: str
    width_s: float
    bandwidth_hz: float
    frequency_hz: float = 0.0
    intervals_s: tuple[float, ...] = (240e-6,)
    jitter: float = 0.0
    waveform: str = "lfm_up"
    drive_db: float = 0.0

    def arrivals_s(self, count: int, rng: np.random.Generator) -> FloatArray:
        """The leading edges of a train that is joined at a random point of its pattern."""
        pattern = np.roll(self.intervals_s, rng.integers(len(self.intervals_s)))
        intervals_s = np.resize(pattern, count) * (1 + self.jitter * rng.uniform(-1, 1, count))
        return np.cumsum(intervals_s) - rng.uniform() * intervals_s[0]


CONSTANT = Mode("constant", 4e-6, 10e6, 0.0, (240e-6,))
ENROLMENT_MODES = (
    CONSTANT,
    Mode("short", 3e-6, 14e6, 2e6, (165e-6, 195e-6, 216e-6)),
    Mode("narrow", 5e-6, 8e6, -2e6, (270e-6,), jitter=0.1),
    Mode("long", 6e-6, 12e6, 1e6, (330e-6,)),
)
UNHEARD_MODES = (
    Mode("between", 4.5e-6, 11e6, -1e6, (223e-6,)),
    Mode("longer", 7.5e-6, 16e6, 3e6, (291e-6, 339e-6)),
    Mode("shorter", 2.5e-6, 18e6, -3e6, (179e-6,), jitter=0.1),
)
"""One mode inside the enrolled range, and two beyond it in frequency, width and bandwidth."""

MARINE_MODES = tuple(
    Mode(name, width_s, 1 / width_s, 0.0, intervals_s, waveform="plain")
    for name, width_s, intervals_s in (
        ("short_pulse", 80e-9, (330e-6,)),
        ("medium_pulse", 300e-9, (480e-6, 500e-6, 520e-6)),
        ("long_pulse", 800e-9, (1000e-6,)),
    )
)
"""A navigation radar's three pulse lengths, which follow the range scale on its display."""


def draw_mode(rng: np.random.Generator) -> Mode:
    """Rising linear FM anywhere in the span of `UNHEARD_MODES`: fixed, staggered or jittered."""
    width_s, bandwidth_hz, frequency_hz, interval_s = rng.uniform(
        (2.5e-6, 8e6, -3e6, 180e-6), (7.5e-6, 18e6, 3e6, 320e-6)
    ).tolist()
    stagger, jitter = (((1.0,), 0.0), ((0.92, 1.08), 0.0), ((1.0,), 0.1))[rng.integers(3)]
    intervals_s = tuple(interval_s * step for step in stagger)
    return Mode("drawn", width_s, bandwidth_hz, frequency_hz, intervals_s, jitter)

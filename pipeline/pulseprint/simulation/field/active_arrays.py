"""A chirped active array: a direct digital synthesiser, and banks of GaN modules that add in space.

No method is developed on this family: it is kept for the study `transfer`. Each bank switches at
its own moment and has its own phase, and charge traps hold back part of the gain after switching.
"""

from dataclasses import dataclass, replace

import numpy as np

from pulseprint.files.arrays import ComplexArray, FloatArray
from pulseprint.simulation.field.modes import Mode
from pulseprint.simulation.field.transmitters import Transmitter, perturb, produce
from pulseprint.simulation.field.waveforms import WAVEFORMS
from pulseprint.simulation.randomness import generator

LONGEST_LAG_S = 100e-9
REACH_S = 300e-9  # of an edge, either way
BANKS = np.array([-1.5, -0.5, 0.5, 1.5])  # along the aperture
TOLERANCES = {
    "switch_s": 4e-9,
    "stagger_s": 7e-9,
    "release_s": 10e-9,
    "squint_deg": 10.0,
    "taper": 0.08,
    "trapped": 0.04,
    "trap_deg": 4.0,
    "trap_s": 70e-9,
    "sag_per_us": 0.006,
    "regulator_s": 0.3e-6,
    "heating_deg": 2.0,
    "echo": 0.01,
    "echo_delay_s": 1e-9,
    "clock_ppm": 20.0,
}


@dataclass(frozen=True)
class ActiveArray(Transmitter):
    """Its modules are saturated, so that the drive has no effect."""

    tolerances = TOLERANCES

    echo_delay_s: float = 20e-9
    switch_s: float = 35e-9  # the scale of each bank's tanh edges
    stagger_s: float = 30e-9  # from bank to bank as they come on, which spares the supply
    release_s: float = 15e-9  # and as they go off
    squint_deg: float = 0.0  # from bank to bank, towards the receiver
    taper: float = 0.0  # of the gain, from bank to bank
    trapped: float = 0.12  # the share of the gain that comes late
    trap_deg: float = 8.0
    trap_s: float = 450e-9
    sag_per_us: float = 0.02  # of the drain supply, until its regulator answers
    regulator_s: float = 2.5e-6
    heating_deg: float = 6.0  # after 1 µs; heat diffuses as the root of time
    gate_lag_s: float = 0.0

    def keyed_s(self, mode: Mode) -> tuple[float, float]:
        return -REACH_S, mode.width_s + REACH_S

    def transmit(self, mode: Mode, time_s: FloatArray) -> ComplexArray:
        centred_s = time_s - mode.width_s / 2 + self.gate_lag_s
        signal = WAVEFORMS[mode.waveform](centred_s, mode.width_s, mode.bandwidth_hz)
        on = np.tanh((time_s[:, None] - BANKS * self.stagger_s) / self.switch_s)
        off = np.tanh((time_s[:, None] - mode.width_s - BANKS * self.release_s) / self.switch_s)
        weights = (1 + self.taper * BANKS) * np.exp(1j * np.radians(self.squint_deg) * BANKS)

        since_s = np.maximum(time_s, 0)
        held = np.exp(-since_s / self.trap_s)
        sag = self.sag_per_us * 1e6 * since_s * np.exp(-since_s / self.regulator_s)
        phase_deg = self.trap_deg * held + self.heating_deg * np.sqrt(since_s * 1e6)
        gain = (1 - self.trapped * held) * (1 - sag) * np.exp(1j * np.radians(phase_deg))
        return signal * gain * ((on - off) @ weights) / (2 * len(BANKS))


def draw_arrays(seed: int, count: int, prefix: str = "array", model: str = "") -> list[ActiveArray]:
    """Units `array01`, `array02` and so on. `seed` and `model` draw their design."""
    rng = generator(seed, "design", model)
    design = perturb(ActiveArray(), 1.0, rng)
    design = replace(design, gate_lag_s=LONGEST_LAG_S * rng.uniform(-1, 1))
    return produce(design, seed, count, prefix)

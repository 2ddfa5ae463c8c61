"""A marine radar's magnetron: an oscillator that a high-voltage pulse switches on.

It sends no waveform. Its envelope and its frequency both follow the anode current, which is the
small excess of the modulator's voltage over the Hartree threshold, so that the modulator's least
flaws are magnified. See Collins (ed.), Microwave Magnetrons, 1948, chapters 7 and 8.
"""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Self

import numpy as np
from scipy.special import exprel

from pulseprint.files.arrays import ComplexArray, FloatArray
from pulseprint.simulation.field import impairments
from pulseprint.simulation.field.modes import Mode
from pulseprint.simulation.field.transmitters import Transmitter, perturb, produce
from pulseprint.simulation.randomness import generator

STEP_S = 1e-9
START_UP_S = 70e-9  # by which the modulator's pulse is longer than the mode's
RING_DOWN_S = 100e-9
SUPPLY_RIPPLE = 5e-4  # of the voltage, from pulse to pulse
MODEL_SPREAD = 1.5  # between the designs of two models, in tolerances
REFERENCE_DUTY = 1e-3
TOLERANCES = {
    "edge_hz": 0.6e6,
    "damping": 0.025,
    "ringing_depth": 0.0015,
    "ringing_hz": 1e6,
    "ringing_decay_s": 30e-9,
    "droop_per_us": 0.003,
    "fall_s": 12e-9,
    "timer": 0.02,
    "hartree": 0.008,
    "cavity_s": 0.15e-9,
    "pushing_hz": 0.5e6,
    "chirp_hz_per_us": 0.06e6,
    "heating_hz": 0.4e6,
    "detuning_hz": 8e6,
    "echo": 0.015,
    "echo_delay_s": 2e-9,
    "clock_ppm": 20.0,
}


@dataclass(frozen=True)
class Magnetron(Transmitter):
    """The defaults suit an X-band tube of a few kilowatts. Voltages are over the rated one."""

    tolerances = TOLERANCES

    echo_delay_s: float = 30e-9
    edge_hz: float = 9e6  # the pulse transformer's natural frequency
    damping: float = 0.75
    ringing_depth: float = 0.007  # of the leads' own resonance
    ringing_hz: float = 14e6
    ringing_decay_s: float = 250e-9
    droop_per_us: float = 0.015
    fall_s: float = 120e-9  # the time constant in which stray capacitance discharges
    timer: float = 1.0  # the modulator's pulse length over the intended one
    voltage: float = 1.0
    hartree: float = 0.85  # the voltage below which it does not oscillate
    cavity_s: float = 2.5e-9  # loaded Q over angular frequency
    noise: float = 1e-6  # the power from which oscillation grows, over the rated power
    pushing_hz: float = 3e6  # frequency change for a change of current by its rated value
    chirp_hz_per_us: float = -0.3e6  # as the vanes' tips heat within a pulse
    heating_hz: float = -3e6  # as the anode block warms, at `REFERENCE_DUTY`
    detuning_hz: float = 0.0

    def keyed_s(self, mode: Mode) -> tuple[float, float]:
        return 0.0, self._on_s(mode) + RING_DOWN_S

    def edges_s(self, mode: Mode) -> tuple[float, float]:
        time_s, power, _ = _oscillation(self, mode)
        above = time_s[power > power.max() / 4]
        return float(above[0]), float(above[-1])

    def offset_hz(self, mode: Mode) -> float:
        duty = mode.width_s * len(mode.intervals_s) / sum(mode.intervals_s)
        return mode.frequency_hz + self.detuning_hz + self.heating_hz * duty / REFERENCE_DUTY

    def fired(self, rng: np.random.Generator) -> Self:
        """Each pulse grows from other noise, so that its leading edge jitters."""
        voltage = self.voltage * (1 + SUPPLY_RIPPLE * rng.standard_normal())
        return replace(self, voltage=voltage, noise=self.noise * rng.exponential())

    def transmit(self, mode: Mode, time_s: FloatArray) -> ComplexArray:
        grid_s, power, turns = _oscillation(self, mode)
        amplitude = np.interp(time_s, grid_s, np.sqrt(power), left=0, right=0)
        return amplitude * np.exp(2j * np.pi * np.interp(time_s, grid_s, turns))

    def current(self, mode: Mode, time_s: FloatArray) -> FloatArray:
        """The anode current over the rated one, and negative below the threshold."""
        on_s = np.minimum(time_s, self._on_s(mode))
        pole = 2 * np.pi * self.edge_hz * np.exp(1j * np.arccos(-self.damping))
        step = 1 - (pole.conjugate() * np.exp(pole * on_s)).imag / pole.conjugate().imag
        ringing = impairments.ringing(
            on_s, self.ringing_depth, self.ringing_hz, self.ringing_decay_s
        )
        sag = self.droop_per_us * 1e6 * on_s + (time_s - on_s) / self.fall_s
        voltage = self.voltage * step * ringing * np.exp(-sag)
        return 10 ** (mode.drive_db / 10) * (voltage - self.hartree) / (1 - self.hartree)

    def _on_s(self, mode: Mode) -> float:
        return self.timer * (mode.width_s + START_UP_S)


@lru_cache(maxsize=4)
def _oscillation(unit: Magnetron, mode: Mode) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Times, and the power and the phase in turns at each.

    The power obeys van der Pol's τ dP/dt = (i - P) P for a current i. With G = ∫ i dt / τ, that is
    solved by P = exp(G) / (1 / P₀ + ∫ exp(G) dt / τ). It decays no faster than in a cold cavity.
    """
    time_s = np.arange(0, unit.keyed_s(mode)[1], STEP_S)
    current, step = unit.current(mode, time_s), STEP_S / unit.cavity_s
    started = np.logical_or.accumulate(current > 0)
    rate = step * np.maximum(current, -1) * started
    growth = np.cumsum(rate)
    gathered = growth + np.log(step * exprel(-rate))
    load = np.logaddexp(-np.log(unit.noise), np.logaddexp.accumulate(gathered))
    frequency_hz = unit.pushing_hz * (np.maximum(current, 0) - 1)
    frequency_hz += unit.chirp_hz_per_us * 1e6 * time_s
    return time_s, np.exp(growth - load), STEP_S * np.cumsum(frequency_hz)


def draw_magnetrons(
    seed: int, count: int, prefix: str = "magnetron", model: str = ""
) -> list[Magnetron]:
    """Units `magnetron01`, `magnetron02` and so on. `seed` and `model` draw their design."""
    design = perturb(Magnetron(), MODEL_SPREAD, generator(seed, "design", model))
    design = replace(design, detuning_hz=0.0, clock_ppm=0.0, damping=min(design.damping, 0.85))
    return produce(design, seed, count, prefix)

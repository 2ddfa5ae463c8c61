"""A chirped radar with a surface-acoustic-wave filter and a gridded travelling-wave tube.

It has no I/Q modulator, so no image or leakage, and most of what marks a unit lies in its phase.
"""

from dataclasses import dataclass, replace

import numpy as np

from pulseprint.files.arrays import ComplexArray, FloatArray
from pulseprint.simulation.field.modes import Mode
from pulseprint.simulation.field.transmitters import Transmitter, perturb, produce
from pulseprint.simulation.field.waveforms import WAVEFORMS
from pulseprint.simulation.randomness import generator

LONGEST_LAG_S = 150e-9
SETTLED = 6  # time constants
TOLERANCES = {
    "transit": 0.008,
    "transit_s": 3e-9,
    "grid_on_s": 7e-9,
    "grid_off_s": 9e-9,
    "grid_deg": 8.0,
    "drive": 0.04,
    "am_pm_deg": 5.0,
    "droop_percent_per_us": 0.004,
    "ringing_percent": 0.02,
    "ringing_hz": 0.08e6,
    "ringing_decay_s": 0.15e-6,
    "echo": 0.008,
    "echo_delay_s": 2e-9,
    "clock_ppm": 20.0,
}


@dataclass(frozen=True)
class Tube(Transmitter):
    """Percentages are of the cathode voltage. See Gilmour, Principles of Traveling Wave Tubes."""

    tolerances = TOLERANCES

    echo_delay_s: float = 35e-9
    transit: complex = 0.02 + 0j  # the filter's triple-transit echo
    transit_s: float = 170e-9
    grid_on_s: float = 60e-9  # time constants of the grid's voltage
    grid_off_s: float = 90e-9
    grid_deg: float = 70.0  # the phase at cut-off, against that at full beam current
    drive: float = 0.8  # the input amplitude, over that which saturates
    am_pm_deg: float = 40.0  # at saturation
    droop_percent_per_us: float = 0.02
    ringing_percent: float = 0.1
    ringing_hz: float = 0.9e6
    ringing_decay_s: float = 1.2e-6
    pushing_deg: float = 40.0  # for one percent
    pushing_db: float = 0.5
    gate_lag_s: float = 0.0

    def keyed_s(self, mode: Mode) -> tuple[float, float]:
        return -self.grid_on_s, mode.width_s + SETTLED * self.grid_off_s

    def transmit(self, mode: Mode, time_s: FloatArray) -> ComplexArray:
        centred_s = time_s - mode.width_s / 2 + self.gate_lag_s
        direct, late = (
            WAVEFORMS[mode.waveform](centred_s - delay_s, mode.width_s, mode.bandwidth_hz)
            for delay_s in (0, self.transit_s)
        )
        late = late * self.transit * np.exp(-2j * np.pi * mode.frequency_hz * self.transit_s)
        signal = (direct + late) * self.drive * 10 ** (mode.drive_db / 20)

        since_s = np.maximum(time_s + self.grid_on_s, 0)
        grid = -np.expm1(-since_s / self.grid_on_s)
        grid *= np.exp(
            -np.maximum(time_s - mode.width_s + self.grid_off_s / 2, 0) / self.grid_off_s
        )
        current = grid**1.5  # Child's law
        ringing = np.exp(-since_s / self.ringing_decay_s) * np.sin(
            2 * np.pi * self.ringing_hz * since_s
        )
        cathode = self.ringing_percent * ringing - self.droop_percent_per_us * 1e6 * since_s

        power = np.abs(signal) ** 2 * current
        saleh = 2 / (1 + power)  # Saleh's model, in amplitude and phase
        phase_deg = self.am_pm_deg * power * saleh + self.grid_deg * (1 - np.cbrt(current))
        phase_deg += self.pushing_deg * cathode
        gain = current * saleh * 10 ** (self.pushing_db * cathode / 20)
        return signal * gain * np.exp(1j * np.radians(phase_deg))


def draw_tubes(seed: int, count: int, prefix: str = "tube", model: str = "") -> list[Tube]:
    """Units `tube01`, `tube02` and so on. `seed` and `model` draw their design."""
    rng = generator(seed, "design", model)
    design = replace(perturb(Tube(), 1.0, rng), gate_lag_s=LONGEST_LAG_S * rng.uniform(-1, 1))
    return produce(design, seed, count, prefix)

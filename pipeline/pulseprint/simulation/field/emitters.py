"""A coherent solid-state radar: an I/Q modulator, a pulse modulator and an amplifier."""

from dataclasses import dataclass

from pulseprint.files.arrays import ComplexArray, FloatArray
from pulseprint.simulation.field import impairments
from pulseprint.simulation.field.modes import Mode
from pulseprint.simulation.field.transmitters import Transmitter, produce
from pulseprint.simulation.field.waveforms import WAVEFORMS
from pulseprint.simulation.randomness import generator

LONGEST_LAG_S = 80e-9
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
    "clock_ppm": 20.0,
}


@dataclass(frozen=True)
class Emitter(Transmitter):
    """The defaults are the design values of an X-band radar.

    The last two fields are conventions of a model's firmware, which all its units share.
    """

    tolerances = TOLERANCES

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
    gate_lag_s: float = 0.0  # of the gate's centre behind the waveform's
    phase_deg: float = 0.0  # of the waveform against the modulator's I axis

    def keyed_s(self, mode: Mode) -> tuple[float, float]:
        return -self.rise_s, mode.width_s + self.fall_s

    def transmit(self, mode: Mode, time_s: FloatArray) -> ComplexArray:
        centred_s = time_s - mode.width_s / 2 + self.gate_lag_s
        signal = WAVEFORMS[mode.waveform](centred_s, mode.width_s, mode.bandwidth_hz)
        signal = signal * 1j ** (self.phase_deg / 90)
        signal = impairments.unbalance(signal, self.iq_gain_db, self.iq_skew_deg)
        signal = impairments.leak_carrier(signal, self.leakage)
        signal = signal * (
            impairments.gate(time_s, mode.width_s, self.rise_s, self.fall_s)
            * impairments.ringing(time_s, self.ringing_depth, self.ringing_hz, self.ringing_decay_s)
            * 10 ** ((mode.drive_db - self.backoff_db) / 20)
        )
        return (
            impairments.amplify(signal, self.am_pm_deg)
            * impairments.droop(time_s, self.droop_db_per_us)
            * impairments.thermal_phase(time_s, self.thermal_deg, self.thermal_s)
        )


def draw_emitters(seed: int, count: int, prefix: str = "radar", model: str = "") -> list[Emitter]:
    """Units `radar01`, `radar02` and so on. `seed` and `model` draw their shared conventions."""
    lag, phase = generator(seed, "conventions", model).uniform(-1, 1, 2).tolist()
    design = Emitter(gate_lag_s=LONGEST_LAG_S * lag, phase_deg=180 * phase)
    return produce(design, seed, count, prefix)

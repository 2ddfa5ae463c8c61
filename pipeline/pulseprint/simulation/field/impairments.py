"""What hardware does to a pulse, in complex baseband. Time runs from the leading edge."""

import numpy as np

from pulseprint.files.arrays import ComplexArray, FloatArray

RAPP_SMOOTHNESS = 2
_TEN_TO_NINETY = 2 * np.arcsin(0.8)


def unbalance(signal: ComplexArray, gain_db: float, skew_deg: float) -> ComplexArray:
    """Give the Q branch a gain g and a phase error φ.

    The image is |1 - g exp(jφ)|² / |1 + g exp(jφ)|² below the signal.
    """
    branch = complex(1j * 10 ** (gain_db / 20) * np.exp(1j * np.radians(skew_deg)))
    return signal.real + branch * signal.imag


def leak_carrier(signal: ComplexArray, leakage: complex) -> ComplexArray:
    """Add the local oscillator's feedthrough, 20 log10 |leakage| dBc, at the carrier."""
    return signal + leakage


def gate(time_s: FloatArray, width_s: float, rise_s: float, fall_s: float) -> FloatArray:
    """The modulator's envelope: raised-cosine edges of the given 10% to 90% times.

    The half-amplitude points are at 0 and `width_s`.
    """

    def edge(progress: FloatArray) -> FloatArray:
        return (1 + np.sin(np.clip(_TEN_TO_NINETY * progress, -np.pi / 2, np.pi / 2))) / 2

    return edge(time_s / rise_s) * edge((width_s - time_s) / fall_s)


def ringing(time_s: FloatArray, depth: float, frequency_hz: float, decay_s: float) -> FloatArray:
    """The gain of a modulator whose leading edge excites a damped resonance."""
    since_s = np.maximum(time_s, 0)
    return 1 + depth * np.exp(-since_s / decay_s) * np.sin(2 * np.pi * frequency_hz * since_s)


def amplify(signal: ComplexArray, am_pm_deg: float) -> ComplexArray:
    """Rapp's solid-state amplifier, of unit gain and unit saturated output.

    Its phase shift grows with output power, and reaches `am_pm_deg` at saturation.
    """
    power = signal.real**2 + signal.imag**2
    power_gain = (1 + power**RAPP_SMOOTHNESS) ** (-1 / RAPP_SMOOTHNESS)
    return signal * np.sqrt(power_gain) * np.exp(1j * np.radians(am_pm_deg) * power * power_gain)


def droop(time_s: FloatArray, db_per_us: float) -> FloatArray:
    """The gain of an amplifier whose storage capacitor discharges during the pulse."""
    return np.exp(-np.log(10) / 20 * db_per_us * 1e6 * np.maximum(time_s, 0))


def thermal_phase(time_s: FloatArray, settled_deg: float, constant_s: float) -> ComplexArray:
    """The phase factor of a junction that heats with one time constant."""
    return np.exp(-1j * np.radians(settled_deg) * np.expm1(-np.maximum(time_s, 0) / constant_s))


def echo_response(frequency_hz: FloatArray, reflection: complex, delay_s: float) -> ComplexArray:
    """The frequency response of a feed line that is mismatched at both ends.

    `reflection` is one round trip's gain at the band's centre, from which `frequency_hz` counts.
    The echo's phase therefore turns when the radar is retuned.
    """
    return 1 / (1 - reflection * np.exp(-2j * np.pi * frequency_hz * delay_s))

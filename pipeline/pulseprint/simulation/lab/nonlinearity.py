"""Memoryless transfer curves that meet given intercept and compression points."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from pulseprint.files.arrays import ComplexArray, FloatArray
from pulseprint.simulation.lab.settings import AmplifierSettings

_CARRIER = np.cos(np.pi * (np.arange(16, dtype=np.float32) + 0.5) / 16)  # half a cycle


def peak_volts(power_dbm: float) -> float:
    """The amplitude of a sine of that power in 50 ohms."""
    return 10 ** ((power_dbm - 10) / 20)


@dataclass(frozen=True)
class Curve:
    """x + a2 x² - a3 x³, held at its turning points, under a soft limiter.

    The limiter's first term is of seventh order, so it moves the compression point and leaves both
    intercept points alone.
    """

    a2: float
    a3: float
    limit_v: float = np.inf

    @classmethod
    def from_intercepts(cls, ip2_dbm: float, ip3_dbm: float) -> "Curve":
        return cls(1 / peak_volts(ip2_dbm), 4 / 3 / peak_volts(ip3_dbm) ** 2)

    def __call__(self, volts: FloatArray) -> FloatArray:
        root = (self.a2**2 + 3 * self.a3) ** 0.5
        x = np.clip(volts, -1 / (root + self.a2), (root + self.a2) / (3 * self.a3))
        cubic = x * (1 + x * (self.a2 - self.a3 * x))
        squared = (cubic / self.limit_v) ** 2
        return cubic * np.exp(np.log(1 + squared * squared * squared) / -6)

    def on_carrier(self, envelope: ComplexArray, bias: FloatArray | float = 0.0) -> ComplexArray:
        """The output's envelope at the carrier, for the input `bias + Re(envelope * carrier)`."""
        swing = np.outer(np.abs(envelope).astype(np.float32), _CARRIER)
        swing += np.reshape(bias, (-1, 1)).astype(np.float32)
        amplitude = self(swing) @ _CARRIER * (2 / len(_CARRIER))
        return amplitude * np.sign(envelope)


@cache
def amplifier_curve(amplifier: AmplifierSettings) -> Curve:
    """The curve whose limiter is set, by bisection, to compress a tone by 1 dB at `p1db_dbm`."""
    curve = Curve.from_intercepts(amplifier.ip2_dbm, amplifier.ip3_dbm)
    tone_v = peak_volts(amplifier.p1db_dbm)
    low_v, high_v = tone_v / 100, tone_v * 100
    for _ in range(24):
        curve = replace(curve, limit_v=float(np.sqrt(low_v * high_v)))
        if abs(curve.on_carrier(np.array([tone_v + 0j]))[0]) < tone_v * 10 ** (-1 / 20):
            low_v = curve.limit_v
        else:
            high_v = curve.limit_v
    return curve

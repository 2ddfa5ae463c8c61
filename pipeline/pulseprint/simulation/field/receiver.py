"""An ESM receiver: a band filter, a quadrature demodulator, thermal noise and a converter."""

import math
from dataclasses import dataclass

import numpy as np

from pulseprint.files.arrays import ComplexArray, FloatArray
from pulseprint.simulation.field.impairments import unbalance
from pulseprint.simulation.randomness import complex_noise

PASSBAND = 0.4
"""The filter is flat to this share of the sample rate, and closed at one half."""


@dataclass(frozen=True)
class Receiver:
    """The defaults are a calibrated receiver. Slopes run from the band's centre to its edge."""

    sample_rate_hz: float = 100e6
    tilt_db: float = 0.0
    ripple_db: float = 0.0
    ripple_period_hz: float = 25e6
    delay_slope_s: float = 0.0
    iq_gain_db: float = 0.0
    iq_skew_deg: float = 0.0
    dc_offset: complex = 0j  # in units of the noise's rms
    clip_db: float = math.inf  # the converter's full scale in I and in Q, over the noise's rms

    @property
    def full_scale(self) -> float:
        return 10 ** (self.clip_db / 20)

    def response(self, frequency_hz: FloatArray) -> ComplexArray:
        """The band filter at offsets from the tuned frequency."""
        edge_hz = self.sample_rate_hz / 2
        position = frequency_hz / edge_hz
        closing = np.clip((np.abs(position) - 2 * PASSBAND) / (1 - 2 * PASSBAND), 0, 1)
        ripple = np.cos(2 * np.pi * frequency_hz / self.ripple_period_hz)
        nepers = np.log(10) / 20 * (self.tilt_db * position + self.ripple_db * ripple)
        phase = -np.pi * self.delay_slope_s * edge_hz * position**2
        return np.cos(np.pi / 2 * closing) ** 2 * np.exp(nepers + 1j * phase)

    def demodulate(self, signal: ComplexArray, rng: np.random.Generator) -> ComplexArray:
        """Add white noise of unit power, the demodulator's faults and clipping, as complex64."""
        samples = complex_noise(rng, signal.shape, 1.0)
        samples += signal
        if self.iq_gain_db or self.iq_skew_deg:
            samples = unbalance(samples, self.iq_gain_db, self.iq_skew_deg)
        samples += self.dc_offset
        if self.clip_db < math.inf:
            parts = samples.view(np.float32)
            parts.clip(-self.full_scale, self.full_scale, out=parts)
        return samples


def draw_receiver(rng: np.random.Generator) -> Receiver:
    """An uncalibrated receiver."""
    return Receiver(
        tilt_db=rng.normal(0, 0.5),
        ripple_db=rng.normal(0, 0.1),
        ripple_period_hz=rng.uniform(15e6, 40e6),
        delay_slope_s=rng.normal(0, 2e-9),
        iq_gain_db=rng.normal(0, 0.1),
        iq_skew_deg=rng.normal(0, 0.7),
        dc_offset=complex(*rng.normal(0, 0.1, 2)),
    )

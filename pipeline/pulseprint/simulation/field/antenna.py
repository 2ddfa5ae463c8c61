"""A radar's rotating antenna, as a receiver at one bearing hears it."""

from dataclasses import dataclass

import numpy as np

from pulseprint.files.arrays import FloatArray

COSINE_BEAMWIDTH = 1.189
"""A cosine-tapered aperture's half-power beamwidth, in wavelengths over its length."""


@dataclass(frozen=True)
class Antenna:
    """The defaults are a marine radar's slotted waveguide, 1.3 m long, at 24 turns a minute."""

    period_s: float = 2.5
    beamwidth_deg: float = 1.8
    floor_db: float = -40.0  # of the far sidelobes and the back lobe

    def pattern(self, angle_deg: FloatArray) -> FloatArray:
        """The one-way gain in amplitude: 1 on the axis, with first sidelobes at -23 dB."""
        u = COSINE_BEAMWIDTH * ((angle_deg + 180) % 360 - 180) / self.beamwidth_deg
        aperture = np.pi / 4 * (np.sinc(u - 0.5) + np.sinc(u + 0.5))
        return np.maximum(np.abs(aperture), 10 ** (self.floor_db / 20))

    def sweep(self, times_s: FloatArray, rng: np.random.Generator) -> FloatArray:
        """The gain at each pulse of a train that the beam crosses in its middle half.

        Of a train that outlasts a turn, it crosses the middle half of the first turn.
        """
        span_s = min(times_s[-1] - times_s[0], self.period_s)
        facing_s = times_s[0] + span_s * rng.uniform(0.25, 0.75)
        return self.pattern(360 * (times_s - facing_s) / self.period_s)

"""The path from the radar to the receiver."""

from dataclasses import dataclass

import numpy as np

from pulseprint.files.arrays import ComplexArray, FloatArray

LIGHT_M_PER_S = 299_792_458.0
BAND_CENTRE_HZ = 9.4e9
SCATTERERS = 4
LONGEST_DELAY_SPREADS = 4


@dataclass(frozen=True)
class Channel:
    """A direct ray and Rayleigh scatterers, drawn afresh for each recording.

    The defaults are a main-beam intercept over open water. The sea's own reflection arrives within
    a nanosecond and only scales the pulse; what arrives later has left through a sidelobe.
    """

    scatter_db: float = -45.0  # mean power of all scatterers over the direct ray's
    delay_spread_s: float = 100e-9
    speed_m_per_s: float = 15.0  # the largest closing or opening speed

    def draw_response(self, frequency_hz: FloatArray, rng: np.random.Generator) -> ComplexArray:
        """A Rician frequency response with an exponential profile of delays."""
        delays = np.minimum(rng.exponential(size=SCATTERERS), LONGEST_DELAY_SPREADS)
        gains = rng.standard_normal(2 * SCATTERERS).view(complex)
        gains *= np.sqrt(10 ** (self.scatter_db / 10) / (2 * SCATTERERS))
        turns = np.outer(frequency_hz, delays * self.delay_spread_s)
        return 1 + np.exp(-2j * np.pi * turns) @ gains


CHANNELS = {
    "open_sea": Channel(),
    "coast": Channel(-35.0, 150e-9),
    "harbour": Channel(-25.0, 200e-9),
    "airborne": Channel(speed_m_per_s=300.0),
}


def doppler_hz(closing_m_per_s: float) -> float:
    """The one-way shift. Its stretch of a pulse, a part in a million at most, is left out."""
    return BAND_CENTRE_HZ * closing_m_per_s / LIGHT_M_PER_S

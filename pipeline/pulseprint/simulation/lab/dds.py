"""A direct digital synthesiser: phase truncation, amplitude quantisation, INL and DNL."""

import numpy as np

from pulseprint.files.arrays import FloatArray
from pulseprint.simulation.lab.settings import DdsSettings
from pulseprint.simulation.randomness import generator


def truncate_phase(turns: FloatArray, bits: int) -> FloatArray:
    """What a sine table of 2**`bits` entries sees of the phase: spurs reach -6.02 * bits dBc."""
    entries = 2.0**bits
    return np.floor(turns % 1.0 * entries) / entries


def dac_errors_lsb(dds: DdsSettings) -> FloatArray:
    """Each code's departure from the ideal ramp.

    The integral part is an S curve that peaks at `inl_lsb`. The differential part is a fixed random
    pattern whose worst step is off by `dnl_lsb`. Equal settings give equal converters.
    """
    ramp = np.linspace(-1, 1, 2**dds.amplitude_bits)
    curve = ramp * (1 - ramp**2)
    pattern = generator(0, "dac", dds.amplitude_bits).uniform(-1, 1, len(ramp))
    return (
        dds.inl_lsb * curve / np.abs(curve).max()
        + dds.dnl_lsb * pattern / np.abs(np.diff(pattern)).max()
    )


def synthesise(turns: FloatArray, dds: DdsSettings) -> FloatArray:
    """A sine of unit amplitude at the phases `turns`, as the converter puts it out."""
    half_scale = (2**dds.amplitude_bits - 1) / 2
    sine = np.sin(2 * np.pi * truncate_phase(turns, dds.phase_bits))
    codes = np.rint((sine + 1) * half_scale).astype(int)
    return (codes + dac_errors_lsb(dds)[codes]) / half_scale - 1

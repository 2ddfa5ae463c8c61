"""The baselines' view of a pulse: the samples about its two edges, whatever its width."""

import numpy as np

from pulseprint.files.arrays import ComplexArray, IntArray
from pulseprint.pulses.batch import Pulses
from pulseprint.pulses.measurement import measure
from pulseprint.simulation.field.chain import phasor

LEADING = np.arange(-16, 72)
TRAILING = np.arange(-20, 20)


def around_edges(pulses: Pulses, leading: IntArray = LEADING) -> ComplexArray:
    """A row a pulse: its values at `leading` samples from its rise, and `TRAILING` from its fall.

    Its amplitude, carrier and linear sweep are taken out.
    """
    measured, rate_hz = measure(pulses), pulses.sample_rate_hz
    rise, fall = measured.rise_s[:, None] * rate_hz, measured.fall_s[:, None] * rate_hz
    wanted = np.hstack([rise + leading, fall + TRAILING]).clip(0, pulses.lengths[:, None] - 2)
    before = wanted.astype(int)

    def at(index: IntArray) -> ComplexArray:
        time_s = (index - (rise + fall) / 2) / rate_hz
        frequency_hz = measured.carrier_hz[:, None] + measured.sweep_hz_s[:, None] * time_s / 2
        return pulses.samples[pulses.offsets[:-1, None] + index] * phasor(-frequency_hz * time_s)

    share = (wanted - before).astype(np.float32)
    values = (1 - share) * at(before) + share * at(before + 1)
    return values / np.sqrt(measured.signal_power[:, None], dtype=np.float32)

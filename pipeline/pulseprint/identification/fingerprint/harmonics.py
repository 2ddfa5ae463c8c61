"""Harmonics of the phase law, which a wideband receiver hears beside a swept pulse.

If the pulse's phase at the intermediate frequency is ψ, harmonic h has the phase hψ, and so beats
with the pulse at (h - 1)ψ. The pulse gives ψ up to a frequency and a phase. Both are found from the
harmonics themselves, so the frequency plan and the receiver's tuning do not matter. Only a sweep
tells a harmonic from a spur of the receiver's, so plain pulses show none.
"""

from dataclasses import dataclass

import numpy as np
from scipy.fft import fft

from pulseprint.files.arrays import BoolArray, ComplexArray, FloatArray
from pulseprint.identification.fingerprint.profiles import HARMONIC_ORDERS
from pulseprint.pulses.signals import phasor, power_of

FALSE_ALARM = 1e-4
BEATS = np.array(HARMONIC_ORDERS) - 1


@dataclass(frozen=True)
class Harmonics:
    """A row a pulse. `frequency` is the intermediate one, in cycles a sample.

    `levels` are over the fundamental's, and `lowest` is the column of the one that was found.
    """

    heard: BoolArray
    frequency: FloatArray
    levels: ComplexArray
    lowest: BoolArray

    @property
    def parts(self) -> FloatArray:
        """The levels' real parts, then their imaginary ones, with the lowest at phase zero."""
        turns = np.angle(self.levels[self.lowest]) / (2 * np.pi) / (self.lowest @ BEATS)
        phased = self.levels * phasor(-turns[:, None] * BEATS)
        return np.hstack([phased.real, phased.imag[:, 1:]])

    def gain(self, sweep: ComplexArray, time: FloatArray) -> ComplexArray:
        """What the harmonics multiply the pulse by."""
        gain = np.ones_like(sweep)
        for level, beat in zip(self.levels.T, _beats(sweep, self.frequency, time), strict=True):
            gain += level[:, None] * beat
        return gain


def measure(
    envelope: ComplexArray, on: BoolArray, sweep: ComplexArray, time: FloatArray, band: FloatArray
) -> Harmonics:
    """`envelope` has a mean of one where the pulse is `on`, and is zero elsewhere.

    A tone is sought at the second harmonic's sweep rate and then at the third's, outside the `band`
    that the pulse itself covers.
    """
    ripple, count = envelope - on, on.sum(axis=1)
    length = 2 * ripple.shape[1]
    threshold = np.vecdot(ripple, ripple).real * np.log(length / FALSE_ALARM)
    heard, frequency = np.zeros(len(count), bool), np.zeros(len(count))
    column = np.zeros(len(count), int)
    tone = ripple
    for multiple in (1, 2):
        if not len(rows := np.flatnonzero(~heard)):
            break
        tone = tone * sweep.conj()
        spectrum = power_of(fft(tone[rows], length))
        outside = np.abs(np.fft.fftfreq(length)) > multiple * np.abs(band[rows])
        peak = np.argmax(spectrum * outside, axis=1)
        around = np.take_along_axis(spectrum, (peak[:, None] + np.arange(-1, 2)) % length, axis=1)
        before, at, after = np.sqrt(around, dtype=float).T
        shift = (after - before) / np.maximum(2 * (2 * at - before - after), 1e-30)
        frequency[rows] = (((peak + shift.clip(-1, 1)) / length + 0.5) % 1 - 0.5) / multiple
        heard[rows] = (at**2 > threshold[rows]) & (at >= np.maximum(before, after)) & (peak > 0)
        column[rows] = multiple - 1
    levels = np.zeros((len(count), len(BEATS)), np.complex64)
    if heard.any():
        levels.T[:] = [np.vecdot(beat, ripple) / count for beat in _beats(sweep, frequency, time)]
    return Harmonics(heard, frequency, levels, column[:, None] == np.arange(len(BEATS)))


def _beats(sweep: ComplexArray, frequency: FloatArray, time: FloatArray) -> list[ComplexArray]:
    """exp(j(h - 1)ψ) for each order h."""
    powers = {1: sweep * phasor(frequency[:, None] * time)}
    for exponent in range(2, BEATS.max() + 1):
        powers[exponent] = powers[exponent - 1] * powers[1]
    return [powers[beat] if beat > 0 else powers[-beat].conj() for beat in BEATS]

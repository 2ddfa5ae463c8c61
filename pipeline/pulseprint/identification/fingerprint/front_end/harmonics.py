"""Harmonics of the phase law, which a wideband receiver hears beside the pulse.

If the pulse's phase at the intermediate frequency is ψ, harmonic h has the phase hψ, and so beats
with the pulse at (h - 1)ψ. The pulse gives ψ up to a frequency and a phase. Both are found from the
harmonics themselves, so the frequency plan and the receiver's tuning do not matter.
"""

from dataclasses import dataclass

import numpy as np

from pulseprint.files.arrays import BoolArray, ComplexArray, FloatArray, IntArray
from pulseprint.identification.fingerprint.front_end.body import QUIETEST_NOISE, Body
from pulseprint.identification.fingerprint.front_end.frames import Frames, column
from pulseprint.identification.fingerprint.front_end.modulation import Demodulated, Law
from pulseprint.identification.fingerprint.front_end.signals import (
    TURN,
    peak_frequency,
    phasor,
    power,
    power_spectrum,
)
from pulseprint.identification.fingerprint.measurements import Measurements

ORDERS = (2, 3, 4, 5, 0, -1)  # 0 is the local oscillator, and -1 the other sideband
SEARCH_ORDERS = (2, 3, 0)
PHASED_ORDERS = (3, 4, 5, 0)
NAMES = (
    *(f"harmonic[{order}]" for order in ORDERS),
    *(f"harmonic_{part}[{order}]" for part in "iq" for order in PHASED_ORDERS),
)
FALSE_ALARM = 1e-4
GUARD_BINS = 6
EDGE_SAMPLES = 1
REPEAT_BIAS = 3.0


@dataclass(frozen=True)
class Harmonics:
    """`cleaned` is the flattened pulse without its harmonics, and `noise` the power left on top.

    `tuning` is the intermediate frequency in cycles a sample, where the harmonics show it.
    """

    tuning: Measurements
    measurements: Measurements
    cleaned: ComplexArray
    noise: FloatArray


def measure_harmonics(frames: Frames, pulse: Demodulated, body: Body) -> Harmonics:
    """Each harmonic's amplitude over the pulse's, and most of them phased by the second.

    Where none stands out of the noise, all read zero, with a bias of what could hide there.
    """
    error = body.flattened - 1
    samples = np.maximum(np.count_nonzero(body.top, axis=1), 2)
    faintest = body.noise / samples * np.log(samples / FALSE_ALARM)
    frequency, found = _search(error * body.top, body.sweep, faintest * samples**2)

    gate = frames.between(EDGE_SAMPLES, frames.width - EDGE_SAMPLES) & pulse.steady
    count = np.maximum(np.count_nonzero(gate, axis=1), 1)[:, None]
    levels = np.zeros((len(frames), len(ORDERS)), np.complex64)
    cleaned, noise = body.flattened, body.noise
    if found.any():
        beats = _beats(body.sweep * phasor(frequency[:, None] * frames.time))
        error *= gate
        fundamental = np.maximum(np.abs(count + error.sum(axis=1, keepdims=True)), count / 2)
        levels[:] = np.stack([np.vecdot(beat, error) for beat in beats], axis=1) / fundamental
        levels[~found] = 0
        cleaned, noise = _remove(body, beats, levels, samples)

    variance = noise[:, None] / 2 / count
    referenced = power(levels[:, :1]) > faintest[:, None]
    # An amplitude says again, with more noise, what the phased parts say: it yields to them.
    repeated = REPEAT_BIAS**2 * variance * referenced * np.isin(ORDERS, PHASED_ORDERS)
    excess = power(levels) - variance * found[:, None]
    amplitudes = Measurements.where_seen(
        (pulse.law != Law.UNKNOWN)[:, None],
        np.sign(excess) * np.sqrt(np.abs(excess)),
        variance,
        column(faintest / 3 * ~found) + repeated,
    )
    tuning = Measurements.where_seen(referenced, column(frequency / TURN), variance)
    parts = [amplitudes, *_phased(levels, variance, referenced)]
    return Harmonics(tuning, Measurements.side_by_side(parts), cleaned, noise)


def _remove(
    body: Body, beats: list[ComplexArray], levels: ComplexArray, samples: IntArray
) -> tuple[ComplexArray, FloatArray]:
    """The pulse divided by the harmonics that stand above the noise, and the noise then left."""
    strength = power(levels)
    rest = np.maximum(body.noise - strength.sum(axis=1), body.noise / 100)
    removed = levels * np.maximum(1 - 4 * column(rest / samples) / (strength + 1e-12), 0)
    gain = np.ones_like(body.flattened)
    for index in np.flatnonzero(removed.any(axis=0)):
        gain += removed[:, index, None] * beats[index]
    cleaned = body.flattened * gain.conj() * (1 / np.maximum(power(gain), 0.1))
    error, explained = (cleaned - 1) * body.top, power(removed).sum(axis=1)
    noise = np.vecdot(error, error).real / samples / (1 + explained)
    return cleaned, np.where(explained > 0, np.maximum(noise, QUIETEST_NOISE), body.noise)


def _phased(levels: ComplexArray, variance: FloatArray, seen: BoolArray) -> list[Measurements]:
    """The in-phase and quadrature parts of `PHASED_ORDERS`, with the second harmonic at phase 0."""
    second, beat = np.abs(levels[:, :1]) + 1e-9, np.array(PHASED_ORDERS) - 1
    phased = levels[:, [ORDERS.index(order) for order in PHASED_ORDERS]]
    phased = phased * phasor(-np.angle(levels[:, :1]) * beat)
    return [  # noise in the reference turns the harmonic, which moves each part by the other
        Measurements.where_seen(seen, part, variance * (1 + (other * beat / second) ** 2))
        for part, other in ((phased.real, phased.imag), (phased.imag, phased.real))
    ]


def _search(
    error: ComplexArray, sweep: ComplexArray, threshold: FloatArray
) -> tuple[FloatArray, BoolArray]:
    """The intermediate frequency in radians a sample, from the first order that shows a tone."""
    frequency, found = np.zeros(len(error)), np.zeros(len(error), bool)
    length = 3 * error.shape[1] // 2
    for order in SEARCH_ORDERS:
        rows = np.flatnonzero(~found)
        if not len(rows):
            break
        spectrum = power_spectrum(error[rows] * _raise(sweep[rows], 1 - order), length)
        spectrum[:, :GUARD_BINS] = spectrum[:, 1 - GUARD_BINS :] = 0
        frequency[rows] = peak_frequency(spectrum) / (order - 1)
        found[rows] = spectrum.max(axis=1) * length > threshold[rows]
    return frequency, found


def _beats(unit: ComplexArray) -> list[ComplexArray]:
    """`unit` to the power h - 1, for each of `ORDERS`."""
    powers = {1: unit}
    for exponent in range(2, max(ORDERS)):
        powers[exponent] = powers[exponent - 1] * unit
    return [powers[h - 1] if h > 1 else powers[1 - h].conj() for h in ORDERS]


def _raise(unit: ComplexArray, exponent: int) -> ComplexArray:
    """A phasor to the power ±1 or ±2."""
    raised = unit * unit if abs(exponent) == 2 else unit
    return raised.conj() if exponent < 0 else raised

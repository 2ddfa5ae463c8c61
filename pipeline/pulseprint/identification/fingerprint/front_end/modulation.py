"""Estimates the phase law that the operator chose, and divides it out.

Every pulse is first tried as a linear sweep, which includes a plain carrier. Only those that it
does not explain pay for the other laws.
"""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from pulseprint.files.arrays import BoolArray, ComplexArray, FloatArray, IntArray
from pulseprint.identification.fingerprint.front_end.frames import MARGIN, Frames, column
from pulseprint.identification.fingerprint.front_end.signals import (
    moving_sum,
    peak_frequency,
    phasor,
    power,
    power_spectrum,
)

HARDWARE_LOSS = 0.03
"""The share of coherent power that hardware alone may cost: a phase error of 0.17 rad rms."""
LARGEST_LOSS = 0.25
CURVE_DEGREE = 11
SAMPLES_PER_DEGREE = 12
CHIP_REACH = 3
SMALLEST_CHIP_STEP = 0.4


class Law(IntEnum):
    LINEAR = 0  # a plain carrier or a linear sweep
    CURVED = 1  # any other smooth frequency law
    CODED = 2  # chips of constant phase
    UNKNOWN = 3  # none of those: only the envelope is used


@dataclass(frozen=True)
class Demodulated:
    """`residual` is the frames times exp(-j phase), turned so that the pulse lies near +1.

    `steady` is false on the transitions between chips, which belong to the waveform.
    """

    residual: ComplexArray
    phase: FloatArray
    steady: BoolArray
    law: IntArray


def demodulate(frames: Frames) -> Demodulated:
    """Remove from each pulse the simplest law that explains it."""
    phase = linear_phase(frames)
    residual = frames.samples * phasor(-phase)
    steady = np.ones(residual.shape, bool)
    law = np.full(len(frames), Law.LINEAR)
    inner = frames.between(frames.width // 10, frames.width - frames.width // 10)
    loss, doubt = _coherence_loss(residual, inner)

    rows = np.flatnonzero(loss > HARDWARE_LOSS + doubt)
    if len(rows):
        rest = frames.take(rows)
        loss[rows] -= HARDWARE_LOSS
        for other, (other_phase, other_steady) in (
            (Law.CURVED, (curved_phase(rest), steady[rows])),
            (Law.CODED, coded_phase(rest)),
        ):
            other_residual = rest.samples * phasor(-other_phase)
            other_loss = _coherence_loss(other_residual, inner[rows] & other_steady)[0]
            masked = np.sum(inner[rows] & ~other_steady, axis=1) / inner[rows].sum(axis=1)
            other_loss += LARGEST_LOSS * masked**4 + HARDWARE_LOSS * masked
            better = other_loss < loss[rows]
            chosen = rows[better]
            phase[chosen], residual[chosen] = other_phase[better], other_residual[better]
            steady[chosen], loss[chosen] = other_steady[better], other_loss[better]
            law[chosen] = other
        lost = loss > LARGEST_LOSS + doubt
        residual[lost], steady[lost], law[lost] = np.abs(residual[lost]), True, Law.UNKNOWN

    residual *= phasor(-np.angle(np.sum(residual * (inner & steady), axis=1)))[:, None]
    return Demodulated(residual, phase, steady, law)


def _coherence_loss(residual: ComplexArray, mask: BoolArray) -> tuple[FloatArray, FloatArray]:
    """The share of the signal's power that does not add up in phase, and its 3σ error.

    The signal's power comes from the second and fourth moments, which no phase law changes.
    """
    count = np.maximum(np.count_nonzero(mask, axis=1), 1)
    masked = residual * mask
    instant = power(masked)
    second, fourth = instant.sum(axis=1) / count, np.vecdot(instant, instant) / count
    signal = np.sqrt(np.maximum(2 * second**2 - fourth, 1e-4))
    noise = np.maximum(second / signal - 1, 0)
    doubt = 3 * np.sqrt((8 * noise**2 + 16 * noise**3 + 4 * noise**4) / count)
    return 1 - power(masked.sum(axis=1) / count) / signal, doubt


def linear_phase(frames: Frames) -> FloatArray:
    """A sweep times its own delayed conjugate is a tone at the sweep rate times the delay."""
    length = frames.samples.shape[1]
    gated = (frames.samples * frames.between(0, frames.width))[:, MARGIN:-MARGIN]
    lags = 1 << np.log2(frames.width / 2).astype(int)
    product = np.zeros_like(gated)
    for lag in np.unique(lags):
        rows = lags == lag
        product[rows, lag:] = gated[rows, lag:] * gated[rows, :-lag].conj()
    rate = peak_frequency(power_spectrum(product, length)) / lags
    time = frames.time.astype(float)
    sweep = rate[:, None] / 2 * time**2
    tone = gated * phasor(-sweep[:, MARGIN:-MARGIN])
    return sweep + peak_frequency(power_spectrum(tone, 3 * length // 2))[:, None] * time


def curved_phase(frames: Frames) -> FloatArray:
    """A polynomial fitted to the unwrapped phase, held at its end frequencies outside the pulse.

    A smoothed frequency track goes first, so that what is unwrapped is slow and can be averaged.
    """
    gate = frames.between(0, frames.width)
    gated = frames.samples * gate
    step = np.zeros_like(gated)
    step[:, 1:] = gated[:, 1:] * gated[:, :-1].conj()
    reach = max(3, (gated.shape[1] - 2 * MARGIN) // 48)
    track = np.cumsum(np.unwrap(np.angle(moving_sum(step, reach))), axis=1, dtype=float)
    slow = moving_sum(gated * phasor(-track), max(1, reach // 4))
    phase = track + np.unwrap(np.angle(slow))

    position = (2 * frames.time + 1) / frames.width[:, None] - 1
    inside = np.clip(position, -1, 1)
    degrees = np.arange(CURVE_DEGREE + 1)
    allowed = degrees <= np.maximum(frames.width[:, None] // SAMPLES_PER_DEGREE, 3)
    basis = np.polynomial.legendre.legvander(inside, CURVE_DEGREE) * allowed[:, None]
    weighted = (basis * gate[..., None]).mT
    gram = weighted @ basis + 1e-9 * np.eye(len(degrees))
    coefficients = np.linalg.solve(gram, weighted @ phase[..., None])
    end_slopes = degrees * (degrees + 1) / 2 * coefficients[..., 0]
    slope = np.where(
        position > 0, end_slopes.sum(axis=1)[:, None], (end_slopes @ -((-1) ** degrees))[:, None]
    )
    return (basis @ coefficients)[..., 0] + slope * (position - inside)


def coded_phase(frames: Frames) -> tuple[FloatArray, BoolArray]:
    """A carrier with a phase of its own in each chip, and the mask of samples inside chips."""
    time = frames.time.astype(float)
    gate = frames.between(0, frames.width)
    gated = frames.samples * gate
    step = gated[:, 1:] * gated[:, :-1].conj()
    carrier = np.angle(step.sum(axis=1)).astype(float)
    for _ in range(3):  # the mode of the frequency, which the transitions do not pull
        turned = step * phasor(-carrier)[:, None]
        agreement = np.maximum(turned.real / (np.abs(turned) + 1e-9), 0) ** 16
        carrier += np.angle(np.sum(turned * agreement, axis=1))

    for _ in range(2):
        baseband = gated * phasor(-carrier[:, None] * time)
        jumps = _chip_boundaries(baseband, frames)
        steady = moving_sum(jumps, 1) == 0
        chip = np.cumsum(jumps, axis=1) + np.arange(len(frames))[:, None] * len(time)
        weight = steady & gate
        real, imag = (_chip_means(part, weight, chip) for part in (baseband.real, baseband.imag))
        level = real + 1j * imag
        centre = _chip_means(np.broadcast_to(time, chip.shape), weight, chip)
        lever = (time - centre) * weight
        change = np.sum(lever * (baseband * level.conj()).imag, axis=1)
        change /= np.sum(lever**2 * power(level), axis=1) + 1e-9
        phase = carrier[:, None] * time + np.angle(level) + change[:, None] * (time - centre)
        carrier += change
    return phase, steady


def _chip_boundaries(baseband: ComplexArray, frames: Frames) -> BoolArray:
    """Where the mean phase just after a sample differs most from that just before it."""
    around = moving_sum(baseband, CHIP_REACH // 2)
    around /= np.abs(around) + 1e-9
    apart = CHIP_REACH // 2 + 1
    jump = np.abs(np.roll(around, -apart, axis=1) - np.roll(around, apart, axis=1))
    gate = frames.between(0, frames.width)
    scatter = np.sum(np.abs(np.diff(np.abs(baseband))) * gate[:, 1:], axis=1) / frames.width
    jump *= frames.between(CHIP_REACH, frames.width - CHIP_REACH)
    jump = moving_sum(jump, 1) / 3
    peak = jump > column(np.clip(2.5 * scatter, SMALLEST_CHIP_STEP, 1.2))
    for shift in range(1, CHIP_REACH + 1):
        peak &= (jump > np.roll(jump, shift, axis=1)) & (jump >= np.roll(jump, -shift, axis=1))
    return peak


def _chip_means(values: FloatArray, weight: BoolArray, chip: IntArray) -> FloatArray:
    """At each sample, the mean of `values` over the weighted samples of its chip."""
    total = np.bincount(chip.ravel(), (values * weight).ravel())
    return (total / np.maximum(np.bincount(chip.ravel(), weight.ravel()), 1))[chip]

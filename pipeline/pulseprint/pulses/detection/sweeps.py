"""FMCW radars: which boxes are their sweeps, and the pulses that a sweep runs through.

Such a pulse joins the sweep's box. But a sweep's amplitude is steady, so the pulse shows as a
beat. There the sweep is fitted on both sides, and subtracted across the gap.
"""

from dataclasses import replace

import numpy as np

from pulseprint.files.arrays import BoolArray, ComplexArray, FloatArray
from pulseprint.pulses.detection.boxes import Boxes, widened
from pulseprint.pulses.detection.continuous import Signal, of_spectrum
from pulseprint.pulses.detection.spectrogram import BINS, HOP
from pulseprint.pulses.signals import phasor, power_of

# The least that the spectrogram shows as a sweep, and as one that never ends
SWEPT_BINS, SWEPT_FRAMES, ENDLESS_FRAMES = 10, 16, 1024
CANCELLED = 1 / 30  # of a sweep's power: what ripple and phase noise may leave of it
FLANK = 3  # hops of undisturbed sweep that a fit needs on each side, at least


def sweeping(boxes: Boxes, noise: float) -> tuple[BoolArray, list[Signal]]:
    """Which boxes are the sweeps of FMCW radars, and those radars.

    Their sweeps of one band fill the time, or half of it if they run on beyond the sampled band.
    """
    count, lengths = len(boxes.active), boxes.last - boxes.first
    spans = np.bitwise_count(widened(boxes.ridge)).astype(int)
    widths = np.diff(
        np.cumsum(np.append(0, np.bitwise_count(boxes.rows).astype(int)))[boxes.offsets]
    )
    left = (lengths >= SWEPT_FRAMES) & (spans >= np.maximum(SWEPT_BINS, 2 * widths / lengths))
    swept, signals = np.zeros(len(lengths), bool), []
    while lengths[left].sum() > count / 2:
        longest = int(np.argmax(lengths * left))
        band = widened(widened(boxes.ridge[longest : longest + 1]))
        within = np.bitwise_count(boxes.ridge & ~band) <= spans / 8
        cut = (boxes.first == 0) | (boxes.last == count)
        alike = within & (left & (spans > spans[longest] / 2) | cut & (lengths > 4))
        left &= ~alike
        reach = np.maximum.accumulate(np.append(0, boxes.last[alike] - 1))
        cover = np.sum(np.maximum(reach[1:] - np.maximum(reach[:-1], boxes.first[alike] + 1), 0))
        needed = 0.5 if spans[longest] > 0.8 * BINS else 0.9
        endless = count >= ENDLESS_FRAMES and cover > 0.98 * count
        if cover > needed * count and (alike.sum() >= 3 or endless):
            swept |= alike
            spectrum = lengths[alike] @ boxes.spectrum[alike] / lengths[alike].sum()
            masking = 1 + 2 * CANCELLED * spectrum.mean() / noise  # half of a pulse beats
            signals.append(replace(of_spectrum(spectrum), kind="fmcw", masking=masking))
    return swept, signals


def uncover(sweep: ComplexArray, noise: float) -> list[tuple[int, int, float]]:
    """Subtract a sweep, in place, about each pulse. Gives those stretches, and the power left.

    A stretch whose flanks fit no one sweep, as at a flyback, is left as it is.
    """
    amplitude = np.abs(sweep[: len(sweep) // HOP * HOP]).reshape(-1, HOP)
    level = float(np.median(amplitude))
    left = CANCELLED * level**2 + noise
    beats = np.mean((amplitude - level) ** 2, axis=1) > left
    near = np.convolve(beats, np.ones(3), "same") > 0
    bounds = np.flatnonzero(np.diff(near, prepend=False, append=False)).reshape(-1, 2).tolist()
    stretches, done = [], 0
    for (first, last), (ahead, _) in zip(bounds, [*bounds[1:], (len(near), 0)], strict=False):
        reach = max(last - first, FLANK)
        low, high = max(first - reach, done), min(last + reach, (last + ahead + 1) // 2)
        done = max(high, last)
        if min(first - low, high - last) < FLANK:
            continue
        stretch, flanks = sweep[HOP * low : HOP * high], ~near[low:high].repeat(HOP)
        rest = stretch - _fitted(stretch, flanks)
        power = power_of(rest).reshape(-1, HOP).mean(axis=1)
        if power[~near[low:high]].max() < noise + left / 2 and power.max() > left:
            stretch[:] = rest
            stretches.append((HOP * low, HOP * high, float(power.max() - noise)))
    return stretches


def _fitted(samples: ComplexArray, known: BoolArray) -> ComplexArray:
    """A linear sweep times a complex quadratic, which takes up ripple, from the `known` samples.

    The frequency on each side is the angle of the autocorrelation, at a short lag and then a long.
    """
    time, cycles = np.arange(len(samples), dtype=float), np.zeros(len(samples))
    sides = slice(int(known.argmin())), slice(-int(known[::-1].argmin()), None)
    early, late = (time[side].mean() for side in sides)
    for lag in (1, HOP):
        turned = [(samples * phasor(-cycles))[side] for side in sides]
        low, high = (np.angle(np.vdot(x[:-lag], x[lag:])) / (2 * np.pi * lag) for x in turned)
        rise = (high - low + 0.5) % 1 - 0.5
        cycles += (time - early) * (low + rise / 2 * (time - early) / (late - early))
    terms: FloatArray = np.vander(time / len(time) - 0.5, 3)
    basis = terms * phasor(cycles)[:, None]
    return basis @ np.linalg.lstsq(basis[known], samples[known])[0]

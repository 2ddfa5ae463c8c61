"""Signals that stay on, and so are part of the floor."""

from dataclasses import dataclass

import numpy as np

from pulseprint.files.arrays import Array, FloatArray
from pulseprint.pulses.detection.boxes import widened
from pulseprint.pulses.detection.floor import KEPT, Floor
from pulseprint.pulses.detection.spectrogram import BINS, FREQUENCIES

NOISE_RANK = 0.35  # of the bins, in order of power: above a receiver's roll-off, below its signals
RAISED, LISTED = 2.5, 4.0  # over the noise: the bins of a signal, and its highest at least


@dataclass(frozen=True)
class Signal:
    """Frequencies are in cycles a sample, and `masking` is a ratio of powers.

    If it is worth filtering out, `body` is its main bins and `extent` all that it raises.
    """

    kind: str
    low: float
    high: float
    power: float
    masking: float = 1.0
    body: int = 0
    extent: int = 0


def of_spectrum(excess: FloatArray, lowest: float = -0.5) -> Signal:
    """The signal with this power in the bins from frequency `lowest` up."""
    frequency, main = lowest + np.arange(len(excess)) / BINS, excess > excess.max() / 10
    if main.sum() <= 3:
        kind, ends = "carrier", [frequency[main] @ excess[main] / excess[main].sum()]
    else:
        kind, ends = "wideband", frequency[excess > np.median(excess[main]) / 2].tolist()
    wrap = np.floor((ends[0] + ends[-1]) / 2 + 0.5)
    low, high = ends[0] - wrap - 0.5 / BINS, ends[-1] - wrap + 0.5 / BINS
    return Signal(kind, low, high, float(excess.sum() / BINS))


def in_floor(floor: Floor, real: bool) -> list[Signal]:
    """The runs of bins that stand above the noise. `real` samples have no negative frequencies."""
    if floor.pooled > 1:
        return []
    spectrum = floor.spectrum * np.median(floor.gain)
    sampled = spectrum[BINS // 2 :] if real else spectrum
    noise = float(np.sort(sampled)[int(NOISE_RANK * len(sampled))])
    order = np.roll(np.arange(BINS), -int(spectrum.argmin()))  # so that no run wraps around
    bounds = np.flatnonzero(np.diff(spectrum[order] > RAISED * noise, append=False)) + 1
    signals = []
    for run in np.split(order, bounds)[1::2]:
        excess = spectrum[run] - noise
        if excess.max() < (LISTED - 1) * noise or spectrum[-run].max() > 100 * excess.max():
            continue  # too weak, or another's image
        signal, main = of_spectrum(excess, FREQUENCIES[run[0]]), excess > excess.max() / 10
        power = signal.power * (KEPT if signal.kind == "carrier" else 1)  # no excision trims it
        bits = [
            sum(1 << k for k in bins.tolist()) * (power > noise / 2) for bins in (run[main], run)
        ]
        masking = float(np.median(spectrum[run[main]]) / noise)
        signals.append(Signal(signal.kind, signal.low, signal.high, power, masking, *bits))
    return signals


def bins_to_stop(signals: list[Signal], ridge: Array) -> Array:
    """For each box's ridge, the bins of the signals that can be filtered away from it."""
    stop = np.zeros_like(ridge)
    for signal in signals:
        body, extent = (np.full_like(ridge, bits) for bits in (signal.body, signal.extent))
        around = widened(widened(extent)) & ~widened(widened(ridge)) | widened(body) & ~ridge
        stop |= np.where(ridge & body, 0, around)
    return stop

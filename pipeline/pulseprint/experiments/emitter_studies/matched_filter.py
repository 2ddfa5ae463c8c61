"""A matched filter that knows each emitter's clean pulse in the true mode.

It is told the carrier too, and maximises over gain, phase and arrival time. It knows neither a
recording's drift nor its channel or receiver, so it is no bound: where those outweigh noise, a
method can pass it.
"""

from collections.abc import Sequence

import numpy as np

from pulseprint.files.arrays import ComplexArray, FloatArray
from pulseprint.simulation.field.chain import phasor, radiate
from pulseprint.simulation.field.cuts import Cuts
from pulseprint.simulation.field.modes import Mode
from pulseprint.simulation.field.receiver import Receiver
from pulseprint.simulation.field.transmitters import Transmitter

FINE_DELAYS = np.linspace(-1.5, 1.5, 13)
BLOCK = 512


class MatchedFilter:
    """Stands for `matched_scores` among the methods. It alone sees the truth."""


def matched_scores(
    emitters: Sequence[Transmitter], modes: Sequence[Mode], cuts: Cuts
) -> FloatArray:
    """Shape (pulses, emitters): the energy that each template explains.

    That is the log likelihood times the noise power, so scores add over a recording's pulses.
    """
    rate_hz = cuts.pulses.sample_rate_hz
    scores = np.zeros((len(cuts.pulses), len(emitters)))
    for mode in modes:
        templates = np.array([radiate(emitter, mode, rate_hz) for emitter in emitters])
        length = templates.shape[1]
        templates *= Receiver(rate_hz).response(np.fft.fftfreq(length, 1 / rate_hz))
        templates /= np.linalg.norm(templates, axis=1, keepdims=True)
        chosen = np.flatnonzero(cuts.labels.mode == mode.name)
        for block in np.split(chosen, range(BLOCK, len(chosen), BLOCK)):
            turns = np.outer(cuts.carrier_hz[block] / rate_hz, -np.arange(length))
            centred = cuts.pulses.take(block).windows(length) * phasor(turns)
            scores[block] = _peak_energy(np.fft.fft(centred, norm="ortho"), templates)
    return scores


def _peak_energy(spectra: ComplexArray, templates: ComplexArray) -> FloatArray:
    """Align to a sample on the mean template, then find each template's own peak nearby."""
    frequency = np.fft.fftfreq(spectra.shape[1])
    matched = templates.conj().astype(np.complex64)
    lag = np.abs(np.fft.ifft(spectra * matched.mean(axis=0))).argmax(axis=1)
    aligned = spectra * phasor(np.outer(lag, frequency))
    bank = matched[:, None] * phasor(np.outer(FINE_DELAYS, frequency))
    correlation = aligned @ bank.reshape(-1, len(frequency)).T
    energy = np.abs(correlation.astype(complex)).reshape(len(spectra), len(bank), -1) ** 2
    best = energy.argmax(axis=2).clip(1, len(FINE_DELAYS) - 2)
    around = np.take_along_axis(energy, best[..., None] + np.arange(-1, 2), axis=2)
    before, centre, after = np.moveaxis(np.log(around), 2, 0)
    slope, curvature = (after - before) / 2, np.maximum(2 * centre - before - after, 1e-12)
    step = np.clip(slope / curvature, -1, 1)
    return np.exp(centre + slope * step - curvature * step**2 / 2)

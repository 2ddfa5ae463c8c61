"""Interleaved pulse trains as one stream of samples."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from pulseprint.files.arrays import ComplexArray
from pulseprint.simulation.field.antenna import Antenna
from pulseprint.simulation.field.chain import LEAD_S, Conditions, intercept
from pulseprint.simulation.field.modes import Mode
from pulseprint.simulation.field.transmitters import Transmitter

BLOCK_SAMPLES = 1 << 18
QUIET_S = 20e-6


@dataclass(frozen=True)
class Train:
    """Pulses of one emitter in one mode, the first within an interval of `start_s`."""

    emitter: Transmitter
    mode: Mode
    pulses: int = 16
    start_s: float = 0.0
    gain_db: float = 0.0  # added to the capture's SNR
    antenna: Antenna | None = None  # with none, the radar stares at the receiver


class Capture:
    """One recording, in noise of unit power. Pulses that overlap in time add.

    The truth, a row a pulse in order of arrival: `toa_s` and `width_s` between the half-amplitude
    edges, `beam`, the antenna's gain in amplitude, and `train`, its position in `trains`.
    `carriers_hz` has a value a train.
    """

    def __init__(
        self, trains: Sequence[Train], conditions: Conditions, rng: np.random.Generator
    ) -> None:
        self.trains = trains
        self.conditions = conditions
        self.sample_rate_hz = conditions.receiver.sample_rate_hz
        self._intercepts = [
            intercept(
                train.emitter,
                train.mode,
                replace(conditions, snr_db=conditions.snr_db + train.gain_db),
                rng,
            )
            for train in trains
        ]
        self.carriers_hz = [heard.carrier_hz for heard in self._intercepts]
        triggers_s, beams = [], []
        for train, heard in zip(trains, self._intercepts, strict=True):
            own_s = train.mode.arrivals_s(train.pulses, rng) * (1 + heard.unit.clock_ppm * 1e-6)
            triggers_s.append(QUIET_S + train.start_s + own_s)
            beams.append(train.antenna.sweep(own_s, rng) if train.antenna else np.ones(len(own_s)))
        order = np.argsort(np.concatenate(triggers_s))
        self._trigger_s = np.concatenate(triggers_s)[order]
        self.beam = np.concatenate(beams)[order]
        self.train = np.repeat(np.arange(len(trains)), [train.pulses for train in trains])[order]
        edges_s = np.array([heard.unit.edges_s(heard.mode) for heard in self._intercepts])
        self.toa_s = self._trigger_s + edges_s[self.train, 0]
        self.width_s = np.diff(edges_s)[self.train, 0]
        self.length = int(((self.toa_s + self.width_s).max() + QUIET_S) * self.sample_rate_hz)
        self._seed = rng.integers(1 << 63)

    def blocks(self) -> Iterator[ComplexArray]:
        """The samples as complex64, a block at a time, and the same on every call."""
        rng = np.random.Generator(np.random.SFC64(self._seed))
        window = max(len(heard.spectrum) for heard in self._intercepts)
        delays, starts = np.modf((self._trigger_s - LEAD_S) * self.sample_rate_hz)
        spilled = np.zeros(window, np.complex64)
        for first in range(0, self.length, BLOCK_SAMPLES):
            size = min(BLOCK_SAMPLES, self.length - first)
            signal = np.zeros(size + window, np.complex64)
            signal[:window] = spilled
            due = np.arange(*np.searchsorted(starts, [first, first + size]))
            for index, heard in enumerate(self._intercepts):
                own = due[self.train[due] == index]
                pulses = heard.pulses(delays[own], rng) * self.beam[own, None]
                for start, pulse in zip(starts[own].astype(int) - first, pulses, strict=True):
                    signal[start : start + len(pulse)] += pulse
            spilled = signal[size:]
            yield self.conditions.receiver.demodulate(signal[:size], rng)

    def samples(self) -> ComplexArray:
        """The whole recording in memory."""
        return np.concatenate(list(self.blocks()))

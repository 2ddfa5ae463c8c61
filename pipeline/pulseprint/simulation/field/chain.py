"""From the waveform generator to the receiver's band filter, once for each recording."""

from dataclasses import dataclass, field

import numpy as np

from pulseprint.files.arrays import ComplexArray, FloatArray
from pulseprint.simulation.field import impairments
from pulseprint.simulation.field.channel import Channel, doppler_hz
from pulseprint.simulation.field.modes import Mode
from pulseprint.simulation.field.receiver import Receiver
from pulseprint.simulation.field.transmitters import Transmitter, perturb

OVERSAMPLING = 4
LEAD_S = 0.8e-6
TAIL_S = 1.2e-6
WINDOW_STEP = 1024


@dataclass(frozen=True)
class Conditions:
    """All that shapes a recording but the emitter and its mode.

    `snr_db` is the mean power between the pulse's edges over the noise power in the sampled band.
    It holds at the peak of the antenna's beam, and before any clipping.
    """

    snr_db: float = 20.0
    drift: float = 0.1  # between recordings, as a share of the spread between units
    tuning_error_hz: float = 2e6  # the most by which the receiver misses the radar's band centre
    channel: Channel = field(default_factory=Channel)
    receiver: Receiver = field(default_factory=Receiver)


@dataclass(frozen=True)
class Intercept:
    """One unit as one recording hears it, on the scale of noise of unit power.

    `spectrum` is the DFT of a window that holds its noiseless pulse, triggered `LEAD_S` in, and
    `response` that of the path and the receiver. `carrier_hz` counts from the receiver's tuning.
    """

    unit: Transmitter
    mode: Mode
    sample_rate_hz: float
    carrier_hz: float
    response: ComplexArray
    spectrum: ComplexArray

    def pulses(self, delays: FloatArray, rng: np.random.Generator) -> ComplexArray:
        """Shape (pulses, window): pulses that are late by `delays` samples, at random phases."""
        turns = rng.uniform(size=(len(delays), 1)) - np.outer(
            delays, np.fft.fftfreq(len(self.spectrum))
        )
        spectra = phasor(turns)
        for row in spectra:
            if (unit := self.unit.fired(rng)) is self.unit:
                return np.fft.ifft(spectra * self.spectrum)
            row *= self.response * radiate(unit, self.mode, self.sample_rate_hz, self.carrier_hz)
        return np.fft.ifft(spectra)


def phasor(turns: FloatArray) -> ComplexArray:
    """exp(2πj turns) as complex64, several times faster than the complex exponential."""
    angle = (2 * np.pi * (turns - np.rint(turns))).astype(np.float32)
    return np.stack([np.cos(angle), np.sin(angle)], axis=-1).view(np.complex64)[..., 0]


def window_length(mode: Mode, sample_rate_hz: float) -> int:
    """The samples that hold a pulse with its echoes, rounded up to a multiple of 1,024."""
    needed = (LEAD_S + mode.width_s + TAIL_S) * sample_rate_hz
    return WINDOW_STEP * int(np.ceil(needed / WINDOW_STEP))


def radiate(
    emitter: Transmitter, mode: Mode, sample_rate_hz: float, carrier_hz: float = 0.0
) -> ComplexArray:
    """The DFT of what leaves the antenna, seen in a band that has the carrier at `carrier_hz`.

    The transmitter runs oversampled, so that what it spreads beyond the band does not alias.
    """
    length = window_length(mode, sample_rate_hz)
    time_s = np.arange(OVERSAMPLING * length) / (OVERSAMPLING * sample_rate_hz) - LEAD_S
    signal = np.zeros(len(time_s), complex)
    keyed = slice(*np.searchsorted(time_s, emitter.keyed_s(mode)))
    signal[keyed] = emitter.transmit(mode, time_s[keyed]) * phasor(carrier_hz * time_s[keyed])
    wide = np.fft.fft(signal) / OVERSAMPLING
    tuning_hz = emitter.offset_hz(mode) - carrier_hz
    in_radar_band_hz = tuning_hz + np.fft.fftfreq(length, 1 / sample_rate_hz)
    feed = impairments.echo_response(in_radar_band_hz, emitter.echo, emitter.echo_delay_s)
    return np.concatenate([wide[: length // 2], wide[-length // 2 :]]) * feed


def intercept(
    emitter: Transmitter, mode: Mode, conditions: Conditions, rng: np.random.Generator
) -> Intercept:
    """Draw one recording's drift, tuning, Doppler shift and multipath, and pass the pulse."""
    rate_hz = conditions.receiver.sample_rate_hz
    mistuning_hz = conditions.tuning_error_hz * rng.uniform(-1, 1)
    shift_hz = doppler_hz(conditions.channel.speed_m_per_s * rng.uniform(-1, 1))
    unit = perturb(emitter, conditions.drift, rng)
    carrier_hz = unit.offset_hz(mode) + mistuning_hz + shift_hz
    spectrum = radiate(unit, mode, rate_hz, carrier_hz)
    frequency_hz = np.fft.fftfreq(len(spectrum), 1 / rate_hz)
    response = conditions.channel.draw_response(frequency_hz, rng)
    response *= conditions.receiver.response(frequency_hz)
    first, last = (round((LEAD_S + edge_s) * rate_hz) for edge_s in unit.edges_s(mode))
    power = np.mean(np.abs(np.fft.ifft(spectrum * response)[first : max(last, first + 1)]) ** 2)
    response *= np.sqrt(10 ** (conditions.snr_db / 10) / power)
    heard = (spectrum * response).astype(np.complex64)
    return Intercept(unit, mode, rate_hz, carrier_hz, response, heard)

"""From the waveform generator to the receiver's band filter, once for each recording."""

from dataclasses import dataclass, field

import numpy as np

from pulseprint.files.arrays import ComplexArray, FloatArray
from pulseprint.simulation.field import impairments
from pulseprint.simulation.field.channel import Channel, doppler_hz
from pulseprint.simulation.field.emitters import Emitter, perturb
from pulseprint.simulation.field.modes import Mode
from pulseprint.simulation.field.receiver import Receiver
from pulseprint.simulation.field.waveforms import WAVEFORMS

OVERSAMPLING = 4
LEAD_S = 0.8e-6
TAIL_S = 1.2e-6
WINDOW_STEP = 1024


@dataclass(frozen=True)
class Conditions:
    """All that shapes a recording but the emitter and its mode.

    `snr_db` is the mean power between the pulse's edges over the noise power in the sampled band.
    """

    snr_db: float = 20.0
    drift: float = 0.1  # between recordings, as a share of the spread between units
    tuning_error_hz: float = 2e6  # the most by which the receiver misses the radar's band centre
    channel: Channel = field(default_factory=Channel)
    receiver: Receiver = field(default_factory=Receiver)


@dataclass(frozen=True)
class Intercept:
    """The noiseless pulse of one recording, as the DFT of a window that holds it `LEAD_S` in.

    Its scale is that of noise of unit power. `carrier_hz` counts from the receiver's tuning.
    """

    spectrum: ComplexArray
    carrier_hz: float

    def pulses(self, delays: FloatArray, rng: np.random.Generator) -> ComplexArray:
        """Shape (pulses, window): the pulse, late by `delays` samples, at random carrier phases."""
        turns = rng.uniform(size=(len(delays), 1)) - np.outer(
            delays, np.fft.fftfreq(len(self.spectrum))
        )
        return np.fft.ifft(self.spectrum * phasor(turns))


def phasor(turns: FloatArray) -> ComplexArray:
    """exp(2πj turns) as complex64, several times faster than the complex exponential."""
    angle = (2 * np.pi * (turns - np.rint(turns))).astype(np.float32)
    return np.stack([np.cos(angle), np.sin(angle)], axis=-1).view(np.complex64)[..., 0]


def window_length(mode: Mode, sample_rate_hz: float) -> int:
    """The samples that hold a pulse with its echoes, rounded up to a multiple of 1,024."""
    needed = (LEAD_S + mode.width_s + TAIL_S) * sample_rate_hz
    return WINDOW_STEP * int(np.ceil(needed / WINDOW_STEP))


def transmit(emitter: Emitter, mode: Mode, time_s: FloatArray) -> ComplexArray:
    """The amplifier's output about its own carrier, with the leading edge at time zero."""
    signal = WAVEFORMS[mode.waveform](time_s - mode.width_s / 2, mode.width_s, mode.bandwidth_hz)
    signal = impairments.unbalance(signal, emitter.iq_gain_db, emitter.iq_skew_deg)
    signal = impairments.leak_carrier(signal, emitter.leakage)
    signal = signal * (
        impairments.gate(time_s, mode.width_s, emitter.rise_s, emitter.fall_s)
        * impairments.ringing(
            time_s, emitter.ringing_depth, emitter.ringing_hz, emitter.ringing_decay_s
        )
        * 10 ** ((mode.drive_db - emitter.backoff_db) / 20)
    )
    return (
        impairments.amplify(signal, emitter.am_pm_deg)
        * impairments.droop(time_s, emitter.droop_db_per_us)
        * impairments.thermal_phase(time_s, emitter.thermal_deg, emitter.thermal_s)
    )


def radiate(
    emitter: Emitter, mode: Mode, sample_rate_hz: float, carrier_hz: float = 0.0
) -> ComplexArray:
    """The DFT of what leaves the antenna, seen in a band that has the carrier at `carrier_hz`.

    The transmitter runs oversampled, so that what it spreads beyond the band does not alias.
    """
    length = window_length(mode, sample_rate_hz)
    time_s = np.arange(OVERSAMPLING * length) / (OVERSAMPLING * sample_rate_hz) - LEAD_S
    signal = np.zeros(len(time_s), complex)
    keyed = (time_s > -emitter.rise_s) & (time_s < mode.width_s + emitter.fall_s)
    signal[keyed] = transmit(emitter, mode, time_s[keyed]) * phasor(carrier_hz * time_s[keyed])
    wide = np.fft.fft(signal) / OVERSAMPLING
    in_radar_band_hz = np.fft.fftfreq(length, 1 / sample_rate_hz) - carrier_hz + mode.frequency_hz
    feed = impairments.echo_response(in_radar_band_hz, emitter.echo, emitter.echo_delay_s)
    return np.concatenate([wide[: length // 2], wide[-length // 2 :]]) * feed


def intercept(
    emitter: Emitter, mode: Mode, conditions: Conditions, rng: np.random.Generator
) -> Intercept:
    """Draw one recording's drift, tuning, Doppler shift and multipath, and pass the pulse."""
    rate_hz = conditions.receiver.sample_rate_hz
    carrier_hz = (
        mode.frequency_hz
        + conditions.tuning_error_hz * rng.uniform(-1, 1)
        + doppler_hz(conditions.channel.speed_m_per_s * rng.uniform(-1, 1))
    )
    spectrum = radiate(perturb(emitter, conditions.drift, rng), mode, rate_hz, carrier_hz)
    frequency_hz = np.fft.fftfreq(len(spectrum), 1 / rate_hz)
    spectrum *= conditions.channel.draw_response(frequency_hz, rng)
    spectrum *= conditions.receiver.response(frequency_hz)
    between_edges = slice(round(LEAD_S * rate_hz), round((LEAD_S + mode.width_s) * rate_hz))
    power = np.mean(np.abs(np.fft.ifft(spectrum)[between_edges]) ** 2)
    spectrum *= np.sqrt(10 ** (conditions.snr_db / 10) / power)
    return Intercept(spectrum.astype(np.complex64), carrier_hz)

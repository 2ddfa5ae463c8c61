"""The noiseless transmit chain: DDS, IF filter, IF amplifier, mixer, RF filter, RF amplifier.

The IF stages are real-valued. After the mixer the signal is an envelope about the LO, together
with whatever leaked through at low frequency, which the RF amplifier's IP2 mixes back into band.
"""

import numpy as np

from pulseprint.files.arrays import ComplexArray, FloatArray
from pulseprint.simulation.lab.dds import synthesise
from pulseprint.simulation.lab.nonlinearity import Curve, amplifier_curve, peak_volts
from pulseprint.simulation.lab.settings import (
    ChainSettings,
    EmitterSettings,
    FilterSettings,
    MixerSettings,
    Mode,
)


def amplitude_ratio(level_db: float) -> float:
    return 10 ** (level_db / 20)


def butterworth(normalised: FloatArray, order: int) -> ComplexArray:
    """The low-pass prototype's response, with its -3 dB points at ±1."""
    poles = np.exp(1j * np.pi * (2 * np.arange(order) + order + 1) / (2 * order))
    return 1 / np.prod(1j * normalised - poles[:, None], axis=0)


def filter_if(signal: FloatArray, band: FilterSettings, rate_hz: float) -> FloatArray:
    """Band-pass a real signal. The signal must end quietly, since the filtering is circular."""
    hz = np.fft.rfftfreq(len(signal), 1 / rate_hz)[1:]
    normalised = (hz - band.low_hz * band.high_hz / hz) / (band.high_hz - band.low_hz)
    response = np.concatenate([[0], butterworth(normalised, band.order)])
    return np.fft.irfft(np.fft.rfft(signal) * response, len(signal))


def filter_rf(envelope: ComplexArray, band: FilterSettings, rate_hz: float) -> ComplexArray:
    """Band-pass an envelope about the LO, for a band that is narrow beside the LO's frequency."""
    hz = np.fft.fftfreq(len(envelope), 1 / rate_hz)
    normalised = (2 * hz - band.low_hz - band.high_hz) / (band.high_hz - band.low_hz)
    return np.fft.ifft(np.fft.fft(envelope) * butterworth(normalised, band.order))


def mix(
    signal: FloatArray, mixer: MixerSettings, chain: ChainSettings, rate_hz: float
) -> tuple[ComplexArray, FloatArray]:
    """Up-convert to the upper sideband. Returns the envelope about the LO, and the low band.

    The sideband network is AC-coupled, so it drops the video pulse that even orders rectify. The
    low band holds the input's feed-through, the LO mixed with its own leak into the input, and the
    input mixed with its own leak into the LO port.
    """
    lo_v = peak_volts(chain.lo_dbm)
    distorted = Curve.from_intercepts(mixer.ip2_dbm, mixer.ip3_dbm)(signal)
    hz = np.fft.fftfreq(len(signal), 1 / rate_hz)
    one_sided = np.zeros(len(hz), complex)
    one_sided[hz > 0] = 2 * butterworth(-chain.coupling_hz / hz[hz > 0], order=2)
    upper = np.fft.ifft(np.fft.fft(distorted) * one_sided)
    envelope = upper + amplitude_ratio(mixer.sideband_db) * upper.conj()
    envelope += amplitude_ratio(mixer.lo_to_output_db) * lo_v
    low_band = (
        amplitude_ratio(mixer.input_to_output_db) * signal
        + amplitude_ratio(mixer.lo_to_input_db) * lo_v
        + amplitude_ratio(mixer.input_to_lo_db) * 2 * signal * distorted / lo_v
    )
    return envelope, low_band


def transmit(
    emitter: EmitterSettings, chain: ChainSettings, mode: Mode, time_s: FloatArray
) -> ComplexArray:
    """The envelope about the LO, in volts, of an LFM pulse that starts at time zero."""
    rate_hz = 1 / (time_s[1] - time_s[0])
    sweep_hz = mode.bandwidth_hz * (time_s / mode.width_s - 1) / 2
    gate = (time_s >= 0) & (time_s < mode.width_s)
    signal = synthesise((mode.frequency_hz + sweep_hz) * time_s, emitter.dds)
    signal = filter_if(signal * gate * peak_volts(chain.drive_dbm), chain.if_filter, rate_hz)
    signal = amplifier_curve(emitter.if_amplifier)(signal)
    envelope, low_band = mix(signal, emitter.mixer, chain, rate_hz)
    return amplifier_curve(emitter.rf_amplifier).on_carrier(
        filter_rf(envelope, chain.rf_filter, rate_hz),
        low_band * amplitude_ratio(chain.rf_stopband_db),
    )

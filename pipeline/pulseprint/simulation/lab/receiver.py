"""What differs from pulse to pulse: LO phase noise, the path, and a wideband receiver."""

from functools import lru_cache

import numpy as np

from pulseprint.files.arrays import ComplexArray, FloatArray
from pulseprint.simulation.lab.settings import PASSBAND, Mode, SimulationSettings
from pulseprint.simulation.lab.transmitter import transmit
from pulseprint.simulation.randomness import complex_noise


def phasor(radians: FloatArray) -> ComplexArray:
    """exp(j * radians) as complex64, through NumPy's vectorised float32 sine and cosine."""
    radians = radians.astype(np.float32, copy=False)
    result = np.empty(radians.shape, np.complex64)
    np.cos(radians, out=result.real)
    np.sin(radians, out=result.imag)
    return result


@lru_cache(maxsize=16)
def _mask_magnitudes(
    count: int, rate_hz: float, offsets_hz: tuple[float, ...], mask_dbc_hz: tuple[float, ...]
) -> FloatArray:
    hz = np.fft.rfftfreq(count, 1 / rate_hz)[1:]
    level_db = np.interp(np.log(hz), np.log(offsets_hz), mask_dbc_hz)
    return np.append(0, np.sqrt(count * rate_hz * 10 ** (level_db / 10))).astype(np.float32)


def phase_noise(
    rng: np.random.Generator,
    count: int,
    rate_hz: float,
    offsets_hz: tuple[float, ...],
    mask_dbc_hz: tuple[float, ...],
) -> FloatArray:
    """`count` samples of phase in radians: a tone of random phase in each bin, at the mask's level.

    The single-sideband mask is joined by straight lines against log frequency, and is flat beyond
    its ends.
    """
    magnitudes = _mask_magnitudes(count, rate_hz, offsets_hz, mask_dbc_hz)
    spectrum = phasor(rng.random(len(magnitudes), np.float32) * np.float32(2 * np.pi))
    spectrum *= magnitudes
    return np.fft.irfft(spectrum, count)


def clean_pulse(simulation: SimulationSettings, emitter: int, mode: Mode) -> ComplexArray:
    """One window as the receiver samples it, with no noise or jitter, at unit in-pulse power."""
    receiver, factor = simulation.receiver, simulation.chain.oversampling
    rate_hz = receiver.sample_rate_hz * factor
    time_s = (np.arange(receiver.samples * factor) - round(receiver.lead_s * rate_hz)) / rate_hz
    envelope = transmit(simulation.emitters[emitter], simulation.chain, mode, time_s)
    spectrum = np.fft.fft(envelope * np.exp(-2j * np.pi * receiver.centre_above_lo_hz * time_s))
    band = np.fft.fftfreq(receiver.samples)
    skirt = np.clip((2 * np.abs(band) - PASSBAND) / (1 - PASSBAND), 0, 1)
    kept = spectrum[np.rint(band * receiver.samples).astype(int)]
    pulse = np.fft.ifft(kept * np.cos(np.pi / 2 * skirt) ** 2)
    in_pulse = (time_s[::factor] >= 0) & (time_s[::factor] < mode.width_s)
    return (pulse / np.sqrt(np.mean(np.abs(pulse[in_pulse]) ** 2))).astype(np.complex64)


def delayed(pulse: ComplexArray, delay_samples: FloatArray) -> ComplexArray:
    """Shape (delays, samples): the pulse shifted by each delay, fractions included."""
    slope = (-2 * np.pi * np.fft.fftfreq(len(pulse))).astype(np.float32)
    spectra = phasor(np.outer(delay_samples.astype(np.float32), slope))
    spectra *= np.fft.fft(pulse)
    return np.fft.ifft(spectra)


def receive(
    simulation: SimulationSettings,
    emitter: int,
    mode: Mode,
    snr_db: float,
    count: int,
    rng: np.random.Generator,
) -> ComplexArray:
    """Shape (count, samples). SNR is in-pulse power over the noise power in the sampled band.

    Arrival time, carrier phase, carrier offset and gain have one distribution for all emitters.
    """
    receiver = simulation.receiver
    rate_hz, shape = receiver.sample_rate_hz, (count, receiver.samples)
    delay_samples = rng.uniform(0, receiver.arrival_jitter_s * rate_hz, count)
    pulses = delayed(clean_pulse(simulation, emitter, mode), delay_samples)
    phase = phase_noise(
        rng,
        pulses.size,
        rate_hz,
        simulation.chain.phase_noise_offsets_hz,
        simulation.emitters[emitter].phase_noise_dbc_hz,
    ).reshape(shape)
    slope = rng.normal(0, 2 * np.pi * receiver.carrier_offset_hz / rate_hz, (count, 1))
    phase += slope.astype(np.float32) * np.arange(receiver.samples, dtype=np.float32)
    phase += rng.uniform(0, 2 * np.pi, (count, 1)).astype(np.float32)
    pulses *= phasor(phase)
    pulses += complex_noise(rng, shape, 10 ** (-snr_db / 10))
    gain_db = rng.uniform(-receiver.gain_spread_db, receiver.gain_spread_db, (count, 1))
    pulses *= (10 ** (gain_db / 20)).astype(np.float32)
    return pulses

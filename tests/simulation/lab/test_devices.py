"""Each device, measured as a lab would."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import signal

from pulseprint.simulation.lab.dds import dac_errors_lsb, synthesise, truncate_phase
from pulseprint.simulation.lab.nonlinearity import amplifier_curve, peak_volts
from pulseprint.simulation.lab.receiver import phase_noise
from pulseprint.simulation.lab.settings import (
    AmplifierSettings,
    ChainSettings,
    DdsSettings,
    FilterSettings,
    MixerSettings,
)
from pulseprint.simulation.lab.transmitter import filter_if, filter_rf, mix

N = 2**14
RATE_HZ = 2e9
TIME = np.arange(N) / N
AMPLIFIERS = [AmplifierSettings(), AmplifierSettings(p1db_dbm=12, ip2_dbm=31, ip3_dbm=26)]


def tones(power_dbm, *bins):
    return peak_volts(power_dbm) * sum(np.cos(2 * np.pi * k * TIME) for k in bins)


def analyser_dbm(volts):
    """The power in each bin, in 50 ohms, of a real signal or of an envelope."""
    amplitude = np.abs(np.fft.fft(volts)) / N * (1 if np.iscomplexobj(volts) else 2)
    return 20 * np.log10(amplitude + 1e-30) + 10


def two_tone_intercepts(device, power_dbm=-15):
    level = analyser_dbm(device(tones(power_dbm, 1000, 1100)))
    return power_dbm + level[1000] - level[2100], power_dbm + (level[1000] - level[900]) / 2


@pytest.mark.parametrize("amplifier", AMPLIFIERS)
def test_amplifier_meets_both_intercept_points(amplifier):
    measured = two_tone_intercepts(amplifier_curve(amplifier))
    assert measured == pytest.approx((amplifier.ip2_dbm, amplifier.ip3_dbm), abs=0.2)


@pytest.mark.parametrize("amplifier", AMPLIFIERS)
def test_amplifier_compresses_at_its_p1db(amplifier):
    curve, drive = amplifier_curve(amplifier), np.arange(0, 25, 0.25)
    loss = [power - analyser_dbm(curve(tones(power, 101)))[101] for power in drive]
    assert np.interp(1, loss, drive) == pytest.approx(amplifier.p1db_dbm, abs=0.2)


def test_rf_amplifier_meets_its_ip3_on_an_envelope():
    envelope = signal.hilbert(tones(-10, 1000, 1100))
    level = analyser_dbm(amplifier_curve(AmplifierSettings()).on_carrier(envelope))
    assert -10 + (level[1000] - level[900]) / 2 == pytest.approx(35, abs=0.2)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.floats(0, 25), st.floats(10, 60), st.floats(10, 30))
def test_no_amplifier_folds_back(p1db, ip2, ip3_margin):
    curve = amplifier_curve(
        AmplifierSettings(p1db_dbm=p1db, ip2_dbm=ip2, ip3_dbm=p1db + ip3_margin)
    )
    assert np.diff(curve(np.linspace(-100, 100, 20001))).min() > -1e-9


def test_mixer_meets_both_intercept_points():
    measured = two_tone_intercepts(lambda x: mix(x, MixerSettings(), ChainSettings(), RATE_HZ)[0])
    assert measured == pytest.approx((40, 25), abs=0.2)


@pytest.mark.parametrize(
    ("key", "band", "at", "dbm"),
    [
        ("sideband_db", 0, -1000, -20 - 30),
        ("lo_to_output_db", 0, 0, 13 - 30),
        ("input_to_output_db", 1, 1000, -20 - 30),
        ("lo_to_input_db", 1, 0, 13 - 30 + 6.02),  # the analyser doubles a real signal's DC
        ("input_to_lo_db", 1, 2000, 2 * -20 - 13 - 30),
    ],
)
def test_each_leakage_appears_at_its_level(key, band, at, dbm):
    output = mix(tones(-20, 1000), MixerSettings(**{key: -30}), ChainSettings(), RATE_HZ)[band]
    assert analyser_dbm(output)[at] == pytest.approx(dbm, abs=0.1)


def test_filters_match_scipy():
    band, impulse = FilterSettings(low_hz=2e7, high_hz=2e8, order=3), np.eye(1, N)[0]
    hz = np.fft.rfftfreq(N, 1 / RATE_HZ)[:-1]
    bandpass = signal.butter(3, [2e7, 2e8], "bandpass", analog=True)
    response = np.fft.rfft(filter_if(impulse, band, RATE_HZ))[:-1]
    np.testing.assert_allclose(response, signal.freqs(*bandpass, hz)[1], atol=1e-9)
    response = np.fft.fft(filter_rf(impulse + 0j, band, RATE_HZ))[: N // 2]
    expected = signal.freqs(*signal.butter(3, 9e7, analog=True), hz - 1.1e8)[1]
    np.testing.assert_allclose(response, expected, atol=1e-9)


@pytest.mark.parametrize("bits", [6, 10])
def test_worst_truncation_spur_is_six_db_a_bit(bits):
    level = np.sort(analyser_dbm(np.sin(2 * np.pi * truncate_phase(1001 * TIME, bits)))[: N // 2])
    assert level[-2] - level[-1] == pytest.approx(-6.02 * bits, abs=0.3)


@pytest.mark.parametrize("bits", [8, 12])
def test_quantisation_noise_follows_the_ideal_converter(bits):
    dds = DdsSettings(phase_bits=48, amplitude_bits=bits, inl_lsb=0, dnl_lsb=0)
    error = synthesise(1001 * TIME, dds) - np.sin(2 * np.pi * 1001 * TIME)
    assert 10 * np.log10(0.5 / np.mean(error**2)) == pytest.approx(6.02 * bits + 1.76, abs=0.3)


def test_converter_has_its_inl_and_dnl():
    assert np.abs(dac_errors_lsb(DdsSettings(dnl_lsb=0))).max() == pytest.approx(3)
    assert np.abs(np.diff(dac_errors_lsb(DdsSettings(inl_lsb=0)))).max() == pytest.approx(0.5)


def test_phase_noise_follows_its_mask():
    offsets, mask = (1e3, 1e4, 1e5, 1e6, 1e7), (-85.0, -105.0, -110.0, -115.0, -135.0)
    rng = np.random.default_rng(0)
    for offset, level in zip(offsets, mask, strict=True):
        carrier = np.exp(1j * phase_noise(rng, 2**17, 8 * offset, offsets, mask).astype(float))
        hz, density = signal.welch(carrier, 8 * offset, nperseg=512, return_onesided=False)
        near = np.abs(hz / offset - 1) < 0.05
        assert 10 * np.log10(density[near].mean()) == pytest.approx(level, abs=1)

import numpy as np
import pytest

from pulseprint.simulation.field import impairments
from pulseprint.simulation.field.channel import Channel, doppler_hz
from pulseprint.simulation.field.receiver import Receiver

TONE = np.exp(2j * np.pi * 5 * np.arange(64) / 64)


def db(amplitude):
    return 20 * np.log10(np.abs(amplitude))


def test_image_rejection_matches_the_textbook():
    gain, skew = 10 ** (0.5 / 20), np.radians(3)
    cross = 2 * gain * np.cos(skew)
    lines = np.fft.fft(impairments.unbalance(TONE, 0.5, 3))
    assert abs(lines[-5] / lines[5]) ** 2 == pytest.approx(
        (1 + gain**2 - cross) / (1 + gain**2 + cross)
    )


def test_leakage_is_a_line_at_the_carrier():
    lines = np.fft.fft(impairments.leak_carrier(TONE, 0.01j))
    assert db(lines[0] / lines[5]) == pytest.approx(-40)


def test_gate_has_the_stated_width_rise_and_fall():
    time_s = np.arange(-500, 3500) * 1e-9
    envelope = impairments.gate(time_s, 3e-6, 100e-9, 150e-9)
    rising = np.interp([0.1, 0.5, 0.9], envelope[:1000], time_s[:1000])
    falling = np.interp([0.9, 0.5, 0.1], envelope[:2000:-1], time_s[:2000:-1])
    assert rising == pytest.approx([-50e-9, 0, 50e-9], abs=1e-10)
    assert falling - 3e-6 == pytest.approx([-75e-9, 0, 75e-9], abs=1e-10)


def test_ringing_is_a_damped_sine_from_the_edge():
    gain = impairments.ringing(np.array([-1e-7, 50e-9, 150e-9]), 0.2, 5e6, 100e-9)
    assert gain - 1 == pytest.approx([0, 0.2 * np.exp(-0.5), -0.2 * np.exp(-1.5)])


def test_amplifier_compresses_by_one_decibel_where_rapp_says_and_never_folds_back():
    drive = np.array([1e-3, (10**0.2 - 1) ** 0.25, 1e3], complex)
    output = impairments.amplify(drive, 25)
    assert db(output[:2] / drive[:2]) == pytest.approx([0, -1], abs=1e-6)
    assert abs(output[2]) == pytest.approx(1)
    assert np.angle(output[[0, 2]], deg=True) == pytest.approx([0, 25], abs=1e-3)
    assert np.all(np.diff(np.abs(impairments.amplify(np.linspace(0, 10, 500) + 0j, 25))) > 0)


def test_droop_and_heating_start_at_the_edge():
    time_s = np.array([-1e-6, 2e-6, 1.0])
    assert db(impairments.droop(time_s[:2], 0.1)) == pytest.approx([0, -0.2])
    phase_deg = np.angle(impairments.thermal_phase(time_s, 10, 2e-6), deg=True)
    assert phase_deg == pytest.approx([0, 10 * (1 - 1 / np.e), 10])


def test_feed_line_repeats_the_pulse_each_round_trip():
    response = impairments.echo_response(np.fft.fftfreq(256, 1e-8), 0.1j, 80e-9)
    assert np.fft.ifft(response)[[0, 4, 8, 16]] == pytest.approx([1, 0, 0.1j, -0.01])


def test_multipath_has_its_power_and_coherence_bandwidth():
    rng, channel = np.random.default_rng(0), Channel(-30, 100e-9)
    frequency_hz = np.array([0, 1 / (2 * np.pi * 100e-9)])
    scatter = np.array([channel.draw_response(frequency_hz, rng) - 1 for _ in range(4000)])
    assert 10 * np.log10(np.mean(np.abs(scatter) ** 2)) == pytest.approx(-30, abs=0.2)
    correlation = np.mean(scatter[:, 1] * scatter[:, 0].conj()) / 1e-3
    assert correlation == pytest.approx(1 / (1 + 1j), abs=0.05)


def test_doppler_is_one_cycle_a_wavelength():
    assert doppler_hz(299_792_458 / 9.4e9) == pytest.approx(1)


def test_receiver_filter_is_flat_then_closes():
    response = Receiver().response(np.array([-40e6, 0, 40e6, 45e6, 50e6]))
    assert response == pytest.approx([1, 1, 1, 0.5, 0])


def test_receiver_slopes_and_ripple():
    receiver = Receiver(tilt_db=1, ripple_db=0.2, ripple_period_hz=50e6, delay_slope_s=4e-9)
    centre, half_way, beside = receiver.response(np.array([0, 25e6, 25e6 + 1]))
    assert db([centre, half_way]) == pytest.approx([0.2, 0.5 - 0.2])
    assert -np.angle(beside / half_way) / (2 * np.pi) == pytest.approx(2e-9, rel=1e-3)


def test_demodulator_adds_unit_noise_an_offset_and_an_image():
    receiver, rng = Receiver(iq_gain_db=0.5, dc_offset=0.3j), np.random.default_rng(0)
    lines = np.fft.fft(receiver.demodulate(np.tile(100 * TONE, (4000, 1)), rng), norm="forward")
    mean = lines.mean(axis=0)
    assert mean[0] == pytest.approx(0.3j, abs=0.01)
    assert abs(mean[-5] / mean[5]) == pytest.approx(np.tanh(0.5 * np.log(10) / 40), rel=0.01)
    assert Receiver().demodulate(np.zeros(10**5), rng).var() == pytest.approx(1, abs=0.02)

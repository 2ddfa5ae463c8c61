from dataclasses import replace

import numpy as np
import pytest
from scipy.signal.windows import tukey

from pulseprint.pulses import measurement
from pulseprint.pulses.batch import Pulses
from tests.pulses.signals import RATE, chirp, described, noise, spaced, train

BARKER = np.repeat([1, 1, 1, 1, 1, -1, -1, 1, 1, -1, 1, -1, 1], 20)


def measure(shape, snr_db=20, count=100, **keywords):
    length = 4 * len(shape) * count
    starts = spaced(length, len(shape), 0.25)
    return described(noise(length) + train(length, starts, shape, snr_db), **keywords), starts


@pytest.mark.parametrize(("width", "sweep"), [(100, 0.1), (100, -0.6), (129, 0.08), (1000, 0.01)])
def test_width_and_sweep_of_an_lfm(width, sweep):
    pulses, starts = measure(chirp(width, -0.13, sweep), center_frequency_hz=9e9)
    np.testing.assert_allclose(pulses.toa_s * RATE, starts, atol=1)
    np.testing.assert_allclose(pulses.width_s * RATE, width, rtol=0.02)
    np.testing.assert_allclose(pulses.bandwidth_hz / RATE, abs(sweep), rtol=0.05)
    np.testing.assert_allclose((pulses.frequency_hz - 9e9) / RATE, -0.13, atol=0.01 * abs(sweep))
    assert set(pulses.modulation) == {"lfm_up" if sweep > 0 else "lfm_down"}


def test_width_is_taken_at_half_amplitude():
    pulses, _ = measure(tukey(221, 2 / 11) * chirp(221))
    np.testing.assert_allclose(pulses.width_s * RATE, 200, rtol=0.02)


@pytest.mark.parametrize("snr_db", [10, 20, 50])
def test_amplitude_and_snr(snr_db):
    pulses, _ = measure(chirp(200), snr_db)
    assert pulses.amplitude_db.mean() == pytest.approx(snr_db, abs=0.1)
    assert pulses.snr_db.mean() == pytest.approx(snr_db, abs=0.25)
    assert set(pulses.modulation) == {"none"}
    np.testing.assert_allclose(pulses.bandwidth_hz, RATE / 200, rtol=0.03)


def test_a_phase_code_gives_its_chip_rate():
    pulses, _ = measure(BARKER * chirp(260, 0.3))
    assert set(pulses.modulation) == {"bpsk"}
    np.testing.assert_allclose(pulses.frequency_hz, 0.3 * RATE, rtol=0.001)
    np.testing.assert_allclose(pulses.bandwidth_hz, RATE / 20, rtol=0.15)


def test_a_nonlinear_sweep_gives_its_span():
    time = np.linspace(-1, 1, 400)
    pulses, _ = measure(np.exp(2j * np.pi * np.cumsum(0.1 + 0.03 * time + 0.07 * time**3)))
    assert set(pulses.modulation) == {"fm"}
    np.testing.assert_allclose(pulses.bandwidth_hz, 0.2 * RATE, rtol=0.08)


def test_cuts_without_a_measurement_are_measured_from_their_margins():
    shape = tukey(221, 2 / 11) * chirp(221, -0.2, 0.1)
    cuts = (noise(400 * 200) + train(400 * 200, 90 + 400 * np.arange(200), shape, 25)) / 10
    found = measurement.measure(Pulses.from_cuts(cuts.reshape(200, 400), RATE))
    np.testing.assert_allclose(found.rise_s * RATE, 100, atol=2.5)
    np.testing.assert_allclose(found.fall_s * RATE, 300, atol=2.5)
    np.testing.assert_allclose(found.sweep_hz_s / RATE**2, 0.1 / 221, rtol=0.003)
    np.testing.assert_allclose(found.carrier_hz / RATE, -0.2, atol=1e-3)
    assert found.noise_power.mean() == pytest.approx(0.01, rel=0.05)
    assert np.isinf(found.clip_level).all()


def test_the_carrier_of_a_tone_reaches_the_cramer_rao_bound():
    starts = 50 + 200 * np.arange(1000)
    cuts = noise(200_000) + train(200_000, starts, chirp(100, 0.1234), 20)
    found = measurement.measure(Pulses.from_cuts(cuts.reshape(1000, 200), 1.0))
    bound = np.sqrt(6 / (100 * 100**3)) / (2 * np.pi)
    assert np.sqrt(np.mean((found.carrier_hz - 0.1234) ** 2)) < 1.2 * bound


def test_a_window_gives_up_a_measured_margin_before_the_pulse():
    cuts = Pulses.from_cuts([np.pad(np.ones(n), 200) for n in (100, 800)], RATE)
    windows = replace(cuts, measurement=measurement.measure(cuts)).windows(128).real
    assert windows.sum(axis=1).tolist() == [100, 112]
    assert windows.argmax(axis=1).tolist() == [14, 16]

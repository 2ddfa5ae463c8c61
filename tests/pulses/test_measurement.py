import numpy as np
import pytest
from scipy.signal.windows import tukey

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

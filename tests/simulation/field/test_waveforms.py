import numpy as np
import pytest

from pulseprint.simulation.field import waveforms

WIDTH_S, BANDWIDTH_HZ = 4e-6, 9e6
TIME_S = np.linspace(-WIDTH_S / 2, WIDTH_S / 2, 4001)


def frequency_hz(builder, time_s=TIME_S):
    phase = np.unwrap(np.angle(builder(time_s, WIDTH_S, BANDWIDTH_HZ)))
    return np.gradient(phase, time_s, edge_order=2) / (2 * np.pi)


def chips(builder, count):
    centres_s = ((np.arange(count) + 0.5) / count - 0.5) * WIDTH_S
    return builder(centres_s, WIDTH_S, BANDWIDTH_HZ)


@pytest.mark.parametrize(
    ("name", "law"),
    [
        ("plain", lambda u: 0 * u),
        ("lfm_up", lambda u: u),
        ("lfm_down", lambda u: -u),
        ("nlfm", lambda u: np.tan(1.2 * u) / np.tan(1.2)),
    ],
)
def test_frequency_follows_its_law(name, law):
    expected_hz = BANDWIDTH_HZ / 2 * law(2 * TIME_S / WIDTH_S)
    assert frequency_hz(waveforms.WAVEFORMS[name]) == pytest.approx(expected_hz, abs=100)


def test_nonlinear_fm_holds_its_last_frequency():
    after_s = np.linspace(WIDTH_S / 2, WIDTH_S, 1000)
    assert frequency_hz(waveforms.nlfm, after_s) == pytest.approx(BANDWIDTH_HZ / 2)


def test_barker_sidelobes_are_at_most_one():
    code = chips(waveforms.barker, 13)
    assert np.sort(np.abs(np.correlate(code, code, "full")))[-2:] == pytest.approx([1, 13])


def test_frank_code_has_a_perfect_periodic_autocorrelation():
    assert np.abs(np.fft.fft(chips(waveforms.frank, 36))) == pytest.approx(6)

import numpy as np
import pytest

from pulseprint.files.plugins import load
from pulseprint.identification.classical.ambiguity import Ambiguity
from pulseprint.identification.classical.bispectrum import Bispectrum
from pulseprint.identification.classical.pulse_parameters import PulseParameters
from pulseprint.identification.registry import METHODS
from pulseprint.pulses.batch import Pulses
from tests.lab import small_cell

BASELINES = ["envelope_front", "bispectrum", "ambiguity", "pulse_parameters"]
TIME = np.arange(1024)


def features(method, *cuts):
    return method.features(Pulses.from_cuts(list(cuts), 1.0))


@pytest.mark.parametrize("name", BASELINES)
def test_beats_chance_in_the_constant_mode(name):
    known, (pulses, truth) = small_cell()
    method = load(METHODS[name].path)()
    scores = method.score(method.enroll({}, *known), pulses)
    assert (scores.argmax(1) == truth.codes).mean() > 0.6


@pytest.mark.parametrize("name", BASELINES)
def test_features_ignore_gain_and_carrier_phase(name):
    pulse = small_cell()[1][0][0]
    first, second = features(load(METHODS[name].path)(), pulse, pulse * 0.01 * np.exp(2j))
    np.testing.assert_allclose(first, second, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("name", BASELINES)
def test_silence_and_short_windows_give_finite_features(name):
    method = load(METHODS[name].path)(window=16)
    assert np.isfinite(features(method, np.zeros(40), np.ones(3), np.ones(40))).all()


def test_pulse_parameters_of_a_trapezoidal_chirp():
    envelope = np.interp(TIME, [100, 110, 600, 620], [1e-4, 1, 1, 1e-4])
    pulse = envelope * np.exp(0.5j * 1e-3 * TIME**2)
    expected = [8, 16, 505, np.arctan(0.1), np.arctan(0.05), 1]
    measured = features(PulseParameters(smoothing=1), pulse)[0]
    np.testing.assert_allclose(measured, expected, rtol=0.02)


def test_zero_doppler_slice_of_a_plain_pulse_is_a_triangle():
    pulse = (TIME < 100) * np.exp(2j * np.pi * TIME / 4)
    lags = np.arange(1, 51)
    np.testing.assert_allclose(features(Ambiguity(lags=50), pulse)[0], (100 - lags) / 99, atol=1e-4)


def test_bispectrum_holds_the_phase_of_a_coupled_harmonic():
    beat = 2 * np.pi * TIME * 8 / 64
    real, imaginary = features(Bispectrum(), 3 + np.cos(beat) + np.cos(2 * beat - 1))[0].reshape(
        2, -1
    )
    diagonal = real + 1j * imaginary
    assert np.abs(diagonal).argmax() + 1 == 8
    assert np.angle(diagonal[7]) == pytest.approx(1, abs=0.01)


def test_enrolling_on_every_known_mode_carries_a_baseline_through_a_change_of_frequency():
    known, (pulses, truth) = small_cell("f")
    methods = (Ambiguity(enrol_on=modes) for modes in ("reference", "all"))
    reference, every = (
        (each.score(each.enroll({}, *known), pulses).argmax(1) == truth.codes).mean()
        for each in methods
    )
    assert reference < 0.5 and every > 0.7

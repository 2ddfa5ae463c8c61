import numpy as np
import pytest

from pulseprint.identification.fingerprint.front_end.conditions import LEAST_SWEEP
from pulseprint.identification.fingerprint.front_end.features import NAMES, extract, measure
from pulseprint.identification.fingerprint.front_end.frames import frame, locate
from pulseprint.identification.fingerprint.front_end.modulation import Law, demodulate
from pulseprint.pulses.batch import Pulses
from pulseprint.simulation.field.modes import CONSTANT
from pulseprint.simulation.randomness import complex_noise


def noisy(pulse, count=1, snr_db=40, margin=50):
    rng = np.random.default_rng(0)
    clean = np.pad(pulse, margin) * np.exp(2j * np.pi * rng.uniform(size=(count, 1)))
    return Pulses.from_cuts(clean + complex_noise(rng, clean.shape, 10 ** (-snr_db / 10)), 1e6)


def sweep(width, cycles_per_sample):
    """The phase of a linear sweep about the pulse's centre, and the time from that centre."""
    time = np.arange(width) - (width - 1) / 2
    return np.pi * cycles_per_sample / width * time**2, time


def feature(pulses, name):
    return measure(pulses).values[:, NAMES.index(name)]


@pytest.mark.parametrize(("width", "margin"), [(10, 1000), (300, 50), (300, 0), (20_000, 8)])
def test_a_pulse_is_located_whatever_share_of_its_cut_it_fills(width, margin):
    bounds = locate(noisy(np.ones(width), count=4, snr_db=20, margin=margin))
    assert np.abs(bounds.start - margin).max() <= 1
    assert np.abs(bounds.stop - margin - width).max() <= 1


@pytest.mark.parametrize(
    ("waveform", "law"),
    [
        ("plain", Law.LINEAR),
        ("lfm_up", Law.LINEAR),
        ("lfm_down", Law.LINEAR),
        ("nlfm", Law.CURVED),
        ("barker", Law.CODED),
        ("frank", Law.CODED),
    ],
)
def test_each_waveform_is_recognised_and_removed(radars, record, waveform, law):
    pulses, _ = record(radars[:1], [CONSTANT], pulses=8, snr_db=30, waveform=waveform)
    for _, frames in frame(pulses):
        pulse = demodulate(frames)
        top = frames.between(40, frames.width - 20) & pulse.steady
        assert np.all(pulse.law == law)
        assert np.angle(pulse.residual[top]).std() < 0.06


def test_a_law_that_nothing_explains_leaves_the_envelope():
    phase = np.random.default_rng(1).uniform(0, 2 * np.pi, 400)
    measured = measure(noisy(np.exp(1j * phase)))
    assert measured.values[0, NAMES.index("rise_i[18..21]")] == pytest.approx(1, abs=0.03)
    assert not measured.seen[0, NAMES.index("rise_q[18..21]")]


@pytest.mark.parametrize(
    ("width", "bandwidth", "intermediate", "tuning"),
    [(500, 0.02, 0.1, 0.25), (900, -0.05, 0.13, 0.0), (400, 0.0, 0.07, 0.4)],
)
def test_harmonic_levels_are_measured_under_any_frequency_plan(
    width, bandwidth, intermediate, tuning
):
    phase, time = sweep(width, bandwidth)
    phase = phase + 2 * np.pi * intermediate * time
    signal = np.exp(1j * phase) + 0.2 * np.exp(2j * phase) - 0.05 * np.exp(3j * phase)
    pulses = noisy(signal * np.exp(-2j * np.pi * tuning * time))
    assert feature(pulses, "intermediate_frequency") == pytest.approx(intermediate, abs=1e-3)
    assert feature(pulses, "harmonic[2]") == pytest.approx(0.2, abs=0.004)
    assert feature(pulses, "harmonic[3]") == pytest.approx(0.05, abs=0.004)
    assert feature(pulses, "harmonic_i[3]") == pytest.approx(-0.05, abs=0.004)
    assert feature(pulses, "harmonic[4]") == pytest.approx(0, abs=0.004)


@pytest.mark.parametrize(("width", "bandwidth"), [(300, 0.15), (700, -0.08)])
def test_leakage_image_and_droop_are_measured_in_any_mode(width, bandwidth):
    """s + L + I s* is s (1 + L exp(-jθ) + I exp(-2jθ)), for s = exp(jθ)."""
    phase, time = sweep(width, bandwidth)
    signal = np.exp(1j * phase) + 0.02 + 0.01j * np.exp(-1j * phase)
    pulses = noisy(signal * (1 - 0.03 * np.arange(width) / 256) * np.exp(0.4j * time), snr_db=50)
    expected = {"leakage_am_cos": 0.02, "leakage_pm_sin": -0.02, "leakage_am_sin": 0}
    expected |= {"image_am_sin": 0.01, "image_pm_cos": 0.01, "image_am_cos": 0, "droop": 0.03}
    for name, value in expected.items():
        assert feature(pulses, name) == pytest.approx(value, abs=0.002), name


@pytest.mark.parametrize("echo", [0, 0.1])
def test_conditions_are_read_from_the_pulse(echo):
    phase, time = sweep(500, -0.2)
    signal = np.pad(np.exp(1j * phase + 0.5j * time), (0, 20))
    pulses = noisy(signal + echo * np.roll(signal, 20), count=20, snr_db=20)
    assert np.exp(feature(pulses, "log_width")) == pytest.approx(500, abs=1)
    assert feature(pulses, "sweep") == pytest.approx(np.arcsinh(-100 / LEAST_SWEEP), abs=0.01)
    assert feature(pulses, "carrier") == pytest.approx(0.5 / (2 * np.pi), abs=1e-3)
    assert feature(pulses, "roughness").mean() == pytest.approx(0.5 * (echo > 0), abs=0.06)


def test_a_linear_ramp_is_read_back_at_the_bins_middles():
    time = np.arange(400) - 30.3
    pulses = noisy(np.clip(np.minimum(0.5 + time / 20, 0.5 + (330 - time) / 40), 0, 1), snr_db=50)
    assert feature(pulses, "rise_i[4..6]") == pytest.approx(0.5 + 5 / 20, abs=0.01)
    assert feature(pulses, "rise_i[-6..-4]") == pytest.approx(0.5 - 5 / 20, abs=0.02)


def test_stated_variances_match_the_scatter():
    phase, time = sweep(600, 0.1)
    phase = phase + 0.6 * time
    measured = measure(noisy(np.exp(1j * phase) + 0.2 * np.exp(2j * phase), 400, snr_db=15))
    for name in ("harmonic[2]", "droop", "leakage_am_cos", "image_pm_sin", "rise_i[24..28]"):
        column = NAMES.index(name)
        stated = measured.variances[:, column].mean()
        assert measured.values[:, column].var() == pytest.approx(stated, rel=0.3), name


def test_cuts_that_hold_no_pulse_show_nothing_and_harm_no_other():
    good = noisy(np.ones(100))[0]
    cuts = [good[:0], good[60:63], np.zeros(200), good * np.nan, np.append(good, np.inf), good]
    pulses = Pulses.from_cuts(cuts, 1e6)
    assert measure(pulses).seen.any(axis=1).tolist() == [False] * 5 + [True]
    np.testing.assert_allclose(extract(pulses)[-1:], extract(pulses.take([5])), atol=1e-5)


def test_any_cut_gives_finite_features():
    rng = np.random.default_rng(2)
    cuts = [
        noisy(np.ones(rng.integers(1, 200)), 1, rng.uniform(-15, 80), rng.integers(70))[0]
        * 10 ** rng.uniform(-20, 20)
        for _ in range(200)
    ]
    assert np.isfinite(extract(Pulses.from_cuts(cuts, 1e6))).all()

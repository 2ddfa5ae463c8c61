"""The profile and the fit, against values that are known by hand."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import multivariate_normal

from pulseprint.identification.fingerprint import beats
from pulseprint.identification.fingerprint.demodulation import profiles_of
from pulseprint.identification.fingerprint.errors import Prior
from pulseprint.identification.fingerprint.fit import fit
from pulseprint.identification.fingerprint.gaussians import Message, mixture_weights
from pulseprint.identification.fingerprint.profiles import Law, edge_durations, pool
from pulseprint.identification.fingerprint.terms import Edge, Reference
from pulseprint.pulses.batch import Pulses

RISE_S, FALL_S, WIDTH_S, SWEEP_HZ = 100e-9, 150e-9, 4e-6, 12e6
REFERENCE = Reference(Edge.step(RISE_S, 16 * WIDTH_S), Edge.step(FALL_S), WIDTH_S, (0, 1), 0)
PRIOR = Prior.untaught(REFERENCE)


def train(count=16, rate_hz=1e8, noise=1e-3, width_s=WIDTH_S, sweep_hz=SWEEP_HZ, flaw=None):
    """Logistic edges on a sweep, at random phases and arrivals. `flaw(time_s)` multiplies it."""
    rng = np.random.default_rng(1)
    time_s = np.arange(round((width_s + 3e-6) * rate_hz)) / rate_hz - 1.5e-6
    time_s = time_s + rng.uniform(size=(count, 1)) / rate_hz
    turns = sweep_hz / width_s * (time_s - width_s / 2) ** 2 / 2 + 3e6 * time_s
    cuts = expit(4.4 * time_s / RISE_S) * expit(4.4 * (width_s - time_s) / FALL_S)
    cuts = cuts * np.exp(2j * np.pi * (turns + rng.uniform(size=(count, 1))))
    cuts *= flaw(time_s) if flaw else 1
    cuts += np.sqrt(noise / 2) * rng.standard_normal((*cuts.shape, 2)).view(complex)[..., 0]
    return Pulses.from_cuts(cuts, rate_hz)


def fitted(profiles):
    """The terms' posterior means, a row a profile, and the last covariance."""
    means = np.zeros((len(profiles), PRIOR.basis.shape[1]))
    for fits in fit(PRIOR, profiles):
        for row, linear in zip(fits.rows, fits.linear, strict=True):
            message = Message(fits.information.precision, linear)
            means[row], covariance = message.posterior(means[row], 25 * np.eye(len(linear)))
    return means @ PRIOR.basis.T, PRIOR.basis @ covariance @ PRIOR.basis.T


@pytest.mark.parametrize("rate_hz", [4e7, 1e8, 1e9])
def test_the_terms_are_in_seconds_at_any_sample_rate(rate_hz):
    profile = pool(profiles_of(train(rate_hz=rate_hz, flaw=lambda t: 1 - 0.02e6 * t)))
    np.testing.assert_allclose(edge_durations(profile)[0], [RISE_S, FALL_S], rtol=0.15)
    rise = REFERENCE.moved(fitted(profile)[0][0]).rise
    early, late = rise.polar(np.array([1e-6, 3e-6]))[0]
    assert late / early == pytest.approx(0.94 / 0.98, abs=0.008)


@pytest.mark.parametrize("lag_s", [0, 60e-9])
def test_leakage_and_image_are_found_about_the_sweeps_own_centre(lag_s):
    leakage, image = 0.01 - 0.004j, 0.012j

    def flaw(time_s):
        beat = np.exp(-1j * np.pi * SWEEP_HZ / WIDTH_S * (time_s - WIDTH_S / 2 + lag_s) ** 2)
        return 1 + leakage * beat + image * beat**2

    profile = pool(profiles_of(train(flaw=flaw)))
    sizes, found_s = beats.fit_beats(profile, SWEEP_HZ, WIDTH_S, beats.learn_lag(profile))
    assert found_s[0] == pytest.approx(lag_s, abs=6e-9)
    np.testing.assert_allclose(sizes[0], [0, leakage, 0, image], atol=0.0015)


def test_harmonics_are_found_whatever_the_intermediate_frequency():
    def flaw(time_s):
        beat = np.exp(2j * np.pi * (SWEEP_HZ / WIDTH_S * (time_s - 2e-6) ** 2 / 2 + 4e7 * time_s))
        return 1 + 0.2 * beat + 0.05j * beat**2

    profile = pool(profiles_of(train(rate_hz=5e8, flaw=flaw)))[0]
    assert profile["intermediate_hz"] == pytest.approx(4e7, rel=0.002)
    np.testing.assert_allclose(profile["harmonics"], [0.2, *[0] * 5, 0.05, *[0] * 4], atol=0.006)


def test_the_covariance_is_that_of_the_estimates():
    """The score b of a correct model scatters with the covariance J, less the nuisances' part."""
    ratios = []
    for fits in fit(PRIOR, profiles_of(train(count=300, noise=1e-2))):
        strengths, axes = np.linalg.eigh(fits.information.precision)
        ratios += [*((fits.linear @ axes[:, -30:]) ** 2 / strengths[-30:]).mean(axis=1)]
    assert 0.8 < np.mean(ratios) < 1.25


def test_a_short_pulse_says_nothing_of_what_comes_later():
    droop = np.zeros(len(REFERENCE))
    basis = REFERENCE.rise.basis(np.linspace(1e-6, 3.6e-6, 100))
    droop[: basis.shape[1]] = basis[50:].mean(axis=0) - basis[:50].mean(axis=0)
    spreads = [
        np.sqrt(droop @ fitted(pool(profiles_of(train(width_s=w, sweep_hz=0))))[1] @ droop)
        for w in (0.4e-6, 4e-6)
    ]
    assert spreads[0] > 4 * spreads[1]


def test_a_train_of_two_widths_and_a_code_gives_three_profiles():
    code = train(sweep_hz=0, flaw=lambda t: np.sign(np.sin(2 * np.pi * 1.1e6 * t + 1)))
    profiles = pool(
        profiles_of(Pulses.concatenate([train(), train(width_s=1e-6, sweep_hz=0), code]))
    )
    assert sorted(profiles["law"]) == list(Law)
    assert profiles["pulses"].tolist() == [16] * 3


def test_clipped_pulses_count_only_for_want_of_others():
    profiles = profiles_of(train())
    profiles["clipped"][:12] = 1
    assert pool(profiles)[["pulses", "clipped"]].tolist() == [(4, 0)]
    assert pool(profiles[:12])[["pulses", "clipped"]].tolist() == [(12, 1)]


def test_noise_in_a_gate_is_a_poor_fit():
    rng = np.random.default_rng(2)
    burst = train(flaw=lambda t: rng.standard_normal((*t.shape, 2)).view(complex)[..., 0])
    for pulses, poor in ((train(), False), (burst, True)):
        assert next(fit(PRIOR, pool(profiles_of(pulses)))).poor[0] == poor


def test_cached_features_must_be_profiles():
    with pytest.raises(ValueError, match="fingerprint features"):
        profiles_of(replace(train(2), features=np.zeros((2, 5))))


def test_messages_agree_with_the_covariance_form():
    rng = np.random.default_rng(3)
    design, factor, seen = rng.normal(size=(2, 3)), rng.normal(size=(3, 3)), rng.normal(size=2)
    drift, terms = factor @ factor.T, rng.normal(size=3)
    precision, linear = Message(design.T @ design, design.T @ seen).widened(drift)
    errors = multivariate_normal(seen, np.eye(2) + design @ drift @ design.T)
    expected = errors.logpdf(design @ terms) - errors.logpdf(np.zeros(2))
    assert linear @ terms - terms @ precision @ terms / 2 == pytest.approx(expected)


def test_mixture_weights_add_the_counts_to_the_prior():
    certain = np.log([[1, 1e-30]] * 6 + [[1e-30, 1]])
    np.testing.assert_allclose(mixture_weights(certain, np.array([1.0, 2.0])), [0.7, 0.3])


def test_a_hoppers_mean_does_not_depend_on_which_hops_were_heard():
    """Each hop's edge differs by a line and a parabola in the carrier, whose even mean is known."""
    profiles = profiles_of(train(count=40, sweep_hz=0, noise=1e-5))
    place = np.append(np.repeat([-1, -0.5, 0, 0.5], [3, 3, 4, 10]), np.ones(20))
    profiles["carrier_hz"] = 3e7 * place
    fixed = pool(profiles_of(train(count=40, sweep_hz=0, noise=1e-5)))["bins"]
    profiles["bins"] += 0.01 * (place + 3 * place**2)[:, None, None]
    mean = pool(profiles)
    assert mean["hop_hz"][0] == pytest.approx(6e7)
    assert np.median((mean["bins"] - fixed).real) == pytest.approx(0.01, abs=0.002)  # not 0.025


def test_noise_does_not_bias_the_edges_of_a_code():
    code = train(400, sweep_hz=0, noise=0.03, flaw=lambda t: np.sign(np.sin(7e6 * t + 1)))
    rise = REFERENCE.moved(fitted(pool(profiles_of(code)))[0][0]).rise
    depths_s = np.array([-3, -1.5, -1]) * RISE_S
    np.testing.assert_allclose(rise.polar(depths_s)[0], expit(4.4 * depths_s / RISE_S), atol=0.02)

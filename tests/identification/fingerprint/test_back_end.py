import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import multivariate_normal

from pulseprint.identification.fingerprint.back_end.calibration import Trials, calibrate
from pulseprint.identification.fingerprint.back_end.compensation import fit_compensation
from pulseprint.identification.fingerprint.back_end.noise import Noise, fit_noise
from pulseprint.identification.fingerprint.back_end.plda import Plda, fit_plda
from pulseprint.identification.fingerprint.back_end.scoring import enrol, log_ratios, misfits
from pulseprint.identification.fingerprint.back_end.training import NEVER, folds
from pulseprint.identification.fingerprint.measurements import Measurements

BETWEEN = 0.01 * np.array([[4, 1, 0], [1, 2, 0.5], [0, 0.5, 1]])
WITHIN = 0.001 * np.array([[2, -1, 0], [-1, 2, 0], [0, 0, 1]])
SHAPE = np.array([[1, 0.5, 0], [0.5, 1, 0], [0, 0, 1]])
MODEL = Plda(np.zeros(3), BETWEEN, WITHIN, Noise(np.zeros(3), SHAPE))


def measured(values, variances, biases=0.0):
    values = np.array(values, float)
    return Measurements(values, variances + 0 * values, biases + 0 * values)


def draw(rng, covariance, count):
    return rng.multivariate_normal(np.zeros(3), covariance, count)


def test_fitting_recovers_the_three_covariances():
    rng = np.random.default_rng(0)
    emitter, recording = np.arange(1200) // 4, np.arange(9600) // 8
    variances = rng.choice([0.001, 0.004], (9600, 1))
    values = draw(rng, BETWEEN, 300)[emitter] + draw(rng, WITHIN, 1200)
    pulses = measured(values[recording] + np.sqrt(variances) * draw(rng, SHAPE, 9600), variances)
    noise = fit_noise(pulses, recording)
    plda = fit_plda(noise.pool(pulses, recording), emitter, noise, lambda mean: np.zeros((3, 3)))
    np.testing.assert_allclose(noise.shape, SHAPE, atol=0.06)
    np.testing.assert_allclose(plda.within, WITHIN, atol=3e-4)
    np.testing.assert_allclose(plda.between, BETWEEN, atol=7e-3)


def test_the_likelihood_ratio_is_that_of_the_joint_gaussian():
    first, second, variance = np.array([0.1, 0.05, -0.02]), np.array([0.12, 0.03, 0.0]), 0.002
    enrolled = enrol(MODEL, measured([first], variance), np.zeros(1, int))
    total = BETWEEN + WITHIN + variance * SHAPE
    same = multivariate_normal(cov=np.block([[total, BETWEEN], [BETWEEN, total]]))
    apart = multivariate_normal(cov=total).logpdf([first, second]).sum()
    ratios = log_ratios(enrolled, measured([second], variance))
    assert ratios[0, 0] == pytest.approx(same.logpdf([*first, *second]) - apart)


@pytest.mark.parametrize("variance", [1e-4, 0.1])
def test_the_right_emitters_misfit_averages_one_at_any_noise(variance):
    rng = np.random.default_rng(1)
    enrolled = enrol(MODEL, measured(np.zeros((500, 3)), 1e-6), np.zeros(500, int))
    heard = measured(draw(rng, WITHIN + variance * SHAPE, 1500), variance)
    assert misfits(enrolled, heard, np.zeros(1500, int)).mean() == pytest.approx(1, abs=0.08)


def test_pooling_averages_noise_but_not_what_a_recording_shares():
    enrolled = enrol(MODEL, measured([[0.1, 0, 0]], 1e-4), np.zeros(1, int))

    def evidence(count):
        pulses = measured(np.tile([0.1, 0, 0], (count, 1)), 0.01, biases=1e-4)
        pooled = MODEL.noise.pool(pulses, np.zeros(count, int))
        np.testing.assert_allclose(pooled.variances, 0.01 / count)
        np.testing.assert_allclose(pooled.biases, 1e-4)
        return log_ratios(enrolled, pooled)[0, 0]

    assert evidence(1) < evidence(16) < evidence(10_000) < evidence(1000) + 0.01


def test_a_wild_pulse_barely_moves_its_pool():
    pulses = measured([*np.zeros((15, 3)), [2, 2, 2]], 0.001)
    assert np.abs(MODEL.noise.pool(pulses, np.zeros(16, int)).values).max() < 0.01


def test_calibration_undoes_overconfidence_and_meets_its_rate():
    rng, count = np.random.default_rng(2), 4000
    true_ratio = rng.normal(0, 2, count)
    truth = (rng.uniform(size=count) < expit(true_ratio)).astype(int)
    claimed = np.column_stack([np.zeros(count), 4 * true_ratio])
    misfit = rng.chisquare(10, (2, count)) / 10
    calibration = calibrate(Trials(np.zeros(count, int), np.arange(count), truth, claimed, *misfit))
    one = np.ones(1, int)
    assert calibration.weight(one) == pytest.approx(0.25, rel=0.1)
    assert calibration.limit(one, 0.05) == pytest.approx(1.831, rel=0.03)  # χ²(10) tables
    assert calibration.limit(one, 0) == np.inf


def test_compensation_learns_from_retuning_and_not_from_identity():
    recording = np.arange(12)
    emitter = recording // 6
    frequency = 0.1 + 0.1 * emitter + 0.01 * (recording % 6)
    level = (1 + emitter) * (1 - 0.3 * (frequency - 0.175))
    pulses = measured(np.column_stack([frequency, level, emitter]), 1e-4)
    values = fit_compensation(pulses, recording, emitter).apply(pulses).values
    np.testing.assert_allclose(values[:, 0], 1 + emitter, atol=0.01)  # from 0.045
    np.testing.assert_allclose(values[:, 1], emitter, atol=1e-6)


def test_folds_hold_out_marked_recordings_or_whole_modes_and_never_an_only_recording():
    emitter = np.array([0, 0, 0, 1, 1, 1, 1, 2, 2, 3])
    mode = np.array([0, 1, 2, 0, 0, 1, 1, 0, 0, 0])
    marked = np.isin(np.arange(10), [2, 9])
    assert folds(emitter, mode, marked).tolist() == [NEVER, NEVER, 0, 0, 0, 1, 1, 0, 1, NEVER]

import numpy as np
import pytest
from pydantic import ValidationError

from pulseprint.tracking.imm import ImmBank, ModeTable
from pulseprint.tracking.settings import Mode, Motion, general_motion

NOISE = 100.0 * np.eye(2)[None]
TWO = Motion(models=(Mode(noise=0.1), Mode(noise=5)), transitions=((0.9, 0.1), (0.3, 0.7)))


def started(*motions, noise=NOISE):
    return ImmBank.start(ModeTable(motions), np.zeros((1, 2)), noise, 20.0)


def step(bank, x, y, dt=1.0, noise=NOISE):
    return bank.update(np.array([dt]), np.array([[x, y]], dtype=float), noise)[0]


@pytest.mark.parametrize("dt", [1, 3])
def test_bank_matches_filterpy_with_modes_of_different_sizes(dt):
    pytest.importorskip("filterpy")
    from benchmarks import imm

    plots = imm.weaving_plots(tracks=2, steps=40)
    imm.check(imm.run_ours(plots, dt), imm.run_peer(plots, dt))


@pytest.mark.parametrize("x", [10, 55, 150])
def test_a_plot_that_may_be_wild_gives_the_mean_of_both_updates(x):
    """The track's variance is 100, and the plot's is 100 or 2,500."""
    bank, variances = started(Motion(models=(Mode(),))), np.array([200, 2600])
    weights = np.array([0.99, 0.01]) * np.exp(-(x**2) / (2 * variances)) / (2 * np.pi * variances)
    score = bank.update(np.zeros(1), np.array([[x, 0.0]]), NOISE, wild=0.01)
    assert score.item() == pytest.approx(np.log(weights.sum()))
    assert bank.means[0, 0, 0] == pytest.approx(np.average(100 * x / variances, weights=weights))


def test_equation_24_weighs_modes_by_their_predicted_probabilities():
    bank = started(TWO)
    bank.probabilities[:] = [1, 0]
    variances = 100 + 20**2 + np.array([0.1, 5]) ** 2 / 3 + 100
    modes = np.exp(-(30**2) / (2 * variances)) / (2 * np.pi * variances)
    assert step(bank, 30, 0) == pytest.approx(np.log(modes @ [0.9, 0.1]), rel=1e-12)


def test_an_outlier_neither_underflows_nor_floors_the_modes():
    bank = started(TWO)
    for second in range(1, 20):
        step(bank, 10 * second, 0)
    (score,) = step(bank, 1e5, 0)
    assert -np.inf < score < -1e6
    assert bank.probabilities[0] == pytest.approx([0, 1])
    assert np.isfinite(step(bank, 210, 0)).all()


def test_a_miss_says_nothing_of_class_or_mode():
    bank = started(TWO, general_motion())
    step(bank, 10, 0), step(bank, 90, 40)
    predicted = bank.probabilities @ bank.table.chain
    assert (step(bank, np.nan, np.nan) == 0).all()
    assert bank.probabilities == pytest.approx(predicted)


def test_covariances_stay_positive_definite_over_a_long_irregular_run():
    rng, thin = np.random.default_rng(1), np.array([[[1e4, 9.999], [9.999, 1e-2]]])
    bank, time = started(general_motion(), noise=thin), 0.0
    for dt in rng.choice([0.0, 1e-3, 0.7, 30.0], 20_000):
        time += dt
        step(bank, *rng.multivariate_normal([200 * time, 0], thin[0], method="cholesky"), dt, thin)
    covariances = bank.covariances.reshape(-1, 6, 6)
    np.linalg.cholesky(covariances)
    assert (covariances == covariances.transpose(0, 2, 1)).all()


def test_each_track_has_its_own_time_step():
    table, steps = ModeTable([general_motion()]), np.array([0.5, 7.25, 7.25, 2.0])
    plots, noises = np.outer(steps, [10.0, 5.0]), np.repeat(NOISE, 4, axis=0)
    together = ImmBank.start(table, np.zeros((4, 2)), noises, 20.0).update(steps, plots, noises)
    alone = [
        step(started(general_motion()), *plot, dt) for plot, dt in zip(plots, steps, strict=True)
    ]
    assert together == pytest.approx(np.array(alone), rel=1e-14)


def test_a_positive_rate_turns_to_starboard():
    bank = started(Motion(models=(Mode(model="turn", rate_deg_s=9),)))
    bank.means[..., 4] = 10  # heading north
    bank.predict(np.array([10.0]))
    assert bank.means[0, 0, [1, 4]] == pytest.approx([10, 0])


def test_wrong_shapes_and_chains_are_refused():
    with pytest.raises(ValueError, match="expected shapes"):
        started(TWO).update(np.ones(2), np.zeros((2, 2)), np.zeros((2, 2, 2)))
    with pytest.raises(ValidationError, match="sum to 1"):
        Motion(models=TWO.models, transitions=((0.5, 0.4), (0.5, 0.5)))


@pytest.mark.parametrize("dt", [0.5, 4.0, 60.0])
@pytest.mark.parametrize("mode", general_motion().models)
def test_the_rough_reach_holds_the_prediction(mode, dt):
    bank = started(Motion(models=(mode,)))
    for east in range(0, 400, 40):
        step(bank, east, east**2 / 4000)
    (rough,), (spread,) = bank.reach(np.array([dt]))
    bank.predict(np.array([dt]))
    (mean,), (covariance,) = bank.estimate(np.ones((1, 1)))
    miss = (mean - rough)[[0, 3]]
    assert miss @ np.linalg.solve(spread, miss) < 1.1
    assert np.trace(spread) > 0.8 * (covariance[0, 0] + covariance[3, 3])


def test_a_turn_stops_after_its_time():
    bank = started(Motion(models=(Mode(model="turn", rate_deg_s=9, lasts_s=10),)))
    bank.means[..., 4] = 10  # heading north
    bank.predict(np.array([60.0]))
    assert bank.means[0, 0, [1, 4]] == pytest.approx([10, 0], abs=1e-9)


def test_the_default_motion_smooths_a_straight_course_almost_as_a_fitted_line_does():
    rng, tracks, steps = np.random.default_rng(0), 200, 100
    noises, path = np.repeat(NOISE, tracks, axis=0), np.outer(np.arange(steps), [30.0, 0])
    plots = path[:, None] + rng.normal(0, 10, (steps, tracks, 2))
    bank = ImmBank.start(ModeTable([general_motion()]), plots[0], noises, 20.0)
    for scan in plots[1:]:
        bank.update(np.full(tracks, 2.0), scan, noises)
    errors = bank.estimate(np.ones((tracks, 1)))[0][:, [0, 3]] - path[-1]
    assert errors.std() < 1.6 * 10 * np.sqrt(4 / steps)  # of a least-squares line at its end

"""The IMM bank against FilterPy: 6 states, 3 modes and 3 classes for each track."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from filterpy.common import Q_continuous_white_noise
from filterpy.kalman import IMMEstimator, KalmanFilter
from scipy.linalg import block_diag, expm

from benchmarks.harness import Case
from pulseprint.files.arrays import FloatArray
from pulseprint.tracking.imm import ImmBank, ModeTable, transition_matrix
from pulseprint.tracking.settings import Mode, Motion

NOISE = np.array([[400.0, 120.0], [120.0, 900.0]])
START_SPEED = 20.0
MOTIONS = [
    Motion(
        models=(
            Mode(model="cv", noise=0.1 * scale),
            Mode(model="ca", noise=0.2 * scale),
            Mode(model="turn", noise=0.3 * scale, rate_deg_s=scale),
        ),
        transitions=((0.9, 0.06, 0.04), (0.1, 0.85, 0.05), (0.15, 0.05, 0.8)),
    )
    for scale in (1, 2, 4)
]

Answer = tuple[FloatArray, FloatArray, FloatArray]  # log-likelihoods, means, covariances


def matrices(mode: Mode, dt: float) -> tuple[FloatArray, FloatArray]:
    """A mode's transition and process noise, from its differential equation."""
    drift = np.zeros((6, 6))
    drift[0, 1] = drift[3, 4] = 1
    density = mode.noise**2
    if mode.model == "ca":
        drift[1, 2] = drift[4, 5] = 1
        return expm(drift * dt), Q_continuous_white_noise(3, dt, density, block_size=2)
    drift[1, 4], drift[4, 1] = np.radians(mode.rate_deg_s), -np.radians(mode.rate_deg_s)
    transition = expm(drift * dt)
    transition[[2, 5]] = (drift @ transition)[[1, 4]]  # the acceleration is the turn's own
    axis = block_diag(Q_continuous_white_noise(2, dt, density), density)
    return transition, block_diag(axis, axis)


def run_ours(plots: FloatArray, dt: float = 1.0) -> Answer:
    """Filter plots (steps, tracks, 2). Estimates are those of the last class."""
    tracks = plots.shape[1]
    noises, steps = np.tile(NOISE, (tracks, 1, 1)), np.full(tracks, dt)
    bank = ImmBank.start(ModeTable(MOTIONS), plots[0], noises, START_SPEED)
    total = np.zeros((tracks, len(MOTIONS)))
    for scan in plots[1:]:
        total += bank.update(steps, scan, noises)
    return total, *bank.estimate(np.tile([0.0, 0.0, 1.0], (tracks, 1)))


def run_peer(plots: FloatArray, dt: int = 1) -> Answer:
    """The same with an `IMMEstimator` for each track and class."""
    tracks = plots.shape[1]
    total = np.zeros((tracks, len(MOTIONS)))
    means, covariances = np.zeros((tracks, 6)), np.zeros((tracks, 6, 6))
    for column, motion in enumerate(MOTIONS):
        models = [(mode, *matrices(mode, dt)) for mode in motion.models]
        chain = np.linalg.matrix_power(transition_matrix(motion), dt)
        stationary = np.linalg.matrix_power(chain, 256)[0]
        for track in range(tracks):
            filters = [_kalman(plots[0, track], *model) for model in models]
            imm = IMMEstimator(filters, stationary, chain)
            for plot in plots[1:, track]:
                predicted_modes = imm.cbar
                imm.predict()
                imm.update(plot)
                total[track, column] += np.log(predicted_modes @ imm.likelihood)
            means[track], covariances[track] = imm.x, imm.P
    return total, means, covariances


def _kalman(plot: FloatArray, mode: Mode, move: FloatArray, noise: FloatArray) -> KalmanFilter:
    kalman = KalmanFilter(6, 2)
    kalman.F, kalman.Q, kalman.H, kalman.R = move, noise, np.eye(6)[[0, 3]], NOISE
    kalman.x = kalman.H.T @ plot
    kalman.P = kalman.H.T @ NOISE @ kalman.H + np.diag([0, START_SPEED, mode.noise] * 2) ** 2
    return kalman


def weaving_plots(tracks: int, steps: int) -> FloatArray:
    """Noisy plots (steps, tracks, 2) of targets at 15 m/s whose courses wander."""
    rng = np.random.default_rng(tracks)
    course = rng.uniform(0, 7, tracks) + rng.normal(0, 0.05, (steps, tracks)).cumsum(axis=0)
    path = 15 * np.stack([np.sin(course), np.cos(course)], axis=-1).cumsum(axis=0)
    noise = rng.multivariate_normal([0, 0], NOISE, (steps, tracks))
    return rng.uniform(-1e4, 1e4, (tracks, 2)) + path + noise


def check(ours: Answer, peer: Answer) -> None:
    """Likelihoods, means and covariances agree to 1e-9."""
    for mine, theirs in zip(ours, peer, strict=True):
        np.testing.assert_allclose(mine, theirs, rtol=1e-9, atol=1e-9)


def cases() -> Iterator[Case]:
    """One track over many steps, and many tracks at once."""
    check(run_ours(weaving_plots(1, 3)), run_peer(weaving_plots(1, 3)))
    for name, tracks, steps in [
        ("imm_single", 1, 100),
        ("imm_single", 1, 1000),
        ("imm_bank", 50, 50),
        ("imm_bank", 1000, 8),
    ]:
        plots = weaving_plots(tracks, steps)
        size = f"{tracks} track{'s' * (tracks > 1)}, {steps} steps"
        yield Case(
            name, size, "FilterPy", partial(run_ours, plots), partial(run_peer, plots), check
        )

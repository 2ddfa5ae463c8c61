import numpy as np
import pytest

from pulseprint.simulation.scenes.paths import Paths, manoeuvring
from pulseprint.simulation.scenes.sensors import Esm, Radar, intercepts, radar_plots

EAST = Paths(np.array([0, 4000.0]), np.array([[[5000.0, 0.0]]] * 2))


def test_targets_keep_their_speed_and_turn_at_about_their_rate():
    rng, rates = np.random.default_rng(0), np.array([0, 4.0])
    paths = manoeuvring(rng, np.zeros((2, 2)), np.zeros(2), np.array([5, 20.0]), 600, rates)
    velocity = np.diff(paths.positions, axis=0) @ [1, 1j] / np.diff(paths.times)[:, None]
    assert np.abs(velocity) == pytest.approx(np.tile([5, 20], (1200, 1)))
    turning = np.abs(np.angle(velocity[1:] / velocity[:-1], deg=True)).max(axis=0) / 0.5
    assert turning[0] == 0
    assert 4 < turning[1] <= 6


def test_the_radar_has_its_stated_statistics():
    plots = radar_plots(np.random.default_rng(0), EAST, Radar(clutter=3, rotating=True))
    true = plots[plots["target"] == 0]
    assert (len(true), len(plots) - len(true)) == pytest.approx((1800, 6000), rel=0.04)
    assert true[["range", "bearing_deg"]].mean().tolist() == pytest.approx([5000, 90], rel=1e-3)
    assert true[["range", "bearing_deg"]].std().tolist() == pytest.approx([15, 0.2], rel=0.05)
    assert (true["time"] % 2).tolist() == pytest.approx([0.5] * len(true))


def test_bearings_are_from_the_sensors_own_place():
    heard = intercepts(np.random.default_rng(0), EAST, Esm(position=(5000, 3000)))
    assert heard[["bearing_deg", "distance"]].mean().tolist() == pytest.approx([180, 3000], 1e-3)

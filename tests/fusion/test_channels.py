import numpy as np
import pytest

from pulseprint.fusion.channels import Scatter


def test_scatter_is_that_within_tracks_and_not_between_them():
    rng, scatter = np.random.default_rng(0), Scatter()
    for scan in range(60):
        tracks = np.arange(1, 11) + scan // 10
        scatter.learn(tracks, 100 * tracks + rng.normal(0, 3, 10), tracks)
    assert scatter.noise == pytest.approx(3, rel=0.1)
    assert scatter.tracks.tolist() == tracks.tolist()

import numpy as np
import pytest

from pulseprint.tracking.conversion import unbiased_conversion, wrap


@pytest.mark.parametrize("noise_deg", [0.1, 2, 20])
def test_conversion_is_unbiased_and_consistent(noise_deg):
    rng, count, noise = np.random.default_rng(0), 100_000, np.radians(noise_deg)
    measured = rng.normal(100_000, 10, count), rng.normal(1.0, noise, count)
    plots, covariances = unbiased_conversion(*measured, 10.0, noise)
    errors = plots - 100_000 * np.array([np.sin(1.0), np.cos(1.0)])
    assert (np.abs(errors.mean(axis=0)) < 4 * errors.std(axis=0) / np.sqrt(count)).all()
    nees = np.einsum("ni,nij,nj->n", errors, np.linalg.inv(covariances), errors)
    assert nees.mean() == pytest.approx(2, abs=0.05)


def test_conversion_is_equations_15_to_20_with_the_angle_from_north():
    r, bearing, sr, st = 5000.0, 0.4, 20.0, 0.1
    angle = np.pi / 2 - bearing
    half, fade, rest = (r**2 + sr**2) / 2, np.exp(-2 * st**2), (np.exp(st**2) - 2) * r**2
    r11 = half * (1 + np.cos(2 * angle) * fade) + rest * np.cos(angle) ** 2
    r22 = half * (1 - np.cos(2 * angle) * fade) + rest * np.sin(angle) ** 2
    r12 = half * np.sin(2 * angle) * fade + rest * np.sin(angle) * np.cos(angle)
    plot, covariance = unbiased_conversion(np.array([r]), np.array([bearing]), sr, st)
    assert plot[0] == pytest.approx(
        np.exp(st**2 / 2) * r * np.array([np.cos(angle), np.sin(angle)])
    )
    assert covariance[0] == pytest.approx(np.array([[r11, r12], [r12, r22]]))


def test_bearings_wrap_at_north():
    assert wrap(np.radians([359.0 - 1.0, 1.0 - 359.0])) == pytest.approx(np.radians([-2, 2]))

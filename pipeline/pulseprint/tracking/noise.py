"""A sensor's real noise, from the plots that tracks took.

The third divided difference of four successive plots cancels any constant acceleration, and leaves
their noise. Unlike an innovation, it does not depend on what the filter assumed. Each variance is
fitted to these by EM under a Student-t law, with the assumed one as its prior.
"""

import numpy as np

from pulseprint.files.arrays import FloatArray, IntArray
from pulseprint.tracking.measurements import Measurements

# Where no noise is stated. A bearing that comes with no radar's range is usually the coarser.
RANGE_M, POSITION_M, GNSS_M, VELOCITY_M_S, RANGE_RATE_M_S = 30.0, 30.0, 10.0, 0.5, 1.0
RADAR_RAD, ESM_RAD = np.radians([0.3, 2.0])
# A target's own size blurs its bearing from close by. This is that blur over the range's noise.
GLINT_STATED, GLINT_UNSTATED = 0.05, 0.3
LEAST_M, LEAST_RAD = 1e-3, 1e-5  # a noise of 0 would make a covariance singular

DEGREES_OF_FREEDOM = 30.0  # real errors have long tails, which count; only blunders do not
NORMAL_SCALE = 0.94  # the squared scale of that law, when it is fitted to a unit normal one
PRIOR_WORTH = 3.0  # differences; successive ones share plots, so this is about one of them
LEAST_SCALE = 0.01  # errors that last, as a plot wanders over its target, leave no difference
ROUNDS = 12


def stated_or(noise: FloatArray, usual: FloatArray | float, least: float = LEAST_M) -> FloatArray:
    """The stated noise, and the `usual` one where it is NaN."""
    return np.maximum(np.where(np.isnan(noise), usual, noise), least)


def assumed_variances(raw: Measurements) -> FloatArray:
    """Of each plot's range, bearing, glint, x and y, as (n, 5)."""
    along = stated_or(raw.range_noise, RANGE_M)
    angle = stated_or(raw.bearing_noise, np.where(along > LEAST_M, RADAR_RAD, ESM_RAD), LEAST_RAD)
    glint = along * np.where(np.isnan(raw.bearing_noise), GLINT_UNSTATED, GLINT_STATED)
    usual = GNSS_M if raw.reported_id[0] else POSITION_M
    return np.column_stack([along, angle, glint, stated_or(raw.position_noise, usual)]) ** 2


def measured(
    raw: Measurements, tracks: IntArray, longest_s: float
) -> tuple[FloatArray, FloatArray] | None:
    """The factors (5,) in the `assumed_variances` of the plots that these `tracks` took.

    Also returns the factor that they make in the noise along each of the sensor's two axes. None
    unless some track took four plots within `longest_s`.
    """
    polar = ~np.isnan(raw.range)[:, None]
    sight = np.where(polar, np.column_stack([np.sin(raw.bearing), np.cos(raw.bearing)]), [1, 0])
    plots = np.where(polar, raw.sensor_position + raw.range[:, None] * sight, raw.position)
    at, errors = third_differences(tracks, raw.time, plots, longest_s)
    if not len(at):
        return None
    raw, axes = raw.take(at), np.stack([sight[at], sight[at, ::-1] * [1, -1]], axis=1)
    parts = assumed_variances(raw) * np.where(polar[at], [1, 1, 1, 0, 0], [0, 0, 0, 1, 1])
    parts[:, 1] *= np.nan_to_num(raw.range) ** 2
    parts = parts[:, None] * [[1, 0, 0, 1, 0], [0, 1, 1, 0, 1]]
    known = np.nan_to_num(raw.reduction_noise)[:, None] ** 2 * [1, 0] + LEAST_M**2
    squares = (axes * errors[:, None]).sum(axis=2) ** 2
    scales = fit_scales(squares.ravel(), parts.reshape(-1, 5), known.ravel())
    if raw.reported_id[0]:  # a satellite fix errs alike from one report to the next
        scales = np.maximum(scales, 1)
    ratio = (known + parts @ scales) / (known + parts.sum(axis=2))
    return scales, np.exp(np.log(ratio).mean(axis=0) / 2)


def third_differences(
    tracks: IntArray, times: FloatArray, plots: FloatArray, longest_s: float
) -> tuple[IntArray, FloatArray]:
    """A plot of each run of four within `longest_s`, and their difference, scaled as one error."""
    order = np.lexsort((times, tracks))
    runs = order[np.arange(len(order) - 3)[:, None] + np.arange(4)]
    gaps = np.diff(times[runs])
    whole = (tracks[runs[:, 0]] == tracks[runs[:, 3]]) & (gaps.sum(axis=1) < longest_s)
    runs = runs[whole & (gaps.min(axis=1) > 1e-3)]
    weights = 1 / (times[runs][:, :, None] - times[runs][:, None] + np.eye(4)).prod(axis=2)
    weights /= np.linalg.norm(weights, axis=1, keepdims=True)
    return runs[:, 1], np.einsum("nk,nki->ni", weights, plots[runs])


def fit_scales(squares: FloatArray, parts: FloatArray, known: FloatArray) -> FloatArray:
    """The factors (k,) by which errors with these `squares` have the variance known + parts @ k."""
    scales = np.ones(parts.shape[1])
    for _ in range(ROUNDS):
        variance = known + parts @ scales
        ratio = squares / (NORMAL_SCALE * variance)
        ratio *= (DEGREES_OF_FREEDOM + 1) / (DEGREES_OF_FREEDOM + ratio)
        count, total = np.array([1 / variance, ratio / variance]) @ parts * scales + 1e-12
        # The prior is on the logarithm, since an assumed noise is as often too high as too low.
        scales = (scales * total / count) ** (count / (count + PRIOR_WORTH))
    return np.maximum(scales, LEAST_SCALE)

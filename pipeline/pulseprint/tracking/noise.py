"""A sensor's real noise, from the plots that tracks took.

The third divided difference of four successive plots cancels any constant acceleration, and leaves
their noise. Unlike an innovation, it does not depend on what the filter assumed. Each variance is
fitted to these by EM under a Student-t law, with the assumed one as its prior.
"""

import numpy as np

from pulseprint.files.arrays import FloatArray, IntArray

DEGREES_OF_FREEDOM = 6.0  # so that manoeuvres and others' plots weigh little
NORMAL_SCALE = 0.76  # the squared scale of that law, when it is fitted to a unit normal one
PRIOR_WORTH = 3.0  # differences; successive ones share plots, so this is about one of them
LEAST_SCALE = 0.01  # errors that last, as a plot wanders over its target, leave no difference
ROUNDS = 20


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
        shares = parts * scales / variance[:, None]
        count = shares.sum(axis=0) + 1e-12
        # The prior is on the logarithm, since an assumed noise is as often too high as too low.
        scales = (scales * (ratio @ shares + 1e-12) / count) ** (count / (count + PRIOR_WORTH))
    return np.maximum(scales, LEAST_SCALE)

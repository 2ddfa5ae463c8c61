"""Bearings as a mixture of straight paths, fitted by EM.

The model is PMHT's (Streit and Luginbuhl, 1994). The fit starts from far too many paths, and each
round takes a rising toll of bearings from every path, so that only those which are needed remain
(Figueiredo and Jain, IEEE Trans. PAMI 24(3), 2002).
"""

import math

import numpy as np

from pulseprint.files.arrays import FloatArray, IntArray
from pulseprint.files.compiling import njit

OTHER_EMITTER = 0.02  # the likelihood of a bearing that names another emitter than the path's
NEGLIGIBLE = 16.0  # χ² of a bearing
OVER_RELAXED = 1.6  # steps of EM are short, and any factor below 2 converges
LEAST_SHARE = 0.05  # a path moves as if it had at least this, or the prior would hold it still


@njit(cache=True, error_model="numpy", fastmath=True)
def fit_paths(
    states: FloatArray,
    shares: FloatArray,
    emitters: IntArray,
    bearings: FloatArray,
    named: IntArray,
    prior: FloatArray,
    tolls: FloatArray,
    barred: FloatArray,
) -> tuple[float, FloatArray, FloatArray]:
    """Fit `states` (paths, 4), of x, vx, y and vy, and their `shares`, in place.

    A row of `bearings` is its age, its sensor's x and y, its sine and cosine, its variance, and its
    density from known tracks. The last two `shares` are of those tracks, and of clutter. `prior`
    is the precision of a state. A path ends if it enters the ellipse `barred`: x, y, and the xx,
    xy and yy of a quadratic form that is 1 at its edge.

    Returns the log-likelihood, each state's precision, and β (paths, bearings).
    """
    paths, count = len(states), len(bearings)
    density, miss = np.zeros((paths, count)), np.zeros((paths, count))
    precision, pull, slope = np.zeros((paths, 4, 4)), np.zeros(4), np.zeros(4)
    total, peak = np.ones(count), 1 / np.sqrt(2 * math.pi * bearings[:, 5])
    for toll in tolls:
        total = shares[-2] * bearings[:, 6] + shares[-1] / (2 * math.pi)
        alive = np.flatnonzero(shares[:paths])
        for p in alive:
            x, vx, y, vy = states[p]
            for n in range(count):
                age, sin, cos = bearings[n, 0], bearings[n, 3], bearings[n, 4]
                dx, dy = x - vx * age - bearings[n, 1], y - vy * age - bearings[n, 2]
                along, across = dx * sin + dy * cos, dy * sin - dx * cos
                density[p, n] = 0.0
                if along > 0 and across**2 < NEGLIGIBLE * bearings[n, 5] * along**2:
                    miss[p, n] = across / along
                    density[p, n] = peak[n] * math.exp(-(miss[p, n] ** 2) / (2 * bearings[n, 5]))
                    if emitters[p] != named[n] and min(emitters[p], named[n]) >= 0:
                        density[p, n] *= OTHER_EMITTER
                    total[n] += shares[p] * density[p, n]
        for p in alive:
            x, vx, y, vy = states[p]
            own, matrix, weight = 0.0, precision[p], max(shares[p], LEAST_SHARE * (toll > 0))
            matrix[:] = np.diag(prior)
            pull[0], pull[1], pull[2], pull[3] = 0.0, -prior[1] * vx, 0.0, -prior[3] * vy
            for n in range(count):
                if density[p, n] > 0:
                    age, fit = bearings[n, 0], density[p, n] / total[n]
                    dx, dy = x - vx * age - bearings[n, 1], y - vy * age - bearings[n, 2]
                    slope[0], slope[2] = dy / (dx**2 + dy**2 + 1), -dx / (dx**2 + dy**2 + 1)
                    slope[1], slope[3] = -age * slope[0], -age * slope[2]
                    own, density[p, n] = own + shares[p] * fit, shares[p] * fit
                    fit *= weight / bearings[n, 5]
                    for i in range(4):
                        pull[i] += fit * slope[i] * miss[p, n]
                        for j in range(4):
                            matrix[i, j] += fit * slope[i] * slope[j]
            step = OVER_RELAXED * np.linalg.solve(matrix, pull)
            reach = math.hypot(x - bearings[-1, 1], y - bearings[-1, 2]) / 2 + 1
            states[p] += step / max(math.hypot(step[0], step[2]) / reach, 1.0)
            dx, dy = states[p, 0] - barred[0], states[p, 2] - barred[1]
            outside = barred[2] * dx**2 + 2 * barred[3] * dx * dy + barred[4] * dy**2 > 1
            shares[p] = max(own - toll, 0.0) * outside
        shares[-2] = shares[-2] * (bearings[:, 6] / total).sum() + 1e-3
        shares[-1] = shares[-1] * (1 / (2 * math.pi * total)).sum() + 1.0
        shares /= shares.sum()
    return np.log(total).sum(), precision, density

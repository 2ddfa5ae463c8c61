"""The IMM's compiled loops. They call each other, so they share a file and its cache.

A state is (x, vx, ax, y, vy, ay). A covariance is its 36 values in a row.
"""

import math

import numpy as np

from pulseprint.files.arrays import FloatArray, IntArray
from pulseprint.files.compiling import njit

CV, CA, TURN = 0, 1, 2
WILD_VARIANCE = 25.0  # over the usual one, of a plot from a wake, a sidelobe or a glint
SMALLEST = 1e-300
LOG_TWO_PI = math.log(2 * math.pi)

Dynamics = tuple[float, float, float, float, float, float, float, float]

_compiled = njit(cache=True, error_model="numpy", fastmath={"contract", "arcp"})
_inlined = njit(inline="always")


@_inlined
def _dynamics(kind: float, rate: float, dt: float) -> Dynamics:
    """The eight distinct entries of a transition matrix; `rate` is anticlockwise."""
    if kind == TURN:
        sin, cos = math.sin(rate * dt), math.cos(rate * dt)
        return sin / rate, (1.0 - cos) / rate, cos, sin, rate, 0.0, 0.0, 0.0
    held = 1.0 if kind == CA else 0.0
    return dt, 0.0, 1.0, 0.0, 0.0, held * dt * dt / 2, held * dt, held


@_inlined
def _propagate(values: FloatArray, at: int, stride: int, dynamics: Dynamics) -> None:
    """Multiply six strided values by the transition matrix, in place."""
    ahead, aside, cos, sin, rate, half_square, dt, held = dynamics
    vx, ax = values[at + stride], values[at + 2 * stride]
    vy, ay = values[at + 4 * stride], values[at + 5 * stride]
    new_vx, new_vy = cos * vx - sin * vy + dt * ax, sin * vx + cos * vy + dt * ay
    values[at] += ahead * vx - aside * vy + half_square * ax
    values[at + stride] = new_vx
    values[at + 2 * stride] = held * ax - rate * new_vy
    values[at + 3 * stride] += aside * vx + ahead * vy + half_square * ay
    values[at + 4 * stride] = new_vy
    values[at + 5 * stride] = held * ay + rate * new_vx


@_inlined
def _add_process_noise(cov: FloatArray, kind: float, density: float, dt: float) -> None:
    """White jerk for CA, and otherwise white acceleration.

    Modes with no acceleration of their own keep a variance there, so that mixing them into CA
    does not tell it that the acceleration is known.
    """
    q1 = density * dt
    q2, q3 = q1 * dt, q1 * dt * dt
    if kind == CA:
        pp, pv, pa, vv, va, aa = q3 * dt * dt / 20, q3 * dt / 8, q3 / 6, q3 / 3, q2 / 2, q1
    else:
        pp, pv, pa, vv, va, aa = q3 / 3, q2 / 2, 0.0, q1, 0.0, density
    for at in range(0, 22, 21):
        cov[at] += pp
        cov[at + 1] += pv
        cov[at + 2] += pa
        cov[at + 6] += pv
        cov[at + 7] += vv
        cov[at + 8] += va
        cov[at + 12] += pa
        cov[at + 13] += va
        cov[at + 14] += aa


@_inlined
def _innovation(
    cov: FloatArray, noise: FloatArray, factor: float, dx: float, dy: float
) -> tuple[float, ...]:
    """The log-likelihood of an innovation, and the three entries of the inverse of S."""
    s00, s01, s11 = (
        cov[0] + factor * noise[0],
        cov[3] + factor * noise[1],
        cov[21] + factor * noise[3],
    )
    determinant = s00 * s11 - s01 * s01
    i00, i01, i11 = s11 / determinant, -s01 / determinant, s00 / determinant
    distance = i00 * dx * dx + 2 * i01 * dx * dy + i11 * dy * dy
    return -0.5 * (distance + math.log(determinant)) - LOG_TWO_PI, i00, i01, i11


@_inlined
def _correct(
    mean: FloatArray,
    cov: FloatArray,
    plot: FloatArray,
    noise: FloatArray,
    wild: float,
    work: FloatArray,
) -> float:
    """A Kalman update in Joseph's form, in place. Returns the plot's log-likelihood.

    The share `wild` of plots has `WILD_VARIANCE` times the noise. The gain is then the mean of the
    two, by their posterior (Masreliez, IEEE Trans. AC 20(1), 1975).
    """
    dx, dy = plot[0] - mean[0], plot[1] - mean[3]
    usual, u00, u01, u11 = _innovation(cov, noise, 1.0, dx, dy)
    wide, w00, w01, w11 = _innovation(cov, noise, WILD_VARIANCE, dx, dy)
    odds = wild * math.exp(min(wide - usual, 600.0))
    score, share = usual + math.log(1 - wild + odds), odds / (1 - wild + odds)
    i00, i01, i11 = u00 + share * (w00 - u00), u01 + share * (w01 - u01), u11 + share * (w11 - u11)
    determinant = i00 * i11 - i01 * i01
    s00, s01, s11 = i11 / determinant, -i01 / determinant, i00 / determinant
    for i in range(6):
        with_x, with_y = cov[i], cov[18 + i]
        work[i], work[6 + i] = with_x, with_y
        work[12 + i], work[18 + i] = with_x * i00 + with_y * i01, with_x * i01 + with_y * i11
    for i in range(6):
        gain_x, gain_y = work[12 + i], work[18 + i]
        mean[i] += gain_x * dx + gain_y * dy
        rest_x = gain_x * s00 + gain_y * s01 - work[i]  # zero but for rounding, which it undoes
        rest_y = gain_x * s01 + gain_y * s11 - work[6 + i]
        for j in range(i + 1):
            value = cov[6 * i + j] - gain_x * work[j] - gain_y * work[6 + j]
            value += rest_x * work[12 + j] + rest_y * work[18 + j]
            cov[6 * i + j] = value
            cov[6 * j + i] = value
    return score


@_compiled
def _correct_scalars(
    mean: FloatArray, cov: FloatArray, scalars: FloatArray, work: FloatArray
) -> float:
    """A Kalman update with each row (H, z, R) in turn, in place. Returns their log-likelihood."""
    score = 0.0
    for row in scalars:
        miss, variance = row[6], row[7]
        if math.isnan(miss):
            continue
        for i in range(6):
            work[i] = 0.0
            for j in range(6):
                work[i] += cov[6 * i + j] * row[j]
            miss -= row[i] * mean[i]
            variance += row[i] * work[i]
        for i in range(6):
            mean[i] += work[i] * miss / variance
            for j in range(6):
                cov[6 * i + j] -= work[i] * work[j] / variance
        score -= 0.5 * (miss * miss / variance + math.log(variance) + LOG_TWO_PI)
    return score


@_compiled
def _multiply(left: FloatArray, right: FloatArray, first: int, last: int, row: FloatArray) -> None:
    """`left` ← `left` @ `right`, within one diagonal block."""
    for i in range(first, last):
        for j in range(first, last):
            row[j] = 0.0
            for k in range(first, last):
                row[j] += left[i, k] * right[k, j]
        for j in range(first, last):
            left[i, j] = row[j]


@_compiled
def _chain_over(
    chain: FloatArray, steps: float, first: int, last: int, out: FloatArray, work: FloatArray
) -> None:
    """One block of `chain` to the power `steps`, interpolated between whole powers."""
    whole = int(min(steps, 1e6))
    part = min(steps - whole, 1.0)
    power, copy, row = work[0], work[1], work[2, 0]
    for i in range(first, last):
        for j in range(first, last):
            out[i, j] = part * chain[i, j] + (1.0 - part) * (i == j)
            power[i, j] = chain[i, j]
    while whole:
        if whole & 1:
            _multiply(out, power, first, last, row)
        whole >>= 1
        if whole:
            for i in range(first, last):
                for j in range(first, last):
                    copy[i, j] = power[i, j]
            _multiply(power, copy, first, last, row)


@_compiled
def imm_step(
    means: FloatArray,
    covariances: FloatArray,
    probabilities: FloatArray,
    steps_s: FloatArray,
    plots: FloatArray,
    noises: FloatArray,
    wild: float,
    scalars: FloatArray,
    modes: FloatArray,
    starts: IntArray,
    chain: FloatArray,
) -> FloatArray:
    """Mix, predict and update every IMM in place; return log-likelihoods (tracks, classes).

    Class c owns the modes from `starts[c]` to `starts[c + 1]`. A row of `modes` is kind,
    anticlockwise rate, noise, agility, the time step of `chain`, and the longest that the mode acts
    in one step. A plot or a scalar of NaN is left out.
    """
    tracks, count = probabilities.shape
    result = np.zeros((tracks, len(starts) - 1))
    before = np.empty((count, 42))
    work = np.empty(24)
    prior, score = np.empty(count), np.empty(count)
    switch, chain_work = np.empty((count, count)), np.empty((3, count, count))
    for track in range(tracks):
        dt = steps_s[track]
        forward = max(dt, 0.0)
        seen = not math.isnan(plots[track, 0])
        for group in range(len(starts) - 1):
            first, last = starts[group], starts[group + 1]
            if track == 0 or dt != steps_s[track - 1]:
                _chain_over(chain, forward / modes[first, 4], first, last, switch, chain_work)
            for i in range(first, last):
                # Moments about the first mode's mean mix linearly, and lose no precision.
                for a in range(6):
                    work[a] = means[track, i, a] - means[track, first, a]
                    before[i, 36 + a] = means[track, i, a]
                for a in range(6):
                    for b in range(6):
                        before[i, 6 * a + b] = covariances[track, i, 6 * a + b] + work[a] * work[b]
            best = -math.inf
            for j in range(first, last):
                mean, cov = means[track, j], covariances[track, j]
                total = 0.0
                for i in range(first, last):
                    total += switch[i, j] * probabilities[track, i] + SMALLEST * (i == j)
                prior[j] = total
                for a in range(36):
                    cov[a] = 0.0
                for a in range(6):
                    work[a] = 0.0
                for i in range(first, last):
                    weight = (switch[i, j] * probabilities[track, i] + SMALLEST * (i == j)) / total
                    for a in range(36):
                        cov[a] += weight * before[i, a]
                    for a in range(6):
                        work[a] += weight * (before[i, 36 + a] - before[first, 36 + a])
                for a in range(6):
                    mean[a] = before[first, 36 + a] + work[a]
                    for b in range(6):
                        cov[6 * a + b] -= work[a] * work[b]

                kind = modes[j, 0]
                spread = modes[j, 2] + modes[j, 3] * math.sqrt(mean[1] ** 2 + mean[4] ** 2)
                acting = modes[j, 5] / forward if forward > modes[j, 5] else 1.0
                dynamics = _dynamics(kind, acting * modes[j, 1], dt)
                _propagate(mean, 0, 1, dynamics)
                for a in range(6):
                    _propagate(cov, a, 6, dynamics)
                for a in range(6):
                    _propagate(cov, 6 * a, 1, dynamics)
                _add_process_noise(cov, kind, acting * spread * spread, forward)
                score[j] = (
                    _correct(mean, cov, plots[track], noises[track], wild, work) if seen else 0.0
                )
                if scalars.shape[1]:
                    score[j] += _correct_scalars(mean, cov, scalars[track], work)
                best = max(best, score[j])
            total = 0.0
            for j in range(first, last):
                prior[j] *= math.exp(score[j] - best)
                total += prior[j]
            for j in range(first, last):
                probabilities[track, j] = prior[j] / total
            if seen or scalars.shape[1]:
                result[track, group] = best + math.log(total)
    return result


@_compiled
def merge_modes(
    means: FloatArray, covariances: FloatArray, weights: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """The mean (tracks, 6) and covariance (tracks, 36) of each track's weighted modes."""
    tracks, count = weights.shape
    mean, cov, offset = np.zeros((tracks, 6)), np.zeros((tracks, 36)), np.empty(6)
    for track in range(tracks):
        for mode in range(count):
            for a in range(6):
                mean[track, a] += weights[track, mode] * means[track, mode, a]
        for mode in range(count):
            weight = weights[track, mode]
            for a in range(6):
                offset[a] = means[track, mode, a] - mean[track, a]
            for a in range(6):
                for b in range(6):
                    spread = offset[a] * offset[b] + covariances[track, mode, 6 * a + b]
                    cov[track, 6 * a + b] += weight * spread
    return mean, cov


@_compiled
def coast(
    mean: FloatArray, cov: FloatArray, weights: FloatArray, steps_s: FloatArray, modes: FloatArray
) -> FloatArray:
    """Move merged states straight on, in place. Returns the positions' spreads (tracks, 2, 2).

    These include how far the weighted `modes` could take each target from that line.
    """
    spreads = np.empty((len(mean), 2, 2))
    for track in range(len(mean)):
        state, own, dt = mean[track], cov[track], steps_s[track]
        speed, span, astray = math.hypot(state[1], state[4]), abs(dt), 0.0
        for j in range(len(modes)):
            acting = min(span, modes[j, 5])
            square = (modes[j, 2] + modes[j, 3] * speed) ** 2 * acting * span * span / 3
            square += (speed * span * min(abs(modes[j, 1]) * acting / 2, 1.0)) ** 2
            if modes[j, 0] == CA:
                acceleration = state[2] ** 2 + state[5] ** 2 + own[14] + own[35]
                square = (square * 0.15 + acceleration * span * span / 4) * span * span
            astray += weights[track, j] * square
        for a in range(2):
            state[3 * a] += dt * state[3 * a + 1]
            for b in range(2):
                at = 18 * a + 3 * b
                spread = own[at] + dt * (own[at + 1] + own[at + 6] + dt * own[at + 7])
                spreads[track, a, b] = spread + astray * (a == b)
    return spreads

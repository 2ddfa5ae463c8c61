"""The ripple that a quadrature modulator leaves on a sweep, about a centre that is fitted.

With θ the sweep's phase counted from the instant at which it passes the local oscillator, carrier
leakage beats with the pulse at θ and the I/Q image at 2θ. In these terms neither depends on the
sweep's width or bandwidth. That instant is a convention of the firmware's, and need not be the
pulse's middle: it is earlier by the `lag`.
"""

from functools import lru_cache

import numpy as np
from numpy.polynomial.legendre import legvander

from pulseprint.files.arrays import Array, BoolArray, ComplexArray, FloatArray
from pulseprint.identification.fingerprint.profiles import BEAT_ORDERS, BEAT_SEGMENTS, BEAT_SPAN
from pulseprint.pulses.signals import phasor, power_of

LAGS = np.linspace(-2, 2, 65)  # in units of the inverse of the bandwidth
TYPICAL = 0.007  # the size of a beat
OTHER_LAG = 0.002  # the chance that a pulse does not keep its family's lag
CLEAR_BEATS = 12.0  # a log likelihood that other ripple does not reach at any lag
SPAN = BEAT_SPAN[1] - BEAT_SPAN[0]
_CENTRES = BEAT_SPAN[0] + SPAN * (np.arange(BEAT_SEGMENTS) + 0.5) / BEAT_SEGMENTS - 0.5


def show_beats(profiles: Array) -> BoolArray:
    return np.any(profiles["beats"] != 0, axis=(1, 2))


@lru_cache(maxsize=256)
def overlap(product: float) -> ComplexArray:
    """The Gram matrix of the beats less their cubic trends, for a time-bandwidth product."""
    product = float(np.clip(product, -1000, 1000))  # beyond it they are as good as orthogonal
    position = np.linspace(-1, 1, 64 + int(8 * abs(product)))
    time = np.mean(BEAT_SPAN) - 0.5 + position * SPAN / 2
    beats = np.exp(1j * np.pi * product * np.outer(time**2, BEAT_ORDERS))
    trends = np.linalg.qr(legvander(position, 3))[0]
    beats -= trends @ (trends.T @ beats)
    return beats.conj().T @ beats / len(beats)


def about(
    profiles: Array, sweep_hz: float, width_s: float, lags_s: FloatArray
) -> tuple[ComplexArray, FloatArray]:
    """For each lag, the beats' means (profiles, orders, lags) and their log likelihood."""
    orders, lags = BEAT_ORDERS[:, None, None], lags_s * sweep_hz
    turns = orders * lags * (_CENTRES[:, None] + lags_s / width_s / 2)
    kept = np.sinc(orders * lags * SPAN / BEAT_SEGMENTS).clip(0.5)
    steering = phasor(-turns) / (BEAT_SEGMENTS * kept).astype(np.float32)
    means = (profiles["beats"].swapaxes(0, 1) @ steering).swapaxes(0, 1)
    power = power_of(means * kept[:, 0]).sum(axis=1)
    # Echoes show at every lag, so what the other lags hold counts as noise.
    samples = SPAN * profiles["width_s"] * profiles["rate_hz"] * profiles["pulses"]
    floor = np.sort(power, axis=1)[:, len(lags_s) // 2] / len(BEAT_ORDERS)
    variance = np.maximum(profiles["scatter"] / samples, floor)[:, None]
    return means, power / (variance * (1 + variance / TYPICAL**2))


def fit_beats(
    profiles: Array, sweep_hz: float, width_s: float, lag_s: tuple[float, float]
) -> tuple[ComplexArray, FloatArray]:
    """Each profile's beats, and its likeliest lag given its family's mean and spread."""
    lags_s = lag_s[0] + LAGS / abs(sweep_hz)
    means, likelihood = about(profiles, sweep_hz, width_s, lags_s)
    best = np.argmax(likelihood + _log_prior(lags_s, *lag_s), axis=1)
    chosen = np.take_along_axis(means, best[:, None, None], axis=2)[..., 0]
    return np.linalg.solve(overlap(sweep_hz * width_s), chosen.T).T, lags_s[best]


def in_bins(
    profiles: Array, sizes: ComplexArray, lag_s: FloatArray, time_s: FloatArray, span_s: FloatArray
) -> ComplexArray:
    """The mean of all four beats over spans at `time_s` from each profile's middle."""
    time_s = time_s + lag_s[:, None]
    frequency_hz = (profiles["sweep_hz"] / profiles["width_s"])[:, None] * time_s
    leakage, cycles = phasor(frequency_hz * time_s / 2), (frequency_hz * span_s).astype(np.float32)
    pairs = [
        np.sinc(order * cycles) * (sizes[:, [up]] * beat + sizes[:, [up + 1]] * beat.conj())
        for order, up, beat in ((1, 0, leakage), (2, 2, leakage * leakage))
    ]
    return pairs[0] + pairs[1]


def learn_lag(profiles: Array) -> tuple[float, float]:
    """The mean and the spread of a family's lags, by maximum likelihood."""
    if not len(profiles := profiles[show_beats(profiles)]):
        return 0.0, 1.0  # any lag at all
    lags_s = LAGS / np.median(np.abs(profiles["sweep_hz"]))
    likelihood = _likelihoods(profiles, lags_s)
    likelihood = np.exp(likelihood - likelihood.max(axis=1, keepdims=True))
    spreads_s = (lags_s[1] - lags_s[0]) * np.array([1, 3, 10, 30])
    choices = [(mean_s, spread_s) for spread_s in spreads_s for mean_s in lags_s]
    priors = np.exp([_log_prior(lags_s, *choice) for choice in choices])
    # Where nothing beats, no lag is borne out, and the smallest is taken.
    total = np.log(priors @ likelihood.T).sum(axis=1) - np.abs(np.tile(LAGS, len(spreads_s)))
    mean_s, spread_s = choices[int(np.argmax(total))]
    return float(mean_s), float(spread_s)


def are_real(profiles: Array, lag_s: tuple[float, float]) -> bool:
    """False for sweeps from no quadrature modulator: their ripple is faint and keeps to no lag."""
    if not len(profiles := profiles[show_beats(profiles)]):
        return True
    lags_s = LAGS / np.median(np.abs(profiles["sweep_hz"]))
    peak = np.median(_likelihoods(profiles, lags_s).max(axis=1))
    return bool(lag_s[1] < 5 * (lags_s[1] - lags_s[0]) or peak > CLEAR_BEATS)


def _likelihoods(profiles: Array, lags_s: FloatArray) -> FloatArray:
    each = profiles[:, None]
    return np.vstack([about(one, one["sweep_hz"][0], one["width_s"][0], lags_s)[1] for one in each])


def _log_prior(lags_s: FloatArray, mean_s: float, spread_s: float) -> FloatArray:
    usual = -(((lags_s - mean_s) / spread_s) ** 2) / 2
    return np.logaddexp(usual - np.logaddexp.reduce(usual), np.log(OTHER_LAG / len(lags_s)))

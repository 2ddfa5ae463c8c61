"""Format 1's features as profiles.

It kept, for each pulse, bin means of the envelope about each edge, from which the droop, the beats
and a parabola of phase had been taken out. The droop is put back and the bins are resampled. The
fit treats the missing parabolas as nuisances, so no second front end is needed.
"""

import numpy as np

from pulseprint.files.arrays import Array, ComplexArray, FloatArray
from pulseprint.identification.fingerprint import beats
from pulseprint.identification.fingerprint.demodulation import (
    LEAST_BEATING_SWEEP,
    LEAST_SWEEP,
    RIPPLE,
)
from pulseprint.identification.fingerprint.profiles import BOUNDS, DEPTHS, PROFILE, WIDTHS, Law

EDGE_BOUNDS = (
    (-40, -16, -10, -6, -4, *range(-2, 5), *range(6, 25, 3), 28, 32, 36, 40, 45, 50, 56, 64, 80),
    (-40, -16, -11, -7, -4, -2, -1, 0, 1, 2, 4, 7, 11, 16, 24, 40),
)
SIZES = (6, 1, 1, 8, 14, *(2 * (len(bounds) - 1) for bounds in EDGE_BOUNDS))
"""Of conditions, intermediate frequency, droop, beats, harmonics and the two edges."""
COLUMNS = 3 * sum(SIZES)  # values, their variances and their biases
UNSEEN = 1e5  # a larger variance marks what the pulse did not show
DROOP_SAMPLES = 256
RESAMPLING = 0.001  # the error that it leaves in a bin


def profiles_from(features: FloatArray, rate_hz: float) -> Array:
    values, variances, _ = np.hsplit(features.astype(float), 3)
    conditions, intermediate, droop, ripple, spurs, *edges = np.hsplit(
        values, np.cumsum(SIZES)[:-1]
    )
    _, _, _, ripple_seen, _, *seen = np.hsplit(variances < UNSEEN, np.cumsum(SIZES)[:-1])
    log_width, sweep, carrier, law, log_snr, _ = conditions.T
    width, product = np.exp(log_width.clip(0, 15)), 4 * np.sinh(sweep.clip(-15, 15)) * (law == 0)
    swept = np.abs(product) >= LEAST_SWEEP

    profiles = np.zeros(len(features), PROFILE)
    profiles["pulses"], profiles["rate_hz"], profiles["levelled"] = 1, rate_hz, 1
    profiles["width_s"], profiles["carrier_hz"] = width / rate_hz, carrier * rate_hz
    profiles["sweep_hz"] = swept * product / width * rate_hz
    profiles["law"] = np.where(law == 0, swept, Law.OTHER)
    profiles["error"] = np.where(law == 0, RESAMPLING, RIPPLE)
    profiles["clear_hz"] = -rate_hz / 2, rate_hz / 2
    profiles["noise"] = profiles["scatter"] = np.exp(-log_snr.clip(-5, 15))
    for edge, bounds in enumerate(EDGE_BOUNDS):
        outside = np.array(bounds[:-1]) < 0
        shown = seen[edge][:, : len(outside)]
        real, imag = np.hsplit(edges[edge], 2)
        reach = np.max(shown * -np.array(bounds[1:]), axis=1)
        profiles["margins"][:, edge] = 1 << np.log2(np.maximum(reach, 1)).astype(int)
        time = DEPTHS if edge == 0 else width[:, None] - DEPTHS
        gain = 1 - droop * np.clip(time, 0, width[:, None]) / DROOP_SAMPLES
        profiles["bins"][:, edge] = gain * _resampled(
            np.where(shown, real, ~outside) + 1j * imag, bounds
        )

    # Amplitude and phase at the cosine and the sine of a beat are its two complex sidebands.
    cosines, sines = (ripple[:, part:4:2] + 1j * ripple[:, 4 + part :: 2] for part in (0, 1))
    sizes = np.stack([cosines - 1j * sines, cosines + 1j * sines], axis=2).reshape(-1, 4) / 2
    beating = ripple_seen.all(axis=1) & (np.abs(product) >= LEAST_BEATING_SWEEP)
    if beating.any():
        typical = beats.overlap(float(np.quantile(product[beating], 0.5, method="lower")))
        profiles["beats"] = (sizes @ typical.T * beating[:, None])[..., None]

    heard = beating & (intermediate[:, 0] != 0)
    parts = [spurs[:, :1], spurs[:, 6:10], spurs[:, 5:6], spurs[:, 10:], np.zeros_like(droop)]
    profiles["harmonics"] = np.hstack(parts) * heard[:, None]
    profiles["intermediate_hz"] = intermediate[:, 0] * rate_hz * heard
    return profiles


def _resampled(means: ComplexArray, bounds: tuple[int, ...]) -> ComplexArray:
    """Means over today's bins, from a spline through the envelope's running sum."""
    from scipy.interpolate import CubicSpline  # slow to import, and seldom needed

    sums = np.pad(np.cumsum(means * np.diff(bounds), axis=1), ((0, 0), (1, 0)))
    spline = CubicSpline(bounds, sums, axis=1, bc_type="natural")
    return np.diff(spline(BOUNDS.clip(bounds[0], bounds[-1])), axis=1) / WIDTHS

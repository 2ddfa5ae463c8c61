"""Brings a dwell's cuts to a library's sample rate."""

import math
from dataclasses import replace
from fractions import Fraction

import numpy as np

from pulseprint.files.errors import InputError
from pulseprint.identification.fingerprint.decisions import RATE_TOLERANCE
from pulseprint.pulses.batch import Pulses
from pulseprint.pulses.dwells import Dwell

LEAST_RATE = 0.95  # of the library's: a slower receiver blurs the edges that tell emitters apart


def at_rate(name: str, dwell: Dwell, rate_hz: float | None) -> Dwell:
    cuts = dwell.cuts
    rate_hz = rate_hz or cuts.sample_rate_hz
    if cuts.sample_rate_hz < LEAST_RATE * rate_hz:
        cause = f"its sample rate of {cuts.sample_rate_hz:.10g} S/s is below the library's"
        raise InputError(name, f"{cause} {rate_hz:.10g}; enrol at this rate")
    if not math.isclose(cuts.sample_rate_hz, rate_hz, rel_tol=RATE_TOLERANCE):
        cuts = _resampled(cuts, rate_hz)
    return replace(dwell, cuts=Pulses(cuts.samples, cuts.offsets, rate_hz, cuts.recording))


def _resampled(cuts: Pulses, rate_hz: float) -> Pulses:
    """Cuts meet in their margins, so they pass through the filter as one signal."""
    from scipy.signal import firwin, resample_poly  # slow to import, and seldom needed

    if not len(cuts):
        return cuts
    ratio = Fraction(cuts.sample_rate_hz / rate_hz).limit_denominator(2000)
    down, up = ratio.numerator, ratio.denominator
    samples = cuts.samples
    if up != down:
        taps = firwin(64 * max(up, down) + 1, 1 / max(up, down), window=("kaiser", 7))
        samples = resample_poly(samples, up, down, window=taps).astype(np.complex64)
    return Pulses(samples, -(-cuts.offsets * up // down), rate_hz, cuts.recording)

"""Tells the reflections of a pulse from pulses that were sent.

An echo has its pulse's carrier and about its width, is weaker, and comes early in the interval.
So do some pulses of a second, weaker radar, but their delays are spread evenly. Echoes are
therefore tagged only where delays pile up: at one reflector's, or close behind the pulse.
"""

import math
from collections.abc import Iterator

import numpy as np

from pulseprint.files.arrays import BoolArray, FloatArray, IntArray
from pulseprint.pulses.trains.arrivals import CHANCE, SIGMAS, Arrivals, recurrences
from pulseprint.pulses.trains.clustering import AMPLITUDE, FREQUENCY, WIDTH, Signatures, band_hz

LOSS_DB = 3.0  # the least that a reflection loses
EARLY, CLOSE = 0.4, 0.1  # shares of the interval
SMEAR_OCTAVES = 1.3  # reflectors that overlap lengthen an echo, and noise shortens a weak one
NEIGHBOURS = 32  # on each side of a pulse, among which its source and its peers are sought


def find_echoes(arrivals: Arrivals, signatures: Signatures) -> BoolArray:
    """Which pulses are echoes."""
    time_s, error_s = arrivals.time_s, arrivals.error_s
    echo, source = np.zeros(len(arrivals), bool), np.full(len(arrivals), -1)
    interval_s = _intervals_s(arrivals, signatures.values)
    for late, first in _repeats(arrivals, signatures.values):
        early = time_s[late] - time_s[first] < EARLY * interval_s[first]
        source[late[early]] = first[early]  # in the end the earliest, which is the direct path
    late = np.flatnonzero(source >= 0)
    if not len(late):
        return echo
    delay_s, interval_s = time_s[late] - time_s[source[late]], interval_s[source[late]]

    # One reflector: more equal delays than evenly spread ones would give.
    tolerance_s = SIGMAS * np.hypot(error_s[late], error_s[source[late]])
    expected = 2 * tolerance_s * np.sum(1 / (EARLY * interval_s))
    piled = _surprising(recurrences(delay_s, tolerance_s), expected, CHANCE / len(late))
    if len(known_s := np.sort(delay_s[piled])):
        for second, first in _repeats(arrivals, signatures.values):
            behind_s = time_s[second] - time_s[first]
            tolerance_s = SIGMAS * np.hypot(error_s[second], error_s[first])
            at = np.minimum(np.searchsorted(known_s, behind_s - tolerance_s), len(known_s) - 1)
            echo[second] |= np.abs(known_s[at] - behind_s) <= tolerance_s

    # Clutter, or a moving beam: any delay, but too many of the rest close behind.
    rest = ~echo[late]
    close = rest & (delay_s < CLOSE * interval_s)
    if close.any() and _surprising(np.array(close.sum()), rest.sum() * CLOSE / EARLY, CHANCE):
        echo[late[close]] = True
    return echo


def _repeats(arrivals: Arrivals, values: FloatArray) -> Iterator[tuple[IntArray, IntArray]]:
    """Pulses, and the stronger ones like them that they follow, ever further behind."""
    strength, octave = values[:, AMPLITUDE].copy(), np.log2(values[:, WIDTH])
    carrier, reach = values[:, FREQUENCY].copy(), band_hz(values) / 3
    for lag in range(1, NEIGHBOURS + 1):
        alike = strength[:-lag] >= strength[lag:] + LOSS_DB
        if alike.any():
            alike &= np.abs(carrier[lag:] - carrier[:-lag]) < reach[:-lag]
            alike &= np.abs(octave[lag:] - octave[:-lag]) < SMEAR_OCTAVES
            first = np.flatnonzero(alike & (arrivals.segment[lag:] == arrivals.segment[:-lag]))
            yield first + lag, first


def _intervals_s(arrivals: Arrivals, values: FloatArray) -> FloatArray:
    """From each pulse to its nearest peer, one as strong and as wide on any carrier, or 0."""
    strength, octave = values[:, AMPLITUDE].copy(), np.log2(values[:, WIDTH])
    sides_s = np.full((2, len(values)), np.inf)  # to the next, and from the last
    for lag in range(1, NEIGHBOURS + 1):
        spans_s = np.where(np.abs(octave[lag:] - octave[:-lag]) < 0.5, arrivals.spans(lag), np.inf)
        rise_db, ahead, behind = (
            strength[lag:] - strength[:-lag],
            sides_s[0, :-lag],
            sides_s[1, lag:],
        )
        np.minimum(ahead, spans_s, out=ahead, where=rise_db > -LOSS_DB)
        np.minimum(behind, spans_s, out=behind, where=rise_db < LOSS_DB)
        if np.isfinite(ahead).all() and np.isfinite(behind).all():
            break
    return np.nan_to_num(sides_s.min(axis=0), posinf=0)


def _surprising(count: IntArray, expected: FloatArray, chance: float) -> BoolArray:
    """Whether Chernoff's bound on a Poisson tail is under `chance`."""
    ratio = np.maximum(count / expected, 1)
    return expected * (ratio * np.log(ratio) - ratio + 1) > -math.log(chance)

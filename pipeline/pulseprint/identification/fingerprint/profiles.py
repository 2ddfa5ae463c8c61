"""A profile: a pulse, or the mean of a train, without the phase law that its operator chose.

It is a few hundred numbers that lose next to nothing of the pulse, whatever its length: the complex
envelope in bins about each edge, one sample wide at the edge and wider away from it. It depends on
no library, so it is what the workflow caches and what a library stores.
"""

from enum import IntEnum

import numpy as np

from pulseprint.files.arrays import Array, FloatArray, IntArray
from pulseprint.identification.fingerprint.measurements import evenly, members

BEAT_ORDERS = np.array([1, -1, 2, -2])
"""Multiples of the sweep's phase. Carrier leakage beats at -1 and the I/Q image at -2. An
amplifier in compression mirrors each."""
BEAT_SPAN = (1 / 12, 19 / 20)  # the share of a pulse in which its edges have settled
BEAT_SEGMENTS = 16
HARMONIC_ORDERS = (2, 3, 4, 5, 0, -1)  # 0 is the local oscillator, and -1 the other sideband
HARMONIC_PARTS = 2 * len(HARMONIC_ORDERS) - 1
SAME_MODE = 0.06  # the share by which a mode's width or sweep may differ between recordings
SAME_TRAIN = 0.15  # likewise between pulses, which are noisier
MOST_MODES = 4
LEVELLED_DEPTHS = (80, 40)  # the samples that format 1 kept of each edge
HOPPING = 0.1  # of the amplitude: how an edge changes from the band's centre to its limit

LEAST_SHARE = 0.1  # of a train's pulses: fewer are strays


def _bounds(reach: int, growth: int) -> list[int]:
    bounds = [0]
    while bounds[-1] < reach:
        bounds.append(bounds[-1] + max(1, bounds[-1] // growth))
    return bounds


BOUNDS = np.array([-bound for bound in _bounds(1 << 11, 4)[:0:-1]] + _bounds(1 << 16, 8))
"""The bins' limits, in samples of depth: from an edge into the pulse, and negative outside it."""
WIDTHS = np.diff(BOUNDS)
DEPTHS = (BOUNDS[:-1] + BOUNDS[1:]) / 2


class Law(IntEnum):
    PLAIN = 0  # a carrier: the rest of its phase is the hardware's
    SWEPT = 1  # linear FM
    OTHER = 2  # other FM, a code or data, which leave the amplitude alone to go by


PROFILE = np.dtype(
    [
        ("pulses", "f4"),  # zero for a cut in which nothing can be measured
        ("rate_hz", "f4"),
        ("width_s", "f4"),
        ("carrier_hz", "f4"),  # from the receiver's tuning
        ("hop_hz", "f4"),  # from the lowest carrier of a train to its highest
        ("sweep_hz", "f4"),  # from edge to edge, with its sign
        ("law", "f4"),
        ("clear_hz", "f4", 2),  # the band that reached the cut, from the tuning
        ("margins", "f4", 2),  # samples outside each edge
        ("noise", "f4"),  # the receiver's, in one sample of one pulse, over the pulse's power
        ("scatter", "f4"),  # the same, with all else in which the pulses differ
        ("clipped", "f4"),
        ("error", "f4"),  # in each bin, however many the pulses: what could not be taken out
        ("levelled", "f4"),  # as by format 1: the beats are out, and each edge has its own trend
        ("intermediate_hz", "f4"),  # where harmonics show it, and otherwise zero
        ("harmonics", "f4", HARMONIC_PARTS),
        ("beats", "c8", (len(BEAT_ORDERS), BEAT_SEGMENTS)),
        ("bins", "c8", (2, len(WIDTHS))),  # the leading edge's, then the trailing one's
    ]
)
COLUMNS = PROFILE.itemsize // 4


def as_features(profiles: Array) -> FloatArray:
    """Shape (profiles, `COLUMNS`), in single precision."""
    return np.ascontiguousarray(profiles).view(np.float32).reshape(-1, COLUMNS)


def from_features(features: FloatArray) -> Array:
    if features.ndim != 2 or features.shape[1] != COLUMNS:
        raise ValueError(f"expected fingerprint features of {COLUMNS} columns: {features.shape}")
    return np.ascontiguousarray(features, np.float32).view(PROFILE)[:, 0]


def check_profiles(profiles: Array) -> Array:
    """Raises `ValueError` for stored profiles that no pulses could have given."""
    positive = ("pulses", "rate_hz", "width_s", "margins", "noise", "scatter")
    if any(np.any(profiles[name] <= 0) for name in positive) or np.any(
        (profiles["width_s"] * profiles["rate_hz"] < 1) | ~np.isin(profiles["law"], list(Law))
    ):
        raise ValueError("its profiles are out of range")
    return profiles


def held_bins(width: float, margins: Array, levelled: bool) -> list[IntArray]:
    """The bins of each edge that a pulse of `width` samples fills, each edge taking half of it."""
    depths = np.minimum(width / 2 + 0.25, LEVELLED_DEPTHS if levelled else (np.inf, np.inf))
    return [
        np.flatnonzero((BOUNDS[:-1] >= -margin) & (BOUNDS[1:] <= depth))
        for margin, depth in zip(margins, depths, strict=True)
    ]


def same_mode(one: Array, others: Array, within: float = SAME_MODE) -> Array:
    """Which of `others` have the law, the width and the sweep of the profile `one`."""
    sweeps_hz = np.abs(others["sweep_hz"] - one["sweep_hz"])
    slack_s = within * one["width_s"] + 0.5 / one["rate_hz"]
    return (
        (others["law"] == one["law"])
        & (np.abs(others["width_s"] - one["width_s"]) < slack_s)
        & (sweeps_hz <= within * np.abs(one["sweep_hz"]))
    )


def modes_of(profiles: Array, emitter: IntArray) -> list[IntArray]:
    """The rows of each emitter in each of its modes, by emitter."""
    modes = []
    for left in members(emitter):
        while len(left):
            same = same_mode(profiles[left[0]], profiles[left])
            modes.append(left[same])
            left = left[~same]
    return modes


def pool(profiles: Array) -> Array:
    """One emitter's pulses in one recording, as a mean profile for each of their modes."""
    profiles = profiles[profiles["pulses"] > 0]
    if len(profiles) < 2:
        return profiles
    means: list[Array] = []
    left, least = np.arange(len(profiles)), LEAST_SHARE * len(profiles)
    shapes = profiles[["law", "width_s", "sweep_hz"]]
    while len(left) >= max(least, 1) and len(means) < MOST_MODES:
        steps = np.rint(np.log(shapes["width_s"][left]) / SAME_TRAIN) + 1e3 * shapes["law"][left]
        commonest = left[max(members(steps), key=len)]
        typical = commonest[np.argsort(shapes["width_s"][commonest])[len(commonest) // 2]]
        same = same_mode(profiles[typical], shapes[left], SAME_TRAIN)
        if same.sum() < least and means:
            break
        means.append(_mean(profiles[left[same]]))
        left = left[~same]
    return np.concatenate(means)


def pool_groups(profiles: Array, groups: list[IntArray], most: int) -> tuple[Array, IntArray]:
    """The mean profiles of up to `most` pulses of each group, and the group that each is of."""
    means = [pool(profiles[rows[evenly(len(rows), most)]]) for rows in groups]
    owner = np.repeat(np.arange(len(groups)), list(map(len, means)))
    return np.concatenate([np.zeros(0, PROFILE), *means]), owner


def _mean(profiles: Array) -> Array:
    """Each pulse counts by how little it strays. Clipped ones count only for want of others."""
    whole = profiles["clipped"] == 0
    if whole.sum() > LEAST_SHARE * len(profiles):
        profiles = profiles[whole]
    # Pulses that were filtered otherwise have other edges. The widest common band is kept.
    bands_hz = np.ptp(profiles["clear_hz"], axis=1)
    usual = np.argsort(bands_hz)[int(0.7 * len(bands_hz))]
    apart_hz = np.abs(profiles["clear_hz"] - profiles["clear_hz"][usual]).max(axis=1)
    profiles = profiles[apart_hz <= 0.05 * bands_hz[usual]]
    count, features = len(profiles), as_features(profiles)
    margins = np.quantile(profiles["margins"], 0.25, axis=0, method="lower")
    width = profiles["width_s"].min() * profiles["rate_hz"][0]
    held = held_bins(width, margins, profiles["levelled"][0])
    scaled = np.hstack([profiles["bins"][:, e, b] * np.sqrt(WIDTHS[b]) for e, b in enumerate(held)])
    scatter = profiles["noise"].astype(float)
    for _ in range(2 * (count > 1)):
        share = 1 / scatter / np.sum(1 / scatter)
        strayed = np.mean(np.abs(scaled - share @ scaled) ** 2, axis=1)
        scatter = np.maximum(profiles["noise"], strayed / np.maximum(1 - share, 0.5))
    share = _balanced(1 / scatter, profiles["carrier_hz"] / profiles["rate_hz"])

    mean = from_features((share @ features)[None])
    mean["pulses"], mean["margins"], mean["clipped"] = count, margins, profiles["clipped"].mean()
    mean["scatter"] = count * share**2 @ scatter
    mean["hop_hz"] = np.ptp(profiles["carrier_hz"])
    for exact in ("law", "rate_hz", "levelled"):
        mean[exact] = profiles[exact][0]
    mean["harmonics"] = mean["intermediate_hz"] = 0
    heard = profiles[profiles["intermediate_hz"] != 0]
    if len(heard) > count / 2:
        mean["harmonics"] = np.average(heard["harmonics"], axis=0, weights=1 / heard["noise"])
        mean["intermediate_hz"] = np.median(heard["intermediate_hz"])
    return mean


def _balanced(weights: FloatArray, carriers: FloatArray) -> FloatArray:
    """Shares whose mean is that over an even spread of the carriers, whichever hops were heard.

    Filters and reflections shape each hop's edges a little otherwise. This is kriging, with a line
    and a parabola in the carrier as the trend. `carriers` are over the sample rate.
    """
    place = 2 * carriers - carriers.min() - carriers.max()
    trend = HOPPING * np.column_stack([place, place**2 - np.ptp(place) ** 2 / 12])
    pull = np.linalg.solve(np.eye(2) + trend.T * weights @ trend, weights @ trend)
    shares = weights * (1 - trend @ pull)
    return shares / shares.sum()


def edge_durations(profiles: Array) -> FloatArray:
    """Shape (profiles, 2): each edge's 10% to 90% time, were it a logistic step of its slope."""
    durations, zero = np.zeros((len(profiles), 2)), np.searchsorted(DEPTHS, 0)
    for duration, profile in zip(durations, profiles, strict=True):
        held = held_bins(
            profile["width_s"] * profile["rate_hz"], profile["margins"], profile["levelled"]
        )
        for edge, bins in enumerate(held):
            level = np.abs(profile["bins"][edge, bins])
            split = zero - bins[0]
            level /= np.average(level[split:], weights=WIDTHS[bins[split:]]) + 1e-9
            outer = np.minimum.accumulate(level[:split][::-1])[::-1]
            rising = np.maximum.accumulate(np.concatenate([outer, level[split:]]))
            low, high = np.interp([0.3, 0.6], rising, DEPTHS[bins])
            duration[edge] = max(3.5 * (high - low), 1) / profile["rate_hz"]
    return durations

"""Each emitter's fingerprint in terms that an engineer can check on a bench."""

import numpy as np

from pulseprint.files.arrays import Array, FloatArray, TextArray
from pulseprint.identification.fingerprint import beats
from pulseprint.identification.fingerprint.demodulation import profiles_of
from pulseprint.identification.fingerprint.measurements import evenly, members
from pulseprint.identification.fingerprint.profiles import (
    DEPTHS,
    HARMONIC_ORDERS,
    WIDTHS,
    Law,
    edge_durations,
    held_bins,
    pool,
)
from pulseprint.pulses.batch import Labels, Pulses

COLUMNS = ("emitter", "feature", "mean", "spread")
MOST_PULSES = 256  # of an emitter
LEAST_SHARE = 0.5


def describe(pulses: Pulses, labels: Labels) -> dict[str, Array]:
    """`COLUMNS`: the mean of each feature, and its standard deviation from pulse to pulse."""
    rows = np.concatenate([own[evenly(len(own), MOST_PULSES)] for own in members(labels.codes)])
    return describe_profiles(profiles_of(pulses.take(rows)), labels.emitter[rows])


def describe_profiles(profiles: Array, emitters: TextArray) -> dict[str, Array]:
    """A feature that under half of an emitter's profiles show has no row."""
    measured, rows = profiles["pulses"] > 0, []
    profiles, emitters = profiles[measured], emitters[measured]
    for own in members(emitters):
        lag_s = beats.learn_lag(pool(profiles[own]))
        each = [_features(profile, lag_s) for profile in profiles[own][:, None]]
        for feature in dict.fromkeys(name for one in each for name in one):
            values = np.array([one[feature] for one in each if feature in one], float)
            if len(values) >= LEAST_SHARE * len(own):
                rows.append((emitters[own[0]], feature, values.mean(), values.std()))
    return {name: np.array([row[index] for row in rows]) for index, name in enumerate(COLUMNS)}


def _features(profiles: Array, lag_s: tuple[float, float]) -> dict[str, float]:
    """Of one profile. Sizes are fractions of the pulse's amplitude."""
    profile, (rise_s, fall_s) = profiles[0], edge_durations(profiles)[0]
    rate_hz, width_s = profile["rate_hz"], profile["width_s"]
    held = held_bins(width_s * rate_hz, profile["margins"], bool(profile["levelled"]))

    def mean(edge: int, low_s: float, high_s: float) -> complex:
        bins = held[edge][
            (DEPTHS[held[edge]] >= low_s * rate_hz - 0.5)
            & (DEPTHS[held[edge]] <= high_s * rate_hz + 0.5)
        ]
        return np.average(profile["bins"][edge, bins], weights=WIDTHS[bins]) if len(bins) else 1

    tops = [mean(0, rise_s, 8 * rise_s), mean(1, fall_s, 8 * fall_s)]
    features = {
        "rise_ns": 1e9 * rise_s,
        "fall_ns": 1e9 * fall_s,
        "overshoot": abs(mean(0, rise_s / 2, 2 * rise_s) / tops[0]) - 1,
        "droop_per_us": np.log(abs(tops[0] / tops[1]))
        / max(width_s - 4.5 * (rise_s + fall_s), width_s / 2)
        / 1e6,
    }
    if profile["law"] != Law.OTHER:
        for edge, (name, span_s) in enumerate((("rise", rise_s), ("fall", fall_s))):
            features[f"{name}_phase_deg"] = np.angle(
                mean(edge, -span_s / 2, 0) / tops[edge], deg=True
            )
    if beats.show_beats(profiles)[0]:
        sizes = beats.fit_beats(profiles, float(profile["sweep_hz"]), float(width_s), lag_s)[0][0]
        for name, size in (("leakage", sizes[1]), ("image", sizes[3])):
            features |= {f"{name}_i": size.real, f"{name}_q": size.imag}
    if profile["intermediate_hz"]:
        real, imag = np.split(np.insert(profile["harmonics"], len(HARMONIC_ORDERS), 0), 2)
        levels: FloatArray = np.hypot(real, imag)
        features |= {f"harmonic[{h}]": x for h, x in zip(HARMONIC_ORDERS, levels, strict=True)}
    return features

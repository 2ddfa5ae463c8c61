"""Kernel estimates of how one feature varies between the targets of a class."""

import numpy as np

from pulseprint.files.arrays import FloatArray

MOST_KERNELS = 24
FINEST = 0.01  # of a feature's spread over all classes
DIGITS = 7
NORMAL_QUARTILE_RANGE = 1.349


def kernel_estimate(values: FloatArray, everyone: FloatArray) -> dict[str, list[float]]:
    """A mixture for one class's `values`: narrow kernels where they crowd, wide where they thin.

    Each kernel follows the quartiles of an equal run of the sorted values, which a few stray codes
    do not move. One more, with the weight of a single target, covers the values of `everyone`, so
    that a small class rules nothing out.
    """
    scale = float(everyone.std()) or abs(float(everyone[0])) or 1.0
    typical = float(np.subtract(*np.percentile(everyone, [90, 10]))) / 2.56 or scale
    runs = np.array_split(np.sort(values), min(MOST_KERNELS, round(len(values) ** 0.5)))
    lower, means, upper = np.array([_quartiles(run) for run in runs]).T
    spacing = np.gradient(means) if len(runs) > 1 else typical / len(values)
    variances = ((upper - lower) / NORMAL_QUARTILE_RANGE) ** 2 + (spacing / 2) ** 2
    spreads = np.sqrt(variances + (FINEST * typical) ** 2)
    mixture = {
        "weights": np.array([*map(len, runs), 1]) / (len(values) + 1),
        "means": np.append(means, everyone.mean()),
        "spreads": np.maximum(np.append(spreads, 1.5 * scale), 1e-15),
    }
    return {name: [rounded(x) for x in numbers] for name, numbers in mixture.items()}


def _quartiles(ordered: FloatArray) -> FloatArray:
    places = np.array([0.25, 0.5, 0.75]) * len(ordered) - 0.5
    return np.interp(places, np.arange(len(ordered)), ordered)


def rounded(value: float) -> float:
    """A value with no more digits than a library needs."""
    return float(f"{value:.{DIGITS}g}")

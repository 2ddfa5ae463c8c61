"""Kernel estimates of how one feature varies between the targets of a class."""

import numpy as np

from pulseprint.files.arrays import FloatArray

MOST_KERNELS = 24
FINEST = 0.01  # of a feature's spread over all classes
DIGITS = 7


def kernel_estimate(values: FloatArray, everyone: FloatArray) -> dict[str, list[float]]:
    """A mixture for one class's `values`: narrow kernels where they crowd, wide where they thin.

    Each kernel stands for an equal run of the sorted values. One more, with the weight of a single
    target, covers the values of `everyone`, so that a small class rules nothing out.
    """
    scale = float(everyone.std()) or abs(float(everyone[0])) or 1.0
    typical = float(np.subtract(*np.percentile(everyone, [90, 10]))) / 2.56 or scale
    runs = np.array_split(np.sort(values), min(MOST_KERNELS, round(len(values) ** 0.5)))
    means = np.array([run.mean() for run in runs])
    spacing = np.gradient(means) if len(runs) > 1 else typical / len(values)
    variances = np.array([run.var() for run in runs]) + (spacing / 2) ** 2
    spreads = np.sqrt(variances + (FINEST * typical) ** 2)
    mixture = {
        "weights": np.array([*map(len, runs), 1]) / (len(values) + 1),
        "means": np.append(means, everyone.mean()),
        "spreads": np.maximum(np.append(spreads, 1.5 * scale), 1e-15),
    }
    return {name: [rounded(x) for x in numbers] for name, numbers in mixture.items()}


def rounded(value: float) -> float:
    """A value with no more digits than a library needs."""
    return float(f"{value:.{DIGITS}g}")

"""Each emitter's fingerprint in terms that an engineer can check on a bench."""

import numpy as np

from pulseprint.files.arrays import Array
from pulseprint.identification.fingerprint.front_end.features import CLUES, NAMES, measure
from pulseprint.identification.fingerprint.measurements import members
from pulseprint.pulses.batch import Labels, Pulses

COLUMNS = ("emitter", "feature", "mean", "spread")
RISE_SPANS = ((-10, -4), (-4, 0), (0, 4), (4, 9), (9, 15), (15, 24), (24, 36), (36, 64))
FALL_SPANS = ((-11, -4), (-4, 0), (0, 4), (4, 11))
LEAST_SHARE = 0.5


def describe(pulses: Pulses, labels: Labels) -> dict[str, Array]:
    """`COLUMNS`: the mean of each feature, and its standard deviation from pulse to pulse.

    Values are fractions of the pulse's amplitude. Edges are given in fewer, wider bins than the
    back end uses. A feature that under half of an emitter's pulses show has no row.
    """
    measured = measure(pulses)
    shown = _columns()
    rows = []
    for name, group in zip(labels.names, members(labels.codes), strict=True):
        one = measured.take(group)
        seen = one.seen
        for feature, columns in shown.items():
            values = one.values[:, columns][seen[:, columns].all(axis=1)].mean(axis=1, dtype=float)
            if len(values) >= LEAST_SHARE * len(group):
                rows.append((name, feature, values.mean(), values.std()))
    return {name: np.array([row[index] for row in rows]) for index, name in enumerate(COLUMNS)}


def _columns() -> dict[str, list[int]]:
    """The features to show, each with the columns that it averages."""
    shown = {name: [NAMES.index(name)] for name in CLUES if ".." not in name}
    for edge, spans in (("rise", RISE_SPANS), ("fall", FALL_SPANS)):
        for part in "iq":
            for low, high in spans:
                first = next(
                    i for i, n in enumerate(NAMES) if n.startswith(f"{edge}_{part}[{low}.")
                )
                last = next(i for i in range(first, len(NAMES)) if NAMES[i].endswith(f".{high}]"))
                shown[f"{edge}_{part}[{low}..{high}]"] = list(range(first, last + 1))
    return shown

"""Class likelihoods of reports that are already grouped by track."""

import numpy as np

from pulseprint.files.arrays import Array, FloatArray, IntArray
from pulseprint.fusion.attributes import Labelled, Measured, attribute_of
from pulseprint.fusion.library import ClassLibrary

LABEL_ERROR = 0.02  # the chance that a reported label is wrong
READINGS_PER_BLOCK = 4096


def class_log_likelihood(
    library: ClassLibrary,
    attribute: str,
    values: Array,
    track: IntArray,
    tracks: int,
    noise: float = 0.0,
) -> FloatArray:
    """ln p(a track's values | class) as (tracks, classes), up to a constant a track.

    `values` are numbers with NaN for a gap, or labels with "" for a gap; a label that no class
    states is a gap too. `track` numbers each value's track from 0, and `noise` is the sensor's
    standard deviation. Repeated labels count once.
    """
    model = attribute_of(library, attribute)
    if isinstance(model, Labelled):
        folded = np.char.lower(values.astype(str))
        votes = [np.bincount(track, folded == label.lower(), tracks) for label in model.labels]
        shares = np.transpose(votes) / np.maximum(np.sum(votes, axis=0), 1)[:, None]
        return model.class_log_likelihood(-np.log(LABEL_ERROR) * shares)[:, :-1]

    given = ~np.isnan(values)
    values, track = values[given], track[given]
    count = np.bincount(track, minlength=tracks)
    divisor = np.maximum(count, 1)
    result = np.empty((tracks, len(library.classes)))
    measured = isinstance(model, Measured)
    # The mean, or for a Rayleigh quantity the mean square, holds all that the values say.
    mean = np.bincount(track, values if measured else values**2, tracks) / divisor
    for start in range(0, tracks, READINGS_PER_BLOCK):
        block = slice(start, start + READINGS_PER_BLOCK)
        if measured:
            scores = model.log_likelihood(mean[block], noise / np.sqrt(divisor[block]))
            scores *= count[block, None] > 0
        else:
            scores = model.log_likelihood(np.sqrt(mean[block]), noise) * count[block, None]
        result[block] = model.class_log_likelihood(scores)[:, :-1]
    return result

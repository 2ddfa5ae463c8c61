"""What a track's reports say of a feature, as a few numbers that their order does not change."""

import numpy as np
import pandas as pd

from pulseprint.files.arrays import Array, FloatArray, IntArray
from pulseprint.files.cells import MISSING
from pulseprint.files.errors import InputError
from pulseprint.files.tables import Table

STATISTICS = ("median", "lowest", "highest", "mean", "deviation")
LARGEST_VALUE = 1e14


def group_tracks(table: Table, column: str) -> tuple[IntArray, Array]:
    """Each row's track as a number from 0, and the tracks' names in order of appearance."""
    if not len(table):
        raise InputError(table.path, "has headings but no rows")
    names = table.text(column, required=True)
    table.refuse(np.isin(names, ["-", "–", "—", "?"]), column, "names no track")
    return pd.factorize(names)


def read_numbers(table: Table, column: str) -> FloatArray:
    """A numeric feature, with NaN for a gap."""
    values = table.numbers(column)
    table.refuse(np.abs(values) > LARGEST_VALUE, column, f"is beyond ±{LARGEST_VALUE:g}")
    return values


def read_labels(table: Table, column: str) -> Array:
    """A feature of words, in lower case, with "" for a gap."""
    codes, distinct = pd.factorize(table.text(column))
    folded = [label.lower() for label in distinct]
    return np.array(["" if label in MISSING else label for label in folded], dtype=object)[codes]


def summarise_numbers(values: FloatArray, track: IntArray, tracks: int) -> FloatArray:
    """The `STATISTICS` of each track's values, as (tracks, 5); NaN where a track has too few.

    A stray code for "not available", such as 102.3 knots, leaves the median and the lowest alone.
    """
    given = np.flatnonzero(~np.isnan(values))
    rank, distinct = pd.factorize(values[given], sort=True)
    keys = np.sort(track[given] * len(distinct) + rank)  # by track, and then by value
    ordered = distinct[keys % max(len(distinct), 1)]
    count = np.bincount(track[given], minlength=tracks)
    seen = count > 0
    count = count[seen]
    first = count.cumsum() - count
    median = (ordered[first + (count - 1) // 2] + ordered[first + count // 2]) / 2
    offsets = ordered - np.repeat(median, count)  # exactly 0 where a track's value never changes
    shift = np.add.reduceat(offsets, first) / count
    squares = np.maximum(np.add.reduceat(offsets**2, first) - count * shift**2, 0)
    variance = squares / np.where(count > 1, count - 1, np.nan)
    summary = np.full((tracks, len(STATISTICS)), np.nan)
    summary[seen] = np.column_stack(
        [median, ordered[first], ordered[first + count - 1], median + shift, np.sqrt(variance)]
    )
    return summary


def summarise_labels(values: Array, labels: list[str], track: IntArray, tracks: int) -> FloatArray:
    """Each label's share of a track's reports, as (tracks, labels); NaN for a track with none."""
    codes = pd.Index(labels, dtype=object).get_indexer(pd.Index(values, dtype=object))
    cells = (track * len(labels) + codes)[codes >= 0]
    counts = np.bincount(cells, minlength=tracks * len(labels)).reshape(tracks, len(labels))
    with np.errstate(invalid="ignore"):
        return counts / counts.sum(axis=1, keepdims=True)


def report_noise(values: FloatArray, track: IntArray, tracks: int) -> float:
    """The typical standard deviation of one track's reports; 0 if no track has two."""
    count = np.bincount(track[~np.isnan(values)], minlength=tracks)
    deviation = summarise_numbers(values, track, tracks)[count > 1, -1]
    freedom = count[count > 1] - 1
    median_chi2 = freedom * (1 - 2 / (9 * freedom)) ** 3  # Wilson and Hilferty
    variances = deviation**2 * freedom / median_chi2
    return float(np.sqrt(np.median(variances))) if len(variances) else 0.0

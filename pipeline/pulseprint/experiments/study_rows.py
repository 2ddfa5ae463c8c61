"""Rows of a study's table, with their intervals."""

from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd

from pulseprint.experiments.metrics import STUDY_COLUMNS, wilson_interval
from pulseprint.files.arrays import Array
from pulseprint.simulation.randomness import generator

RESAMPLES = 400

Estimate = tuple[float, float, float]
Row = tuple[str, str, str, float, float, float]
"""Setting, method, metric, value and the ends of its 95% interval."""


def table(study: str, rows: Iterable[Row]) -> pd.DataFrame:
    return pd.DataFrame([(study, *row) for row in rows], columns=STUDY_COLUMNS)


def share(outcomes: Array) -> Estimate:
    """The mean of outcomes from 0 to 1, where only those in different rows are independent.

    The Wilson interval takes the number of independent trials that would scatter as the rows do.
    """
    rows = outcomes.reshape(len(outcomes), -1).mean(axis=1)
    value, count = float(rows.mean()), float(len(rows))
    if rows.var() > 0:
        count = min(outcomes.size, count * value * (1 - value) / float(rows.var()))
    return value, *wilson_interval(value, count)


def bootstrap(statistic: Callable[..., float], *columns: Array) -> Estimate:
    """A statistic of columns whose rows are independent, with its percentile interval."""
    count = len(columns[0])
    draws = generator(0, "bootstrap").integers(count, size=(RESAMPLES, count))
    values = [statistic(*(column[rows] for column in columns)) for rows in draws]
    value = statistic(*columns)
    low, high = np.quantile(values, [0.025, 0.975], method="nearest")
    return value, min(value, float(low)), max(value, float(high))

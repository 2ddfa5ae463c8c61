"""Attributes as hidden values that link reports to classes.

A target's length is drawn once from its class, and every report measures that same length. So
reports multiply into a likelihood over the *values* of the attribute, and only then is that
averaged over each class's distribution. For normal noise on a normal class this equals scoring
the mean of k reports against N(μ, σ²class + σ²sensor / k), and nothing is counted twice.
"""

from collections.abc import Sequence
from unicodedata import normalize

import numpy as np

from pulseprint.evidence.bayes import relative
from pulseprint.files.arrays import FloatArray
from pulseprint.files.sheets import heading_key
from pulseprint.fusion.distributions import Distribution
from pulseprint.fusion.library import ClassLibrary
from pulseprint.fusion.reports.units import SPEED_NAMES

MOST_CELLS = 512
STRAY = 1e-6  # the share of a class that lies anywhere at all, so that no value is impossible
OFF_SCALE = 0.02  # the share of a class whose Rayleigh scale is only roughly the stated one


class Attribute:
    """The values of an attribute, and `table`: p(value | class) as (classes + 1, values).

    The last row is for a target of no known class. A class that states nothing gets the average
    of those that do, so that the attribute speaks neither for nor against it.
    """

    def __init__(self, rows: Sequence[FloatArray | None], anything: FloatArray) -> None:
        anything = anything / anything.sum()
        stated = [row / row.sum() for row in rows if row is not None]
        silent = 0.9 * np.mean(stated, axis=0) + 0.1 * anything
        table = np.array([*(silent if row is None else row / row.sum() for row in rows), anything])
        self.table = (1 - STRAY) * table + STRAY * anything

    def class_likelihood(self, likelihood: FloatArray) -> FloatArray:
        """From (n, values) to (n, classes + 1). Every class is scored on an attribute by this."""
        return likelihood @ self.table.T

    def class_log_likelihood(self, log_likelihood: FloatArray) -> FloatArray:
        """The same in logarithms, both up to a constant a row."""
        return np.log(self.class_likelihood(relative(log_likelihood)))


class Labelled(Attribute):
    """An attribute whose values are labels, such as a shape or a category."""

    def __init__(self, shares: Sequence[dict[str, float] | None], more: Sequence[str] = ()) -> None:
        self.labels = list(dict.fromkeys([*(x for each in shares for x in each or ()), *more]))
        rows = [np.array([s.get(x, 0.0) for x in self.labels]) if s else None for s in shares]
        super().__init__(rows, np.ones(len(self.labels)))


class Measured(Attribute):
    """A number that is fixed for each target, held on cells that resolve every class."""

    def __init__(self, distributions: Sequence[Distribution | None]) -> None:
        self.edges = _cell_edges([each.landmarks() for each in distributions if each])
        self.values = (self.edges[1:] + self.edges[:-1]) / 2
        self.widths = np.diff(self.edges)
        rows = [np.diff(each.cdf(self.edges)) if each else None for each in distributions]
        span = self.edges[-1] - self.edges[0]
        super().__init__(rows, np.minimum(self.widths, span / 50))
        stated = np.array([row for row in rows if row is not None])
        self.means = stated @ self.values
        self.spreads = np.sqrt((stated * (self.values - self.means[:, None]) ** 2).sum(axis=1))
        self.usual_spread = float(np.median(self.spreads))

    def log_likelihood(self, readings: FloatArray, noise: FloatArray | float) -> FloatArray:
        """ln p(reading | cell) as (n, cells), for normal noise. Far readings count as the edge."""
        deviation = np.reshape(noise, (-1, 1))
        reach = 5 * deviation
        readings = readings[:, None].clip(self.values[0] - reach, self.values[-1] + reach)
        outside = np.abs(readings - self.values)
        # A sensor finer than a cell picks the cell that holds its reading, however wide it is.
        outside = np.maximum(outside - np.maximum(self.widths / 2 - deviation, 0), 0)
        return -0.5 * (outside / np.maximum(deviation, self.widths.min() / 8)) ** 2


class Fluctuating(Attribute):
    """A Rayleigh quantity, such as amplitude: new at each report, about a scale that is fixed."""

    def __init__(self, distributions: Sequence[Distribution | None]) -> None:
        scales = [each.rayleigh if each else None for each in distributions]
        stated = [scale for scale in scales if scale]
        others = np.geomspace(min(stated) / 20, max(stated) * 20, 64)
        self.values = np.concatenate([np.unique(stated), others])
        rough = np.isin(np.arange(len(self.values)), np.arange(len(set(stated))), invert=True)

        def row(scale: float) -> FloatArray:
            near = rough * np.exp(-0.5 * (np.log(self.values / scale) / 0.25) ** 2) + 1e-30
            return (~rough & (self.values == scale)) + OFF_SCALE * near / near.sum()

        super().__init__([row(scale) if scale else None for scale in scales], rough.astype(float))

    def log_likelihood(self, readings: FloatArray, noise: FloatArray | float) -> FloatArray:
        """ln p(reading | scale) as (n, scales). Noise adds to each quadrature."""
        power = self.values**2 + np.reshape(noise, (-1, 1)) ** 2
        squares = np.minimum(readings[:, None] ** 2, 1e3 * self.values.max() ** 2)
        return -np.log(power) - squares / (2 * power)


def attribute_of(library: ClassLibrary, name: str) -> Labelled | Measured | Fluctuating:
    """The attribute `name`, which at least one class states."""
    distributions = library.distributions(name)
    stated = [each for each in distributions if each]
    if stated[0].probabilities is not None:
        spellings = iter(
            respelled([label for each in stated for label in each.probabilities or ()])
        )
        shares = [each.probabilities if each else None for each in distributions]
        return Labelled([s and {next(spellings): p for p in s.values()} for s in shares])
    if all(each.rayleigh for each in stated) and heading_key(name) not in SPEED_NAMES:
        return Fluctuating(distributions)
    return Measured(distributions)


def respelled(labels: list[str]) -> list[str]:
    """The labels; those that differ only in case, width or a full stop are spelled alike."""
    first: dict[str, str] = {}
    keys = [normalize("NFKC", label).casefold().removesuffix(".") for label in labels]
    return [first.setdefault(key, label) for key, label in zip(keys, labels, strict=True)]


def _cell_edges(landmarks: Sequence[FloatArray]) -> FloatArray:
    """Edges as fine, everywhere, as the finest class there needs, and reaching well beyond all."""
    low, high = min(marks[0] for marks in landmarks), max(marks[-1] for marks in landmarks)
    beyond = (high - low) * 0.03 * (1.6 ** np.arange(1, 11) - 1)
    frame = np.concatenate([low - beyond[::-1], np.linspace(low, high, 17), high + beyond])
    marked = [frame, *landmarks]
    points = np.unique(np.concatenate(marked))
    needed = [np.diff(np.interp(points, marks, np.arange(len(marks)))) for marks in marked]
    cells = np.concatenate([[0], np.cumsum(np.max(needed, axis=0))])
    count = min(int(cells[-1]), MOST_CELLS)
    return np.interp(np.linspace(0, cells[-1], count + 1), cells, points)

"""Boosted trees as a class library stores them, and their scores."""

import base64
from typing import Any, Self

import numpy as np
from pydantic import Field, model_validator

from pulseprint.files.arrays import Array, FloatArray
from pulseprint.files.settings import Settings
from pulseprint.fusion.learned.summaries import STATISTICS

VERSION_1_DEPTH = 6
STEPS_PER_BLOCK = 2**18  # trees times tracks

# Fork i leads to 2i + 1 and, where the value is above the threshold, to 2i + 2.
FORK = np.dtype([("column", "<u2"), ("gap_is_above", "u1"), ("threshold", "<f8")])
SCORE = np.dtype("<f2")
DAMAGED = "the learned trees are damaged; run learn-classes again"


class Feature(Settings):
    """A column of the table that the trees were fitted to."""

    labels: list[str] | None = Field(None, min_length=1)  # None for a number
    gaps: bool  # whether enough tracks lacked it for the trees to have learned what that means

    @property
    def columns(self) -> int:
        """How many numbers summarise it for a track."""
        return len(self.labels or STATISTICS)


class Trees(Settings):
    """Complete binary trees. Each round has one for each class, and adds to its log-likelihood."""

    classes: list[str] = Field(min_length=1)
    features: dict[str, Feature] = Field(min_length=1)
    depth: int = Field(ge=1, le=10)
    forks: str  # base64 of (trees, 2 ** depth - 1) of `FORK`
    leaves: str  # base64 of (trees, 2 ** depth) of `SCORE`

    @classmethod
    def pack(
        cls, classes: list[str], features: dict[str, Feature], forks: Array, leaves: FloatArray
    ) -> Self:
        """From the arrays that `unpack` returns."""
        depth = forks.shape[1].bit_length()
        packed = {"forks": _encoded(forks), "leaves": _encoded(leaves.astype(SCORE))}
        return cls(classes=classes, features=features, depth=depth, **packed)

    def unpack(self) -> tuple[Array, FloatArray]:
        """The forks and the leaves."""
        forks = _decoded(self.forks, FORK).reshape(-1, 2**self.depth - 1)
        leaves = _decoded(self.leaves, SCORE).astype(np.float32)
        return forks, leaves.reshape(len(forks), 2**self.depth)

    @model_validator(mode="before")
    @classmethod
    def _from_version_1(cls, given: Any) -> Any:
        """There, a tree's leaves scored every class. It becomes one tree for each."""
        if not isinstance(given, dict) or "depth" in given:
            return given
        try:
            count, size = len(given["classes"]), 2**VERSION_1_DEPTH
            forks = _decoded(given["forks"], FORK).reshape(-1, size - 1).repeat(count, axis=0)
            leaves = _decoded(given["leaves"], SCORE).reshape(-1, size, count).swapaxes(1, 2)
        except (KeyError, TypeError, ValueError):
            raise ValueError(DAMAGED) from None
        packed = {"forks": _encoded(forks), "leaves": _encoded(leaves)}
        return given | packed | {"depth": VERSION_1_DEPTH}

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        try:
            forks, leaves = self.unpack()
        except ValueError:
            raise ValueError(DAMAGED) from None
        columns = sum(feature.columns for feature in self.features.values())
        in_range = (forks["column"] < columns).all() and np.isfinite(leaves).all()
        if len(forks) % len(self.classes) or not in_range:
            raise ValueError(DAMAGED)
        return self

    def log_likelihood(self, summaries: FloatArray) -> FloatArray:
        """From (tracks, columns), NaN for a gap, to (tracks, classes), up to a constant a track."""
        forks, leaves = self.unpack()
        (trees, size), columns = forks.shape, summaries.shape[1]
        # Each column comes twice, with its gaps below and above all values, so one test serves.
        column = (forks["column"] + columns * (forks["gap_is_above"] > 0).astype(np.intp)).ravel()
        threshold, root = forks["threshold"].ravel(), np.arange(trees)[:, None] * size
        scores = np.zeros((len(summaries), len(self.classes)))
        step = STEPS_PER_BLOCK // (trees + 1) + 1
        for start in range(0, len(summaries), step):
            block = summaries[start : start + step]
            values = np.hstack([np.where(np.isnan(block), x, block) for x in (-np.inf, np.inf)])
            row = np.arange(len(block)) * 2 * columns
            node = np.zeros((trees, len(block)), dtype=np.intp)
            for _ in range(self.depth):
                at = root + node
                node = 2 * node + 1 + (values.take(row + column.take(at)) > threshold.take(at))
            reached = np.take_along_axis(leaves, node - size, axis=1)
            by_round = reached.reshape(-1, len(self.classes), len(block))
            scores[start : start + step] = by_round.sum(axis=0, dtype=float).T
        return scores


def _encoded(array: Array) -> str:
    return base64.b64encode(array.tobytes()).decode()


def _decoded(text: str, dtype: np.dtype) -> Array:
    return np.frombuffer(base64.b64decode(text), dtype)

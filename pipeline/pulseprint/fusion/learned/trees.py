"""Boosted trees as a class library stores them, and their scores."""

import base64
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from pulseprint.files.arrays import Array, FloatArray
from pulseprint.files.settings import Settings
from pulseprint.fusion.learned.summaries import STATISTICS

DEPTH = 6
FORKS = 2**DEPTH - 1
TRACKS_PER_BLOCK = 2048

# Fork i leads to 2i + 1 and, where the value is above the threshold, to 2i + 2.
FORK = np.dtype([("column", "<u2"), ("gap_is_above", "u1"), ("threshold", "<f8")])
SCORE = np.dtype("<f2")


class Feature(Settings):
    """A column of the table that the trees were fitted to."""

    labels: list[str] | None = Field(None, min_length=1)  # None for a number
    gaps: bool  # whether enough tracks lacked it for the trees to have learned what that means

    @property
    def columns(self) -> int:
        """How many numbers summarise it for a track."""
        return len(self.labels or STATISTICS)


class Trees(Settings):
    """Complete binary trees, whose leaves add up to each class's log-likelihood."""

    classes: list[str] = Field(min_length=1)
    features: dict[str, Feature] = Field(min_length=1)
    forks: str  # base64 of (trees, FORKS) of `FORK`
    leaves: str  # base64 of (trees, FORKS + 1, classes) of `SCORE`

    @classmethod
    def pack(
        cls, classes: list[str], features: dict[str, Feature], forks: Array, leaves: FloatArray
    ) -> Self:
        """From the arrays that `unpack` returns."""
        packed = [base64.b64encode(x.tobytes()).decode() for x in (forks, leaves.astype(SCORE))]
        return cls(classes=classes, features=features, forks=packed[0], leaves=packed[1])

    def unpack(self) -> tuple[Array, FloatArray]:
        """The forks and the leaves."""
        forks = np.frombuffer(base64.b64decode(self.forks), FORK).reshape(-1, FORKS)
        leaves = np.frombuffer(base64.b64decode(self.leaves), SCORE).astype(np.float32)
        return forks, leaves.reshape(len(forks), FORKS + 1, len(self.classes))

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        try:
            forks, leaves = self.unpack()
            columns = sum(feature.columns for feature in self.features.values())
            whole = bool((forks["column"] < columns).all() and np.isfinite(leaves).all())
        except ValueError:
            whole = False
        if not whole:
            raise ValueError("the learned trees are damaged; run learn-classes again")
        return self

    def log_likelihood(self, summaries: FloatArray) -> FloatArray:
        """From (tracks, columns), NaN for a gap, to (tracks, classes), up to a constant a track."""
        forks, leaves = self.unpack()
        columns = summaries.shape[1]
        # Each column comes twice, with its gaps below and above all values, so one test serves.
        column = (forks["column"] + columns * (forks["gap_is_above"] > 0).astype(np.intp)).ravel()
        threshold, root = forks["threshold"].ravel(), np.arange(len(forks))[:, None] * FORKS
        scores = np.zeros((len(summaries), len(self.classes)))
        for start in range(0, len(summaries), TRACKS_PER_BLOCK):
            block = summaries[start : start + TRACKS_PER_BLOCK]
            values = np.hstack([np.where(np.isnan(block), x, block) for x in (-np.inf, np.inf)])
            row = np.arange(len(block)) * 2 * columns
            node = np.zeros((len(forks), len(block)), dtype=np.intp)
            for _ in range(DEPTH):
                at = root + node
                node = 2 * node + 1 + (values.take(row + column.take(at)) > threshold.take(at))
            for tree, leaf in zip(leaves, node - FORKS, strict=True):
                scores[start : start + len(block)] += tree.take(leaf, axis=0)
        return scores

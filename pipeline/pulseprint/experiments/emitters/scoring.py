"""From votes to accuracy, its interval and the confusion matrix. Emitters weigh equally."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from pulseprint.experiments.metrics import wilson_interval
from pulseprint.files.arrays import BoolArray, FloatArray, IntArray, TextArray


@dataclass(frozen=True)
class Votes:
    """`votes[i, j]` counts the episodes in which test pulse `i` was called `names[j]`."""

    votes: IntArray
    names: TextArray
    emitter: TextArray
    mode: TextArray

    def confusion(self, among: BoolArray | bool = True) -> dict[str, FloatArray]:
        """For each emitter with pulses in `among`, the share of each answer."""
        rows = {name: self.votes[among & (self.emitter == name)].sum(0) for name in self.names}
        return {name: row / row.sum() for name, row in rows.items() if row.any()}

    def accuracy(self, among: BoolArray | bool = True) -> float:
        """NaN where there are no pulses."""
        shares = [row[self.names == name] for name, row in self.confusion(among).items()]
        return float(np.mean(shares)) if shares else np.nan

    def summary(self, inside_modes: Collection[str] | None) -> dict[str, float]:
        """The interval counts distinct pulses: asking about one again adds no evidence."""
        counts = np.unique(self.emitter[self.votes.any(1)], return_counts=True)[1]
        low, high = wilson_interval(self.accuracy(), len(counts) ** 2 / np.sum(1 / counts))
        inside = np.isin(self.mode, list(inside_modes or ()))
        return {
            "accuracy": self.accuracy(),
            "ci_low": low,
            "ci_high": high,
            "accuracy_inside": self.accuracy(inside),
            "accuracy_outside": self.accuracy(~inside & (inside_modes is not None)),
            "pulses": counts.sum(),
        }

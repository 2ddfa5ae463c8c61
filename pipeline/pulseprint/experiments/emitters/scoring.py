"""From votes to accuracy, its interval and the confusion matrix. Emitters weigh equally."""

import json
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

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

    def estimate(self, among: BoolArray | bool = True) -> dict[str, float]:
        """The interval counts distinct pulses: asking about one again adds no evidence."""
        counts = np.unique(self.emitter[among & self.votes.any(1)], return_counts=True)[1]
        accuracy = self.accuracy(among)
        low, high = wilson_interval(accuracy, len(counts) ** 2 / np.sum(1 / counts))
        return {"accuracy": accuracy, "ci_low": low, "ci_high": high, "pulses": counts.sum()}

    def summary(self, inside_modes: Collection[str] | None) -> dict[str, float]:
        """The estimate, and the accuracy inside and outside the range of the known modes."""
        inside = np.isin(self.mode, list(inside_modes or ()))
        return self.estimate() | {
            "accuracy_inside": self.accuracy(inside),
            "accuracy_outside": self.accuracy(~inside & (inside_modes is not None)),
        }

    def by_group(self) -> Iterator[dict[str, Any]]:
        """An estimate for each value of each group of an array set, whose modes are JSON."""
        modes: dict[tuple[str, str], list[str]] = {}
        for mode in np.unique(self.mode[self.votes.any(1)]).tolist():
            with suppress(ValueError, AttributeError):  # any other mode is a plain name
                for pair in json.loads(mode).items():
                    modes.setdefault(pair, []).append(mode)
        for (group, value), own in sorted(modes.items()):
            yield {"group": group, "value": value, **self.estimate(np.isin(self.mode, own))}

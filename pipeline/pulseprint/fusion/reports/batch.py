"""Reports of one sensor, as arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from pulseprint.files.arrays import Array, FloatArray

# What a report says of a quantity: a number and its noise, words, or each emitter's likelihood.
READING, STATEMENT, EMITTERS = "reading", "statement", "emitters"

Said = tuple[str, str]  # a quantity and a form


@dataclass(frozen=True)
class Reports:
    """`columns` has a row for every report; see `read_geometry` for most of them.

    `said` is keyed by quantity and form. Its rows are NaN, or None for statements, in a report
    that is silent on the quantity. `digest` is equal for reports that say the same.
    """

    columns: dict[str, Array]
    said: dict[Said, Array]

    def __len__(self) -> int:
        return len(self.time)

    def __getitem__(self, name: str) -> Array:
        return self.columns[name]

    @property
    def time(self) -> FloatArray:
        """Each report's time in seconds."""
        return self.columns["time"]

    def take(self, rows: Array | slice) -> Self:
        """The reports that an index array, a mask or a slice picks."""
        return type(self)(
            {name: values[rows] for name, values in self.columns.items()},
            {key: values[rows] for key, values in self.said.items()},
        )

    def in_order(self) -> Self:
        """Sorted by time, in a way that does not depend on the order of arrival."""
        return self.take(
            np.lexsort((self["row"], self["digest"], self["plot"][:, 0].round(), self.time))
        )

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """All of `parts`, in order."""
        if len(parts) == 1:
            return parts[0]
        examples = {key: values for part in parts for key, values in part.said.items()}

        def said(part: Self, key: Said) -> Array:
            shape = (len(part), *examples[key].shape[1:])
            silence = None if key[1] == STATEMENT else np.nan
            return part.said[key] if key in part.said else np.full(shape, silence)

        return cls(
            {name: np.concatenate([part[name] for part in parts]) for name in parts[0].columns},
            {key: np.concatenate([said(part, key) for part in parts]) for key in sorted(examples)},
        )

"""Values in memory, read by the rules of a table in a file."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from pulseprint.files.arrays import Array, BoolArray, FloatArray
from pulseprint.files.errors import InputError
from pulseprint.files.sheets import Sheet
from pulseprint.files.tables import Table

ColumnsLike = Mapping[Any, Sequence[Any]] | pd.DataFrame


class Values:
    """Stands for a `Table` whose rows count from `first_row`. Numbers are taken as they are.

    Only a column of text, or one that a message quotes, is made into cells. Methods take a heading
    exactly as it is written.
    """

    def __init__(self, source: str, columns: ColumnsLike, first_row: int = 1) -> None:
        self.path = source
        self.headings = [str(heading).strip() for heading, _ in columns.items()]
        if not self.headings:
            raise InputError(source, "has no columns")
        given = [values for _, values in columns.items()]
        self.rows = np.arange(first_row, first_row + len(given[0]))
        if isinstance(columns, pd.DataFrame) and columns.iloc[:, 0].isna().any():
            filled = columns.notna().any(axis=1).to_numpy()
            given, self.rows = [values for _, values in columns[filled].items()], self.rows[filled]
        self._columns = dict(zip(self.headings, given, strict=True))
        self._used: set[str] = set()

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def unused(self) -> list[str]:
        """The headings of the columns that nothing has read so far."""
        return [heading for heading in self.headings if heading not in self._used]

    def notes(self) -> list[str]:
        """What was ignored, in the words of a `Table`."""
        return headings_table(self.path, tuple(self.unused)).notes() if self.unused else []

    def numbers(self, heading: str) -> FloatArray:
        """A column as finite numbers, with NaN for a gap."""
        numbers = self._plain(heading)
        return self._table(heading).numbers(heading) if numbers is None else numbers

    def times(self, heading: str) -> FloatArray:
        """A column as seconds. Dates count from 1970."""
        numbers = self._plain(heading)
        return self._table(heading).times(heading) if numbers is None else numbers

    def text(self, heading: str) -> Array:
        """A column as text, with "" for a gap."""
        self._used.add(heading)
        given = self._columns[heading]
        values = given.tolist() if isinstance(given, pd.Series) else given
        return np.array([(x if type(x) is str else _cell(x)).strip() for x in values], dtype=object)

    def is_dated(self, heading: str) -> bool:
        """Whether a column of times holds calendar dates."""
        return self._plain(heading) is None and self._table(heading).is_dated(heading)

    def is_clock(self, heading: str) -> bool:
        """Whether a column of times holds times of day."""
        return self._plain(heading) is None and self._table(heading).is_clock(heading)

    def refuse(self, faulty: BoolArray, heading: str, cause: str) -> None:
        """Raise for the first `faulty` row, if any."""
        if faulty.any():
            self._table(heading).refuse(faulty, heading, cause)

    def _plain(self, heading: str) -> FloatArray | None:
        self._used.add(heading)
        given = self._columns[heading]
        if isinstance(given, list) and not all(
            isinstance(x, int | float | np.number) for x in given
        ):
            return None
        values = np.asarray(given)
        if values.dtype.kind not in "iuf" or np.isinf(values).any():
            return None
        return values.astype(float)

    def _table(self, heading: str) -> Table:
        """One column as cells, beside its row numbers, which keep a gap from being an empty row."""
        cells = [self.text(heading), self.rows.astype(str).astype(object)]
        table = Table(self.path, Sheet([heading, ""], cells, 1))
        table.rows = self.rows
        return table


@lru_cache(maxsize=1024)
def headings_table(source: str, headings: tuple[str, ...]) -> Table:
    """A table with no rows, in which to look headings up."""
    return Table(source, Sheet(list(headings), [np.empty(0, dtype=object)] * len(headings), 1))


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return "" if value != value else str(value)
    if value is None or value is pd.NA or value is pd.NaT:
        return ""
    if isinstance(value, Mapping):  # masses
        sets = (key if isinstance(key, str) else "|".join(key) for key in value)
        return "; ".join(f"{each}: {mass}" for each, mass in zip(sets, value.values(), strict=True))
    return value.isoformat() if isinstance(value, datetime) else str(value)

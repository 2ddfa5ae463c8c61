"""A sensor's table under the fusion centre's names and units."""

from functools import lru_cache

import numpy as np

from pulseprint.files.arrays import Array, BoolArray, FloatArray
from pulseprint.files.errors import InputError
from pulseprint.files.reading import quoted
from pulseprint.files.tables import Table
from pulseprint.files.units import heading_key
from pulseprint.fusion.reports.units import units_of
from pulseprint.fusion.reports.values import Values, headings_table
from pulseprint.fusion.scenario import Sensor

LARGEST = 1e15


class Columns:
    """Looks a quantity up by its name, wherever the sensor's `columns` say that it is.

    `notes` gathers what the user should be told of the values that were read.
    """

    def __init__(self, table: Table | Values, sensor: Sensor) -> None:
        self.table = table
        self.sensor = sensor
        self.notes: list[str] = []
        self.absent = np.full(len(table), np.nan)
        renamed = tuple((name, heading_of(sensor, name)) for name in sensor.columns)
        self._layout = _layout(str(table.path), tuple(table.headings), renamed)
        self._numbers: dict[str, FloatArray] = {}

    def __len__(self) -> int:
        return len(self.absent)

    def __contains__(self, name: str) -> bool:
        return self._layout[name] is not None

    def first(self, *names: str) -> str | None:
        """The first of `names` that the table has."""
        return next((name for name in names if name in self), None)

    def heading(self, name: str) -> str:
        """The heading as it is written. Raises `InputError` if the table has none."""
        return (self._layout[name] or self._layout.look_up(name))[0]

    def unit(self, name: str) -> str:
        """The column's unit, from the scenario or else from its heading; "" if neither has one."""
        heading, written = self._layout[name] or ("", "")
        column = self.sensor.columns.get(name)
        stated = column.unit.casefold() if column and column.unit else ""
        if not written or heading_key(heading) == heading_key(name):
            return stated
        units = units_of(name)
        if written not in units:
            raise InputError(self.table.path, f"{quoted(heading)} is not in a unit of {name}")
        if stated and units[stated] != units[written]:
            cause = f"{quoted(heading)} is in {written}, but the scenario says {stated}"
            raise InputError(self.table.path, cause)
        return written

    def factor(self, name: str) -> float:
        """What takes the column's unit to the fusion centre's."""
        return units_of(name)[unit] if (unit := self.unit(name)) else 1.0

    def numbers(self, name: str, limit: float = LARGEST) -> FloatArray:
        """The column, within ±`limit`. It is NaN in a gap, and throughout if there is none."""
        if self._layout[name] is None:
            return self.absent
        if name not in self._numbers:
            values = self.table.numbers(self.heading(name)) * self.factor(name)
            self.refuse(np.abs(values) > limit, name, f"is beyond the limit of ±{limit:g}")
            self._numbers[name] = values
        return self._numbers[name]

    def pair(self, first: str, second: str, limit: float = LARGEST) -> FloatArray | None:
        """Two columns that only make sense together, as (n, 2); None if there is neither."""
        if first not in self and second not in self:
            return None
        values = np.column_stack([self.numbers(first, limit), self.numbers(second, limit)])
        gaps = np.isnan(values)
        self.refuse(gaps[:, 0] & ~gaps[:, 1], first, "gives no value")
        self.refuse(gaps[:, 1] & ~gaps[:, 0], second, "gives no value")
        return values

    def without(self, values: FloatArray, unusable: BoolArray, what: str, why: str) -> FloatArray:
        """`values` with NaN in the `unusable` rows, which a note points out."""
        if not (count := int(unusable.sum())):
            return values
        rows = f"row {self.table.rows[unusable.argmax()]}" + f" and {count - 1:,} more" * (
            count > 1
        )
        self.notes.append(f"The {what} was left out in {rows}: {why}")
        values = values.copy()
        values[unusable] = np.nan
        return values

    def text(self, name: str) -> Array:
        """The column's cells."""
        return self.table.text(self.heading(name))

    def refuse(self, faulty: BoolArray, name: str, cause: str) -> None:
        """Raise an `InputError` for the first `faulty` row, if there is one."""
        if faulty.any():
            self.table.refuse(faulty, self.heading(name), cause)


class _Layout(dict[str, tuple[str, str] | None]):
    """Each name's heading and unit, found once, since a live feed repeats its headings."""

    def __init__(
        self, source: str, headings: tuple[str, ...], renamed: tuple[tuple[str, str], ...]
    ) -> None:
        self._table, self._renamed = headings_table(source, headings), dict(renamed)

    def look_up(self, name: str) -> tuple[str, str]:
        heading = self._table.heading(self._renamed.get(name, name))
        return heading, self._table.unit(heading)

    def __missing__(self, name: str) -> tuple[str, str] | None:
        self[name] = self.look_up(name) if self._renamed.get(name, name) in self._table else None
        return self[name]


_layout = lru_cache(maxsize=1024)(_Layout)


def heading_of(sensor: Sensor, name: str) -> str:
    """What the sensor's table calls a quantity."""
    column = sensor.columns.get(name)
    return column.heading if column and column.heading else name

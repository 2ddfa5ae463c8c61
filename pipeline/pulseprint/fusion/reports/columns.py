"""A sensor's table under the fusion centre's names and units."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd

from pulseprint.files.arrays import Array, BoolArray, FloatArray
from pulseprint.files.errors import InputError
from pulseprint.files.sheets import Sheet
from pulseprint.files.tables import Table
from pulseprint.fusion.reports.units import units_of
from pulseprint.fusion.scenario import Sensor


class Columns:
    """Looks a quantity up by its name, wherever the sensor's `columns` say that it is."""

    def __init__(self, table: Table, sensor: Sensor) -> None:
        self.table = table
        self.sensor = sensor
        self._absent = np.full(len(table), np.nan)

    def __contains__(self, name: str) -> bool:
        return heading_of(self.sensor, name) in self.table

    def factor(self, name: str) -> float:
        """What takes the column's unit to the fusion centre's."""
        column = self.sensor.columns.get(name)
        return units_of(name)[column.unit.casefold()] if column and column.unit else 1.0

    def numbers(self, name: str, limit: float = 1e15) -> FloatArray:
        """The column, within ±`limit`. It is NaN in a gap, and throughout if there is none."""
        if name not in self:
            return self._absent
        values = self.table.numbers(heading_of(self.sensor, name)) * self.factor(name)
        self.refuse(np.abs(values) > limit, name, f"is beyond the limit of ±{limit:g}")
        return values

    def pair(self, first: str, second: str, limits: tuple[float, float]) -> FloatArray | None:
        """Two columns that only make sense together, as (n, 2); None if there is neither."""
        if first not in self and second not in self:
            return None
        values = np.column_stack([self.numbers(first, limits[0]), self.numbers(second, limits[1])])
        gaps = np.isnan(values)
        self.refuse(gaps[:, 0] & ~gaps[:, 1], first, "gives no value")
        self.refuse(gaps[:, 1] & ~gaps[:, 0], second, "gives no value")
        return values

    def text(self, name: str) -> Array:
        """The column's cells."""
        return self.table.text(heading_of(self.sensor, name))

    def refuse(self, faulty: BoolArray, name: str, cause: str) -> None:
        """Raise an `InputError` for the first `faulty` row, if there is one."""
        self.table.refuse(faulty, heading_of(self.sensor, name), cause)


def heading_of(sensor: Sensor, name: str) -> str:
    """What the sensor's table calls a quantity."""
    column = sensor.columns.get(name)
    return column.heading if column and column.heading else name


def table_of(source: str, columns: Mapping[Any, Sequence[Any]] | pd.DataFrame, row: int) -> Table:
    """Values in memory as a table whose rows count from `row`, to be read as a file would be."""
    cells = [np.array(_cells(values), dtype=object) for _, values in columns.items()]
    if not cells:
        raise InputError(source, "has no columns")
    return Table(source, Sheet([str(name) for name in columns], cells, row))


def _cells(values: Sequence[Any] | pd.Series) -> list[str]:
    if isinstance(values, pd.Series) and values.dtype == float and not values.hasnans:
        codes, distinct = pd.factorize(values.to_numpy())
        return np.array(list(map(repr, distinct.tolist())), dtype=object)[codes].tolist()
    return [_cell(value) for value in values]


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return "" if value != value else str(value)
    if value is None or value is pd.NA or value is pd.NaT:
        return ""
    if isinstance(value, Mapping):  # masses
        sets = (key if isinstance(key, str) else "|".join(key) for key in value)
        return "; ".join(f"{each}: {mass}" for each, mass in zip(sets, value.values(), strict=True))
    return value.isoformat() if isinstance(value, datetime) else str(value)

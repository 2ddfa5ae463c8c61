"""Tables in and out: CSV and .xlsx as people and spreadsheets save them."""

import re
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from pulseprint.files.arrays import Array, BoolArray, FloatArray, IntArray
from pulseprint.files.cells import MISSING, CellError, decimal_mark, parse_numbers
from pulseprint.files.columns import FORMULA, write_columns
from pulseprint.files.errors import InputError
from pulseprint.files.reading import did_you_mean, quoted
from pulseprint.files.sheets import Sheet, read_sheet
from pulseprint.files.times import could_be_days, first_given, is_date, parse_times
from pulseprint.files.units import conversion, heading_key, split_unit

SAMPLE_ROWS = 200  # enough to see a table's decimal mark
MOST_HEADINGS_SHOWN = 20

_FLAGS = {"yes": 1, "y": 1, "true": 1, "1": 1, "no": 0, "n": 0, "false": 0, "0": 0}
_TOTAL = re.compile(r"\s*(grand total|totals?|sum):?\s*", re.IGNORECASE)


class Table:
    """The rows of a user's table. Columns are found by name in any case, and read by type.

    A name also finds its quantity in another unit, as `range` finds `Range (km)`, and the values
    are then converted. `rows` holds each row's number as a spreadsheet shows it, for messages.
    """

    def __init__(self, path: str | PathLike[str], sheet: Sheet) -> None:
        filled = _filled_rows(sheet.columns)
        self._total_row = _total_row(sheet, filled)
        if self._total_row:
            filled[self._total_row - sheet.first_row] = False
        self.path = path
        self._separator = sheet.separator
        self.headings = [_plain(heading) for heading in sheet.headings]
        self.rows: IntArray = np.flatnonzero(filled) + sheet.first_row
        self._columns = [column[filled] for column in sheet.columns]
        self._encoding = sheet.encoding
        self._used: set[int] = set()

    def __len__(self) -> int:
        return len(self.rows)

    def __contains__(self, name: str) -> bool:
        return bool(_matches(tuple(self.headings), name))

    @property
    def unused(self) -> list[str]:
        """The headings of the columns that nothing has read so far."""
        return [name for at, name in enumerate(self.headings) if name and at not in self._used]

    def notes(self) -> list[str]:
        """What to tell the user once the table has been read: what was ignored."""
        notes = [f"Columns ignored: {', '.join(map(quoted, self.unused))}"] if self.unused else []
        if self._encoding == "windows-1252":
            notes.append("Read as Windows-1252; if names look wrong, save the file as UTF-8")
        return notes + ([f"Row {self._total_row} ignored: a total"] if self._total_row else [])

    def error(self, index: int, cause: str) -> InputError:
        """An error that names the file and the row at `index`."""
        if index == 0 and not any(column[0].strip()[:1].isdigit() for column in self._columns):
            second = (column[1].strip()[:1].isdigit() for column in self._columns if len(self) > 1)
            cause += " (if this row holds units, delete it)" if any(second) else ""
        return InputError(self.path, f"row {self.rows[index]}: {cause}")

    def refuse(self, faulty: BoolArray, name: str, cause: str) -> None:
        """Raise for the first `faulty` row, if any: "row 7: range '-5' <cause>"."""
        if faulty.any():
            index = int(faulty.argmax())
            cell = self._cells(name)[index].strip()
            raise self.error(
                index, f"{name} {quoted(cell)} {cause}" if cell else f"{name} is empty"
            )

    def text(self, name: str, *, required: bool = False) -> Array:
        """A column as an object array of `str`, trimmed, with "" for an empty cell."""
        codes, distinct = pd.factorize(self._cells(name))
        values = np.array([_plain(cell) for cell in distinct], dtype=object)[codes]
        if required:
            self.refuse(values == "", name, "is empty")
        return values

    def numbers(self, name: str, *, required: bool = False) -> FloatArray:
        """A column as finite numbers, with NaN for a cell that is empty or says `n/a`."""
        return self._converted(name, self._parsed(name, parse_numbers, required))

    def flags(self, name: str) -> FloatArray:
        """A column of yes and no as 1 and 0, with NaN for an empty cell."""
        words = [word.casefold() for word in self.text(name)]
        values = np.array([_FLAGS.get(word, np.nan) for word in words], dtype=float)
        given = np.array([word not in MISSING for word in words], dtype=bool)
        self.refuse(given & np.isnan(values), name, "is neither yes nor no")
        return values

    def times(self, name: str, *, required: bool = False, sparse: bool = False) -> FloatArray:
        """A column as seconds, with NaN for an empty cell. Dates count from 1970, in UTC.

        `sparse` says that the rows are single events, not a stream of reports.
        """
        values = self._parsed(name, parse_times, required)
        if self.is_dated(name) or self.is_clock(name):
            return values
        if not self.unit(name) and could_be_days(values, sparse):
            advice = f"format the column as dates and times, or head it '{name} (s)'"
            cause = f"looks like a spreadsheet's count of days; {advice}"
            self.refuse(~np.isnan(values), name, cause)
        return self._converted(name, values)

    def is_dated(self, name: str) -> bool:
        """Whether a column of times holds calendar dates rather than plain seconds."""
        return is_date(first_given(self._cells(name)))

    def is_clock(self, name: str) -> bool:
        """Whether a column of times holds `h:mm:ss`, with no date."""
        return ":" in first_given(self._cells(name)) and not self.is_dated(name)

    def heading(self, name: str) -> str:
        """A column's heading as it is written. Values read by that name are not converted."""
        return self.headings[self.position(name)]

    def unit(self, name: str) -> str:
        """The unit that a column's heading states, as `files.units` spells it, or ""."""
        return split_unit(self.heading(name))[1]

    def position(self, name: str) -> int:
        """Where a column is: the one headed exactly so, or else the one spelled much like it."""
        found = _matches(tuple(self.headings), name)
        if len(found) > 1:
            raise InputError(self.path, f"has {len(found)} columns named {quoted(name)}")
        if not found:
            shown = ", ".join(map(quoted, self.headings[:MOST_HEADINGS_SHOWN]))
            hint = did_you_mean(name, self.headings)
            raise InputError(self.path, f"has no column {quoted(name)}, only {shown}{hint}")
        return found[0]

    def _converted(self, name: str, values: FloatArray) -> FloatArray:
        factor = conversion(self.heading(name), name) or 1.0
        return values if factor == 1 else values * factor

    def _cells(self, name: str) -> Array:
        position = self.position(name)
        self._used.add(position)
        return self._columns[position]

    @cached_property
    def _decimal_mark(self) -> str | None:
        marks = {decimal_mark(column[:SAMPLE_ROWS]) for column in self._columns} - {None}
        if marks == {","} and self._separator in ("", ","):
            return None  # a list such as "1,2" is likelier there than a decimal comma
        return marks.pop() if len(marks) == 1 else None

    def _parsed(
        self, name: str, parse: Callable[[Array, str | None], FloatArray], required: bool
    ) -> FloatArray:
        cells = self._cells(name)
        try:
            values = parse(cells, self._decimal_mark)
        except CellError as error:
            self.refuse(cells == error.cell, name, error.cause)
            raise
        self.refuse(np.isinf(values), name, "is not finite")
        if required:
            self.refuse(np.isnan(values), name, "gives no value, and one is needed")
        return values


def read_table(
    path: str | PathLike[str], required: Sequence[str] = (), optional: Sequence[str] = ()
) -> Table:
    """Read a CSV or .xlsx table that has the `required` columns, and perhaps no rows.

    Both lists help to find the headings under a title, and the right sheet of a workbook.
    """
    table = Table(path, read_sheet(Path(path), [*required, *optional]))
    for name in required:
        table.position(name)
    return table


def write_table(frame: pd.DataFrame, path: str | PathLike[str], digits: int = 15) -> None:
    """Write a data frame, less its index, as `write_columns` does."""
    write_columns({str(name): _as_array(column) for name, column in frame.items()}, path, digits)


@lru_cache(maxsize=1024)  # a live feed brings the same headings with every report
def _matches(headings: tuple[str, ...], name: str) -> Sequence[int]:
    """The headings that are `name`, or else spell it otherwise, or else give it another unit."""
    key, placed = heading_key(name), list(enumerate(headings))
    return (
        [at for at, heading in placed if heading == name]
        or [at for at, heading in placed if heading_key(heading) == key]
        or [at for at, heading in placed if conversion(heading, name)]
    )


def _as_array(column: pd.Series) -> Array:
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "iubf":
        return column.to_numpy()
    return column.astype(object).where(column.notna(), None).to_numpy()


def _plain(cell: str) -> str:
    text = cell.strip()
    return text[1:] if text.startswith("'") and FORMULA.match(text) else text


def _filled_rows(columns: list[Array]) -> BoolArray:
    """Which rows hold anything but spaces."""
    filled = np.zeros(len(columns[0]), dtype=bool)
    for column in columns:
        open_rows = np.flatnonzero(~filled)
        filled[open_rows] = np.fromiter(map(str.strip, column[open_rows]), bool, len(open_rows))
    return filled


def _total_row(sheet: Sheet, filled: BoolArray) -> int | None:
    """The number of the last row, if it holds the word "Total" for the first time, and figures."""
    for last in np.flatnonzero(filled)[1:][-1:]:
        column, *others = (column for column in sheet.columns if column[last].strip())
        figures = others and all(re.fullmatch(r"[-+\d.,\seE]+", each[last]) for each in others)
        if figures and _TOTAL.fullmatch(column[last]) and column[last] not in column[:last]:
            return int(last) + sheet.first_row
    return None

"""Writes columns of NumPy arrays as a table, with no need of pandas, which is slow to import."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import repeat
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from pulseprint.files import workbooks
from pulseprint.files.arrays import Array
from pulseprint.files.atomic import atomic_path
from pulseprint.files.errors import InputError

ROWS_PER_WRITE = 50_000
FLOAT32_DIGITS = 7

# Text that begins as a formula does, perhaps already behind the apostrophes that disarm it.
FORMULA = re.compile(r"'*\s*(?![-+]\d+(\.\d+)?\Z)[=+\-@]")
# A signed number and perhaps its unit, such as `-5 dB`, can name no cell and call nothing.
_QUANTITY = re.compile(r"[-+](\d+([.,]\d+)?|\.\d+)([eE][-+]?\d+)? ?[a-zA-Z°%µμΩ/]{0,12}")
_NEEDS_QUOTES = re.compile(r'[,"\n]')

Cell = Callable[[object, str], str]  # a value and the format of a float, to the text of a cell


def write_columns(
    columns: Mapping[str, ArrayLike], path: str | PathLike[str], digits: int = 15
) -> None:
    """Write a table atomically, as .xlsx if `path` ends so and otherwise as UTF-8 CSV.

    Floats keep `digits` significant digits, and None or NaN is an empty cell. In CSV, text that a
    spreadsheet would run as a formula gets a leading apostrophe, which `read_table` takes off.
    """
    arrays = {name: np.asarray(column) for name, column in columns.items()}
    with atomic_path(Path(path)) as partial:
        if partial.suffix.lower() == ".xlsx":
            size = (_length(arrays) + 1, len(arrays))
            if size[0] > workbooks.MOST_ROWS or size[1] > workbooks.MOST_COLUMNS:
                cause = f"{size[0]:,} rows of {size[1]:,} columns do not fit a workbook"
                raise InputError(path, f"{cause}; write CSV instead")
            rows = _rows(arrays, digits, _workbook_cell, workbooks.NUMBER_CELL, "")
            workbooks.write_workbook(partial, rows, size)
            return
        with partial.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
            file.writelines(csv_lines(arrays, digits))


def csv_lines(arrays: Mapping[str, Array], digits: int = 15) -> Iterator[str]:
    """The CSV that `write_columns` writes, header and all. No row is left as a blank line."""
    return (f"{row}\n" if row else '""\n' for row in _rows(arrays, digits, _csv_cell, "{}", ","))


def _length(arrays: Mapping[str, Array]) -> int:
    return max(map(len, arrays.values()), default=0)


def _rows(
    arrays: Mapping[str, Array], digits: int, cell: Cell, number: str, separator: str
) -> Iterator[str]:
    """`number` is a cell with `{}` for its figure. Columns of plain numbers, which are most of a
    long table, are formatted a row at a time, which takes half as long as a cell at a time."""
    yield separator.join(cell(name, "") for name in arrays)
    for start in range(0, _length(arrays), ROWS_PER_WRITE):
        fields, columns = [], list[Iterable[object]]()
        for whole in arrays.values():
            column, kind = whole[start : start + ROWS_PER_WRITE], whole.dtype.kind
            spec = f".{min(digits, FLOAT32_DIGITS) if column.dtype == np.float32 else digits}g"
            values = (column + 0.0 if kind == "f" else column).tolist()  # no "-0"
            if kind in "iu" or (kind == "f" and np.isfinite(column).all()):
                fields.append(number.format(f"%{spec}" if kind == "f" else "%d"))
                columns.append(values)
            else:
                cells = {value: cell(value, spec) for value in set(values) if value == value}
                fields.append("%s")
                columns.append(map(cells.get, values, repeat(cell(None, spec))))
        yield from map(separator.join(fields).__mod__, zip(*columns, strict=True))


def _csv_cell(value: object, spec: str) -> str:
    text = _text(value, spec)
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def _workbook_cell(value: object, spec: str) -> str:
    if not (text := _text(value, spec)):
        return workbooks.EMPTY_CELL
    if isinstance(value, bool | np.bool_):
        return f'<c t="b"><v>{int(value)}</v></c>'
    if isinstance(value, int | float | np.number) and math.isfinite(value):
        return workbooks.NUMBER_CELL.format(text)
    own_apostrophe = str(value).startswith("'")  # which `read_table` would take off
    return workbooks.text_cell(text if own_apostrophe else str(value))


def _text(value: object, spec: str) -> str:
    if value is None or value != value:
        return ""
    return format(value + 0.0, spec) if isinstance(value, float) else _inert(str(value))


def _inert(text: str) -> str:
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    return "'" + text if FORMULA.match(text) and not _QUANTITY.fullmatch(text) else text

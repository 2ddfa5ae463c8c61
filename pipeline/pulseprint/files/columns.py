"""Writes columns of NumPy arrays as a table, with no need of pandas, which is slow to import."""

import csv
import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, TextIO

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
            workbooks.write_workbook(partial, _rows(arrays, digits, _workbook_cells), size)
            return
        with partial.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
            write_rows(arrays, file, digits)


def write_rows(arrays: Mapping[str, Array], file: TextIO, digits: int = 15) -> None:
    """The CSV that `write_columns` writes, header and all, into an open file."""
    csv.writer(file, lineterminator="\n").writerows(_rows(arrays, digits, _cells))


def _length(arrays: Mapping[str, Array]) -> int:
    return max(map(len, arrays.values()), default=0)


def _rows(
    arrays: Mapping[str, Array], digits: int, cells: Callable[[Array, int], list[Any]]
) -> Iterator[Sequence[Any]]:
    yield cells(np.array(list(arrays), dtype=object), digits)
    for start in range(0, _length(arrays), ROWS_PER_WRITE):
        block = [cells(x[start : start + ROWS_PER_WRITE], digits) for x in arrays.values()]
        yield from zip(*block, strict=True)


def _cells(column: Array, digits: int) -> list[Any]:
    if column.dtype.kind in "iub":
        return column.tolist()
    spec = _spec(column, digits)
    if column.dtype.kind == "f":
        return [format(x, spec) if x == x else "" for x in (column + 0.0).tolist()]  # no "-0"
    values = column.tolist()
    texts = {value: _text(value, spec) for value in set(values)}
    return [texts[value] for value in values]


def _workbook_cells(column: Array, digits: int) -> list[str]:
    spec = _spec(column, digits)
    values = column.tolist()
    if column.dtype.kind == "f":
        return [
            f"<c><v>{x + 0.0:{spec}}</v></c>" if math.isfinite(x) else _workbook_cell(x, spec)
            for x in values
        ]
    cells = {value: _workbook_cell(value, spec) for value in set(values)}
    return [cells[value] for value in values]


def _workbook_cell(value: object, spec: str) -> str:
    if not (text := _text(value, spec)):
        return workbooks.EMPTY_CELL
    if isinstance(value, bool | np.bool_):
        return f'<c t="b"><v>{int(value)}</v></c>'
    if isinstance(value, int | float | np.number) and math.isfinite(value):
        return f"<c><v>{text}</v></c>"
    own_apostrophe = str(value).startswith("'")  # which `read_table` would take off
    return workbooks.text_cell(text if own_apostrophe else str(value))


def _spec(column: Array, digits: int) -> str:
    return f".{min(digits, FLOAT32_DIGITS) if column.dtype == np.float32 else digits}g"


def _text(value: object, spec: str) -> str:
    if value is None or value != value:
        return ""
    return format(value + 0.0, spec) if isinstance(value, float) else _inert(str(value))


def _inert(text: str) -> str:
    text = text.replace("\r\n", "\n").replace("\r", "\n")  # csv leaves a lone return unquoted
    return "'" + text if FORMULA.match(text) and not _QUANTITY.fullmatch(text) else text

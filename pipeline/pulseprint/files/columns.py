"""Writes columns of NumPy arrays as a table. CSV needs no pandas, which is slow to import."""

import csv
import re
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pulseprint.files.arrays import Array
from pulseprint.files.atomic import atomic_path
from pulseprint.files.errors import InputError

ROWS_PER_WRITE = 50_000
FLOAT32_DIGITS = 7

# Text that a spreadsheet would run, perhaps already behind the apostrophes that prevent it.
FORMULA = re.compile(r"'*\s*(?![-+]\d+(\.\d+)?\Z)[=+\-@]")


def write_columns(
    columns: Mapping[str, ArrayLike], path: str | PathLike[str], digits: int = 15
) -> None:
    """Write a table atomically, as .xlsx if `path` ends so and otherwise as UTF-8 CSV.

    Floats keep `digits` significant digits, and None or NaN is an empty cell. Text that a
    spreadsheet would run as a formula gets a leading apostrophe, which `read_table` takes off.
    """
    arrays = {_inert(name): np.asarray(column) for name, column in columns.items()}
    with atomic_path(Path(path)) as partial:
        if partial.suffix.lower() == ".xlsx":
            _write_workbook(arrays, partial, path)
            return
        with partial.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
            writer = csv.writer(file, lineterminator="\n")
            writer.writerow(arrays)
            for start in range(0, max(map(len, arrays.values()), default=0), ROWS_PER_WRITE):
                block = [_cells(x[start : start + ROWS_PER_WRITE], digits) for x in arrays.values()]
                writer.writerows(zip(*block, strict=True))


def _write_workbook(arrays: dict[str, Array], partial: Path, path: str | PathLike[str]) -> None:
    import pandas as pd
    from openpyxl.utils.exceptions import IllegalCharacterError

    frame = pd.DataFrame(arrays).map(lambda x: _inert(x) if isinstance(x, str) else x)
    try:
        frame.to_excel(partial, index=False, engine="openpyxl")
    except (ValueError, IllegalCharacterError) as error:
        raise InputError(path, f"does not fit a workbook; write CSV instead: {error!r}") from error


def _cells(column: Array, digits: int) -> list[Any]:
    if column.dtype.kind in "iub":
        return column.tolist()
    spec = f".{min(digits, FLOAT32_DIGITS) if column.dtype == np.float32 else digits}g"
    if column.dtype.kind == "f":
        return [format(x, spec) if x == x else "" for x in (column + 0.0).tolist()]  # no "-0"
    values = column.tolist()
    texts = {value: _text(value, spec) for value in set(values)}
    return [texts[value] for value in values]


def _text(value: object, spec: str) -> str:
    if value is None or value != value:
        return ""
    return format(value + 0.0, spec) if isinstance(value, float) else _inert(str(value))


def _inert(text: str) -> str:
    text = text.replace("\r\n", "\n").replace("\r", "\n")  # csv leaves a lone return unquoted
    return "'" + text if FORMULA.match(text) else text

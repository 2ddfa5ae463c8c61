"""Reads the text of cells as numbers, however a locale spells them.

A spelling that could mean two things, such as `1,234`, is settled by other cells that could mean
only one. If none does, it is refused.
"""

import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress

import numpy as np
import pandas as pd

from pulseprint.files.arrays import Array, FloatArray

MISSING = frozenset({"", "-", "–", "—", "?", "na", "n/a", "#n/a", "nan", "null", "none"})

_GROUPED = {
    ".": re.compile(r"[-+]?[1-9]\d{0,2}([, '’]\d{3})+(\.\d*)?"),
    ",": re.compile(r"[-+]?[1-9]\d{0,2}([. '’]\d{3})+(,\d*)?"),
}
_EITHER_MARK = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")


class CellError(ValueError):
    """A cell that cannot be read: its text, and the end of a sentence about it."""

    def __init__(self, cell: str, cause: str) -> None:
        super().__init__(cell, cause)
        self.cell = cell
        self.cause = cause


def tidy(cell: str) -> str:
    """A cell in plain lower-case characters, without the spaces round it."""
    if not cell.isascii():
        cell = unicodedata.normalize("NFKC", cell).replace("−", "-")
    return cell.strip().lower()


def _number(text: str, mark: str) -> float | None:
    """The value of tidy text whose decimal mark is `mark`, or None if it is no such number."""
    other = "," if mark == "." else "."
    if len(text) > 4 and _GROUPED[mark].fullmatch(text):
        text = re.sub(f"[{other} '’]", "", text)
    try:
        return None if other in text else float(text.replace(mark, "."))
    except ValueError:
        return None


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark of the first cell that is a number with only one of them."""
    for cell in cells:
        if ("," in cell or "." in cell) and not _EITHER_MARK.fullmatch(text := tidy(cell)):
            marks = [mark for mark in ".," if _number(text, mark) is not None]
            if len(marks) == 1:
                return marks[0]
    return None


def parse_numbers(cells: Array, usual_mark: str | None) -> FloatArray:
    """Numbers, with NaN for cells that say there is none.

    `usual_mark` is the decimal mark of the rest of the table, for cells that do not show theirs.
    """
    with suppress(ValueError):  # the quick ways, for a column with nothing unusual in it
        if usual_mark != ",":
            return np.where(cells == "", "nan", cells).astype(float)
        if not any("." in cell for cell in cells):
            return np.array([float(cell.replace(",", ".") or "nan") for cell in cells])
    codes, distinct = pd.factorize(cells)
    mark = decimal_mark(distinct) or usual_mark
    # Points group thousands only in a table that uses decimal commas throughout.
    doubtful = "," if mark is None else "." if mark == "," != usual_mark else None
    return np.array([_read_number(cell, mark, doubtful) for cell in distinct], dtype=float)[codes]


def _read_number(cell: str, mark: str | None, doubtful: str | None) -> float:
    text = tidy(cell)
    if text in MISSING:
        return np.nan
    if doubtful and doubtful in text and _EITHER_MARK.fullmatch(text):
        meanings = f"{text.replace(doubtful, '')} or {text.replace(',', '.')}"
        raise CellError(cell, f"could be {meanings}; use decimal points, and no grouping")
    value = _number(text, mark or ".")
    if value is not None:
        return value
    if _number(text, "." if mark == "," else ",") is not None:
        raise CellError(cell, f"does not fit the column's decimal mark, {mark!r}")
    raise CellError(cell, "is not a number")

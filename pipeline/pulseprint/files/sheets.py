"""Finds the table in a CSV file or a workbook: its separator or sheet, and its heading row."""

import codecs
import csv
import io
import re
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from pulseprint.files.arrays import Array
from pulseprint.files.errors import InputError
from pulseprint.files.reading import MIB, read_bytes
from pulseprint.files.units import heading_key, split_unit
from pulseprint.files.workbooks import MOST_COLUMNS, MOST_ROWS, sheet_rows

MOST_BYTES = 2048 * MIB  # of a CSV file, or of a workbook once unpacked
MOST_CELLS = 200_000_000
MOST_IMPLIED_CELLS = 30_000_000  # that short rows leave out, and that would still take memory
HEAD_ROWS = 50  # the headings are among these
HEAD_CHARACTERS = MIB
SEPARATORS = ",;\t|"
ENCODINGS = ["utf-8", "windows-1252"]  # where no byte-order mark names one


@dataclass(frozen=True)
class Sheet:
    """Headings, and under them columns of text as it was typed, empty rows included."""

    headings: list[str]
    columns: list[Array]
    first_row: int  # counted from 1, as a spreadsheet shows it
    separator: str = ""
    encoding: str | None = None


def read_sheet(path: Path, expected: Sequence[str]) -> Sheet:
    """The table whose headings best match `expected`."""
    keys = {key for name in expected for key in (heading_key(name), split_unit(name)[0])}
    if path.suffix.lower() in (".xls", ".ods", ".numbers"):
        raise InputError(path, "is in a format that is not read; save it as .xlsx or CSV")
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        return _read_workbook(path, keys)
    return _read_csv(path, keys)


def _find_headings(path: Path, heads: Sequence[list[list[str]]], keys: set[str]) -> tuple[int, int]:
    """Which head, and which row of it, has the most expected headings, and then the most words."""

    def likeness(place: tuple[int, int]) -> tuple[int, int]:
        cells = [cell.strip() for cell in heads[place[0]][place[1]]]
        words = sum(cell.lstrip("'")[:1].isalpha() for cell in cells)
        named = {
            split_unit(cell)[0] for cell in cells if {heading_key(cell), split_unit(cell)[0]} & keys
        }
        return len(named), words

    places = [
        (which, index)
        for which, head in enumerate(heads)
        for index, row in enumerate(head)
        if "".join(row).strip(SEPARATORS + " ")
    ]
    if not places:
        raise InputError(path, "is empty")
    if max(len(heads[which][index]) for which, index in places) > MOST_COLUMNS:
        raise InputError(path, f"has more columns than the limit of {MOST_COLUMNS:,}")
    return max(places, key=likeness)


def _check_size(path: Path, cells: int, size: int) -> None:
    if cells > MOST_CELLS:
        raise InputError(path, f"has more cells than the limit of {MOST_CELLS:,}")
    if cells > size + MOST_IMPLIED_CELLS:
        raise InputError(path, "is very wide and almost empty; delete its spare rows and columns")


def _decoded(path: Path) -> tuple[str, str | None]:
    from bs4.dammit import UnicodeDammit  # slow to import

    content = read_bytes(path, MOST_BYTES)
    if content in (b"", codecs.BOM_UTF8):
        raise InputError(path, "is empty")
    decoded = UnicodeDammit(content, user_encodings=ENCODINGS)
    if not (decoded.original_encoding or "").startswith(("utf", *ENCODINGS)):
        raise InputError(path, "is not UTF-8, UTF-16 or Windows-1252 text; save it as UTF-8 CSV")
    return decoded.unicode_markup or "", decoded.original_encoding


def _read_csv(path: Path, keys: set[str]) -> Sheet:
    text, encoding = _decoded(path)
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(path, f"line {line} holds a NUL byte; save the file as UTF-8 CSV")
    heads = [list(islice(_csv_rows(text, each), HEAD_ROWS)) for each in SEPARATORS]
    which, index = _find_headings(path, heads, keys)
    separator, headings = SEPARATORS[which], heads[which][index]
    width = max(map(len, heads[which]))
    _check_size(path, max(text.count("\n"), text.count("\r")) * width, len(text))
    try:
        cells = pd.read_csv(
            io.BytesIO((separator * width + "\n" + text).encode()),  # the first row sets the width
            sep=separator,
            header=None,
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except pd.errors.ParserError as error:
        if long_row := re.search(r"in line (\d+), saw", str(error)):
            raise _too_many_cells(path, int(long_row[1]) - 1, separator) from error
        if open_quote := re.search(r"string starting at row (\d+)", str(error)):
            raise InputError(path, f"row {open_quote[1]}: a quote is never closed") from error
        raise InputError(path, f"is not a CSV table: {error}") from error
    columns = [cells[column].to_numpy()[index + 2 :] for column in cells]
    for beyond in columns[len(headings) :]:
        if (filled := np.flatnonzero(beyond != "")).size:
            raise _too_many_cells(path, index + 2 + filled[0], separator)
    return Sheet(headings, columns[: len(headings)], index + 2, separator, encoding)


def _csv_rows(text: str, separator: str) -> Iterator[list[str]]:
    head = io.StringIO(text[:HEAD_CHARACTERS], newline="")
    try:
        yield from csv.reader(head, delimiter=separator, skipinitialspace=True)
    except csv.Error:  # an endless cell, which the right separator may not give
        return


def _too_many_cells(path: Path, row: int, separator: str) -> InputError:
    advice = f"put quotes round a value that holds {separator!r}"
    return InputError(path, f"row {row}: more cells than headings; {advice}")


def _read_workbook(path: Path, keys: set[str]) -> Sheet:
    import openpyxl  # slow to import, and most tables are CSV

    content = io.BytesIO(read_bytes(path, MOST_BYTES))
    try:
        size = sum(part.file_size for part in zipfile.ZipFile(content).infolist())
        if size > MOST_BYTES:
            raise InputError(path, f"unpacks to more than the limit of {MOST_BYTES // MIB} MiB")
        with warnings.catch_warnings(action="ignore"):  # about styles, which do not matter here
            book = openpyxl.load_workbook(content, read_only=True, data_only=True)
            sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
            heads = [list(islice(sheet_rows(sheet), HEAD_ROWS)) for sheet in sheets]
            which, index = _find_headings(path, heads, keys)
            headings, rows, last = heads[which][index], [], 0
            for row in islice(sheet_rows(sheets[which]), index + 1, None):
                rows.append(row[: len(headings)])
                if len(rows) > MOST_ROWS:
                    raise InputError(path, f"has more rows than the limit of {MOST_ROWS:,}")
                if row:
                    last = len(rows)
                    _check_size(path, last * len(headings), size)
    except InputError:
        raise
    except Exception as error:  # a damaged workbook fails in the ZIP, XML or cell reader
        raise InputError(path, f"is not a readable .xlsx workbook: {error}") from error
    cells = np.full((last, len(headings)), "", dtype=object)
    for at, row in enumerate(rows[:last]):
        cells[at, : len(row)] = row
    return Sheet(headings, list(cells.T), index + 2)

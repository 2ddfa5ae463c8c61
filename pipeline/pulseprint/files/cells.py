"""Reads the text of cells as numbers and times, however a locale spells them.

A spelling that could mean two things, such as `1,234` or `01/02/2024`, is settled by other cells
that could mean only one. If none does, it is refused.
"""

import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime

import numpy as np
import pandas as pd

from pulseprint.files.arrays import Array, FloatArray

MISSING = frozenset({"", "-", "–", "—", "?", "na", "n/a", "#n/a", "nan", "null", "none"})
LONGEST_VALUE = 100
SERIAL_DAYS = (36_526, 55_000)  # the years 2000 to 2050, as a spreadsheet counts them
SERIAL_STEP = 1e-3  # under a minute and a half as days, but implausibly quick as seconds

_GROUPED = {
    ".": re.compile(r"[-+]?[1-9]\d{0,2}([, '’]\d{3})+(\.\d*)?"),
    ",": re.compile(r"[-+]?[1-9]\d{0,2}([. '’]\d{3})+(,\d*)?"),
}
_EITHER_MARK = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_CLOCK = re.compile(r"(\d+):([0-5]\d):([0-5]\d(?:[.,]\d+)?)")
_ISO = re.compile(r"\d{4}-?\d\d-?\d\d[T ]\d\d:?\d\d[\d:.,]*(Z|[-+][\d:]+)?")
_YEAR_LAST = re.compile(r"(\d\d?)([-/.])(\d\d?)\2(\d{4})\b(.*)")
_YEAR_FIRST = re.compile(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?!\d)(.*)")
_MONTH_NAME = re.compile(r"(?:(\d\d?)[- ]([a-z]{3,9})\.?|([a-z]{3,9})\.? (\d\d?)),?[- ](\d{4})(.*)")
_TIME_OF_DAY = re.compile(
    r"(?:(?:t|,? +)(\d\d?):(\d\d)(:\d\d(?:[.,]\d+)?)? *([ap]m)?)? *(?:z|utc|gmt)? *([-+][\d:]+)?"
)
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]


class CellError(ValueError):
    """A cell that cannot be read: its text, and the end of a sentence about it."""

    def __init__(self, cell: str, cause: str) -> None:
        super().__init__(cell, cause)
        self.cell = cell
        self.cause = cause


def _tidy(cell: str) -> str:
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
        if ("," in cell or "." in cell) and not _EITHER_MARK.fullmatch(text := _tidy(cell)):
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
    text = _tidy(cell)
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


def is_date(cell: str) -> bool:
    """Whether a cell begins as a calendar date does."""
    text = _tidy(cell)
    forms = (_YEAR_FIRST, _YEAR_LAST, _MONTH_NAME)
    return bool(_ISO.match(cell)) or any(form.match(text) for form in forms)


def parse_times(cells: Array, usual_mark: str | None) -> FloatArray:
    """Seconds: as given, since midnight for `h:mm:ss`, or since 1970 UTC for dates.

    The first filled cell decides which. A date with no time zone is taken as UTC.
    """
    first = next((cell for cell in cells if _tidy(cell) not in MISSING), "")
    dated = is_date(first)
    if not dated and ":" not in first:
        return _parse_seconds(cells, usual_mark)
    with suppress(ValueError, TypeError):  # the quick way: all ISO 8601, all with a zone or none
        epoch = datetime(1970, 1, 1, tzinfo=datetime.fromisoformat(first).tzinfo and UTC)
        return np.array([(x - epoch).total_seconds() for x in map(datetime.fromisoformat, cells)])
    codes, distinct = pd.factorize(cells)
    day_first = _day_first(distinct) if _YEAR_LAST.match(_tidy(first)) else None
    seconds = [_read_date(cell, day_first) if dated else _read_clock(cell) for cell in distinct]
    return np.array(seconds, dtype=float)[codes]


def _parse_seconds(cells: Array, usual_mark: str | None) -> FloatArray:
    try:
        seconds = parse_numbers(cells, usual_mark)
    except CellError as error:
        cause = f"{error.cause}; times are all seconds, or all like 2024-03-01T12:00:00"
        raise CellError(error.cell, cause) from None
    given = seconds[~np.isnan(seconds)]
    if len(given) and SERIAL_DAYS[0] < given.min() < given.max() < SERIAL_DAYS[1]:
        steps = np.diff(np.unique(given))
        if np.median(steps) < SERIAL_STEP:
            cause = "looks like a spreadsheet's count of days; format the column as dates and times"
            raise CellError(cells[np.nanargmin(seconds)], f"{cause}, or count seconds from 0")
    return seconds


def _read_clock(cell: str) -> float:
    text = _tidy(cell)
    if text in MISSING:
        return np.nan
    if len(text) > LONGEST_VALUE or not (clock := _CLOCK.fullmatch(text)):
        raise CellError(cell, "is not a time; write seconds, h:mm:ss or 2024-03-01T12:00:00")
    return int(clock[1]) * 3600 + int(clock[2]) * 60 + float(clock[3].replace(",", "."))


def _day_first(cells: Iterable[str]) -> bool | None:
    """Whether dates that end with the year begin with the day, if any of them shows it."""
    for cell in cells:
        if date := _YEAR_LAST.match(_tidy(cell)):
            if int(date[1]) > 12 or int(date[3]) > 12:
                return int(date[1]) > 12
            if date[2] == ".":  # no country writes month.day.year
                return True
    return None


def _read_date(cell: str, day_first: bool | None) -> float:
    try:
        moment = datetime.fromisoformat(cell if _ISO.fullmatch(cell) else _as_iso(cell, day_first))
    except CellError:
        raise
    except ValueError:
        if _tidy(cell) in MISSING:
            return np.nan
        raise CellError(cell, "is not a date and time such as 2024-03-01T12:00:00") from None
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


def _as_iso(cell: str, day_first: bool | None) -> str:
    text = _tidy(cell)
    if date := _YEAR_FIRST.fullmatch(text):
        year, month, day, rest = date.groups()
    elif date := _YEAR_LAST.fullmatch(text):
        day, _, month, year, rest = date.groups()
        if day_first is None and int(day) != int(month):
            raise CellError(cell, "could begin with the day or the month; write it as YYYY-MM-DD")
        if not day_first:
            day, month = month, day
    elif date := _MONTH_NAME.fullmatch(text):
        day, year, rest = date[1] or date[4], date[5], date[6]
        month = str(_MONTHS.index((date[2] or date[3])[:3]) + 1)
    else:
        raise ValueError(cell)
    if len(rest) > LONGEST_VALUE or not (clock := _TIME_OF_DAY.fullmatch(rest)):
        raise ValueError(cell)
    hour, minute, second, half, zone = clock.groups("")
    hours = int(hour or 0) % 12 + 12 * (half == "pm") if half else int(hour or 0)
    return f"{year}-{month:0>2}-{day:0>2}T{hours:02}:{minute or '00'}{second}{zone}"

"""Reads the text of cells as seconds, times of day or dates.

A date that could mean two things, such as `01/02/2024`, is settled by other cells that could mean
only one. If none does, it is refused.
"""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime

import numpy as np
import pandas as pd

from pulseprint.files.arrays import Array, FloatArray
from pulseprint.files.cells import MISSING, CellError, parse_numbers, tidy
from pulseprint.files.reading import iso_seconds

LONGEST_VALUE = 100
HOUR_S, DAY_S = 3600, 86_400
SERIAL_DAYS = (36_526, 55_000)  # the years 2000 to 2050, as a spreadsheet counts them

_CLOCK = re.compile(
    r"(-)?(?:(\d+) days?,? +)?(\d+):([0-5]\d)(?::([0-6]\d(?:[.,]\d+)?))? *([ap]m)? *(?:z|utc|gmt)?"
)
_ISO = re.compile(r"\d{4}-?\d\d-?\d\d[T ]\d\d:?\d\d[\d:.,]*(Z|[-+][\d:]+)?")
_YEAR_LAST = re.compile(r"(\d\d?)([-/.])(\d\d?)\2(\d{4}|(?<!-)\d\d(?=,? +\d\d?:))\b(.*)")
_YEAR_FIRST = re.compile(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?!\d)(.*)")
_MONTH_NAME = re.compile(
    r"(?:[a-z]{3,9},? )??(?:(\d\d?)[- ]([a-z]{3,9})\.?|([a-z]{3,9})\.? (\d\d?))"
    r",?[- ](\d{4}|\d\d(?![\d:]))(.*)"
)
_TIME_OF_DAY = re.compile(
    r"(?:(?:t|,? +)(\d\d?):(\d\d)(:\d\d(?:[.,]\d+)?)? *([ap]m)?)? *(?:z|utc|gmt)? *"
    r"(?:([-+][\d:]+)(?: +(?:[a-z]{1,5}|[-+]\d+|\([a-z ]+\)))?)?"  # an offset, and its zone's name
)
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]


def is_date(cell: str) -> bool:
    """Whether a cell begins as a calendar date does."""
    text = tidy(cell)
    forms = (_YEAR_FIRST, _YEAR_LAST, _MONTH_NAME)
    return bool(_ISO.match(cell)) or any(form.match(text) for form in forms)


def first_given(cells: Iterable[str]) -> str:
    """The first cell with a value, which decides how a column of times is read."""
    return next((cell for cell in cells if tidy(cell) not in MISSING), "")


def parse_times(cells: Array, usual_mark: str | None) -> FloatArray:
    """Seconds: as given, since the first midnight for `h:mm:ss`, or since 1970 UTC for dates.

    A date with no time zone is taken as UTC.
    """
    first = first_given(cells)
    dated = is_date(first)
    if not dated and ":" not in first:
        try:
            return parse_numbers(cells, usual_mark)
        except CellError as error:
            cause = f"{error.cause}; times are all seconds, or all like 2024-03-01T12:00:00"
            raise CellError(error.cell, cause) from None
    with suppress(ValueError, TypeError):  # the quick way: all ISO 8601, all with a zone or none
        epoch = datetime(1970, 1, 1, tzinfo=datetime.fromisoformat(first).tzinfo and UTC)
        return np.array([(x - epoch).total_seconds() for x in map(datetime.fromisoformat, cells)])
    codes, distinct = pd.factorize(cells)
    day_first = _day_first(distinct) if _YEAR_LAST.match(tidy(first)) else None
    read = [_read_date(cell, day_first) if dated else _read_clock(cell) for cell in distinct]
    seconds = np.array(read, dtype=float)[codes]
    if not dated:
        given = ~np.isnan(seconds)
        seconds[given] += DAY_S * _days_passed(seconds[given])
    return seconds


def could_be_days(numbers: FloatArray, sparse: bool) -> bool:
    """Whether numbers are likelier a spreadsheet's count of days than seconds since midnight.

    As seconds, reports must then be implausibly quick and brief. `sparse` times, such as the
    starts of recordings, have no step to judge by.
    """
    given = np.unique(numbers[~np.isnan(numbers)])
    if not len(given) or given[0] < SERIAL_DAYS[0] or given[-1] > SERIAL_DAYS[1]:
        return False
    span = given[-1] - given[0]
    if sparse:
        return bool(span < 366 or np.any(given % 1))
    step = np.median(np.diff(given)) if span else np.inf
    return bool((step < 1e-3 and span < 366) or (step < 0.05 and span < 31))


def _days_passed(clock_s: FloatArray) -> Array:
    """How many midnights lie before each time of day, in a column's order."""
    none = np.zeros(len(clock_s))
    if len(clock_s) < 2 or clock_s.min() < 0 or clock_s.max() >= DAY_S:  # elapsed, not of a day
        return none
    steps, ordered = np.diff(clock_s), np.sort(clock_s)
    fell_back = steps < -DAY_S / 2
    gaps = np.diff(ordered)
    if gaps.max() > DAY_S / 2:  # they fit in one night, whatever the order of the rows
        night = fell_back.any() or ordered[0] + DAY_S - ordered[-1] < HOUR_S / 2
        if fell_back.sum() < 2 or ordered[0] + DAY_S - ordered[-1] < HOUR_S:
            return night & (clock_s <= ordered[gaps.argmax()])
    if np.any((steps < -HOUR_S) & ~fell_back):  # rows in no order of time, so of one day
        return none
    late = steps > DAY_S - HOUR_S  # from just before a midnight that has passed
    days = np.cumsum(np.r_[0, fell_back.astype(int) - late])
    return days - days.min()


def _read_clock(cell: str) -> float:
    text = tidy(cell)
    if text in MISSING:
        return np.nan
    clock = _CLOCK.fullmatch(text) if len(text) < LONGEST_VALUE else None
    if not clock or not (clock[5] or clock[6]):  # `12:30` could be minutes and seconds
        raise CellError(cell, "is not a time; write seconds, h:mm:ss or 2024-03-01T12:00:00")
    minus, days, hour, minute, second, half = clock.groups("")
    rest_s = _hours(hour, half) * HOUR_S + int(minute) * 60 + float(second.replace(",", ".") or 0)
    if days:  # as Python writes a span, in which only the days have a sign
        return int(minus + days) * DAY_S + rest_s
    return -rest_s if minus else rest_s


def _hours(hour: str, half: str) -> int:
    return int(hour or 0) % 12 + 12 * (half == "pm") if half else int(hour or 0)


def _day_first(cells: Iterable[str]) -> bool | None:
    """Whether dates that end with the year begin with the day, if any of them shows it."""
    for cell in cells:
        if date := _YEAR_LAST.match(tidy(cell)):
            if int(date[1]) > 12 or int(date[3]) > 12:
                return int(date[1]) > 12
            if date[2] == ".":  # no country writes month.day.year
                return True
    return None


def _read_date(cell: str, day_first: bool | None) -> float:
    try:
        return iso_seconds(cell if _ISO.fullmatch(cell) else _as_iso(cell, day_first))
    except CellError:
        raise
    except ValueError:
        if tidy(cell) in MISSING:
            return np.nan
        raise CellError(cell, "is not a date and time such as 2024-03-01T12:00:00") from None


def _as_iso(cell: str, day_first: bool | None) -> str:
    text = tidy(cell)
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
    if len(year) == 2:
        year = str(datetime.strptime(year, "%y").year)
    hour, minute, second, half, zone = clock.groups("")
    return f"{year}-{month:0>2}-{day:0>2}T{_hours(hour, half):02}:{minute or '00'}{second}{zone}"

"""Logs of AIS as receivers write them: NMEA sentences, each with the time that it came."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pulseprint.files.errors import InputError
from pulseprint.files.reading import read_bytes
from pulseprint.files.sheets import MOST_BYTES
from pulseprint.fusion.register import YEAR_1973_S
from pulseprint.fusion.reports.geometry import NO_COURSE, NO_LAT, NO_LON
from pulseprint.fusion.reports.values import Values

HEAD_BYTES = 1 << 16
POSITION_MESSAGES, STATIC_MESSAGES = (1, 2, 3, 18, 19), (5, 19, 24)
STATIC = ["name", "type", "length"]

# ITU-R M.1371-5, table 53: by code, or else by its first digit
SHIP_TYPES = {30: "fishing", 31: "tug", 32: "tug", 33: "dredger", 35: "military", 36: "sailing"}
SHIP_TYPES |= {37: "pleasure", 50: "pilot", 51: "rescue", 52: "tug", 55: "patrol"}
SHIP_GROUPS = {4: "high-speed", 6: "passenger", 7: "cargo", 8: "tanker"}

_SENTENCE = re.compile(rb"![A-Z]{2}VD[MO],[^*!]{0,200}\*[0-9A-Fa-f]{2}")
_DECODED_HEADING = re.compile(rb"(?i)(?<![^\s,;\"])lat(itude)?\b")
_TAGGED_TIME = re.compile(r"[\\,]c:(\d[\d.]*)[,*]")  # in an IEC 61162-1 tag block
_TRAILING_TIME = re.compile(r"(?<![\w.])(\d{10}(?:\d{3}|\.\d+)?|\d{4}-\d\d-\d\d[T ][\d:.Z+-]+)")


class NmeaLog(Values):
    """A row for each position report, numbered by its line. `ships` has static data by MMSI.

    `labels` holds those that the classes know for each attribute. Any other is left out, since the
    ships and not the user chose it.
    """

    def __init__(self, path: Path, labels: Mapping[str, Sequence[str]]) -> None:
        self._skipped = self._untimed = 0
        rows, ships = [], dict[str, dict[str, Any]]()
        for line, time, message in self._messages(path):
            mmsi = f"{message.mmsi:09d}"
            if message.msg_type in STATIC_MESSAGES:
                ships.setdefault(mmsi, {}).update(_static(message))
            if message.msg_type in POSITION_MESSAGES and message.course is not None:
                self._untimed += not time
                garbled = abs(message.lat) > 90 or abs(message.lon) > 180
                place = (NO_LAT, NO_LON) if garbled else (message.lat, message.lon)
                fix = *place, message.speed, min(message.course, NO_COURSE)
                rows += [(line, time, mmsi, *fix)] if time else []
        if self._untimed and not rows:
            advice = "log each sentence with a tag block, or with a time before or after it"
            raise InputError(path, f"has no times, which AIS does not send; {advice}")
        names = ["line", "time", "mmsi", "lat", "lon", "sog_knots", "cog_deg"]
        table = pd.DataFrame(rows, columns=names)
        with suppress(ValueError):  # dates stay text
            seconds = table["time"].astype(float)
            in_milliseconds = seconds > 1000 * YEAR_1973_S
            table["time"] = np.where(in_milliseconds, seconds / 1000, seconds)
        self.ships = pd.DataFrame.from_dict(ships, "index").reindex(columns=STATIC)
        for name in (name for name in STATIC if name in labels):
            said = table["mmsi"].map(self.ships[name]).astype(object)
            known = {label.casefold() for label in labels[name]}
            usable = [str(value).casefold() in known for value in said]
            table[name] = (
                said.astype(float) if name == "length" else said.where(np.array(usable), None)
            )
        super().__init__(str(path), table.drop(columns="line"))
        self.rows = table["line"].to_numpy(int)

    def is_dated(self, heading: str) -> bool:
        """Whether the times count from 1970."""
        return bool((self.times(heading) > YEAR_1973_S).any())

    def notes(self) -> list[str]:
        """What was ignored."""
        counts = {"are damaged": self._skipped, "have no time": self._untimed}
        return [
            f"Sentences ignored: {count:,} that {why}" for why, count in counts.items() if count
        ]

    def _messages(self, path: Path) -> Iterator[tuple[int, str, Any]]:
        """Each whole message, with the number and the time of its last line."""
        from pyais.exceptions import AISBaseException
        from pyais.stream import IterMessages

        number, time = 0, ""

        def sentences() -> Iterator[bytes]:
            nonlocal number, time
            for line in read_bytes(path, MOST_BYTES).splitlines():
                number += 1
                if found := _SENTENCE.search(line):
                    time = _time_of(line[: found.start()], line[found.end() :])
                    yield found[0]
                else:
                    self._skipped += b"VDM," in line

        for whole in IterMessages(sentences()):
            try:
                message = whole.decode() if whole.is_valid else None
            except (AISBaseException, ValueError):
                message = None
            if message is None or message.mmsi is None:
                self._skipped += 1
            else:
                yield number, time, message


def is_nmea(path: Path) -> bool:
    """Whether a file holds AIS sentences, and is not a table that has them decoded already."""
    with suppress(OSError):
        if path.is_file() and path.suffix.lower() not in (".xlsx", ".xlsm"):
            with path.open("rb") as file:
                head = file.read(HEAD_BYTES)
            found = _SENTENCE.search(head)
            return bool(found and not _DECODED_HEADING.search(head, 0, found.start()))
    return False


def _time_of(before: bytes, after: bytes) -> str:
    """The time that a logger wrote in a tag block, before the sentence, or after it."""
    start, end = (part[:200].decode("utf-8-sig", "replace") for part in (before, after))
    found = _TAGGED_TIME.search(start) or _TRAILING_TIME.search(end)
    return found[1] if found else start.partition("\\")[0].strip(' \t,;:|"[]')


def _static(message: Any) -> dict[str, Any]:
    """The name, type and length that a message gives. Each is 0 or empty where it has none."""
    code = int(getattr(message, "ship_type", 0) or 0)
    ends = [getattr(message, end, 0) or 0 for end in ("to_bow", "to_stern")]
    said = {
        "name": getattr(message, "shipname", ""),
        "type": code and SHIP_TYPES.get(code, SHIP_GROUPS.get(code // 10, "other")),
        "length": sum(ends),
    }
    return {name: value for name, value in said.items() if value}

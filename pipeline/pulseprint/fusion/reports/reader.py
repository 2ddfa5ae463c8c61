"""Turns a sensor's table into reports, or into a message that names the row at fault."""

import math
import re
import zlib

import numpy as np
import pandas as pd

from pulseprint.files.arrays import Array, BoolArray, FloatArray, IntArray
from pulseprint.files.cells import MISSING, CellError, parse_numbers
from pulseprint.files.errors import InputError, caution
from pulseprint.files.times import DAY_S
from pulseprint.fusion.attributes import Measured
from pulseprint.fusion.hypotheses import Hypotheses
from pulseprint.fusion.reports.batch import EMITTERS, READING, STATEMENT, Reports, Said
from pulseprint.fusion.reports.columns import Columns, heading_of
from pulseprint.fusion.reports.emitters import EmitterReader, named_emitters
from pulseprint.fusion.reports.geometry import read_geometry, read_numbers, velocity_columns
from pulseprint.fusion.reports.plane import Plane
from pulseprint.fusion.reports.statements import parse_reading
from pulseprint.fusion.reports.units import units_of
from pulseprint.fusion.reports.values import ColumnsLike, Values
from pulseprint.fusion.scenario import BEARINGS, CLAIMS, GEOMETRY, OWN_POSITION, SPEEDS, Sensor

LATEST_TIME_S = 1e11

_THOUSANDS = re.compile(r"(?<=\d)[.,\s'’](?=(\d{3}[.,\s'’]?)+\Z)")  # as a spreadsheet shows an MMSI
_BARE_END = re.compile(r"\d(?=\s*[:|])|\A[^:]*\d\Z")


class ReportReader:
    """Reads whatever the tracker and the classes can use, and nothing else."""

    def __init__(self, hypotheses: Hypotheses, plane: Plane) -> None:
        self._hypotheses = hypotheses
        self._plane = plane
        self._clock_span: tuple[float, float] | None = None  # of the last times of day
        self.emitters = EmitterReader(hypotheses)

    def headings(self, sensor: Sensor) -> list[str]:
        """The headings that a sensor's table may have, by which they are found under a title."""
        usable = ["time", *GEOMETRY, *OWN_POSITION, *CLAIMS, "emitter"]
        usable += self._hypotheses.quantities
        return [heading_of(sensor, name) for name in usable]

    def labels(self) -> dict[str, list[str]]:
        """The labels that the classes know for each attribute; none for one that is a number."""
        quantities = self._hypotheses.quantities
        return {name: getattr(each.model, "labels", []) for name, each in quantities.items()}

    def require(self, columns: Columns) -> None:
        """Refuse a whole table that lacks a quantity which the scenario names for its sensor."""
        sensor, usable = columns.sensor, {*GEOMETRY, *OWN_POSITION, *self._hypotheses.quantities}
        noisy = {*sensor.noise} - {"x", "y"}  # those may be lat and lon
        for alike in (BEARINGS, SPEEDS):
            noisy -= {*alike} if columns.first(*alike) else set()
        for name in sorted(noisy & usable | sensor.columns.keys() & {*usable, *CLAIMS, "emitter"}):
            columns.heading(name)

    def read_values(
        self, name: str, values: ColumnsLike, first_row: int, sensor: Sensor
    ) -> Reports:
        """The reports in columns of values. What a file would draw a note for is a warning."""
        columns = Columns(Values(name, values, first_row), sensor)
        reports = self.read(columns)
        if unused := columns.table.unused:
            caution(name, f"nothing uses {', '.join(unused)}")
        for note in columns.notes:
            caution(name, re.sub(r" in row [^:]*", "", note))  # so that it is shown once
        return reports

    def read(self, columns: Columns) -> Reports:
        """The table's reports, in its order."""
        heard = columns.numbers("pulses") != 0  # `identify` lists empty recordings too
        found = read_geometry(columns, self._plane)
        found["reported_id"] = _claims(columns)
        found |= named_emitters(columns)
        found["emitter"] = _codes(found["emitter_name"])

        said: dict[Said, Array] = {}
        kinematic = velocity_columns(columns) or ()  # the tracker tells the classes that speed
        for name, quantity in self._hypotheses.quantities.items():
            if name not in columns or name in ("emitter", *kinematic):
                continue
            if hasattr(quantity.model, "log_likelihood"):
                said |= self._numbers(columns, name)
            else:
                said[name, STATEMENT] = self._statements(columns, name, columns.text(name))
        if (likelihoods := self.emitters.likelihoods(columns)) is not None:
            said["emitter", EMITTERS] = likelihoods
        time, digest = self._times(columns, heard), _digest(found, said)
        reports = Reports(time=time, row=columns.table.rows, digest=digest, said=said, **found)
        return reports if heard.all() else reports.take(heard)

    def _times(self, columns: Columns, heard: BoolArray) -> FloatArray:
        table, heading = columns.table, columns.heading("time")
        time = table.times(heading)
        columns.refuse(heard & np.isnan(time), "time", "gives no time, and one is needed")
        if heard.any() and table.is_clock(heading):
            # Tables that begin on either side of midnight are set on the nearest days.
            first, last = time[heard].min(), time[heard].max()
            start, end = self._clock_span or (first, last)
            shift = DAY_S * round((max(start - last, 0) + min(end - first, 0)) / DAY_S)
            self._clock_span = first + shift, last + shift
            return time + shift
        if columns.factor("time") != 1 and not table.is_dated(heading):
            time = time * columns.factor("time")
        too_large = np.abs(time) > LATEST_TIME_S
        columns.refuse(too_large, "time", "is too large; state its unit in `columns`")
        return time

    def _numbers(self, columns: Columns, name: str) -> dict[Said, Array]:
        """A numeric column, some cells of which may hold words, intervals or their own noise."""
        measured = isinstance(self._hypotheses.quantities[name].model, Measured)
        noise = columns.sensor.noise.get(name, np.nan if measured else 0.0)  # NaN: to be learnt
        try:
            values = read_numbers(columns, name)
        except InputError:
            codes, cells = pd.factorize(columns.text(name))
        else:
            return {(name, READING): np.column_stack([values, np.full(len(values), noise)])}
        readings = np.full((len(cells), 2), np.nan)
        worded = np.zeros(len(cells), dtype=bool)
        for at, cell in enumerate(cells):
            try:
                value, own_noise, unit = parse_numbers(cells[at : at + 1], None)[0], np.nan, np.nan
            except CellError as error:
                if not (reading := parse_reading(cell, units_of(name))):
                    if ".." not in cell and not cell.strip("0123456789,. "):
                        columns.refuse(codes == at, name, error.cause)
                    worded[at] = True
                    continue
                value, own_noise, unit = reading
            if abs(value) > 1e15:
                columns.refuse(codes == at, name, "is too large")
            factor = columns.factor(name) if np.isnan(unit) else unit
            readings[at] = value * factor, noise if np.isnan(own_noise) else own_noise * factor
        words = np.where(worded, cells, "")[codes]
        return {
            (name, READING): readings[codes],
            (name, STATEMENT): self._statements(columns, name, words),
        }

    def _statements(self, columns: Columns, name: str, text: Array) -> Array:
        codes, cells = pd.factorize(text)
        statements = np.full(len(cells), None)
        quantity = self._hypotheses.quantities[name]
        labels = getattr(quantity.model, "labels", ())
        unit = columns.unit(name)
        for at, cell in enumerate(cells):
            if cell.casefold() not in MISSING or cell in labels:
                try:
                    statements[at] = quantity.read(_with_unit(cell, unit))
                except ValueError as error:
                    columns.refuse(codes == at, name, f"cannot be used: {error}")
        return statements[codes]


def _with_unit(cell: str, unit: str) -> str:
    """The cell with its column's unit after each term that ends in a bare number."""
    return _BARE_END.sub(rf"\g<0> {unit}", cell) if unit else cell


def _claims(columns: Columns) -> Array:
    """The identity that each report claims. An MMSI of 0 is AIS's way of claiming none."""
    claims = np.full(len(columns), "", dtype=object)
    for name in (name for name in CLAIMS if name in columns):
        codes, cells = pd.factorize(columns.text(name))
        tidy = [
            re.sub(r"(?<=\d)\.0+\Z", "", c) if c.casefold() not in MISSING else "" for c in cells
        ]
        if name == "icao24":
            tidy = [cell.lower() for cell in tidy]
        if name == "mmsi":
            tidy = [_THOUSANDS.sub("", cell) if cell.strip("0") else "" for cell in tidy]
        rounded = np.array([bool(re.fullmatch(r"\d[.,]?\d*[eE]\+\d+", c)) for c in tidy], bool)
        columns.refuse(rounded[codes], name, "has lost its digits; format the column as text")
        claims = np.where(claims == "", np.array(tidy, dtype=object)[codes], claims)
    return claims


def _codes(names: Array) -> IntArray:
    """A number for each name, the same in every run; -1 for an empty one."""
    return np.array([zlib.crc32(name.encode()) if name else -1 for name in names], dtype=int)


def _digest(found: dict[str, Array], said: dict[Said, Array]) -> Array:
    """A hash of all that each row says, to which gaps add nothing."""
    columns: list[Array] = []
    salts: list[int] = []
    measured = ("range", "bearing", "position", "velocity", "sensor_position", "emitter")
    parts = {(name, ""): found[name] for name in measured} | said
    parts["reported_id", ""] = _codes(found["reported_id"])
    for (name, form), values in parts.items():
        if form == STATEMENT:
            codes = [np.nan if v is None else zlib.crc32(v.likelihood.tobytes()) for v in values]
            values = np.array(codes, dtype=float)
        values = values.reshape(len(values), math.prod(values.shape[1:]))
        values = values[:, :1] if form == READING else values
        columns.append(values)
        salts += range(salt := zlib.crc32(name.encode()), salt + values.shape[1])
    table = np.concatenate(columns, axis=1)
    # Single precision hides the last digits, which differ between spellings of one number.
    bits = table.astype(np.float32).view(np.uint32).astype(np.uint64)
    mixed = (bits + (np.array(salts, np.uint64) << np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
    return ((mixed ^ (mixed >> np.uint64(29))) * ~np.isnan(table)).sum(axis=1)

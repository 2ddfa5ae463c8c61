"""Turns a sensor's table into reports, or into a message that names the row at fault."""

import re
import zlib

import numpy as np
import pandas as pd

from pulseprint.evidence.bayes import relative
from pulseprint.files.arrays import Array, FloatArray
from pulseprint.files.cells import MISSING, CellError, parse_numbers
from pulseprint.files.errors import InputError
from pulseprint.files.sheets import heading_key
from pulseprint.files.tables import Table
from pulseprint.fusion.attributes import Measured
from pulseprint.fusion.hypotheses import Hypotheses
from pulseprint.fusion.reports.batch import EMITTERS, READING, STATEMENT, Reports, Said
from pulseprint.fusion.reports.columns import Columns, heading_of
from pulseprint.fusion.reports.geometry import Plane, read_geometry
from pulseprint.fusion.reports.statements import parse_reading
from pulseprint.fusion.reports.units import units_of
from pulseprint.fusion.scenario import GEOMETRY, OWN_POSITION, SIGNALS, Sensor

LIKELIHOOD = "likelihood_"
BESIDE_LIKELIHOODS = ["path", "emitter", "probability", "amplitude_db"]  # as `identify` writes
BESIDE_LIKELIHOODS += [column for ends in SIGNALS.values() for column in ends]
LATEST_TIME_S = 1e11

_BARE_END = re.compile(r"\d(?=\s*[:|])|\A[^:]*\d\Z")


class ReportReader:
    """Reads whatever the tracker and the classes can use, and nothing else."""

    def __init__(self, hypotheses: Hypotheses, plane: Plane) -> None:
        self._hypotheses = hypotheses
        self._plane = plane
        described = [hypotheses.library.emitters.get(name, {}) for name in hypotheses.emitters[:-1]]
        parameters = dict.fromkeys(name for signal in described for name in signal)
        self._signals = {p: Measured([signal.get(p) for signal in described]) for p in parameters}

    def headings(self, sensor: Sensor) -> tuple[list[str], list[str]]:
        """The headings that the scenario names, which a file must have, and all usable ones."""
        usable = [*GEOMETRY, *OWN_POSITION, *self._hypotheses.quantities]
        noisy = [name for name in sensor.noise if name not in ("x", "y")]  # those may be lat, lon
        needed = ["time", *(name for name in [*noisy, *sensor.columns] if name in usable)]
        return [heading_of(sensor, name) for name in dict.fromkeys(needed)], usable

    def read(self, table: Table, sensor: Sensor) -> Reports:
        """The table's reports, in its order."""
        columns = Columns(table, sensor)
        clock = heading_of(sensor, "time")
        heard = columns.numbers("pulses") != 0  # `identify` lists empty recordings too
        time = table.times(clock)
        table.refuse(heard & np.isnan(time), clock, "gives no time, and one is needed")
        if columns.factor("time") != 1 and not table.is_dated(clock):
            time = time * columns.factor("time")
        table.refuse(
            np.abs(time) > LATEST_TIME_S, clock, "is too large; state its unit in `columns`"
        )
        found: dict[str, Array] = {"time": time, **read_geometry(columns, self._plane)}

        said: dict[Said, Array] = {}
        for name, quantity in self._hypotheses.quantities.items():
            if name == "emitter":
                said |= self._emitters(columns)
            elif name in columns and hasattr(quantity.model, "log_likelihood"):
                said |= self._numbers(columns, name)
            elif name in columns:
                said[name, STATEMENT] = self._statements(columns, name, columns.text(name))
        reports = Reports({**found, "row": table.rows, "digest": _digest(found, said)}, said)
        return reports if heard.all() else reports.take(heard)

    def unenrolled(self, table: Table) -> list[str]:
        """The library's emitters that a table of identifications has no likelihood for."""
        emitters = self._hypotheses.emitters[:-1]
        headings, found = _likelihood_headings(table, emitters)
        return [name for name, at in zip(emitters, found, strict=True) if headings and not at]

    def _numbers(self, columns: Columns, name: str) -> dict[Said, Array]:
        """A numeric column, some cells of which may hold words, intervals or their own noise."""
        measured = isinstance(self._hypotheses.quantities[name].model, Measured)
        noise = columns.sensor.noise.get(name, np.nan if measured else 0.0)  # NaN: to be learnt
        try:
            values = columns.numbers(name)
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
        unit = columns.sensor.columns[name].unit if name in columns.sensor.columns else None
        for at, cell in enumerate(cells):
            if cell.casefold() not in MISSING or cell in labels:
                try:
                    statements[at] = quantity.read(_with_unit(cell, unit))
                except ValueError as error:
                    columns.refuse(codes == at, name, f"cannot be used: {error}")
        return statements[codes]

    def _emitters(self, columns: Columns) -> dict[Said, Array]:
        """The likelihood of each emitter, from identifications and signal parameters together."""
        named = self._identified(columns)
        if named is None and "emitter" in columns:
            silent = np.full(len(self._hypotheses.emitters), np.nan)
            statements = self._statements(columns, "emitter", columns.text("emitter"))
            rows = [silent if each is None else each.likelihood for each in statements]
            named = np.reshape(rows, (-1, len(silent)))
        parts = [] if named is None else [np.log(named + 1e-300)]
        for parameter, model in self._signals.items():
            if ends := [n for n in (parameter, *SIGNALS.get(parameter, ())) if n in columns]:
                # A low and a high end measure one setting, so together they count once.
                parts += [_signal_scores(columns, model, n, parameter) / len(ends) for n in ends]
        if not parts:
            return {}
        gaps = np.isnan(parts).all(axis=0)
        return {("emitter", EMITTERS): np.where(gaps, np.nan, relative(np.nansum(parts, axis=0)))}

    def _identified(self, columns: Columns) -> FloatArray | None:
        """The `likelihood_<emitter>` columns, in the order of the library's emitters.

        An emitter that the sensor does not know would be unknown to it, and one that the library
        does not know is unknown here. With no column for `unknown`, that is as likely as any.
        """
        table, emitters = columns.table, self._hypotheses.emitters
        headings, names = _likelihood_headings(table, emitters)
        if not headings:
            return None
        for name in BESIDE_LIKELIHOODS:
            if name in table:
                table.text(name)  # so that they are not listed as unused
        given = {heading: table.numbers(heading) for heading in headings}
        for heading, values in given.items():
            table.refuse(values < 0, heading, "is negative")
        stranger = given[names[-1]] if names[-1] else np.mean(list(given.values()), axis=0)
        others = [values for name, values in given.items() if name not in names]
        known = [given[name] if name else stranger for name in names[:-1]]
        result = np.nan_to_num(np.column_stack([*known, np.fmax.reduce([stranger, *others])]))
        return np.where(result.any(axis=1, keepdims=True), result, np.nan)


def _likelihood_headings(table: Table, emitters: list[str]) -> tuple[list[str], list[str | None]]:
    """All the table's likelihood headings, and the one for each of `emitters` if it has one."""
    given = {
        heading[len(LIKELIHOOD) :]: heading
        for heading in table.headings
        if heading.casefold().replace(" ", "_").startswith(LIKELIHOOD)
    }
    loose = {heading_key(name): given[name] for name in given.keys() - emitters}
    return list(given.values()), [given.get(e) or loose.get(heading_key(e)) for e in emitters]


def _with_unit(cell: str, unit: str | None) -> str:
    """The cell with its column's unit after each term that ends in a bare number."""
    return _BARE_END.sub(rf"\g<0> {unit.casefold()}", cell) if unit else cell


def _signal_scores(columns: Columns, model: Measured, name: str, parameter: str) -> FloatArray:
    """ln p(one signal parameter | emitter) as (n, emitters), with NaN for a gap."""
    values = columns.numbers(name)
    stated = columns.sensor.noise
    noise = stated.get(name, stated.get(parameter, model.usual_spread))
    blocks = np.array_split(values, 1 + len(values) // 4096)
    return np.concatenate(
        [model.class_log_likelihood(model.log_likelihood(b, noise)) for b in blocks]
    )


def _digest(found: dict[str, Array], said: dict[Said, Array]) -> Array:
    """A hash of all that each row says, to which gaps add nothing."""
    digest = np.zeros(len(found["time"]), dtype=np.uint64)
    parts = {(name, ""): found[name] for name in ("bearing", "plot", "origin")} | said
    for (name, form), values in parts.items():
        if form == STATEMENT:
            codes = [np.nan if v is None else zlib.crc32(v.likelihood.tobytes()) for v in values]
            values = np.array(codes, dtype=float)
        values = values[:, None] if values.ndim == 1 else values
        values = values[:, :1] if form == READING else values
        salts = zlib.crc32(name.encode()) + np.arange(values.shape[1], dtype=np.uint64)
        # Single precision hides the last digits, which differ between spellings of one number.
        bits = values.astype(np.float32).view(np.uint32).astype(np.uint64)
        mixed = (bits + (salts << np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
        digest += ((mixed ^ (mixed >> np.uint64(29))) * ~np.isnan(values)).sum(axis=1)
    return digest

"""Runs the fusion centre over whole tables of reports."""

from collections.abc import Callable, Mapping
from os import PathLike

import numpy as np
import pandas as pd

from pulseprint.files.errors import InputError
from pulseprint.files.reading import quoted
from pulseprint.files.tables import read_table
from pulseprint.files.units import heading_key
from pulseprint.fusion.centre import FusionCentre, ScenarioLike
from pulseprint.fusion.reports.batch import Reports
from pulseprint.fusion.reports.columns import Columns
from pulseprint.fusion.reports.nmea import NmeaLog, is_nmea
from pulseprint.fusion.reports.slips import slips
from pulseprint.fusion.reports.units import SPEED_NAMES
from pulseprint.fusion.reports.values import Values
from pulseprint.fusion.results import BIASES, Block, Results

MOST_LISTED = 10
PATH_POINTS = 200
# A bias is pointed out beyond these, which a well-kept sensor stays within, and three spreads.
LARGE = {"bearings": (0.5, "°"), "ranges": (50.0, " m"), "times": (1.0, " s")}


def fuse(
    scenario: ScenarioLike,
    reports: Mapping[str, pd.DataFrame] | None = None,
    *,
    source: str | PathLike[str] = "scenario",
    progress: Callable[[float], None] = lambda share: None,
) -> Results:
    """Tracks, declarations, associations, alerts and sensors for a scenario, or the path of one.

    `reports` gives sensors' tables by name, in place of the files that the scenario names. Rows
    may be in any order, however late. `source` names the scenario in messages, and `progress`
    hears of each share of the work that is done.
    """
    source = scenario if isinstance(scenario, str | PathLike) else source
    centre, frames = FusionCentre(scenario), reports or {}
    sensors = centre.scenario.sensors
    if stray := [name for name in frames if name not in sensors]:
        raise InputError(source, f"has no sensor {quoted(stray[0])}")
    tables = {name: _columns(centre, name, frames.get(name), source) for name in sensors}
    loaded = {name: centre.reader.read(columns) for name, columns in tables.items()}
    dated = _is_dated(tables, loaded)
    notes = {name: _reading_notes(centre, tables[name], loaded[name]) for name in sensors}
    if not _can_locate(list(loaded.values())):
        raise InputError(
            source,
            "no sensor gives a position, so nothing can be tracked: one needs the columns range "
            "and bearing_deg, x and y, or lat and lon, or else bearings from two places or more",
        )
    for name, each in loaded.items():
        centre.load(name, each)
    results = centre.finish(progress)
    results.dated = dated
    if "alerts" in results.blocks:
        standing = results.alerts["probability"] >= centre.scenario.alert_at
        results.alerts = results.alerts[standing].reset_index(drop=True)
    for name, each in loaded.items():
        notes[name] += centre.notes(name) + _outcome_notes(name, results)
        results.notes += [f"{name}: {note}" for note in dict.fromkeys(notes[name])]
        results.paths += [_path(name, each)] if not np.isnan(each.bearing).all() else []
    if ships := [each.table.ships for each in tables.values() if isinstance(each.table, NmeaLog)]:
        results.ships = pd.concat(ships).groupby(level=0).last()
    reported = {name for reports in loaded.values() for name, _ in reports.said}
    attributes = centre.scenario.classes.attribute_names
    if idle := [a for a in attributes if a not in reported and heading_key(a) not in SPEED_NAMES]:
        results.notes.append(f"No sensor reports {_listed(idle)}, which the classes state")
    return results


def _columns(
    centre: FusionCentre, name: str, frame: pd.DataFrame | None, source: str | PathLike[str]
) -> Columns:
    sensor, reader = centre.scenario.sensors[name], centre.reader
    if frame is not None:
        columns = Columns(Values(name, frame), sensor)
    elif sensor.reports is None:
        raise InputError(source, f"sensors.{name}.reports: is missing")
    elif is_nmea(sensor.reports):
        columns = Columns(NmeaLog(sensor.reports, reader.labels()), sensor)
    else:
        time, *others = reader.headings(sensor)
        columns = Columns(read_table(sensor.reports, [time], others), sensor)
    reader.require(columns)
    return columns


def _can_locate(loaded: list[Reports]) -> bool:
    """Whether any report gives a position, or bearings could cross. An empty table might have."""
    if any(not len(each) or not np.isnan(each.plot).all() for each in loaded):
        return True
    places = np.concatenate([each.sensor_position[~np.isnan(each.bearing)] for each in loaded])
    return bool((places != places[:1]).any())


def _is_dated(tables: dict[str, Columns], loaded: dict[str, Reports]) -> bool:
    """Whether the times are dates. Seconds from some other origin beside them are refused."""
    last = {name: reports.time.max() for name, reports in loaded.items() if len(reports)}
    dated = [name for name in last if tables[name].table.is_dated(tables[name].heading("time"))]
    for name in last:
        if dated and name not in dated and last[name] < last[dated[0]] / 2:
            raise InputError(
                tables[name].table.path,
                f"has times in seconds, while {tables[dated[0]].table.path} has dates; "
                "use dates in both, or seconds from one origin",
            )
    return bool(dated)


def _reading_notes(centre: FusionCentre, columns: Columns, reports: Reports) -> list[str]:
    """What a user should know of how a sensor's table was read."""
    notes = columns.table.notes() + columns.notes + slips(columns, reports, centre.plane)
    emitters, names = centre.reader.emitters, sorted(set(reports.emitter_name) - {""})
    if missing := emitters.unenrolled(columns):
        notes.append(f"No likelihood is given for {_listed(missing)}, which the classes carry")
    unmatched = names and all(emitters.position(name) is None for name in names)
    if unmatched and not centre.scenario.register_path:
        notes.append(f"None of its emitters, such as {_listed(names[:3])}, is in the class library")
    return notes


def _outcome_notes(name: str, results: Results) -> list[str]:
    """What a user should know of how a sensor's reports fared."""
    blocks = [b for b in results.blocks.get("associations", []) if b["sensor"][0] == name]
    status = np.concatenate([block["status"] for block in blocks] or [np.empty(0, object)])
    (found,), notes = results.blocks["sensors"], []
    at = found["sensor"].tolist().index(name)
    for column, (what, (large, unit)) in zip(BIASES, LARGE.items(), strict=True):
        bias, spread = found[column][at], found[f"{column}_spread"][at]
        if abs(bias) > max(large, 3 * spread):
            size = f"{abs(bias):.3g}{unit} too {'high' if bias > 0 else 'low'}"
            notes.append(f"Its {what} read {size} (±{spread:.2g}), and were corrected")
    if repeats := int((status == "repeated").sum()):
        notes.append(f"{repeats:,} repeated reports were counted once")
    if not blocks:
        notes.append("There are no reports")
    elif not (status == "assigned").any():
        notes.append("No report went to a track; check the times, the position and the units")
    return notes


def _path(name: str, reports: Reports) -> Block:
    """Some of the places that a sensor reported from, in time order."""
    rows = np.flatnonzero(~np.isnan(reports.sensor_position[:, 0]))
    rows = rows[np.argsort(reports.time[rows], kind="stable")]
    count = (
        min(len(rows), PATH_POINTS) if np.ptp(reports.sensor_position[rows], axis=0).any() else 1
    )
    rows = rows[np.linspace(0, len(rows) - 1, count).round().astype(int)]
    x, y = reports.sensor_position[rows].T
    return {
        "sensor": np.full(count, name, dtype=object),
        "time": reports.time[rows],
        "x": x,
        "y": y,
    }


def _listed(names: list[str]) -> str:
    return ", ".join(map(quoted, names[:MOST_LISTED])) + ", …" * (len(names) > MOST_LISTED)

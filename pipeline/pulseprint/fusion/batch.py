"""Runs the fusion centre over whole tables of reports."""

from collections.abc import Callable, Mapping
from os import PathLike

import numpy as np
import pandas as pd

from pulseprint.files.errors import InputError
from pulseprint.files.reading import quoted
from pulseprint.files.sheets import heading_key
from pulseprint.files.tables import Table, read_table
from pulseprint.fusion.centre import FusionCentre, ScenarioLike
from pulseprint.fusion.reports.batch import Reports
from pulseprint.fusion.reports.columns import heading_of, table_of
from pulseprint.fusion.reports.units import SPEED_NAMES
from pulseprint.fusion.results import Results
from pulseprint.tracking.scans import far_from_the_rest

MOST_LISTED = 10


def fuse(
    scenario: ScenarioLike,
    reports: Mapping[str, pd.DataFrame] | None = None,
    *,
    source: str | PathLike[str] = "scenario",
    progress: Callable[[float], None] = lambda share: None,
) -> Results:
    """Tracks, declarations and associations for a scenario, or for the path of one.

    `reports` gives sensors' tables by name, in place of the files that the scenario names. Rows
    may be in any order, however late. `source` names the scenario in messages, and `progress`
    hears of each share of the work that is done.
    """
    source = scenario if isinstance(scenario, str | PathLike) else source
    centre, frames = FusionCentre(scenario), reports or {}
    if stray := [name for name in frames if name not in centre.scenario.sensors]:
        raise InputError(source, f"has no sensor {quoted(stray[0])}")
    tables = {
        name: _table(centre, name, frames.get(name), source) for name in centre.scenario.sensors
    }
    loaded = {name: centre.load(name, table) for name, table in tables.items()}
    dated = _is_dated(centre, tables, loaded)
    if all(len(each) and np.isnan(each["plot"]).all() for each in loaded.values()):
        raise InputError(
            source,
            "no sensor gives a position, so nothing can be tracked: one needs the columns "
            "range and bearing_deg, x and y, lat and lon, or depression_deg and bearing_deg",
        )
    results = centre.finish(progress)
    results.dated = dated
    for name, table in tables.items():
        notes = _notes(centre, name, table, results) + _odd_times(loaded[name])
        results.notes += [f"{name}: {note}" for note in notes]
        if len(loaded[name]) and not np.ptp(origins := loaded[name]["origin"], axis=0).any():
            results.sensors[name] = (float(origins[0, 0]), float(origins[0, 1]))
    reported = {name for reports in loaded.values() for name, _ in reports.said}
    attributes = centre.scenario.classes.attribute_names
    if idle := [a for a in attributes if a not in reported and heading_key(a) not in SPEED_NAMES]:
        results.notes.append(f"No sensor reports {_listed(idle)}, which the classes state")
    return results


def _table(
    centre: FusionCentre, name: str, frame: pd.DataFrame | None, source: str | PathLike[str]
) -> Table:
    sensor = centre.scenario.sensors[name]
    needed, usable = centre.reader.headings(sensor)
    if frame is None:
        if sensor.reports is None:
            raise InputError(source, f"sensors.{name}.reports: is missing")
        return read_table(sensor.reports, needed, usable)
    table = table_of(name, frame, 1)
    for heading in needed:
        table.position(heading)
    return table


def _is_dated(centre: FusionCentre, tables: dict[str, Table], loaded: dict[str, Reports]) -> bool:
    """Whether the times are dates. Seconds from some other origin beside them are refused."""
    last = {name: reports.time.max() for name, reports in loaded.items() if len(reports)}
    sensors = centre.scenario.sensors
    dated = [name for name in last if tables[name].is_dated(heading_of(sensors[name], "time"))]
    for name in last:
        if dated and name not in dated and last[name] < last[dated[0]] / 2:
            raise InputError(
                tables[name].path,
                f"has times in seconds, while {tables[dated[0]].path} has dates; "
                "use dates in both, or seconds from one origin",
            )
    return bool(dated)


def _notes(centre: FusionCentre, name: str, table: Table, results: Results) -> list[str]:
    """What a user should know of how one sensor's reports fared."""
    status = results.associations["status"][results.associations["sensor"] == name]
    notes = table.notes()
    if period_s := centre.scan_period_s(name):
        notes.append(f"Plots were grouped into scans of {period_s:.4g} s")
    if missing := centre.reader.unenrolled(table):
        notes.append(f"No likelihood is given for {_listed(missing)}, which the classes carry")
    if repeats := int((status == "repeated").sum()):
        notes.append(f"{repeats:,} repeated reports were counted once")
    if status.empty:
        notes.append("There are no reports")
    elif not (status == "assigned").any():
        notes.append("No report went to a track; check the times, the position and the units")
    return notes


def _odd_times(reports: Reports) -> list[str]:
    if not len(reports):
        return []
    rows = reports["row"][far_from_the_rest(reports.time)]
    more = f", as are {len(rows) - 1:,} more" * (len(rows) > 1)
    return [f"The time in row {row} is far from the others{more}" for row in rows[:1]]


def _listed(names: list[str]) -> str:
    return ", ".join(map(quoted, names[:MOST_LISTED])) + ", …" * (len(names) > MOST_LISTED)

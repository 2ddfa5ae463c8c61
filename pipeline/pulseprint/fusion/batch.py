"""Runs the fusion centre over whole tables of reports."""

from collections.abc import Callable, Mapping
from os import PathLike

import numpy as np
import pandas as pd

from pulseprint.files.errors import InputError
from pulseprint.files.reading import quoted
from pulseprint.files.tables import Table, read_table
from pulseprint.fusion.centre import FusionCentre, ScenarioLike
from pulseprint.fusion.reports.batch import Reports
from pulseprint.fusion.reports.columns import heading_of, table_of
from pulseprint.fusion.results import Results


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
        results.notes += [f"{name}: {note}" for note in table.notes()]
        results.notes += _notes(name, loaded[name], results.associations)
        if len(loaded[name]) and not np.ptp(origins := loaded[name]["origin"], axis=0).any():
            results.sensors[name] = (float(origins[0, 0]), float(origins[0, 1]))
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
    table = table_of(name, frame if len(frame.columns) else {each: [] for each in needed}, 1)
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


def _notes(name: str, reports: Reports, associations: pd.DataFrame) -> list[str]:
    """What a user should know of how one sensor's reports fared."""
    status = associations["status"][associations["sensor"] == name]
    notes = []
    if repeats := int((status == "repeated").sum()):
        notes.append(f"{name}: {repeats:,} repeated reports were counted once")
    if not len(reports):
        notes.append(f"{name}: has no reports")
    elif not (status == "assigned").any():
        notes.append(f"{name}: no report went to a track; check its times, position and units")
    return notes

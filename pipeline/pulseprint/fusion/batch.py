"""Runs the fusion centre over whole tables of reports."""

from collections.abc import Mapping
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

MOST_NAMES_NOTED = 20


def fuse(scenario: ScenarioLike, reports: Mapping[str, pd.DataFrame] | None = None) -> Results:
    """Tracks, declarations and associations for a scenario, or for the path of one.

    `reports` gives sensors' tables by name, in place of the files that the scenario names. Rows
    may be in any order, however late.
    """
    source = scenario if isinstance(scenario, str | PathLike) else "scenario"
    centre, frames = FusionCentre(scenario), reports or {}
    if stray := [name for name in frames if name not in centre.scenario.sensors]:
        raise InputError(source, f"has no sensor {quoted(stray[0])}")
    tables = {
        name: _table(centre, name, frames.get(name), source) for name in centre.scenario.sensors
    }
    _check_clocks(centre, tables)
    loaded = {name: centre.load(name, table) for name, table in tables.items()}
    if all(len(each) and np.isnan(each["plot"]).all() for each in loaded.values()):
        raise InputError(
            source,
            "no sensor gives a position, so nothing can be tracked: one needs the columns "
            "range and bearing_deg, x and y, lat and lon, or depression_deg and bearing_deg",
        )
    results = centre.finish()
    for name, table in tables.items():
        if table.unused:
            ignored = ", ".join(map(quoted, table.unused[:MOST_NAMES_NOTED]))
            results.notes.append(f"{name}: ignored columns {ignored}")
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


def _check_clocks(centre: FusionCentre, tables: dict[str, Table]) -> None:
    """Refuse dates in one table with seconds from some other origin in another."""
    spans = {}
    for name, table in tables.items():
        clock = heading_of(centre.scenario.sensors[name], "time")
        if len(table):
            spans[name] = table.is_dated(clock), table.times(clock, required=True).max()
    dated = [name for name, (is_dated, _) in spans.items() if is_dated]
    for name, (is_dated, last) in spans.items():
        if dated and not is_dated and last < spans[dated[0]][1] / 2:
            raise InputError(
                tables[name].path,
                f"has times in seconds, while {tables[dated[0]].path} has dates; "
                "use dates in both, or seconds from one origin",
            )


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

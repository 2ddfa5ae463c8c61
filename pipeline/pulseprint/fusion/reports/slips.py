"""Slips in a whole table that would give confident nonsense, yet could be meant."""

import numpy as np

from pulseprint.files.arrays import BoolArray, FloatArray
from pulseprint.files.errors import InputError
from pulseprint.files.reading import quoted
from pulseprint.fusion.reports.batch import Reports
from pulseprint.fusion.reports.columns import Columns
from pulseprint.fusion.reports.geometry import read_positions
from pulseprint.fusion.reports.plane import Plane
from pulseprint.fusion.scenario import BEARINGS, COURSES
from pulseprint.tracking.conversion import bearing_of, wrap

FEW = 5  # reports, which show no pattern
FAR_SPANS = 10  # times that lie so many spans of the others away from them may be mistyped
LONGEST_KM = 500  # no radar reaches farther, so longer ranges are not kilometres
FINE_NOISE = 0.05  # of the ranges; a sensor that states less may well see so near
FAR_M, TOO_FAR_M = 2e5, 1e6  # from the origin: beyond most sensors' reach, and beyond the plane's
ASKEW = np.radians(10)


def slips(columns: Columns, reports: Reports, plane: Plane) -> list[str]:
    """Notes on a sensor's table. Raises `InputError` for a slip that cannot be meant."""
    if len(reports) < FEW:
        return []
    return [
        *_times(reports),
        *_lengths(columns),
        *_angles(columns),
        *_places(columns, reports, plane),
        *_own_position(columns, reports, plane),
    ]


def far_from_the_rest(times: FloatArray) -> BoolArray:
    """Which of some times lie so far from most that they may be mistyped."""
    early, late = np.quantile(times, [0.1, 0.9])
    reach = FAR_SPANS * (late - early) or np.inf
    return (times < early - reach) | (times > late + reach)


def _times(reports: Reports) -> list[str]:
    rows = reports.row[far_from_the_rest(reports.time)]
    more = f", as are {len(rows) - 1:,} more" * (len(rows) > 1)
    return [f"The time in row {row} is far from the others{more}" for row in rows[:1]]


def _largest(columns: Columns, *names: str) -> float:
    """The largest size in columns that state no unit; 0 if they do, or hold few values."""
    values = np.abs([columns.numbers(name) for name in names])
    stated = any(columns.unit(name) for name in names)
    return 0.0 if stated or (~np.isnan(values)).sum() < FEW else float(np.nanmax(values))


def _lengths(columns: Columns) -> list[str]:
    notes = []
    for names in (["range"], ["x", "y"]):
        largest = _largest(columns, *names)
        noise = min(columns.sensor.noise.get(name, np.inf) for name in (*names, "position"))
        # A noise of less than a metre may be in kilometres too.
        if 0 < largest < LONGEST_KM and not 1 <= noise < FINE_NOISE * largest:
            units = ", ".join(f"{name}: {{unit: km}}" for name in names)
            notes.append(
                f"No {' or '.join(names)} is above {largest:.3g} m. If these are kilometres or "
                f"miles, say so, as in `columns: {{{units}}}`"
                + "; if they are degrees, head them lon and lat"
                * (len(names) > 1)
            )
    return notes


def _angles(columns: Columns) -> list[str]:
    groups = [[name] for name in (*BEARINGS, "heading_deg", *COURSES)] + [["lat", "lon"]]
    used = [names for names in groups if names[0] in columns]
    used = [names for names in used if columns.heading(names[0]) not in columns.table.unused]
    return [
        f"No {' or '.join(names)} is beyond 6.3°. If these are radians, say so, as in "
        f"`columns: {{{names[0]}: {{unit: rad}}}}`"
        for names in used
        if 0 < _largest(columns, *names) <= 6.3
    ]


def _places(columns: Columns, reports: Reports, plane: Plane) -> list[str]:
    """Positions that are far from the origin, above all if they would be near it when swapped."""
    if plane.origin is None:
        return []
    notes, source = [], columns.table.path
    for places in (reports.position, reports.sensor_position):
        given = places[~np.isnan(places[:, 0])]
        middle = np.median(given, axis=0, keepdims=True) if len(given) else np.zeros((1, 2))
        if (distance := np.hypot(*middle[0])) > FAR_M:
            swapped = plane.to_metres(plane.to_degrees(middle)[:, ::-1].clip(-90, 90), source)
            cause = f"{distance / 1e3:,.0f} km from the scenario's origin"
            if np.hypot(*swapped[0]) < distance / 4:
                cause += "; latitude and longitude look swapped, here or in the scenario"
                if distance > TOO_FAR_M:
                    raise InputError(source, f"lies {cause}")
                notes.append(f"It lies {cause}")
            elif distance > TOO_FAR_M:
                notes.append(f"It lies {cause}, where the plane is distorted; check `origin`")
    moving = columns.first("sensor_x", "sensor_lat")
    unplaced = not (plane.is_stated or columns.sensor.position or moving)
    if unplaced and not np.isnan(reports.bearing).all():
        lat, lon = plane.origin
        notes.append(f"It has no `position`, and was put at {lat:g}, {lon:g}, amid other reports")
    return notes


def _own_position(columns: Columns, reports: Reports, plane: Plane) -> list[str]:
    """A position beside a bearing is the target's, so it should lie along that bearing."""
    name = columns.first("x", "lat")
    if not name or not columns.first(*BEARINGS) or columns.first("sensor_x", "sensor_lat"):
        return []
    stated = read_positions(columns, plane, "")
    assert stated is not None
    rows = np.searchsorted(columns.table.rows, reports.row)
    turned = columns.numbers("relative_bearing_deg") + columns.numbers("heading_deg")
    given = np.radians(np.fmax(columns.numbers("bearing_deg"), turned))[rows]
    offset = stated[rows] - reports.sensor_position
    miss = np.abs(wrap(bearing_of(offset) - given))
    short = np.hypot(*offset.T) < reports.range / 2
    if ((miss > ASKEW) | short).sum() <= (~np.isnan(miss)).sum() / 2:
        return []
    pair = "x, y" if name == "x" else "lat, lon"
    own = ", ".join(f"sensor_{each}" for each in pair.split(", "))
    return [f"{quoted(pair)} is not where its bearings point; if that is the sensor, head it {own}"]

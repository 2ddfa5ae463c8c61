"""Where a report was made from, and what it measured of its target's place and motion."""

import numpy as np

from pulseprint.files.arrays import Array, FloatArray
from pulseprint.files.errors import InputError
from pulseprint.files.units import heading_key
from pulseprint.fusion.reports.columns import Columns
from pulseprint.fusion.reports.plane import (
    EARTH_RADIUS_M,
    Plane,
    from_altitude,
    from_depression,
    from_elevation,
)
from pulseprint.fusion.reports.units import SPEED_NAMES, units_of
from pulseprint.fusion.scenario import BEARINGS, COURSES, FARTHEST_M, SPEEDS, Sensor

# Of what gives a target's height, where the sensor states none. The tracker learns all others.
USUAL_NOISE = {"elevation_deg": 0.5, "depression_deg": 0.3, "altitude": 30.0}
LEAST_NOISE = 1e-3  # metres or degrees; a noise of 0 would make a covariance singular
METRES_A_DEGREE = np.pi * EARTH_RADIUS_M / 180
AT_REST = 0.1  # m/s; so slow a target needs no course

# How AIS says that it has no value (ITU-R M.1371-5, table 48)
NO_LAT, NO_LON, NO_SPEED_KNOTS, NO_COURSE, NO_HEADING = 91, 181, 102.3, 360, 511
NOT_AVAILABLE = "AIS's code for 'not available'"
SWAPPED = "latitude and longitude may be swapped"


def read_geometry(columns: Columns, plane: Plane) -> dict[str, Array]:
    """The fields of `Reports` from `sensor_position` to `range_rate_noise`."""
    sensor, count = columns.sensor, len(columns)
    azimuth = _azimuth(columns)
    height = columns.numbers("sensor_height", FARTHEST_M)
    height = np.where(np.isnan(height), sensor.position.height if sensor.position else 0, height)
    height -= sensor.surface_height
    place = read_positions(columns, plane, "sensor_")
    if place is None:
        place = np.full((count, 2), plane.place_of(sensor, columns.table.path))
    else:
        own = "sensor_x" if "sensor_x" in columns else "sensor_lat"
        lost = np.isnan(columns.numbers(own)) & ~np.isnan(azimuth)
        columns.refuse(lost, own, "gives no value, and a bearing needs one")
        azimuth = np.where(np.isnan(place[:, 0]), np.nan, azimuth)

    found = _distance(columns, plane, height)
    ranged = ~np.isnan(found["range"] + azimuth)
    bearing, found["range"] = azimuth, np.where(ranged, found["range"], np.nan)
    if plane.origin and not np.isnan(azimuth).all():
        step = plane.offset(place, azimuth, np.where(found["range"] > 1, found["range"], 1))
        bearing = np.arctan2(*step.T)
        found["range"] = np.where(found["range"] > 1, np.hypot(*step.T), found["range"])

    position = read_positions(columns, plane, "")
    if position is None:
        position = np.full((count, 2), np.nan)
    else:
        position[ranged] = np.nan
        placed = ~np.isnan(position[:, 0])
        name = columns.first(*BEARINGS)
        if (
            name
            and sensor.noise.keys() & {*BEARINGS}
            and np.isnan(_position_noise(sensor, plane)[0])
        ):
            cause = (
                "comes with a position that may be the target's or the sensor's; state "
                "noise.position for a target's, or map the columns to sensor_x and sensor_y"
            )
            columns.refuse(placed & ~np.isnan(bearing), name, cause)
        bearing = np.where(placed, np.nan, bearing)
    across = np.radians(np.fmax.reduce([_noise(sensor, name) for name in BEARINGS]))
    if "heading_deg" in sensor.noise:
        across = np.hypot(across, np.radians(sensor.noise["heading_deg"]))
    return found | {
        "sensor_position": place,
        "sensor_height": height,
        "position": position,
        "position_noise": np.full((count, 2), _position_noise(sensor, plane)),
        "bearing": bearing,
        "bearing_noise": np.full(count, across),
        **_velocity(columns, plane, position),
        "range_rate": columns.numbers("range_rate", FARTHEST_M),
        "range_rate_noise": np.full(count, _noise(sensor, "range_rate")),
    }


def read_positions(
    columns: Columns, plane: Plane, prefix: str, in_metres: bool = True
) -> FloatArray | None:
    """The x and y that the rows give in metres, or else in degrees; None with no such columns."""
    metres = columns.pair(f"{prefix}x", f"{prefix}y", FARTHEST_M) if in_metres else None
    if metres is not None:
        return metres
    degrees = columns.pair(f"{prefix}lat", f"{prefix}lon")
    if degrees is None:
        return None
    what, source = f"{prefix.replace('_', ' ')}position", columns.table.path
    coded = (degrees[:, 0] == NO_LAT) | (degrees[:, 1] == NO_LON)
    degrees = columns.without(degrees, coded, what, f"91 and 181 are {NOT_AVAILABLE}")
    if "mmsi" in columns:
        degrees = columns.without(
            degrees, np.hypot(*degrees.T) == 0, what, "0, 0 stands for no fix"
        )
    columns.refuse(np.abs(degrees[:, 0]) > 90, f"{prefix}lat", f"is beyond ±90; {SWAPPED}")
    columns.refuse(np.abs(degrees[:, 1]) > 360, f"{prefix}lon", "is beyond the limit of ±360")
    metres = plane.to_metres(degrees, source)
    hidden = np.isnan(metres[:, 0]) & ~np.isnan(degrees[:, 0])
    if len(metres) > 1 and hidden.any() and np.isnan(metres).all():
        cause = "lies on the far side of the Earth from the scenario's origin"
        raise InputError(source, f"{cause}; {SWAPPED}")
    return columns.without(metres, hidden, what, "it is on the far side of the Earth")


def _noise(sensor: Sensor, name: str) -> float:
    stated = sensor.noise.get(name, USUAL_NOISE.get(name))
    return np.nan if stated is None else max(stated, LEAST_NOISE)


def _position_noise(sensor: Sensor, plane: Plane) -> list[float]:
    """East and north, in metres. Noise that is stated for `lat` and `lon` is in degrees."""
    stated = sensor.noise
    east, north = (stated.get(axis, stated.get("position")) for axis in "xy")
    if "lat" in stated and plane.origin:
        north = east = METRES_A_DEGREE * stated["lat"]
        if "lon" in stated:
            east = METRES_A_DEGREE * stated["lon"] * np.cos(np.radians(plane.origin[0]))
    given = [max(each, LEAST_NOISE) for each in (east, north) if each is not None] or [np.nan]
    return [given[0], given[-1]]


def _azimuth(columns: Columns) -> FloatArray:
    """Bearings from true north, in radians."""
    azimuth = columns.numbers("bearing_deg", 720)
    relative = columns.numbers("relative_bearing_deg", 720)
    unpointed = (
        ~np.isnan(columns.numbers("range", FARTHEST_M)) & np.isnan(azimuth) & np.isnan(relative)
    )
    columns.refuse(unpointed, columns.first(*BEARINGS) or "bearing_deg", "gives no value")
    if "relative_bearing_deg" in columns:
        heading, from_bow = (
            columns.numbers("heading_deg", 720),
            np.isnan(azimuth) & ~np.isnan(relative),
        )
        columns.refuse(from_bow & np.isnan(heading), "heading_deg", "gives no value")
        coded = from_bow & (heading == NO_HEADING)
        heading = columns.without(heading, coded, "bearing", f"a heading of 511 is {NOT_AVAILABLE}")
        azimuth = np.where(from_bow, heading + relative, azimuth)
    return np.radians(azimuth)


def _distance(columns: Columns, plane: Plane, height: FloatArray) -> dict[str, Array]:
    """The range, made level wherever the report shows how high its target is."""
    sensor = columns.sensor
    measured = columns.numbers("range", FARTHEST_M)
    columns.refuse(measured < 0, "range", "is negative")
    altitude = columns.numbers("altitude", FARTHEST_M) - sensor.surface_height
    depression = np.radians(columns.numbers("depression_deg", 90))
    level, reduction = columns.absent, np.zeros(len(columns))
    noise = np.full(len(columns), _noise(sensor, "range"))
    if "altitude" in columns:
        level = from_altitude(measured, altitude, height, plane.curvature)
        nearer = altitude + np.sign(height - altitude) * _noise(sensor, "altitude")
        reduction = np.abs(from_altitude(measured, nearer, height, plane.curvature) - level)
    for name, sign in (("elevation_deg", 1), ("depression_deg", -1)):
        if name in columns:
            angle = sign * np.radians(columns.numbers(name, 90))
            seen = from_elevation(measured, angle, height, plane.curvature)
            error = np.abs(measured * np.sin(angle)) * np.radians(_noise(sensor, name))
            use = np.isnan(level) & ~np.isnan(seen[0])
            level, altitude, reduction = np.where(use, (*seen, error), (level, altitude, reduction))
    if (use := np.isnan(measured) & ~np.isnan(depression)).any():
        cause = "needs the sensor above the surface; give sensor_height, or a height in `position`"
        columns.refuse(use & (height <= 0), "depression_deg", cause)
        met, slope = from_depression(height, depression)
        error = slope * np.radians(_noise(sensor, "depression_deg"))
        level, reduction = np.where(use, (met, error), (level, reduction))
        altitude, noise = np.where(use, 0, (altitude, noise))
    unknown = np.isnan(level)
    return {
        "range": np.where(unknown, measured, level),
        "range_noise": noise,
        "slant": unknown & ~np.isnan(measured),
        "reduction_noise": np.where(unknown, 0, reduction),
        "altitude": altitude,
    }


def velocity_columns(columns: Columns) -> tuple[str, str] | None:
    """The names of the speed and the course, if the table gives both beside a position."""
    course = columns.first(*COURSES)
    speed = course and columns.first("x", "lat") and columns.first(*SPEEDS)
    return (speed, course) if speed and course else None


def read_numbers(columns: Columns, name: str) -> FloatArray:
    """A column in the unit of its name, without AIS's codes for an unknown speed or length."""
    values = columns.numbers(name)
    if name in SPEEDS and np.isclose(columns.factor(name), units_of(name)["kn"]):
        coded = np.isclose(values, NO_SPEED_KNOTS * columns.factor(name))
        return columns.without(values, coded, "speed", f"102.3 knots is {NOT_AVAILABLE}")
    if name == "length" and "mmsi" in columns:
        return columns.without(values, values == 0, name, f"0 is {NOT_AVAILABLE}")
    return values


def _velocity(columns: Columns, plane: Plane, position: FloatArray) -> dict[str, Array]:
    if not (names := velocity_columns(columns)):
        return {"velocity": np.full_like(position, np.nan), "velocity_noise": columns.absent}
    unit = SPEED_NAMES[heading_key(names[0])]
    speed = read_numbers(columns, names[0]) * unit
    columns.refuse(speed < 0, names[0], "is negative")
    course = columns.numbers(names[1], 720)
    if names[1] == "cog_deg" or "mmsi" in columns:
        course = columns.without(course, course == NO_COURSE, "course", f"360 is {NOT_AVAILABLE}")
    if (np.abs(course) > 180).any():  # some archives of AIS let a course overflow its 12 bits
        course = columns.without(course, course < 0, "course", "it is negative, among 0 to 360")
    resting = np.isnan(course) & (speed < AT_REST)
    speed, course = np.where(resting, 0, (speed, course))
    stated = columns.sensor
    along = np.fmax(_noise(stated, "velocity"), unit * _noise(stated, names[0]))
    velocity = plane.offset(position, np.radians(course), speed, curved=False)
    return {
        "velocity": np.where(np.isnan(position), np.nan, velocity),
        "velocity_noise": np.maximum(along, speed * np.radians(stated.noise.get(names[1], 0))),
    }

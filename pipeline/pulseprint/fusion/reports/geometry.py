"""Where a report was made from, and the bearing or the plot that it gives."""

from typing import Any

import numpy as np

from pulseprint.files.arrays import FloatArray
from pulseprint.files.errors import InputError
from pulseprint.fusion.reports.columns import Columns
from pulseprint.fusion.scenario import FARTHEST_M, Scenario, Sensor
from pulseprint.tracking.conversion import (
    EARTH_RADIUS_M,
    range_from_depression,
    range_from_elevation,
    unbiased_conversion,
)

# For a sensor that states no noise. A bearing that comes with no range is usually the coarser.
USUAL_NOISE = {"range": 30.0, "position": 30.0, "elevation_deg": 0.5, "depression_deg": 0.3}
RADAR_BEARING_DEG, ESM_BEARING_DEG = 0.3, 2.0
LEAST_NOISE = 1e-3  # metres or degrees; a noise of 0 would make a covariance singular
METRES_A_DEGREE = np.pi * EARTH_RADIUS_M / 180


class Plane:
    """The plane that touches the Earth at `origin`, a latitude and longitude if one is known."""

    def __init__(self, scenario: Scenario) -> None:
        places = [sensor.position for sensor in scenario.sensors.values() if sensor.position]
        self._in_metres = any(place.lat is None for place in places)
        anchors = [scenario.origin] if scenario.origin or self._in_metres else places
        self.origin: Any = next(((a.lat, a.lon) for a in anchors if a), None)

    def to_metres(self, degrees: FloatArray, source: Any) -> FloatArray:
        """Latitudes and longitudes (n, 2) as x and y. The first ones may set the origin."""
        import pymap3d

        if np.isnan(degrees).all():
            return degrees
        if self.origin is None:
            if self._in_metres:
                raise InputError(
                    source,
                    "gives latitude and longitude, while a sensor's position is in metres; "
                    "add `origin: [lat, lon]` to the scenario to join the two",
                )
            self.origin = tuple(np.nanmedian(degrees, axis=0).round(1))
        return np.column_stack(pymap3d.geodetic2enu(*degrees.T, 0, *self.origin, 0)[:2])

    def to_degrees(self, metres: FloatArray) -> FloatArray:
        """The inverse of `to_metres`."""
        import pymap3d

        drop = (metres**2).sum(axis=1) / (2 * EARTH_RADIUS_M)
        return np.column_stack(pymap3d.enu2geodetic(*metres.T, -drop, *self.origin, 0)[:2])

    def north(self, metres: FloatArray) -> FloatArray | float:
        """The bearing in the plane, in radians, of true north at each place."""
        if self.origin is None:
            return 0.0
        colatitude_m = EARTH_RADIUS_M / np.tan(np.radians(self.origin[0] or 1e-9))
        return -np.arctan(metres[:, 0] / (colatitude_m - metres[:, 1]))

    def place_of(self, sensor: Sensor, source: Any) -> FloatArray:
        """The x and y of a sensor's stated position."""
        place = sensor.position
        if place is None:
            return np.zeros(2)
        if place.lat is None:
            return np.array([place.x, place.y])
        return self.to_metres(np.array([[place.lat, place.lon]]), source)[0]


def read_geometry(columns: Columns, plane: Plane) -> dict[str, FloatArray]:
    """`origin`, `bearing` and its `bearing_noise` in radians, `plot` and its covariance `noise`.

    The bearing and the plot are NaN in a report that gives none.
    """
    sensor, count = columns.sensor, len(columns.table)
    moving = _positions(columns, plane, "sensor_")
    if moving is None:
        origin = np.tile(plane.place_of(sensor, columns.table.path), (count, 1))
    else:
        origin = moving
        own = "sensor_x" if "sensor_x" in columns else "sensor_lat"
        lost = np.isnan(origin[:, 0]) & ~np.isnan(columns.numbers("bearing_deg"))
        columns.refuse(lost, own, "gives no value, and a bearing needs one")
    bearing = np.radians(columns.numbers("bearing_deg", 720)) + plane.north(origin)
    distance, distance_noise = _horizontal_range(columns)
    ranged = ~np.isnan(distance)
    columns.refuse(ranged & np.isnan(bearing), "bearing_deg", "gives no value for the range")

    plot, noise = np.full((count, 2), np.nan), np.full((count, 2, 2), np.nan)
    if ranged.any():
        usual = RADAR_BEARING_DEG if "range" in columns else ESM_BEARING_DEG
        across = np.radians(_noise(sensor, "bearing_deg", usual))
        offset, noise = unbiased_conversion(distance, bearing, distance_noise, across)
        plot = origin + offset
        noise += LEAST_NOISE**2 * np.eye(2)
    if (stated := _positions(columns, plane, "")) is not None:
        direct = ~np.isnan(stated[:, 0]) & ~ranged
        if "bearing_deg" in sensor.noise and not sensor.noise.keys() & {"position", "x", "lat"}:
            cause = (
                "comes with a position that may be the target's or the sensor's; state "
                "noise.position for a target's, or map the columns to sensor_x and sensor_y"
            )
            columns.refuse(direct & ~np.isnan(bearing), "bearing_deg", cause)
        plot[direct] = stated[direct]
        noise[direct] = np.diag(_position_noise(sensor, plane) ** 2)
    across = np.full(count, np.radians(_noise(sensor, "bearing_deg", ESM_BEARING_DEG)))
    sight = {"origin": origin, "bearing": bearing, "bearing_noise": across}
    return sight | {"plot": plot, "noise": noise}


def _noise(sensor: Sensor, name: str, usual: float | None = None) -> float:
    return max(sensor.noise.get(name, usual or USUAL_NOISE[name]), LEAST_NOISE)


def _position_noise(sensor: Sensor, plane: Plane) -> FloatArray:
    """East and north, in metres. Noise that is stated for `lat` and `lon` is in degrees."""
    stated = sensor.noise
    if "lat" in stated and "lon" in stated and plane.origin:
        narrowing = np.cos(np.radians(plane.origin[0]))
        degrees = np.array([stated["lon"] * narrowing, stated["lat"]])
        return np.maximum(METRES_A_DEGREE * degrees, LEAST_NOISE)
    return np.array([_noise(sensor, axis, _noise(sensor, "position")) for axis in "xy"])


def _positions(columns: Columns, plane: Plane, prefix: str) -> FloatArray | None:
    """The x and y that the rows give in metres, or else in degrees; None with no such columns."""
    metres = columns.pair(f"{prefix}x", f"{prefix}y", (FARTHEST_M, FARTHEST_M))
    if metres is not None:
        return metres
    degrees = columns.pair(f"{prefix}lat", f"{prefix}lon", (90, 360))
    return None if degrees is None else plane.to_metres(degrees, columns.table.path)


def _horizontal_range(columns: Columns) -> tuple[FloatArray, FloatArray]:
    """From a range, with or without elevation, or else from a depression angle; and its noise."""
    sensor = columns.sensor
    distance = columns.numbers("range", FARTHEST_M)
    columns.refuse(distance < 0, "range", "is negative")
    noise = np.full(len(distance), _noise(sensor, "range"))
    if "elevation_deg" in columns:
        angle = np.radians(columns.numbers("elevation_deg", 90))
        angle_noise = np.radians(_noise(sensor, "elevation_deg"))
        level = range_from_elevation(distance, angle, _noise(sensor, "range"), angle_noise)
        distance, noise = np.where(np.isnan(angle), (distance, noise), level)
    if "depression_deg" in columns:
        angle = np.radians(columns.numbers("depression_deg", 90))
        height = columns.numbers("sensor_height", FARTHEST_M)
        height = np.nan_to_num(height, nan=sensor.position.height if sensor.position else 0)
        height = height - sensor.surface_height
        cause = "needs the sensor above the surface; give sensor_height, or a height in `position`"
        columns.refuse(~np.isnan(angle) & (height <= 0), "depression_deg", cause)
        seen = range_from_depression(height, angle, np.radians(_noise(sensor, "depression_deg")))
        distance, noise = np.where(np.isnan(distance), seen, (distance, noise))
    return distance, noise

"""The tracker's plane, and how places and directions on the curved Earth fall on it."""

from os import PathLike

import numpy as np

from pulseprint.files.arrays import FloatArray
from pulseprint.files.errors import InputError
from pulseprint.fusion.scenario import Scenario, Sensor

EARTH_RADIUS_M = 6_371_000.0
WGS84_A_M, WGS84_E2 = 6_378_137.0, 6.69437999014e-3

Source = str | PathLike[str]


class Plane:
    """The plane that touches the Earth at `origin`, a latitude and longitude if one is known.

    A target stands in it where its point on the surface does, seen from straight above the origin.
    With no origin the plane is the user's own, and flat.
    """

    def __init__(self, scenario: Scenario) -> None:
        places = [sensor.position for sensor in scenario.sensors.values() if sensor.position]
        self._in_metres = any(place.lat is None for place in places)
        anchors = [scenario.origin] if scenario.origin or self._in_metres else places
        self.origin: tuple[float, float] | None = next(
            ((a.lat, a.lon) for a in anchors if a and a.lat is not None and a.lon is not None), None
        )
        self.is_stated = self.origin is not None  # and not taken from the reports
        self._places: dict[tuple[float, float | None], FloatArray] = {}

    @property
    def curvature(self) -> float:
        """Of the surface, in 1/m."""
        return 1 / EARTH_RADIUS_M if self.origin else 0.0

    def to_metres(self, degrees: FloatArray, source: Source) -> FloatArray:
        """Latitudes and longitudes (n, 2) as x and y. The first ones may set the origin.

        A place on the far half of the Earth has none, and is NaN.
        """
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
            self.origin = _middle(degrees[~np.isnan(degrees[:, 0])])
        east, north, up = pymap3d.geodetic2enu(*degrees.T, 0, *self.origin, 0)
        return np.where(up > -EARTH_RADIUS_M, [east, north], np.nan).T

    def to_degrees(self, metres: FloatArray) -> FloatArray:
        """The inverse of `to_metres`."""
        import pymap3d

        assert self.origin
        up = EARTH_RADIUS_M * (self._vertical(metres)[:, 2] - 1)
        up -= pymap3d.enu2geodetic(*metres.T, up, *self.origin, 0)[2]  # down to the ellipsoid
        return np.column_stack(pymap3d.enu2geodetic(*metres.T, up, *self.origin, 0)[:2])

    def place_of(self, sensor: Sensor, source: Source) -> FloatArray:
        """The x and y of a sensor's stated position."""
        place = sensor.position
        if place is None:
            return np.zeros(2)
        if place.lat is None:
            return np.array([place.x, place.y])
        if (key := (place.lat, place.lon)) not in self._places:
            metres = self.to_metres(np.array([key]), source)[0]
            if np.isnan(metres).any():
                cause = "its sensor is on the far side of the Earth from the scenario's origin"
                raise InputError(source, f"{cause}; latitude and longitude may be swapped")
            self._places[key] = metres
        return self._places[key]

    def offset(
        self, places: FloatArray, azimuth: FloatArray, level: FloatArray, curved: bool = True
    ) -> FloatArray:
        """The step in the plane, (n, 2), for going `level` metres on a true bearing from `places`.

        A `curved` step ends on the surface. One that is not, such as a velocity, stays level.
        """
        east, north = level * np.sin(azimuth), level * np.cos(azimuth)
        if self.origin is None:
            return np.column_stack([east, north])
        x, y, z = self._vertical(places).T
        sin, cos = np.sin(np.radians(self.origin[0])), np.cos(np.radians(self.origin[0]))
        # Local east is the Earth's axis, (0, cos, sin), crossed with the vertical.
        axis = np.array([cos * z - sin * y + 1e-12, sin * x, -cos * x])
        ex, ey, ez = axis / np.linalg.norm(axis, axis=0)
        drop = curved * level**2 / (2 * EARTH_RADIUS_M)
        return np.column_stack(
            [
                east * ex + north * (y * ez - z * ey) - drop * x,
                east * ey + north * (z * ex - x * ez) - drop * y,
            ]
        )

    def _vertical(self, metres: FloatArray) -> FloatArray:
        """The unit vector that points up at each place, (n, 3), in the plane's axes."""
        assert self.origin
        flattening = 1 - WGS84_E2 * np.sin(np.radians(self.origin[0])) ** 2
        radii = WGS84_A_M / np.sqrt(flattening) * np.array([1, (1 - WGS84_E2) / flattening])
        tilt = metres / radii
        return np.column_stack([tilt, np.sqrt(np.maximum(1 - (tilt**2).sum(axis=1), 0))])


def _middle(degrees: FloatArray) -> tuple[float, float]:
    """The median place, to a tenth of a degree, on whichever side of the date line."""
    lat, lon = degrees.T
    mean = np.degrees(np.angle(np.exp(1j * np.radians(lon)).sum()))
    median = mean + np.median((lon - mean + 180) % 360 - 180)
    return round(float(np.median(lat)), 1), round(float((median + 180) % 360 - 180), 1)


def from_elevation(
    slant_m: FloatArray, elevation: FloatArray, height_m: FloatArray, curvature: float
) -> tuple[FloatArray, FloatArray]:
    """The level distance to the point under a target, and its altitude, seen from `height_m`."""
    level = slant_m * np.cos(elevation)
    altitude = height_m + slant_m * np.sin(elevation) + curvature * level**2 / 2
    return level / (1 + curvature * altitude), altitude


def from_altitude(
    slant_m: FloatArray, altitude_m: FloatArray, height_m: FloatArray, curvature: float
) -> FloatArray:
    """The level distance to the point under a target whose altitude is known."""
    square = np.maximum(slant_m**2 - (altitude_m - height_m) ** 2, 0)
    chord = np.sqrt(square / ((1 + curvature * height_m) * (1 + curvature * altitude_m)))
    return chord * (1 - (curvature * chord) ** 2 / 8)


def from_depression(height_m: FloatArray, depression: FloatArray) -> tuple[FloatArray, FloatArray]:
    """The level distance at which a look from `height_m` meets a spherical surface.

    Also returns its change for a radian. Both are NaN for a look that passes above the horizon.
    """
    centre = EARTH_RADIUS_M + height_m
    cos, sin = np.cos(depression), np.sin(depression)
    with np.errstate(invalid="ignore", divide="ignore"):
        half_chord = np.sqrt(EARTH_RADIUS_M**2 - (centre * cos) ** 2)
        slant = np.where(sin > 0, centre * sin - half_chord, np.nan)
        return slant * cos, slant * (centre * cos**2 / half_chord + sin)

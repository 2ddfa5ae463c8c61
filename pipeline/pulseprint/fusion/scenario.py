"""A scenario: the classes, the sensors, and how the fusion centre decides."""

from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from pulseprint.files.errors import InputError
from pulseprint.files.reading import did_you_mean, quoted
from pulseprint.files.settings import Settings
from pulseprint.files.yaml_files import read_yaml, validated
from pulseprint.fusion.library import ClassLibrary, load_library
from pulseprint.fusion.reports.units import units_of
from pulseprint.tracking.settings import Share, TrackerSettings

MOST_SENSORS = 256
FARTHEST_M = 1e8
BEARINGS = ("bearing_deg", "relative_bearing_deg")
SPEEDS, COURSES = ("sog_knots", "speed_knots", "speed"), ("cog_deg", "course_deg")
GEOMETRY = ["range", *BEARINGS, "heading_deg", "elevation_deg", "depression_deg", "altitude"]
GEOMETRY += ["x", "y", "lat", "lon", *SPEEDS, *COURSES, "range_rate"]
CLAIMS = ("reported_id", "mmsi", "icao24")
OWN_POSITION = ("sensor_x", "sensor_y", "sensor_lat", "sensor_lon", "sensor_height")
SIGNALS = {  # the fusion paper's Table I, under what an emitter's description may call each pair
    "pri_s": ("pri_low_s", "pri_high_s"),
    "frequency_hz": ("frequency_low_hz", "frequency_high_hz"),
    "width_s": ("width_low_s", "width_high_s"),
}
# Reports may hold these whether or not the classes make use of them.
USUAL = ["amplitude", "amplitude_db", "speed", "shape", "length", "size", "emitter_count"]
USUAL += ("class", "category", "emitter", *SIGNALS, *(c for two in SIGNALS.values() for c in two))

ANY_TARGET: dict[str, Any] = {"target": {}}  # the classes of a scenario that states none

Metres = Annotated[float, Field(ge=-FARTHEST_M, le=FARTHEST_M)]


class Place(Settings):
    """Metres east and north of the origin, or degrees of latitude and longitude."""

    x: Metres | None = None
    y: Metres | None = None
    lat: float | None = Field(default=None, ge=-90, le=90)
    lon: float | None = Field(default=None, ge=-180, le=360)
    height: Metres = 0.0

    @model_validator(mode="before")
    @classmethod
    def _expand(cls, given: Any) -> Any:
        if isinstance(given, list | tuple) and len(given) in (2, 3):
            return dict(zip(("x", "y", "height"), given, strict=False))
        if not isinstance(given, dict | Place):
            raise ValueError("needs [x, y], [x, y, height] or {lat: ..., lon: ...}")
        return given

    @model_validator(mode="after")
    def _is_one_pair(self) -> Self:
        stated = {name for name in ("x", "y", "lat", "lon") if getattr(self, name) is not None}
        if stated not in ({"x", "y"}, {"lat", "lon"}):
            raise ValueError("needs x and y, or lat and lon")
        return self


class Column(Settings):
    """A sensor's own heading and unit for a quantity. A heading alone is short for `from`."""

    heading: str | None = Field(default=None, alias="from")
    unit: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _expand(cls, given: Any) -> Any:
        return {"from": given} if isinstance(given, str) else given


class Sensor(Settings):
    """One source of reports. What it measures is found from its columns."""

    reports: Path | None = None  # a table, relative to the scenario; none for a live feed
    position: Place | None = None  # by default the origin
    noise: dict[str, Annotated[float, Field(ge=0, le=1e15)]] = Field(default_factory=dict)
    columns: dict[str, Column] = Field(default_factory=dict)
    reliability: Share | None = None  # that what it says of a target has to do with that target
    correlation: Share | None = None  # between the errors of its reports on one target
    scan_period_s: float | None = Field(
        default=None, ge=1e-3, le=1e7
    )  # by default found from the plots
    detection_probability: float | None = Field(default=None, gt=0, le=1)  # by default estimated
    surface_height: Metres = 0.0  # of the sea or ground, for depression angles

    @model_validator(mode="after")
    def _is_sensible(self) -> Self:
        for name, column in self.columns.items():
            known = units_of(name)
            if column.unit and column.unit.casefold() not in known:
                raise ValueError(
                    f"{name} cannot be in {quoted(column.unit)}; use {', '.join(known)}"
                )
        for name, noise in self.noise.items():
            if name.endswith("_deg") and noise > 60:
                raise ValueError(f"the noise of {name} is {noise:g}, and the limit is 60 degrees")
        return self


class Scenario(Settings):
    """Everything but the reports. Build one with `load_scenario` or `scenario_from`."""

    classes: ClassLibrary = Field(default_factory=lambda: ClassLibrary.model_validate(ANY_TARGET))
    sensors: dict[str, Sensor] = Field(min_length=1, max_length=MOST_SENSORS)
    origin: Place | None = None  # the latitude and longitude of x = y = 0
    late_window_s: float = Field(default=10.0, ge=0)  # how long a live feed waits for late reports
    output_step_s: float = Field(default=5.0, ge=1e-3, le=1e7)  # the most between rows of a track
    register_path: Path | None = Field(default=None, alias="register")  # relative to the scenario
    alert_at: Share = 0.5  # the probability from which an alert is raised
    rule: Literal["dempster", "yager", "pcr6"] = "dempster"  # combines sources in declarations
    declare_at: Share = 0.6  # the probability below which a class or category is undecided
    name_at: Share = 0.8  # and the same for an identity
    unknown_prior: float = Field(
        default=0.01, gt=0, lt=1
    )  # that a target is of no class in the library
    tracker: TrackerSettings = TrackerSettings()

    @model_validator(mode="before")
    @classmethod
    def _expand_origin(cls, given: Any) -> Any:
        if isinstance(given, dict) and isinstance(pair := given.get("origin"), list | tuple):
            return {**given, "origin": dict(zip(("lat", "lon", "height"), pair, strict=False))}
        return given

    @model_validator(mode="after")
    def _names_only_what_exists(self) -> Self:
        if self.origin and self.origin.lat is None:
            raise ValueError("origin needs lat and lon")
        described = [name for signal in self.classes.emitters.values() for name in signal]
        known = ["time", "position", "velocity", *GEOMETRY, *OWN_POSITION, *CLAIMS, *USUAL]
        known += [*self.classes.attribute_names, *described]
        for name, sensor in self.sensors.items():
            for part, keys in (("noise", sensor.noise), ("columns", sensor.columns)):
                if stray := [key for key in keys if key not in known]:
                    raise ValueError(
                        f"sensors.{name}.{part}: {quoted(stray[0])} is nothing that the tracker "
                        f"or a class uses{did_you_mean(stray[0], known)}"
                    )
        return self


def scenario_from(
    data: Any, source: str | PathLike[str] = "scenario", folder: str | PathLike[str] = "."
) -> Scenario:
    """A scenario from plain data, whose paths are relative to `folder`. Faults name `source`."""
    if isinstance(data, dict) and "classes" in data:
        given = data["classes"]
        if isinstance(given, str | Path):
            data = {**data, "classes": load_library(Path(folder, given))}
        elif isinstance(given, dict | ClassLibrary):
            data = {**data, "classes": validated(ClassLibrary, given, source)}
        else:
            raise InputError(source, "classes: needs the classes by name, or a library's path")
    scenario = validated(Scenario, data, source)
    sensors = {
        name: sensor.model_copy(update={"reports": sensor.reports and folder / sensor.reports})
        for name, sensor in scenario.sensors.items()
    }
    register = scenario.register_path and folder / scenario.register_path
    return scenario.model_copy(update={"sensors": sensors, "register_path": register})


def load_scenario(path: str | PathLike[str]) -> Scenario:
    """Read a scenario file."""
    return scenario_from(read_yaml(path), path, Path(path).parent)

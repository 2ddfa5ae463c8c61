"""The units that a user's columns and words may be in."""

from functools import lru_cache

from pulseprint.files.units import (
    ANGLE,
    DURATION,
    FREQUENCY,
    KINDS,
    KNOT,
    LENGTH,
    SPEED,
    heading_key,
    split_unit,
)

SPEED_NAMES = {"speed": 1.0, "speedknots": KNOT, "sogknots": KNOT}  # by `heading_key`, in m/s
_KNOWN = (
    (LENGTH, ("range", "x", "y", "altitude", "length", "sensor_x", "sensor_y", "sensor_height")),
    (SPEED, ("range_rate",)),
    (ANGLE, ("lat", "lon", "sensor_lat", "sensor_lon")),
    (DURATION, ("time",)),
)


@lru_cache(maxsize=4096)
def units_of(name: str) -> dict[str, float]:
    """Units, in lower case, with the factor that takes each to the one that `name` implies."""
    if own := SPEED_NAMES.get(heading_key(name)):
        return {unit: factor / own for unit, factor in SPEED.items()}
    for kind, names in _KNOWN:
        if name in names:
            return kind
    for kind in KINDS:
        if own := kind.get(split_unit(name)[1]):
            return {unit: factor / own for unit, factor in kind.items()}
    return {"db": 1.0} if name.endswith("_db") else LENGTH | SPEED | DURATION | FREQUENCY

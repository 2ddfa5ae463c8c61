"""The units that a user's columns and words may be in."""

import math

from pulseprint.files.sheets import heading_key

KNOT = 1852 / 3600

# Each in the unit that the fusion centre works in, which comes first.
LENGTH = {"m": 1.0, "km": 1e3, "nmi": 1852.0, "mi": 1609.344, "ft": 0.3048, "yd": 0.9144}
LENGTH |= {"metres": 1.0, "meters": 1.0, "feet": LENGTH["ft"]}
SPEED = {"m/s": 1.0, "km/h": 1 / 3.6, "mph": 0.44704, "ft/s": 0.3048}
SPEED |= dict.fromkeys(["kn", "kt", "kts", "knot", "knots"], KNOT)
ANGLE = {"deg": 1.0, "rad": 180 / math.pi, "mrad": 0.18 / math.pi, "mil": 360 / 6400}
ANGLE |= {"degrees": 1.0, "radians": ANGLE["rad"]}
DURATION = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "μs": 1e-6, "ns": 1e-9, "min": 60.0, "h": 3600.0}
FREQUENCY = {"hz": 1.0, "khz": 1e3, "mhz": 1e6, "ghz": 1e9}

SPEED_NAMES = {"speed": 1.0, "speedknots": KNOT, "sogknots": KNOT}  # by `heading_key`, in m/s
_LENGTH_NAMES = {"range", "x", "y", "length", "sensor_x", "sensor_y", "sensor_height"}


def units_of(name: str) -> dict[str, float]:
    """Units, in lower case, with the factor that takes each to the one that `name` implies."""
    if name in _LENGTH_NAMES or name.endswith("_m"):
        return LENGTH | {"nm": LENGTH["nmi"]}
    if own := SPEED_NAMES.get(heading_key(name)):
        return {unit: factor / own for unit, factor in SPEED.items()}
    if name.endswith(("_deg", "_lat", "_lon")) or name in ("lat", "lon"):
        return ANGLE
    if name.endswith("_s") or name == "time":
        return DURATION
    if name.endswith("_hz"):
        return FREQUENCY
    return {"db": 1.0} if name.endswith("_db") else LENGTH | SPEED | DURATION | FREQUENCY

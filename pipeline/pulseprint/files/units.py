"""The units that a heading may state, as in `Range (km)` or `range_km`."""

import math
import re
import unicodedata
from functools import lru_cache

KNOT = 1852 / 3600

# Each in the unit that pulseprint works in, which comes first.
LENGTH = {"m": 1.0, "km": 1e3, "nmi": 1852.0, "mi": 1609.344, "ft": 0.3048, "yd": 0.9144}
LENGTH |= {"nm": LENGTH["nmi"], "metres": 1.0, "meters": 1.0, "feet": LENGTH["ft"]}
SPEED = {"m/s": 1.0, "km/h": 1 / 3.6, "mph": 0.44704, "ft/s": 0.3048}
SPEED |= dict.fromkeys(["kn", "kt", "kts", "knot", "knots"], KNOT)
ANGLE = {"deg": 1.0, "rad": 180 / math.pi, "mrad": 0.18 / math.pi, "mil": 360 / 6400}
ANGLE |= {"degrees": 1.0, "radians": ANGLE["rad"]}
DURATION = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "μs": 1e-6, "ns": 1e-9, "min": 60.0, "h": 3600.0}
FREQUENCY = {"hz": 1.0, "khz": 1e3, "mhz": 1e6, "ghz": 1e9}
KINDS = (LENGTH, SPEED, ANGLE, DURATION, FREQUENCY)

_SPELLINGS = {
    "m": "metre meter",
    "km": "kilometres kilometers",
    "nmi": "nauticalmiles",
    "mi": "miles",
    "yd": "yds yards",
    "m/s": "mps m/sec ms-1",
    "km/h": "kmh kph kmph",
    "deg": "° o degree °t degt °true degtrue degreestrue °n °e degn dege",
    "mil": "mils",
    "s": "sec secs second seconds",
    "ms": "msec millis milliseconds",
    "us": "usec microseconds",
    "ns": "nsec nanoseconds",
    "min": "mins minutes",
    "h": "hr hrs hours",
    "hz": "sps s/s sa/s",
    "khz": "ksps ks/s ksa/s",
    "mhz": "msps ms/s msa/s",
    "ghz": "gsps gs/s gsa/s",
    "": "utc gmt iso hh:mm:ss h:mm:ss",  # these say how a time is written
}
_UNITS = {unit: unit for kind in KINDS for unit in kind}
_UNITS |= {word: unit for unit, words in _SPELLINGS.items() for word in words.split()}
_ONLY_IN_BRACKETS = ("min", "h", "o")  # `range_min` is a least range
_BRACKETED = re.compile(r"(.+?)[(\[](?:in )?([^()\[\]]+)[)\]]")
_LONGEST_HEADING = 200


@lru_cache(maxsize=4096)
def heading_key(heading: str) -> str:
    """What the spellings of a heading share: `Bearing (deg)` and `bearing_deg` give one key."""
    return re.sub(r"[\s_\-.()\[\]]+", "", unicodedata.normalize("NFKC", heading).casefold())


@lru_cache(maxsize=4096)
def split_unit(heading: str) -> tuple[str, str]:
    """The key of a heading's quantity, and its unit as a key of one of `KINDS`, or ""."""
    text = unicodedata.normalize("NFKC", heading[:_LONGEST_HEADING]).casefold().strip()
    if bracketed := _BRACKETED.fullmatch(text):
        splits = [(bracketed[1], bracketed[2])]
    else:
        gaps = re.finditer(r"(?<=\w)(?:[ _]in[ _]|[ _,/]+|(?=°))", text)
        splits = [(text[: gap.start()], text[gap.end() :]) for gap in gaps]
    for quantity, written in splits:
        word = re.sub(r"_per_|_", "/", re.sub(r"[\s.]", "", written))
        if word in _UNITS and (bracketed or word not in _ONLY_IN_BRACKETS):
            key = heading_key(quantity)
            return key, "m/s" if word == "ms" and key.endswith(("speed", "sog")) else _UNITS[word]
    return heading_key(heading), ""


def conversion(heading: str, name: str) -> float | None:
    """What takes the values under `heading` to the unit of `name`; None if it is another quantity.

    A name that states no unit stands for metres, metres a second, degrees, seconds or hertz.
    """
    if heading_key(heading) == heading_key(name):
        return 1.0
    (quantity, given), (wanted_quantity, wanted) = split_unit(heading), split_unit(name)
    if quantity != wanted_quantity:
        return None
    for kind in KINDS:
        if given in kind and (wanted in kind or not wanted):
            return kind[given] / kind.get(wanted, 1.0)
    return None if given or wanted or quantity != heading_key(name) else 1.0

"""Possibility distributions, for an operator's words such as "fast" or "about 20 m"."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from pulseprint.files.arrays import FloatArray
from pulseprint.files.reading import did_you_mean, quoted

CORE = 0.1  # "about x" is fully possible within this share of x,
SUPPORT = 0.3  # and impossible beyond this share
LONGEST_PHRASE = 200

_QUANTITY = r"([-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?) ?([^\W\d][\w/]*)??"
_ABOUT = r"(?:about|around|roughly|approximately|approx\.?|~) ?"
_FORMS = {
    "about": re.compile(_ABOUT + _QUANTITY),
    "above": re.compile(rf"(?:over|above|more than|at least|>=?) ?{_QUANTITY}"),
    "below": re.compile(rf"(?:under|below|less than|at most|up to|<=?) ?{_QUANTITY}"),
    "between": re.compile(rf"(?:{_ABOUT}|between |from )?{_QUANTITY} (?:to|and) {_QUANTITY}"),
}


@dataclass(frozen=True)
class Trapezoid:
    """Fully possible from `core_low` to `core_high`, and impossible beyond `low` and `high`.

    A side that is open has both of its corners infinite.
    """

    low: float
    core_low: float
    core_high: float
    high: float

    def __post_init__(self) -> None:
        if not self.low <= self.core_low <= self.core_high <= self.high:
            raise ValueError("the four corners of a possibility must not decrease")
        for corner, core in ((self.low, self.core_low), (self.high, self.core_high)):
            if math.isinf(corner) != math.isinf(core):
                raise ValueError("an open side needs both of its corners infinite")

    def possibility(self, values: ArrayLike) -> FloatArray:
        """How possible each value is, from 0 to 1."""
        x = np.asarray(values, dtype=float)
        with np.errstate(divide="ignore", invalid="ignore"):  # upright or open sides
            rising = np.where(x >= self.core_low, 1, (x - self.low) / (self.core_low - self.low))
            falling = np.where(
                x <= self.core_high, 1, (self.high - x) / (self.high - self.core_high)
            )
        return np.clip(np.minimum(rising, falling), 0, 1)

    def cuts(self, count: int = 16) -> tuple[FloatArray, FloatArray]:
        """Lows and highs of `count` nested intervals, each with the mass 1 / `count`.

        The mass of those that hold a value is its possibility, to within 1 / (2 `count`). So the
        mean of a class's probabilities of these intervals is the likelihood of the words.
        """
        level = (np.arange(count) + 0.5) / count
        return (
            (1 - level) * self.low + level * self.core_low,
            (1 - level) * self.high + level * self.core_high,
        )


def parse_phrase(
    phrase: str,
    words: Mapping[str, Trapezoid] | None = None,
    units: Mapping[str, float] | None = None,
) -> Trapezoid:
    """The meaning of one of `words`, or of "about 20 m", "over 15", "under 5" or "10 to 20".

    `units` gives the factor of each unit that may follow a number, by its name in lower case.
    """
    text = " ".join(phrase.casefold().split())
    known = {word.casefold(): shape for word, shape in (words or {}).items()}
    if text in known:
        return known[text]
    for form, pattern in _FORMS.items():
        if len(text) <= LONGEST_PHRASE and (match := pattern.fullmatch(text)):
            numbers, names = match.groups()[::2], match.groups()[1::2]
            values = [
                float(number) * _factor(name or names[-1], units or {})
                for number, name in zip(numbers, names, strict=True)
            ]
            return _shape(form, values[0], values[-1])
    examples = ", ".join([*map(quoted, known), "'about 20'", "'over 20'", "'10 to 20'"])
    raise ValueError(f"{quoted(phrase)} is not like {examples}{did_you_mean(text, known)}")


def _factor(unit: str | None, units: Mapping[str, float]) -> float:
    if unit and unit not in units:
        raise ValueError(f"the unit {quoted(unit)} is not known here{did_you_mean(unit, units)}")
    return units[unit] if unit else 1.0


def _shape(form: str, low: float, high: float) -> Trapezoid:
    if not -math.inf < low <= high < math.inf:
        raise ValueError("a range needs finite ends, the lower one first")
    core = CORE if form == "about" else 0.0
    support = core + SUPPORT - CORE
    left = (low - support * abs(low), low - core * abs(low))
    right = (high + core * abs(high), high + support * abs(high))
    return Trapezoid(
        *((-math.inf, -math.inf) if form == "below" else left),
        *((math.inf, math.inf) if form == "above" else right),
    )

from dataclasses import astuple
from math import inf

import numpy as np
import pytest

from pulseprint.evidence.possibility import Trapezoid, parse_phrase

WORDS = {"fast": Trapezoid(10, 15, inf, inf)}
UNITS = {"m": 1, "km": 1000, "m/s": 1}


@pytest.mark.parametrize(
    ("phrase", "corners"),
    [
        (" FAST ", (10, 15, inf, inf)),
        ("about 20 m", (14, 18, 22, 26)),
        ("~20m/s", (14, 18, 22, 26)),
        ("over 10", (8, 10, inf, inf)),
        ("Less than 1 km", (-inf, -inf, 1000, 1200)),
        ("1 to 2 km", (800, 1000, 2000, 2400)),
        ("between 500 m and 2 km", (400, 500, 2000, 2400)),
    ],
)
def test_phrases(phrase, corners):
    assert astuple(parse_phrase(phrase, WORDS, UNITS)) == pytest.approx(corners)


@pytest.mark.parametrize(
    ("phrase", "message"),
    [("fsat", "did you mean 'fast'"), ("about 3 kg", "unit 'kg'"), ("5 to 2", "lower one first")],
)
def test_unclear_phrases_are_refused(phrase, message):
    with pytest.raises(ValueError, match=message):
        parse_phrase(phrase, WORDS, UNITS)


@pytest.mark.parametrize("corners", [(1, 3, 4, 8), (2, 2, 5, 5), (-inf, -inf, 3, 6)])
def test_nested_intervals_give_back_the_possibility(corners):
    shape, values = Trapezoid(*corners), np.linspace(0, 9, 91)
    lows, highs = shape.cuts(50)
    covered = ((lows[:, None] - 1e-9 <= values) & (values <= highs[:, None] + 1e-9)).mean(axis=0)
    assert covered == pytest.approx(shape.possibility(values), abs=0.0101)

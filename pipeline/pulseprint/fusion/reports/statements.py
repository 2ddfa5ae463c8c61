"""Cells that say more, or less, than a number: sets, intervals, words, and masses on them.

hostile                     ferry | tug                 ferry: 0.6; ferry | tug: 0.3; any: 0.1
10..15                      about 20 m                  fast: 70%; any: 30%
"""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from pulseprint.evidence.possibility import LONGEST_PHRASE, Trapezoid, parse_phrase
from pulseprint.files.arrays import FloatArray
from pulseprint.files.reading import did_you_mean, quoted
from pulseprint.fusion.distributions import SUM_TOLERANCE

LONGEST_STATEMENT = 20_000
ANYTHING = ("any", "*", "?", "unknown", "undecided")
NUMBER = r"[-+]?(?:\d+(?:\.\d+)?|\.\d+)(?:e[-+]?\d+)?"

_MASS = re.compile(rf"\s*({NUMBER})\s*(%?)\s*", re.IGNORECASE)
_DECIMAL_COMMA = re.compile(r"(?<=\b0),(?=\d)|(?<=\d),(?=\d\d?\b|\d{4})")
_INTERVAL = re.compile(rf"({NUMBER}) ?(?:\.\.|–) ?({NUMBER}) ?(\S*)")
_READING = re.compile(rf"({NUMBER}) ?(?:(?:±|\+/?-) ?({NUMBER}))? ?([^\W\d][\w/]*)?")


@dataclass(frozen=True)
class Statement:
    """`masses` on `sets`, each a row of how possible it makes every value of an attribute."""

    sets: FloatArray
    masses: FloatArray

    @property
    def likelihood(self) -> FloatArray:
        """The plausibility of each value. Bayes' rule with this is Dempster's with the masses."""
        return self.masses @ self.sets


def parse_statement(cell: str, meaning: Callable[[str], FloatArray]) -> Statement:
    """Read a cell, given the `meaning` of one term. Raises `ValueError` with the cause."""
    if len(cell) > LONGEST_STATEMENT:
        raise ValueError(f"it is longer than the limit of {LONGEST_STATEMENT:,} characters")
    if not re.search(r"[:;|]", cell):
        return Statement(meaning(cell)[None], np.ones(1))
    terms = [_term(part) for part in re.split(r";|(?<=[\d%]), ", cell) if part.strip()]
    if len(terms) != 1 and (not terms or any(mass is None for _, mass in terms)):
        raise ValueError("give each part a mass, as in 'a: 0.7; b: 0.3', or join them with '|'")
    sets = [
        np.max([meaning(each.strip()) for each in text.split("|")], axis=0) for text, _ in terms
    ]
    masses = np.array([1.0 if mass is None else mass for _, mass in terms])
    if (masses < 0).any():
        raise ValueError("a mass is negative")
    if not abs(masses.sum() - 1) <= SUM_TOLERANCE:
        raise ValueError(f"the masses sum to {masses.sum():.6g}, not to 1; give the rest to 'any'")
    return Statement(np.array(sets), masses / masses.sum())


def _term(part: str) -> tuple[str, float | None]:
    at = part.rfind(":")
    mass = _MASS.fullmatch(_DECIMAL_COMMA.sub(".", part[at + 1 :]))
    if at < 0 or not mass:
        return part, None
    return part[:at], float(mass[1]) / (100 if mass[2] else 1)


def label_meaning(labels: Sequence[str], noun: str) -> Callable[[str], FloatArray]:
    """Terms that are one of `labels`, in any letter case. `noun` is what messages call them."""
    positions = {label.casefold(): at for at, label in enumerate(labels)}
    positions |= {label: at for at, label in enumerate(labels)}

    def meaning(term: str) -> FloatArray:
        for spelling in (term, term.casefold(), term.removesuffix(".0")):
            if spelling in positions:
                return (np.arange(len(labels)) == positions[spelling]).astype(float)
        if term.casefold() in ANYTHING:
            return np.ones(len(labels))
        hint = did_you_mean(term, labels) or f", which has {', '.join(map(quoted, labels[:12]))}"
        raise ValueError(f"{quoted(term)} is an unknown {noun} to the class library{hint}")

    return meaning


def number_meaning(
    edges: FloatArray, words: Mapping[str, Trapezoid], units: Mapping[str, float]
) -> Callable[[str], FloatArray]:
    """Terms that are an interval or an operator's phrase, over the cells between `edges`."""

    def meaning(term: str) -> FloatArray:
        text = _tidy(term)
        if text in ANYTHING:
            return np.ones(len(edges) - 1)
        if interval := _INTERVAL.fullmatch(text[:LONGEST_PHRASE]):
            vague = parse_phrase(f"{interval[1]} to {interval[2]}{interval[3]}", units=units)
            shape = Trapezoid(vague.core_low, vague.core_low, vague.core_high, vague.core_high)
        else:
            shape = parse_phrase(text, words, units)
        lows, highs = (np.clip(ends, edges[0], edges[-1])[:, None] for ends in shape.cuts())
        overlap = np.minimum(highs, edges[1:]) - np.maximum(lows, edges[:-1])
        covered = np.maximum(overlap, 0).mean(axis=0) / np.diff(edges)
        if not covered.any():  # a single value, or one beyond the cells
            covered[np.searchsorted(edges[1:-1], lows[0, 0])] = 1
        return covered

    return meaning


def parse_reading(cell: str, units: Mapping[str, float]) -> tuple[float, float, float] | None:
    """The value, standard deviation and unit of "12 ± 2" or "40 ft", each NaN if unsaid."""
    match = _READING.fullmatch(_tidy(cell)) if len(cell) < LONGEST_PHRASE else None
    if not match or (match[3] and match[3] not in units):
        return None
    value, deviation = float(match[1]), abs(float(match[2] or "nan"))
    return (
        None
        if np.isinf([value, deviation]).any()
        else (value, deviation, units.get(match[3], np.nan))
    )


def _tidy(text: str) -> str:
    return _DECIMAL_COMMA.sub(".", " ".join(text.casefold().replace("−", "-").split()))

"""What reports say of the emitter that they heard: by name, by likelihoods, or by its signal.

A library may hold thousands of emitters, of which a report fits few. So its likelihoods are a row
of (emitter, value) pairs: first (-1, the least likelihood), and then each emitter that exceeds the
least, with its excess. NaN fills the rest, and the whole row of a report that says nothing.
"""

import json
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from pulseprint.evidence.bayes import relative
from pulseprint.files.arrays import Array, FloatArray, IntArray
from pulseprint.files.cells import MISSING
from pulseprint.files.units import heading_key
from pulseprint.fusion.attributes import Measured
from pulseprint.fusion.hypotheses import Hypotheses
from pulseprint.fusion.library import UNDECIDED, UNKNOWN
from pulseprint.fusion.reports.columns import Columns
from pulseprint.fusion.reports.statements import ANYTHING, LONGEST_STATEMENT, parse_statement
from pulseprint.fusion.scenario import SIGNALS

LIKELIHOOD = "likelihood_"
NEGLIGIBLE = 1e-4  # an excess, against the likeliest emitter's likelihood
RULED_OUT = 1e-6  # against a stranger, of an emitter that a cell of `likelihoods` leaves out
BLOCK_CELLS = 1 << 20  # of reports and emitters, held at once
REMEMBERED_CELLS = 256

# The other columns that `identify` and `discover` write, which need no note if they go unused.
IDENTIFICATION = ["path", "emitter", "probability", "amplitude_db", "kind", "reason", "runner_up"]
IDENTIFICATION += ["pri_kind", "pri_mean_s", "pri_error_s", "pri_levels_s", "scan_period_s"]
IDENTIFICATION += ["echoes", "clipped", "likelihoods", "formerly"]
IDENTIFICATION += [column for ends in SIGNALS.values() for column in ends]

Scores = Callable[[IntArray], FloatArray]  # log-likelihoods (some reports, emitters), or NaN


class EmitterReader:
    """Reads likelihoods of the class library's emitters. Any other emitter counts as unknown."""

    def __init__(self, hypotheses: Hypotheses) -> None:
        self._emitters = hypotheses.emitters
        self._index = {name.casefold(): at for at, name in enumerate(self._emitters)}
        self._index |= {name: at for at, name in enumerate(self._emitters)}
        described = [hypotheses.library.emitters.get(name, {}) for name in self._emitters[:-1]]
        parameters = dict.fromkeys(name for signal in described for name in signal)
        self._signals = {p: Measured([signal.get(p) for signal in described]) for p in parameters}
        self._stated = lru_cache(REMEMBERED_CELLS)(self._statement)

    def likelihoods(self, columns: Columns) -> FloatArray | None:
        """From identifications and signal parameters together; None if the table has neither."""
        if len(self._emitters) == 1 or not len(columns):
            return None
        parts = [named] if (named := self._identified(columns)) else []
        for parameter, model in self._signals.items():
            ends = [n for n in (parameter, *SIGNALS.get(parameter, ())) if n in columns]
            # A low and a high end measure one setting, so together they count once.
            parts += [_signal_scores(columns, model, n, parameter, 1 / len(ends)) for n in ends]
        if not parts:
            return None
        rows = same = np.arange(len(columns))
        if parts == [named] and (name := _text_column(columns)):  # equal cells are read once
            same = pd.factorize(columns.text(name))[0]
            rows = np.unique(same, return_index=True)[1]
        size, blocks = max(BLOCK_CELLS // len(self._emitters), 1), []
        for start in range(0, len(rows), size):
            scores = np.array([part(rows[start : start + size]) for part in parts])
            silent = np.isnan(scores[..., :1]).all(axis=0)
            blocks.append(_pairs(np.where(silent, np.nan, relative(np.nansum(scores, axis=0)))))
        result = np.full((len(rows), max(block.shape[1] for block in blocks), 2), np.nan)
        for at, block in enumerate(blocks):
            result[at * size : (at + 1) * size, : block.shape[1]] = block
        return result[same]

    def position(self, name: str) -> int | None:
        """Where an emitter stands among the library's, however a table spells it."""
        spellings = (name, name.casefold(), name.removesuffix(".0"))
        return next((self._index[each] for each in spellings if each in self._index), None)

    def unenrolled(self, columns: Columns) -> list[str]:
        """The library's emitters that a table's `likelihood_<emitter>` columns leave out."""
        emitters = self._emitters[:-1]
        headings, found = _likelihood_headings(columns, emitters)
        return [name for name, at in zip(emitters, found, strict=True) if headings and not at]

    def _identified(self, columns: Columns) -> Scores | None:
        headings, names = _likelihood_headings(columns, self._emitters)
        if headings:
            table = _likelihood_table(columns, headings, names)
            return lambda rows: np.log(table[rows] + 1e-300)
        if not (name := _text_column(columns)):
            return None
        text = columns.text(name)
        read = self._stated if name == "emitter" else self._ratios

        def scores(rows: IntArray) -> FloatArray:
            codes, cells = pd.factorize(text[rows])
            found = np.full((len(cells), len(self._emitters)), np.nan)
            for at, cell in enumerate(cells):
                if cell.casefold() not in MISSING or cell in self._index:
                    try:
                        found[at] = np.log(read(cell) + 1e-300)
                    except ValueError as error:
                        columns.refuse(text == cell, name, f"cannot be used: {error}")
            return found[codes]

        return scores

    def _statement(self, cell: str) -> FloatArray:
        def meaning(term: str) -> FloatArray:
            at = self.position(term)
            if at is None and term.casefold() in ANYTHING:
                return np.ones(len(self._emitters))
            sets = np.zeros(len(self._emitters))
            sets[-1 if at is None else at] = 1  # sensors know more emitters than any library
            return sets

        return parse_statement(cell, meaning).likelihood

    def _ratios(self, cell: str) -> FloatArray:
        """A cell of `likelihoods`: some emitters' likelihoods against a stranger's, as JSON."""
        likelihood = np.full(len(self._emitters), RULED_OUT)
        likelihood[-1] = 1
        for name, ratio in json_cell(cell, dict).items():
            if not isinstance(ratio, int | float) or not 0 <= ratio < 1e308:
                raise ValueError("each emitter needs a number that is not negative")
            at = self.position(name)
            at = -1 if at is None else at
            likelihood[at] = max(likelihood[at], ratio)
        return likelihood


def json_cell(cell: str, kind: type) -> Any:
    """The object or list in a cell. Raises `ValueError` if it holds anything else."""
    flat = len(cell) <= LONGEST_STATEMENT and cell.count("[") + cell.count("{") < 100
    if not flat or not isinstance(data := json.loads(cell), kind):
        raise ValueError("it is not as `discover` writes it")
    return data


def named_emitters(columns: Columns) -> dict[str, Array]:
    """The one emitter that each report names, its probability, and its former names."""
    names, probability = np.full(len(columns), "", dtype=object), np.ones(len(columns))
    formerly, identified = names, _is_identification(columns)
    if identified:
        text = {name: columns.text(name) for name in IDENTIFICATION if name in columns}
        if any("validated" in reason for reason in set(text.get("reason", ()))):
            columns.notes.append("Its emitter library is not validated, so names may be wrong")
        formerly = text.get("formerly", formerly)
        for cell in set(formerly) - {""}:
            try:
                json_cell(cell, list)
            except ValueError as error:
                columns.refuse(formerly == cell, "formerly", f"cannot be used: {error}")
    if "emitter" in columns:
        codes, cells = pd.factorize(columns.text("emitter"))
        vague = {*MISSING, *ANYTHING}
        plain = ["" if c.casefold() in vague or set(c) & set(":;|") else c for c in cells]
        names = np.array([cell.removesuffix(".0") for cell in plain], dtype=object)[codes]
        if identified:
            probability = np.nan_to_num(np.clip(columns.numbers("probability"), 0, 1), nan=1)
    elif headings := _likelihood_headings(columns, [])[0]:
        table = np.nan_to_num([columns.table.numbers(heading) for heading in headings])
        probability = table.max(axis=0) / (table.sum(axis=0) + 1e-300)
        labels = np.array([heading[len(LIKELIHOOD) :] for heading in headings], dtype=object)
        labels[[label.casefold() in (UNKNOWN, UNDECIDED) for label in labels]] = ""
        names = np.where(probability > 0.5, labels[table.argmax(axis=0)], "")
    return {"emitter_name": names, "emitter_probability": probability, "emitter_formerly": formerly}


def _text_column(columns: Columns) -> str | None:
    """The column whose cells tell the emitter, unless each emitter has a column of its own."""
    return None if _likelihood_headings(columns, [])[0] else columns.first("likelihoods", "emitter")


def _is_identification(columns: Columns) -> bool:
    """Whether a table holds rows such as `identify` and `discover` write."""
    return bool(columns.first("pulses", "likelihoods") or _likelihood_headings(columns, [])[0])


def _pairs(likelihood: FloatArray) -> FloatArray:
    """Rows (n, emitters) whose largest is 1, in the form that this module's heading gives."""
    least = likelihood.min(axis=1)
    rows, emitters = np.nonzero(likelihood > least[:, None] + NEGLIGIBLE)
    slots = 1 + np.arange(len(rows)) - np.searchsorted(rows, rows)
    pairs = np.full((len(likelihood), 1 + slots.max(initial=0), 2), np.nan)
    pairs[:, 0] = np.column_stack([0 * least - 1, least])
    pairs[rows, slots] = np.column_stack([emitters, likelihood[rows, emitters] - least[rows]])
    return pairs


def _likelihood_headings(
    columns: Columns, emitters: list[str]
) -> tuple[list[str], list[str | None]]:
    """All the table's likelihood headings, and the one for each of `emitters` if it has one."""
    given = {
        heading[len(LIKELIHOOD) :]: heading
        for heading in columns.table.headings
        if heading.casefold().replace(" ", "_").startswith(LIKELIHOOD)
    }
    if not given:
        return [], [None] * len(emitters)
    loose = {heading_key(name): given[name] for name in given.keys() - emitters}
    return list(given.values()), [given.get(e) or loose.get(heading_key(e)) for e in emitters]


def _likelihood_table(columns: Columns, headings: list[str], names: list[str | None]) -> FloatArray:
    """The `likelihood_<emitter>` columns, in the order of the library's emitters.

    An emitter that the sensor does not know would be unknown to it, and one that the library does
    not know is unknown here. With no value for `unknown`, that is as likely as any.
    """
    given = {heading: columns.table.numbers(heading) for heading in headings}
    for heading, values in given.items():
        columns.table.refuse(values < 0, heading, "is negative")
    total = np.nan_to_num(list(given.values())).sum(axis=0)
    stranger = total / max(len(given) - bool(names[-1]), 1)
    if names[-1]:
        stranger = np.where(np.isnan(given[names[-1]]), stranger, given[names[-1]])
    others = [given[heading] for heading in given.keys() - set(names)]
    known = [given[name] if name else stranger for name in names[:-1]]
    result = np.nan_to_num(np.column_stack([*known, np.fmax.reduce([stranger, *others])]))
    return np.where(result.any(axis=1, keepdims=True), result, np.nan)


def _signal_scores(
    columns: Columns, model: Measured, name: str, parameter: str, weight: float
) -> Scores:
    """ln p(one signal parameter | emitter), times `weight`."""
    values, stated = columns.numbers(name), columns.sensor.noise
    noise = stated.get(name, stated.get(parameter, model.usual_spread))

    def scores(rows: IntArray) -> FloatArray:
        blocks = np.array_split(values[rows], 1 + len(values[rows]) // 4096)
        parts = [model.class_log_likelihood(model.log_likelihood(b, noise)) for b in blocks]
        return weight * np.concatenate(parts)

    return scores

"""Decides which sources of a dwell are one emitter, and measures each for the fingerprint."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from pulseprint.files.arrays import BoolArray, FloatArray, IntArray
from pulseprint.files.errors import InputError
from pulseprint.files.reading import quoted
from pulseprint.identification.fingerprint.decisions import RATES, Decisions
from pulseprint.identification.fingerprint.entries import Entry
from pulseprint.identification.fingerprint.library import EmitterLibrary
from pulseprint.identification.fingerprint.parameters import WorkingParameters
from pulseprint.identification.fingerprint.settings import FingerprintSettings
from pulseprint.pulses.descriptors import Descriptors
from pulseprint.pulses.dwells import Dwell
from pulseprint.pulses.trains.arrivals import rank
from pulseprint.pulses.trains.clocks import are_concurrent, is_regular
from pulseprint.pulses.trains.intervals import measure_intervals

CLUES = ("all", "hardware", "settings")
# Prior log odds that two sources have one emitter: if they take turns, and if they interleave.
IN_TURN, AT_ONCE = 2.0, -4.0
CERTAIN = 20.0


@dataclass(frozen=True)
class Naming:
    """How names are given. What is None is left to the library's settings."""

    false_rejection: float | None = None
    name_at: float | None = None
    clues: str = "all"

    def __post_init__(self) -> None:
        if self.false_rejection and not RATES[0] <= self.false_rejection <= RATES[-1]:
            cause = f"{self.false_rejection:g} is neither 0 nor from {RATES[0]:g} to {RATES[-1]:g}"
            raise InputError("--false-rejection", cause)
        if self.name_at is not None and not 0 <= self.name_at <= 1:
            raise InputError("--name-at", f"{self.name_at:g} is no probability from 0 to 1")
        if self.clues not in CLUES:
            raise InputError("--clues", f"{quoted(self.clues)} is none of {', '.join(CLUES)}")

    def decide(self, library: EmitterLibrary, entries: list[Entry]) -> Decisions:
        return library.decide_entries(
            entries,
            clues=self.clues,
            false_rejection=self.false_rejection,
            name_at=self.name_at,
        )


def entry_of(
    dwell: Dwell,
    members: BoolArray,
    *,
    emitter: str = "",
    recording: str = "",
    mode: str = "",
    settings: FingerprintSettings | None = None,
) -> Entry:
    """One emitter's fingerprint and working parameters, alike for enrolling and for naming."""
    typical = members & dwell.trains.typical
    typical = typical if typical.any() else members
    source = dwell.trains.source
    main = dwell.pulses.take(typical & (source == np.bincount(source[typical]).argmax()))
    return Entry.measure(
        dwell.clean(members)[0],
        emitter=emitter,
        recording=recording,
        mode=mode,
        parameters=working_parameters(main),
        time_s=float(main.time_s[0]) if dwell.dated else np.nan,
        settings=settings,
    )


def working_parameters(pulses: Descriptors) -> WorkingParameters:
    """Of several widths, the longest common one stands for all, as its best pulses show it."""
    timing = measure_intervals(pulses)
    best = pulses.take(~pulses.clipped | (pulses.clipped.mean() > 0.8))
    best = best.take(best.snr_db >= rank(best.snr_db, 0.9) - 10)
    best = best.take(np.abs(np.log(best.width_s / rank(best.width_s, 0.8))) < 0.2)
    spread_hz = float(best.frequency_hz.std())
    hops = (
        rank(np.abs(best.frequency_hz - np.median(best.frequency_hz)), 0.7)
        > np.median(best.bandwidth_hz) / 4
    )
    return WorkingParameters(
        carrier_hz=float(best.frequency_hz.mean() if hops else np.median(best.frequency_hz)),
        width_s=float(np.median(best.width_s)),
        interval_s=timing.clock_s,
        interval_error_s=timing.clock_error_s,
        carrier_error_hz=spread_hz if hops else 0.0,
    )


def group(library: EmitterLibrary, dwell: Dwell, naming: Naming) -> tuple[IntArray, list[Entry]]:
    """The number of each pulse's emitter, and an entry for each. The library may be empty."""
    if not len(dwell.pulses):
        return dwell.trains.source, []
    source = _split_by_fingerprint(library, dwell)
    numbers = range(source.max() + 1)
    entries = [entry_of(dwell, source == each, settings=library.settings) for each in numbers]
    if len(entries) == 1:
        return source, entries
    odds = _odds_of_one(library, dwell, source, entries, naming)
    emitter = _link(odds, np.bincount(source).astype(float))
    joined = [
        entries[own[0]]
        if len(own := np.flatnonzero(emitter == each)) == 1
        else entry_of(dwell, emitter[source] == each, settings=library.settings)
        for each in range(emitter.max() + 1)
    ]
    return emitter[source], joined


def _split_by_fingerprint(library: EmitterLibrary, dwell: Dwell) -> IntArray:
    """Divide a train that no one clock could time, if its pulses' names fall into regular ones."""
    trains, source = dwell.trains, dwell.trains.source.copy()
    for number in range(source.max() + 1) if len(library.names) > 1 else ():
        rows = np.flatnonzero((source == number) & trains.typical)
        own = np.flatnonzero(np.isin(dwell.kept, rows))
        if len(own) < max(12, 0.8 * len(rows)) or np.ptp(trains.train[rows]):
            continue
        if is_regular(trains.arrivals.take(rows)):
            continue
        best = library.gallery.log_probabilities(dwell.cuts.take(own)).argmax(axis=1)
        for name in np.argsort(-np.bincount(best))[:3]:
            side = np.sort(dwell.kept[own[best == name]])
            rest = np.setdiff1d(rows[source[rows] == number], side)
            if min(len(side), len(rest)) >= 6 and is_regular(trains.arrivals.take(side)):
                source[side] = source.max() + 1
    return source


def _odds_of_one(
    library: EmitterLibrary, dwell: Dwell, source: IntArray, entries: list[Entry], naming: Naming
) -> FloatArray:
    """For each pair of sources, the log odds that one emitter sent both.

    A change of mode changes the settings, so only hardware is compared.
    """
    names = np.full(len(entries), "")
    if len(library.names):
        decisions = naming.decide(library, entries)
        names = np.where(decisions.named, decisions.emitter, "")
    rows = [np.flatnonzero((source == each) & dwell.trains.typical) for each in range(len(entries))]
    odds = np.full((len(entries), len(entries)), -np.inf)
    for a, b in combinations(range(len(entries)), 2):
        same_name = bool(names[a]) and names[a] == names[b]
        if are_concurrent(dwell.trains.arrivals, rows[a], rows[b]):
            prior = AT_ONCE if same_name else -np.inf
        elif names[a] and names[b]:
            prior = CERTAIN if same_name else -np.inf
        else:
            prior = IN_TURN if len(entries[a]) and len(entries[b]) else -np.inf
        odds[a, b] = odds[b, a] = prior
    doubtful = np.isfinite(odds) & (odds < CERTAIN)
    if len(asked := np.flatnonzero(doubtful.any(axis=1))):  # comparing is slow, and seldom needed
        alike = library.likeness([entries[at] for at in asked], clues="hardware")
        pairs = np.ix_(asked, asked)
        odds[pairs] += np.where(doubtful[pairs], (alike + alike.T) / 2, 0)
    return odds


def _link(odds: FloatArray, weight: FloatArray) -> IntArray:
    """An emitter number for each source, by average linkage while the odds are above even."""
    emitter = np.arange(len(odds))
    while odds.max() > 0:
        a, b = divmod(int(odds.argmax()), len(odds))
        odds[a] = odds[:, a] = (weight[a] * odds[a] + weight[b] * odds[b]) / weight[[a, b]].sum()
        odds[b] = odds[:, b] = -np.inf
        weight[a] += weight[b]
        emitter[emitter == b] = a
    return np.unique(emitter, return_inverse=True)[1]

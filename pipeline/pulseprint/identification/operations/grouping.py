"""Decides which trains of a recording belong to one emitter, and names each emitter."""

from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from pulseprint.files.arrays import Array, BoolArray, FloatArray, IntArray, TextArray
from pulseprint.files.errors import InputError
from pulseprint.files.reading import quoted
from pulseprint.identification.fingerprint.back_end import scoring
from pulseprint.identification.fingerprint.back_end.calibration import RATES
from pulseprint.identification.fingerprint.decisions import UNKNOWN, Decisions
from pulseprint.identification.fingerprint.front_end.features import extract, measure, split
from pulseprint.identification.fingerprint.library import EmitterLibrary
from pulseprint.identification.fingerprint.measurements import evenly, members
from pulseprint.pulses.batch import Pulses
from pulseprint.pulses.dwells import Dwell
from pulseprint.pulses.trains.arrivals import Arrivals
from pulseprint.pulses.trains.clocks import are_concurrent, is_regular

CLUES = ("all", "hardware")
POOLED_PULSES = 64  # of a train: they share a channel, so more add little
ONE_CLOCK, TWO_CLOCKS = 2.0, -4.0  # prior log odds that two trains so timed have one emitter
CERTAIN = 20.0
SURE = 0.8
LEAST_LIKELIHOOD = 1e-12  # no one capture rules an emitter out for good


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
            raise InputError("--clues", f"{quoted(self.clues)} is not {' or '.join(CLUES)}")


@dataclass(frozen=True)
class Emitters:
    """The emitters of a recording. `of_pulse` has an item a pulse, and the rest a row an emitter.

    `likelihoods` has a column for each enrolled emitter and a last one for a stranger, and each
    row sums to 1.
    """

    of_pulse: IntArray
    name: TextArray
    probability: FloatArray
    likelihoods: FloatArray

    def answers(self, library: EmitterLibrary) -> dict[str, Array]:
        """The columns that `tabulate` takes."""
        names = [f"likelihood_{name}" for name in (*library.names.tolist(), UNKNOWN)]
        likelihoods = dict(zip(names, self.likelihoods.T, strict=True))
        return {"emitter": self.name, "probability": self.probability.round(6), **likelihoods}


def name_emitters(library: EmitterLibrary, heard: Dwell, naming: Naming) -> Emitters:
    if not len(heard.pulses):
        none = np.empty(0)
        return Emitters(
            none.astype(int), none.astype(str), none, np.empty((0, len(library.names) + 1))
        )
    train = _covered(heard)
    kept, typical = train[heard.kept], heard.trains.typical[heard.kept]
    usable = np.flatnonzero(typical | ~np.isin(kept, kept[typical]))
    chosen = np.concatenate(
        [usable[rows[evenly(len(rows), POOLED_PULSES)]] for rows in members(kept[usable])]
    )
    rows, cuts = heard.kept[chosen], heard.cuts.take(chosen)
    measured = replace(cuts, features=extract(cuts))

    def decide(groups: IntArray) -> Decisions:
        return library.decide(measured, groups[rows], naming.false_rejection)

    train = _split_by_fingerprint(library, train, rows, measured, heard.trains.arrivals)
    decisions = decide(train)
    if len(decisions.pulses) == 1:
        return _answers(train, decisions, library.settings.stranger_prior)
    alike = _likeness(library, measured, train[rows])
    times = [np.flatnonzero((train == each) & heard.trains.typical) for each in range(len(alike))]
    emitter = _join(decisions, alike, times, heard.trains.arrivals)[train]
    if emitter.max() < train.max():
        decisions = decide(emitter)
    return _answers(emitter, decisions, library.settings.stranger_prior)


def _covered(heard: Dwell) -> IntArray:
    """Train numbers from 0, after giving the largest train any of which no cut was kept."""
    train = heard.trains.source
    train = np.where(np.isin(train, train[heard.kept]), train, train[heard.kept].min())
    return np.unique(train, return_inverse=True)[1]


def _split_by_fingerprint(
    library: EmitterLibrary,
    train: IntArray,
    rows: IntArray,
    measured: Pulses,
    arrivals: Arrivals,
) -> IntArray:
    """Divide an irregular train whose pulses, named one by one, fall into regular ones."""
    train = train.copy()
    for number in range(train.max() + 1):
        own, pulses = np.flatnonzero(train[rows] == number), np.flatnonzero(train == number)
        if len(own) < 12 or len(own) < 0.8 * len(pulses) or is_regular(arrivals.take(pulses)):
            continue
        best = library.gallery.log_probabilities(measured.take(own)).argmax(axis=1)
        for name in np.argsort(-np.bincount(best))[:3]:
            side = rows[own[best == name]]
            rest = np.setdiff1d(np.flatnonzero(train == number), side)
            if min(len(side), len(rest)) >= 6 and is_regular(arrivals.take(np.sort(side))):
                train[side] = train.max() + 1
    return train


def _likeness(library: EmitterLibrary, measured: Pulses, train: IntArray) -> FloatArray:
    """For each pair of trains, the log ratio of the likelihoods of one emitter and of two."""
    fitted = library.fitted
    pooled = fitted.pool(split(measure(measured))[1], train)
    peers = scoring.enrol(fitted.plda, pooled, np.arange(len(pooled)))
    weights = fitted.calibration.weight(np.unique(train, return_counts=True)[1])
    ratios = weights[:, None] * scoring.log_ratios(peers, pooled)
    return (ratios + ratios.T) / 2


def _join(
    decisions: Decisions, alike: FloatArray, times: list[IntArray], arrivals: Arrivals
) -> IntArray:
    """An emitter number for each train, by average linkage on the log odds of one emitter."""
    named, best = ~decisions.refused, decisions.best
    sure = named & (decisions.probability > SURE)
    odds = np.full(alike.shape, -np.inf)
    for a, b in combinations(range(len(alike)), 2):
        same_name = named[a] and named[b] and best[a] == best[b]
        if are_concurrent(arrivals, times[a], times[b]):
            pair = alike[a, b] + TWO_CLOCKS if same_name else -np.inf
        elif same_name or (sure[a] and sure[b]):
            pair = CERTAIN if same_name else -np.inf
        else:
            one_clock = is_regular(arrivals.take(np.union1d(times[a], times[b])))
            pair = alike[a, b] + (ONE_CLOCK if one_clock else 0)
        odds[a, b] = odds[b, a] = pair
    emitter, weight = np.arange(len(alike)), decisions.pulses.astype(float)
    while odds.max() > 0:
        a, b = divmod(int(odds.argmax()), len(alike))
        odds[a] = odds[:, a] = (weight[a] * odds[a] + weight[b] * odds[b]) / weight[[a, b]].sum()
        odds[b] = odds[:, b] = -np.inf
        weight[a] += weight[b]
        emitter[emitter == b] = a
    return np.unique(emitter, return_inverse=True)[1]


def _displaced(decisions: Decisions) -> BoolArray:
    """The rows whose name another emitter of the same recording fits better."""
    fit = np.where(decisions.refused, -np.inf, decisions.log_likelihood.max(axis=1))
    order = np.argsort(-fit, kind="stable")
    displaced = ~decisions.refused
    displaced[order[np.unique(decisions.best[order], return_index=True)[1]]] = False
    return displaced


def _answers(of_pulse: IntArray, decisions: Decisions, stranger_prior: float) -> Emitters:
    """Likelihoods are the probabilities with the prior taken out."""
    displaced = _displaced(decisions)
    stranger = np.maximum(decisions.stranger_probability, 0.5 * displaced)[:, None]
    enrolled = decisions.probabilities * len(decisions.names) * (1 - stranger)
    likelihoods = np.hstack([enrolled / (1 - stranger_prior), stranger / stranger_prior])
    likelihoods = np.maximum(likelihoods / likelihoods.sum(axis=1, keepdims=True), LEAST_LIKELIHOOD)
    return Emitters(
        of_pulse,
        np.where(displaced, UNKNOWN, decisions.emitter),
        np.where(displaced, stranger[:, 0], decisions.probability),
        likelihoods / likelihoods.sum(axis=1, keepdims=True),
    )

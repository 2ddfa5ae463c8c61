"""Sorts interleaved pulses by the transmitter that timed them.

Echoes are set aside. The rest are divided by waveform, and then by amplitude and period where
several clocks share one waveform. Last, the trains that one clock times are joined into a source.
Whether two sources that take turns are one emitter is for the fingerprint.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np

from pulseprint.files.arrays import BoolArray, IntArray
from pulseprint.pulses.descriptors import Descriptors
from pulseprint.pulses.trains import clocks
from pulseprint.pulses.trains.arrivals import Arrivals
from pulseprint.pulses.trains.clustering import (
    AMPLITUDE,
    FREQUENCY,
    SWEEP,
    WIDTH,
    Signatures,
    band_hz,
    detuning,
    octaves,
)
from pulseprint.pulses.trains.echoes import find_echoes
from pulseprint.pulses.trains.intervals import LONGEST_STAGGER
from pulseprint.pulses.trains.sequences import periodic_sequence

MOST_TRAINS = 64
FEWEST_HOPS = 4  # carriers; fewer may be as many radars, each heard now and then
FAINT_DB = 8.0  # below this SNR, noise may mangle a short pulse's width and modulation
SAME_WIDTH = 0.2  # octaves


@dataclass(frozen=True)
class Trains:
    """An item a pulse. A `train` has one waveform, and a `source` is the trains of one clock.

    Both count from 0, the largest first. An `echo`, or another pulse that is not `typical`, such
    as two that collide or one that is cut, counts for its train and no more.
    """

    train: IntArray
    source: IntArray
    typical: BoolArray
    echo: BoolArray
    arrivals: Arrivals

    def concurrent(self, first: int, second: int) -> bool:
        """Whether two sources are on the air together, and so have two transmitters."""
        sides = [np.flatnonzero(self.typical & (self.source == each)) for each in (first, second)]
        return clocks.are_concurrent(self.arrivals, *sides)


def deinterleave(pulses: Descriptors) -> Trains:
    """`pulses` are in order of channel and arrival."""
    arrivals, signatures = Arrivals.of(pulses), Signatures.of(pulses)
    echo = find_echoes(arrivals, signatures)
    train = np.full(len(pulses), -1)
    if not len(pulses):
        return Trains(train, train, echo, echo, arrivals)

    whole = ~echo & ~pulses.partial
    cores = _divide(np.flatnonzero(whole if whole.any() else ~echo), arrivals, signatures)
    cores += _rare_waveforms(whole, cores, pulses, arrivals, signatures)
    cores.sort(key=len, reverse=True)
    groups = _hoppers(cores, arrivals, signatures)
    clock = _join(groups, arrivals, signatures).repeat([len(group) for group in groups])
    cores = [core for group in groups for core in group]
    order = np.argsort([-len(core) for core in cores], kind="stable")
    cores, clock = [cores[at] for at in order], clock[order]
    for number, members in enumerate(cores):
        train[members] = number
    typical = train >= 0
    strays = np.flatnonzero(~typical)
    train[strays] = _likeliest(strays, echo[strays], cores, arrivals, signatures)
    by_size = np.argsort(np.argsort(-np.bincount(clock[train[typical]]), kind="stable"))
    return Trains(train, by_size[clock[train]], typical, echo, arrivals)


def _divide(members: IntArray, arrivals: Arrivals, signatures: Signatures) -> list[IntArray]:
    """Halve until each part has one waveform and one clock, and leave out its outliers."""
    pending, cores = [members], list[IntArray]()
    while pending:
        members = pending.pop(0)
        own, side = signatures.take(members), None
        if len(cores) + len(pending) + 1 < MOST_TRAINS:
            side = own.division(WIDTH, FREQUENCY, SWEEP)
            side = _second_clock(arrivals.take(members), own) if side is None else side
        if side is None:
            cores.append(members[~own.outlying()])
        else:
            pending += [members[side], members[~side]]
    return cores


def _second_clock(arrivals: Arrivals, signatures: Signatures) -> BoolArray | None:
    """Of pulses that no one clock timed, those that waveform, period or band sets apart."""
    if clocks.is_regular(arrivals):
        return None
    if (side := signatures.division(WIDTH, SWEEP, AMPLITUDE)) is not None:
        return side
    if (side := periodic_sequence(arrivals)) is not None:
        return side
    carriers_hz = np.sort(signatures.values[:, FREQUENCY])
    gaps = np.diff(carriers_hz) / band_hz(signatures.centre())
    for at in np.argsort(-gaps)[: min(MOST_TRAINS, np.sum(gaps > 0.5))]:
        side = signatures.values[:, FREQUENCY] <= carriers_hz[at]
        if all(clocks.is_unbroken(arrivals.take(half)) for half in (side, ~side)):
            return side
    return None


def _rare_waveforms(
    whole: BoolArray,
    cores: list[IntArray],
    pulses: Descriptors,
    arrivals: Arrivals,
    signatures: Signatures,
) -> list[IntArray]:
    """Trains of the pulses that are like no other train's, and too few to make a valley.

    A pulse that is vaguely measured founds none if it shares a train's band or fills its hole.
    """
    left = whole.copy()
    left[np.concatenate(cores)] = False
    strays = np.flatnonzero(left)
    vague = pulses.overlapped | (pulses.modulation == "other") | (pulses.snr_db < FAINT_DB)
    for members in cores:
        centre, values = signatures.take(members).centre(), signatures.values[strays]
        near = detuning(values, centre) < 1
        missed = clocks.in_holes(arrivals.time_s[strays], arrivals.time_s[members])
        mangled = vague[strays] & (missed | near | (detuning(centre, values) < 1))
        strays = strays[~mangled & ~(near & (missed | (octaves(values, centre) < 1)))]
    rare: list[IntArray] = []
    while len(strays) and len(cores) + len(rare) < MOST_TRAINS:
        values = signatures.values[strays]
        alike = (detuning(values, values[0]) < 0.5) & (octaves(values, values[0]) < 1)
        rare.append(strays[alike])
        strays = strays[~alike]
    return rare


def _hoppers(
    cores: list[IntArray], arrivals: Arrivals, signatures: Signatures
) -> list[list[IntArray]]:
    """`cores` in groups: the carriers of a hopper are trains of one width, each full of holes.

    Hoppers that cannot be parted make one group, since each carrier may hold pulses of them all.
    """
    centres = np.array([signatures.take(members).centre() for members in cores])
    left, groups = np.ones(len(cores), bool), []
    broken = np.array([not clocks.is_unbroken(arrivals.take(members)) for members in cores])
    scattered = broken & [clocks.is_scattered(arrivals.take(members)) for members in cores]
    for eligible, at in product((broken, scattered), np.flatnonzero(broken)):
        family = left & eligible & (octaves(centres, centres[at]) < SAME_WIDTH)
        if not family[at] or family.sum() < 2:
            continue
        own = [cores[each] for each in np.flatnonzero(family)]
        members = np.sort(np.concatenate(own))
        steps_hz = np.diff(np.sort(signatures.values[members, FREQUENCY]))
        carriers = max(len(own), 1 + int(np.minimum(steps_hz / band_hz(centres[at]), 1).sum()))
        if clocks.is_one_hopper(arrivals.take(members), carriers):
            groups.append(own)
        elif eligible is scattered and carriers >= FEWEST_HOPS and len(members) > LONGEST_STAGGER:
            for part in _by_clock(members, arrivals, signatures):
                groups.append([each for core in own if len(each := core[np.isin(core, part)])])
        else:
            continue
        left &= ~family
    return groups + [[cores[at]] for at in np.flatnonzero(left)]


def _by_clock(members: IntArray, arrivals: Arrivals, signatures: Signatures) -> list[IntArray]:
    """The pulses of several hoppers, halved while they cross and something tells them apart."""
    side = _second_clock(arrivals.take(members), signatures.take(members))
    if side is None:
        return [members]
    return [
        part for half in (side, ~side) for part in _by_clock(members[half], arrivals, signatures)
    ]


def _join(groups: list[list[IntArray]], arrivals: Arrivals, signatures: Signatures) -> IntArray:
    """The number of the clock of each group of trains."""
    clock = np.arange(len(groups))
    centres = np.array([signatures.take(max(group, key=len)).centre() for group in groups])

    def pulses_of(chosen: BoolArray) -> IntArray:
        return np.sort(
            np.concatenate([core for at in np.flatnonzero(chosen) for core in groups[at]])
        )

    def continues(a: int, b: int) -> bool:
        return clocks.continues(arrivals, sources[a], sources[b])

    def are_locked(a: int, b: int) -> bool:
        alike = bool(octaves(centres[a], centres[b]) < SAME_WIDTH)
        return clocks.are_locked(arrivals, sources[a], sources[b], alike)

    # Pieces of one train are put together first, since only whole trains show a frame.
    for belongs in (continues, are_locked):
        sources = {number: pulses_of(clock == number) for number in np.unique(clock).tolist()}
        pending = sorted(sources, key=lambda number: len(sources[number]))
        while pending:
            a = pending.pop()
            while joined := [b for b in pending if belongs(a, b)]:
                clock[np.isin(clock, joined)] = a
                pending = [b for b in pending if b not in joined]
                sources[a] = pulses_of(clock == a)
    return np.unique(clock, return_inverse=True)[1]


def _likeliest(
    strays: IntArray,
    echo: BoolArray,
    cores: list[IntArray],
    arrivals: Arrivals,
    signatures: Signatures,
) -> IntArray:
    """For each stray, the train that misses a pulse just then, or else the most alike."""
    values, costs = signatures.values[strays], []
    for members in cores:
        centre = signatures.take(members).centre()
        distance = detuning(values, centre) + octaves(values, centre)
        missed = clocks.in_holes(arrivals.time_s[strays], arrivals.time_s[members]) & ~echo
        costs.append(np.where(missed, 0.5, 1) * distance)
    return np.argmin(costs, axis=0)

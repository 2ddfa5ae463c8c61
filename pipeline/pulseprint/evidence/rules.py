"""Rules that combine independent mass functions, each reporting the conflict among them."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pulseprint.evidence.bayes import TotalConflictError
from pulseprint.evidence.masses import MassFunction
from pulseprint.files.arrays import Array, FloatArray
from pulseprint.files.compiling import njit

MOST_FOCAL_SETS = 1 << 22  # that one step of a combination could give
MOST_PCR6_CELLS = 1 << 26  # ways to pick a focal set from each source, times hypotheses

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # Fibonacci hashing


@dataclass(slots=True)
class Combination:
    """A combined mass function, and the mass K that the sources jointly put on the empty set."""

    mass: MassFunction
    conflict: float


def dempster(first: MassFunction, *others: MassFunction) -> Combination:
    """Dempster's rule (equations 7 and 8 of the fusion paper): conflict is normalised away.

    Raises `TotalConflictError` if the sources agree on nothing.
    """
    frame, bits, masses, conflict = first.frame, first.bits, first.masses, 0.0
    for other in others:
        if other.frame is not frame:
            _check_frame(first, other)
        bits, masses, clash = _intersect(bits, masses, other.bits, other.masses, len(frame.labels))
        if not len(masses):
            raise TotalConflictError("the sources are in total conflict; discount one of them")
        conflict += (1 - conflict) * clash
    return Combination(MassFunction(frame, bits, masses), conflict)


def yager(first: MassFunction, *others: MassFunction) -> Combination:
    """Yager's rule, over all sources at once: conflict becomes ignorance."""
    for other in others:
        _check_frame(first, other)
    try:
        agreed = dempster(first, *others)
    except TotalConflictError:
        return Combination(MassFunction.vacuous(first.frame), 1.0)
    return Combination(agreed.mass.discounted(1 - agreed.conflict), agreed.conflict)


def pcr6(first: MassFunction, *others: MassFunction) -> Combination:
    """Martin and Osswald's PCR6: each conflict returns to the sets in it, by their masses.

    For two sources it is PCR5. It is not associative, so its cost is the product of the sources'
    numbers of focal sets.
    """
    sources = (first, *others)
    for other in others:
        _check_frame(first, other)
    if math.prod(len(each.masses) for each in sources) * len(first.frame) > MOST_PCR6_CELLS:
        raise ValueError("too many focal sets for PCR6; combine fewer sources at a time")
    common, product, total = first.bits, first.masses, first.masses
    for other in others:
        common = (common[:, None] & other.bits).reshape(-1, common.shape[1])
        product = np.multiply.outer(product, other.masses).ravel()
        total = np.add.outer(total, other.masses).ravel()
    clashing = ~common.any(axis=1)
    returned = np.where(clashing, product / total, 0)
    bits, masses = [common[~clashing]], [product[~clashing]]
    for source in sources:  # the leading axis is this source's; sum over those after and before it
        by_set = returned.reshape(len(source.masses), -1)
        bits.append(source.bits)
        masses.append(source.masses * by_set.sum(axis=1))
        returned = by_set.sum(axis=0)
    parts = MassFunction(first.frame, np.concatenate(bits), np.concatenate(masses))
    merged = dempster(parts, MassFunction.vacuous(first.frame)).mass  # adds up repeated sets
    return Combination(merged, float(product[clashing].sum()))


RULES: dict[str, Callable[..., Combination]] = {"dempster": dempster, "yager": yager, "pcr6": pcr6}


def _check_frame(first: MassFunction, other: MassFunction) -> None:
    if first.frame.labels != other.frame.labels:
        raise ValueError("mass functions on different frames cannot be combined")


@njit(cache=True)
def _intersect(
    bits: Array, masses: FloatArray, other_bits: Array, other_masses: FloatArray, hypotheses: int
) -> tuple[Array, FloatArray, float]:
    """Distinct non-empty intersections, their normalised masses, and the empty ones' share."""
    words = bits.shape[1]
    most = min(len(masses) * len(other_masses), 1 << min(hypotheses, 62))
    if most > MOST_FOCAL_SETS:
        raise ValueError("too many focal sets to combine")
    depth = 1
    while 1 << depth < 2 * most:
        depth += 1
    slots = np.full(1 << depth, -1, np.int32)  # an open hash table of rows of `sets`
    sets, sums = np.empty((most + 1, words), np.uint64), np.empty(most + 1)
    count, agreed, clashed = 0, 0.0, 0.0
    for i in range(len(masses)):
        for j in range(len(other_masses)):
            product = masses[i] * other_masses[j]
            digest = anything = np.uint64(0)
            for word in range(words):
                common = bits[i, word] & other_bits[j, word]
                sets[count, word] = common
                anything |= common
                digest = (digest ^ common) * _GOLDEN
            if not anything or not product:
                clashed += product
                continue
            agreed += product
            slot = np.int64(digest >> np.uint64(64 - depth))
            while slots[slot] >= 0 and not _same_rows(sets, slots[slot], count):
                slot = (slot + 1) & (len(slots) - 1)
            if slots[slot] < 0:
                slots[slot], sums[count] = count, 0.0
                count += 1
            sums[slots[slot]] += product
    return sets[:count].copy(), sums[:count] / agreed, clashed / (agreed + clashed)


@njit(cache=True, inline="always")
def _same_rows(sets: Array, one: int, other: int) -> bool:
    difference = np.uint64(0)
    for word in range(sets.shape[1]):
        difference |= sets[one, word] ^ sets[other, word]
    return difference == 0

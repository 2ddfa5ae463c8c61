"""Dempster's rule on pairs of random mass functions, against pybelief."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import pybelief

from benchmarks.harness import Case
from pulseprint.evidence.masses import Frame, MassFunction
from pulseprint.evidence.rules import Combination, dempster

SIZES = ((3, 7), (8, 7), (16, 7), (8, 32), (16, 32), (9, 256), (16, 256))  # hypotheses, focal sets
PRODUCTS = 250_000  # of two masses, in each timed run


def cases() -> Iterator[Case]:
    for hypotheses, focal_sets in SIZES:
        yield _case(hypotheses, focal_sets)


def _case(hypotheses: int, focal_sets: int) -> Case:
    rng = np.random.default_rng([hypotheses, focal_sets])
    frame = Frame(f"class {number}" for number in range(hypotheses))
    ours, theirs = [], []
    for _ in range(PRODUCTS // focal_sets**2 + 1):
        masks = 1 + rng.choice(2**hypotheses - 1, focal_sets, replace=False)
        masses = rng.dirichlet(np.ones(focal_sets))
        members = masks[:, None] >> np.arange(hypotheses) & 1
        ours.append(MassFunction.from_members(frame, members, masses))
        focal = dict(zip(masks.tolist(), masses.tolist(), strict=True))
        theirs.append(pybelief.MassFunction(frame.labels, focal))
    dempster(*ours[:2])  # loads the compiled code
    return Case(
        "dempster",
        f"{hypotheses} hypotheses, {focal_sets} focal sets, {len(ours) - 1} pairs",
        "pybelief",
        lambda: [dempster(one, other) for one, other in pairwise(ours)],
        lambda: [one.combine_dempster(other) for one, other in pairwise(theirs)],
        _check,
    )


def _check(ours: list[Combination], theirs: list[pybelief.MassFunction]) -> None:
    for combination, peer in zip(ours, theirs, strict=True):
        mass = combination.mass
        assert len(mass.masses) == len(peer)
        expected = [peer[mask] for mask in mass.bits[:, 0].tolist()]
        assert np.allclose(mass.masses, expected, rtol=1e-9, atol=0)

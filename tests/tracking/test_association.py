from itertools import product

import numpy as np
import pytest

from pulseprint.tracking.association import (
    GATE,
    best_assignment,
    gate,
    marginals,
    neighbour_squares,
)


def assignments(rows, columns, weights):
    """Every legal choice of pairs, with its weight."""
    for picks in map(np.flatnonzero, product([0, 1], repeat=len(rows))):
        if len(set(rows[picks])) == len(set(columns[picks])) == len(picks):
            yield picks, weights[picks].prod()


def test_marginals_are_exact_without_cycles():
    pairs = np.array([0, 0, 1, 1, 2]), np.array([0, 1, 1, 2, 2]), np.array([3, 50, 20, 0.5, 7])
    exact = np.zeros(5)
    for picks, weight in assignments(*pairs):
        exact[picks] += weight
    assert marginals(*pairs) == pytest.approx(exact / sum(w for _, w in assignments(*pairs)))


@pytest.mark.parametrize("seed", range(10))
def test_assignment_is_the_most_likely(seed):
    rng = np.random.default_rng(seed)
    pairs = *np.divmod(rng.choice(25, 8, replace=False), 5), rng.lognormal(1, 2, 8)
    best, _ = max(assignments(*pairs), key=lambda each: each[1])
    assert best_assignment(*pairs).tolist() == best.tolist()


def test_gate_finds_every_close_pair():
    rng = np.random.default_rng(0)
    points, roots = rng.uniform(0, 1000, (2, 60, 2)), rng.normal(0, 10, (2, 60, 2, 2))
    spreads, noises = roots @ roots.transpose(0, 1, 3, 2)
    offsets = points[0][:, None] - points[1]
    inverse = np.linalg.inv(spreads[:, None] + noises)
    close = np.einsum("tpi,tpij,tpj->tp", offsets, inverse, offsets) < GATE
    found = zip(*gate(points[0], spreads, points[1], noises), strict=True)
    assert sorted(found) == sorted(zip(*np.nonzero(close), strict=True))


def test_the_nth_neighbour_is_that_of_a_full_search():
    places, others = np.random.default_rng(0).normal(size=(2, 300, 2))
    squares = np.sort(((places[:, None] - others) ** 2).sum(axis=2))
    found = neighbour_squares(places, others[others[:, 0].argsort()], 12)
    assert found == pytest.approx(squares[:, 11])

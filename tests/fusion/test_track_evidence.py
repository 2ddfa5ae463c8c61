"""The sparse identity matrix, against Bayes' rule written out in full."""

import numpy as np
import pytest

from pulseprint.fusion.centre import FusionCentre
from pulseprint.fusion.features import BLUNDER, Features
from pulseprint.fusion.hypotheses import MISTAKEN, UNEXPECTED, Hypotheses
from pulseprint.fusion.sparse import Sparse
from pulseprint.fusion.track_evidence import TrackEvidence


def heard_on_tracks(count, emitters):
    """One clear capture on each track, in a class of `count` platforms with an emitter each."""
    classes = {"ship": {"platforms": {f"p{n}": [f"e{n}"] for n in range(count)}}}
    centre = FusionCentre({"classes": classes, "sensors": {"esm": {}}})
    sensor, rows = centre.scenario.sensors["esm"], np.arange(len(emitters))
    evidence = TrackEvidence(Hypotheses(centre.scenario.classes, 0.01), [sensor])
    evidence.realign(rows[:0], len(rows), 0.0)
    evidence.shown = rows >= 0
    reports = centre.reader.read_values("esm", {"time": rows, "emitter": emitters}, 1, sensor)
    Features(evidence, 0, reports.said, len(reports)).give(rows, rows, np.ones(len(rows)))
    return evidence.posterior()


def test_pooled_platforms_give_the_full_posterior():
    stranger = MISTAKEN / 5  # four emitters, and an unknown one
    own = 1 - UNEXPECTED + UNEXPECTED * stranger
    likelihood = np.array([stranger, stranger, own, *[UNEXPECTED * stranger] * 3]) / own + BLUNDER
    full = likelihood * [0.495, 0.01, *[0.495 / 4] * 4]
    full /= full.sum()
    posterior = heard_on_tracks(4, ["e0"])
    assert posterior.named.values == pytest.approx(full[2:3], rel=1e-3)
    assert posterior.hypotheses[0] == pytest.approx([*full[:2], full[2:].sum()], rel=1e-3)
    assert posterior.unnamed[0, 2] == pytest.approx(full[3], rel=1e-3)


def test_the_largest_of_each_row():
    matrix = Sparse().plus(np.array([1, 0, 1, 1, 1]), np.array([7, 3, 2, 5, 2]), np.arange(5.0))
    kept = matrix.largest(2)
    assert [*zip(kept.rows, kept.columns, kept.values, strict=True)] == [
        (0, 3, 1),
        (1, 2, 6),
        (1, 5, 3),
    ]


def test_a_track_holds_only_the_platforms_that_it_has_heard():
    posterior = heard_on_tracks(2000, [f"e{n}" for n in range(500)])
    assert posterior.named.columns.tolist() == list(range(500))
    assert posterior.hypotheses.shape == (500, 3)


def test_a_possible_swap_bounds_what_readings_have_shown():
    classes = {"tug": {"length": {"normal": [25, 1]}}, "launch": {"length": {"normal": [10, 1]}}}
    scenario = FusionCentre({"classes": classes, "sensors": {"esm": {}}}).scenario
    evidence = TrackEvidence(Hypotheses(scenario.classes, 1e-9), [scenario.sensors["esm"]])
    evidence.realign(np.arange(0), 1, 0.0)
    said, rows = {("length", "reading"): np.array([[25.0, 1.0]])}, np.arange(1)
    Features(evidence, 0, said, 1).give(rows, rows, np.ones(1))
    assert evidence.posterior().hypotheses[0, 1] < 1e-5
    evidence.confuse(np.array([0.2]))
    assert evidence.posterior().hypotheses[0, 1] == pytest.approx(0.2 / 2, abs=1e-4)

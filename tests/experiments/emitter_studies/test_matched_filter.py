from dataclasses import replace
from statistics import NormalDist

import numpy as np
import pytest

from pulseprint.experiments.emitter_studies.matched_filter import matched_scores
from pulseprint.simulation.field.active_arrays import draw_arrays
from pulseprint.simulation.field.chain import Conditions, radiate
from pulseprint.simulation.field.channel import Channel
from pulseprint.simulation.field.cuts import record_cuts
from pulseprint.simulation.field.emitters import Emitter, draw_emitters
from pulseprint.simulation.field.modes import CONSTANT, UNHEARD_MODES
from pulseprint.simulation.field.tubes import draw_tubes


def accuracy(heard, known, modes, conditions, recordings, pulses):
    cuts = record_cuts(heard, modes, conditions, recordings=recordings, pulses=pulses, seed=100)
    return np.mean(matched_scores(known, modes, cuts).argmax(axis=1) == cuts.labels.codes)


def test_two_emitters_are_told_apart_as_detection_theory_says():
    """The error is Q(d / √2) for templates a distance d apart in noise of unit power."""
    pair = [Emitter("a"), Emitter("b", droop_db_per_us=0.16)]
    first, second = (radiate(unit, CONSTANT, 100e6) for unit in pair)
    cosine = abs(np.vdot(first, second)) / np.linalg.norm(first) / np.linalg.norm(second)
    distance = np.sqrt(100 * 400 * (1 - cosine**2))
    still = Conditions(drift=0, channel=Channel(scatter_db=-200))
    assert accuracy(pair, pair, [CONSTANT], still, 10, 150) == pytest.approx(
        NormalDist().cdf(distance / np.sqrt(2)), abs=0.02
    )


@pytest.mark.parametrize(
    ("draw", "least"), [(draw_emitters, 0.90), (draw_tubes, 0.85), (draw_arrays, 0.85)]
)
def test_thirty_emitters_are_hard_but_possible(draw, least):
    units = draw(100, 30)
    assert least < accuracy(units, units, UNHEARD_MODES, Conditions(), 4, 8) < 0.95


def test_identical_emitters_score_chance():
    units = draw_emitters(100, 4)
    clones = [replace(Emitter(), name=unit.name) for unit in units]
    assert accuracy(clones, units, [CONSTANT], Conditions(), 50, 4) == pytest.approx(0.25, abs=0.05)

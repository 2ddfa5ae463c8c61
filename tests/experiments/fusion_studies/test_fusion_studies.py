from importlib import import_module

import numpy as np
import pandas as pd
import pytest

from pulseprint.experiments.fusion_studies import example
from pulseprint.experiments.fusion_studies.registry import STUDIES
from pulseprint.experiments.fusion_studies.scoring import gospa, match
from pulseprint.experiments.fusion_studies.settings import FusionStudySettings
from pulseprint.experiments.metrics import STUDY_COLUMNS
from pulseprint.simulation.scenes.paths import Paths

SMALL = FusionStudySettings(
    seed=1,
    scenes=1,
    targets=30,
    duration_s=60,
    densities=(5, 80),
    calibration_scenes=2,
    biases_deg=(2,),
)


def values(study, metric):
    rows = import_module(STUDIES[study]).run(SMALL)["rows"]
    assert list(rows) == STUDY_COLUMNS
    assert (rows["ci_low"] - 1e-9 <= rows["value"]).all()
    assert (rows["value"] <= rows["ci_high"] + 1e-9).all()
    return rows[rows["metric"] == metric].set_index(["setting", "method"])["value"]


def test_gospa_by_hand():
    paths = Paths(np.array([0, 1.0]), np.array([[[0, 0], [100, 0], [np.nan] * 2]] * 2))
    tracks = pd.DataFrame({"time": 0.0, "x": [500, 3], "y": [0, 4]})
    assert match(tracks, paths, 10).tolist() == [-1, 0]
    assert gospa(tracks, paths, np.array([0.0]), 10) == pytest.approx(np.sqrt(25 + 50 + 50))


def test_two_sensors_say_more_than_none():
    loss = values("report_levels", "log_loss")[:, "fused"]
    assert len(loss) == 10
    assert (loss[loss.index.str.contains("+", regex=False)] < loss["radar alone"]).all()


def test_manoeuvre_alone_tells_classes_apart():
    loss = values("manoeuvre", "log_loss")["equal speeds"]
    assert loss["one IMM for all"] == pytest.approx(np.log(3))
    assert loss["an IMM for each class"] < 0.8 * np.log(3)


def test_a_wrong_sensor_shows_as_conflict():
    conflict = values("wrong_sensor", "conflict")[:, "dempster"]
    assert conflict["100% wrong"] > conflict["0% wrong"] + 0.2


def test_bearings_are_harder_to_place_in_a_crowd():
    placed = values("density", "bearings_to_own_track")[:, "fused"]
    assert placed["5 targets"] > 0.9 > placed["80 targets"] > 0.5


def test_the_papers_classes_are_calibrated():
    assert values("class_calibration", "calibration_error")["the paper's classes", "fused"] < 0.03


def test_the_example_has_a_track_for_each_ship():
    tables = example.run(SMALL)
    assert tables["tracks"]["track"].nunique() == len(tables["declarations"]) == example.TARGETS


def test_calibration_undoes_a_bias():
    tracks = values("registration", "tracks_per_target")["2°"]
    assert tracks["calibrated"] < 1.1 < 1.5 < tracks["taken as stated"]

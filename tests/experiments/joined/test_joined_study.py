import numpy as np
import pandas as pd
import pytest

from pulseprint.experiments.joined import relation_model, study
from pulseprint.experiments.joined.identifiers import calibrate
from pulseprint.experiments.joined.outcomes import SCANS_S, judge, metrics
from pulseprint.experiments.joined.settings import JoinedSettings
from pulseprint.simulation.field.chain import Conditions
from pulseprint.simulation.joined.register import CLASSES, Register
from pulseprint.simulation.joined.scene import draw_scene

SCENE = draw_scene(Register.draw(100), 100, 0, Conditions())
NAMES = [ship.name for ship in SCENE.ships]


def scores(identities):
    """The metrics of perfect tracks, undecided for 40 s and then named. None leaves a ship out."""
    rows = [
        {
            "time": time_s,
            **dict(zip("xy", SCENE.paths.at(time_s, np.array(index)), strict=True)),
            "identity": identity if time_s >= 40 else "undecided",
            **{f"p_{kind}": float(kind == ship.kind) for kind in CLASSES},
        }
        for time_s in SCANS_S
        for index, (ship, identity) in enumerate(zip(SCENE.ships, identities, strict=True))
        if identity
    ]
    return {name: value for name, (value, *_) in metrics([judge(pd.DataFrame(rows), SCENE)])}


def test_perfect_tracks_score_perfectly():
    assert scores([*NAMES[:4], "unknown"]) == {
        "sister_accuracy": 1,
        "class_error": 0,
        "stranger_named": 0,
        "identity_after_crossing": 1,
        "named_right": 1,
        "named_wrong": 0,
        "time_to_declare_s": 40,
    }


def test_swapped_sisters_a_lost_ship_and_a_named_stranger_are_errors():
    assert scores([NAMES[1], NAMES[0], None, NAMES[3], NAMES[2]]) == {
        "sister_accuracy": 0,
        "class_error": 0.2,
        "stranger_named": 1,
        "identity_after_crossing": 0,
        "named_right": 0.25,
        "named_wrong": 0.5,
    }


def test_undecided_is_chance_between_sisters_and_an_error_after_a_crossing():
    undecided = scores(["undecided"] * 5)
    assert (undecided["sister_accuracy"], undecided["identity_after_crossing"]) == (0.5, 0)


def test_calibration_recovers_a_gaussian_likelihood_ratio():
    """For unit noise about a mean of d, the log ratio of a score x is d x - d² / 2."""
    rng = np.random.default_rng(0)
    truth = rng.integers(20, size=3000)
    noisy = rng.normal(3.0 * np.eye(20)[truth])
    assert calibrate(noisy, truth) == pytest.approx((3, -4.5), rel=0.1)


def test_only_fingerprints_name_the_ships():
    tiny = JoinedSettings(
        seed=100,
        scenes=1,
        enrolment_recordings=2,
        enrolment_pulses=6,
        relation_net={"episodes": 2, "device": "cpu"},
    )
    models = {"ship_radars": relation_model.fit(tiny, "ship_radars")}
    tables = study.run(tiny, [study.part(tiny, models, index, 2) for index in range(2)])
    named = tables["rows"].query("metric == 'named_right'").set_index("method").value
    assert named["fused"] == 1
    assert named["kinematics_and_length"] == named["radar"] == 0
    curve = tables["identity"].query("method == 'fused'").named_right
    assert (curve.iloc[0], curve.iloc[-1]) == (0, 1)

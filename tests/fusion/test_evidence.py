"""What reports at each level do to a track's declaration."""

import numpy as np
import pandas as pd
import pytest

from pulseprint.simulation.scenes.sensors import Esm, intercepts

EAST, NORTH = (6000, 0, 0, 15), (1500, 6000, 15, 0)  # the second starts due north of the ESM
TWINS = {  # alike in speed, so that only the ESM sensor tells them apart
    "tug": {
        "length": {"normal": [25, 3]},
        "shape": "boxy",
        "category": "neutral",
        "emitters": ["a"],
    },
    "launch": {
        "length": {"normal": [10, 3]},
        "shape": "slender",
        "category": "hostile",
        "emitters": ["b", "c"],
    },
}
SISTERS = {
    "ferry": {"speed": {"normal": [15, 3]}, "platforms": {"Aurora": ["a"], "Borealis": ["b", "c"]}},
    "launch": {"speed": {"normal": [30, 3]}},
}
EMITTERS = ["a", "b", "c", "unknown"]


def identify(scene, *fits, sure=0.9, wrong=0.1):
    """Give each intercept the likelihoods of one of its ship's emitters, or at times of any."""
    heard = [
        scene.rng.choice(EMITTERS if scene.rng.random() < wrong else fits[t])
        for t in scene.heard["target"]
    ]
    for name in EMITTERS:
        scene.heard[f"likelihood_{name}"] = np.where(np.equal(heard, name), sure, (1 - sure) / 3)
    return scene


@pytest.mark.parametrize(
    ("column", "of_tug", "of_launch"),
    [
        ("length", 24, 11),
        ("length", "24 ± 3", "36 ft"),
        ("length", "20..30", "5 .. 12 m"),
        ("length", "about 25 m", "under 12"),
        ("length", "long", "SHORT"),
        ("length", "20..30: 0.95; any: 0.05", "5..10: 50%; 8..14: 50%"),
        ("shape", "Boxy", "slender: 0,97; boxy: 0,03"),
        ("emitter", "a", "b | c"),
        ("emitter_count", 1, 2.0),
        ("class", "tug", {"launch": 0.95, ("tug", "launch"): 0.05}),
        ("category", "neutral", "hostile"),
    ],
)
def test_each_kind_of_report_tells_the_class(harbour, column, of_tug, of_launch):
    declared = harbour(EAST, NORTH, classes=TWINS).say(column, of_tug, of_launch).declared()
    assert declared["class"].tolist() == ["tug", "launch"]
    assert declared["category"].tolist() == ["neutral", "hostile"]
    assert (declared["probability"] > 0.9).all()
    assert (declared["share_esm"] > 0.99).all()


def test_signal_parameters_tell_the_emitter_and_so_the_class(harbour):
    pris = {"a": 1e-3, "b": 2e-3, "c": 3e-3}
    emitters = {name: {"pri_s": {"normal": [pri, 1e-4]}} for name, pri in pris.items()}
    scene = harbour(EAST, NORTH, classes={"classes": TWINS, "emitters": emitters})
    declared = scene.say("pri_low_s", 0.95e-3, 2.9e-3).say("pri_high_s", 1.05e-3, 3.1e-3).declared()
    assert declared["class"].tolist() == ["tug", "launch"]


def test_a_length_measured_often_and_by_two_sensors_counts_once(harbour):
    scene = harbour(EAST, classes=TWINS).say("length", 18.0)
    scene.sensors["esm"]["noise"]["length"] = 2
    scene.sensors["twin"] = scene.sensors["esm"]
    variance = 9 + 4 / (2 * len(scene.heard))
    exact = 1 / (1 + np.exp((7**2 - 8**2) / (2 * variance)))
    assert scene.declared({"twin": scene.heard})["p_tug"].item() == pytest.approx(exact, abs=0.01)


def test_a_repeated_declaration_counts_once_and_keeps_its_masses(harbour):
    scene = harbour(EAST, classes=TWINS).say("class", "tug: 0.6; launch: 0.3; any: 0.1")
    scene.sensors["esm"]["reliability"] = 1
    row = scene.declared().iloc[0]
    assert row["probability"] == pytest.approx(0.7 / 1.1, abs=0.003)
    assert (row["belief"], row["plausibility"]) == pytest.approx((0.6, 0.7), abs=1e-6)


@pytest.mark.parametrize(
    ("rule", "belief", "probability"),
    [("dempster", 0.578947, 0.49 / 0.81), ("pcr6", 0.584, 0.609), ("yager", 0.44, 0.585)],
)
def test_two_declarations_combine_by_the_rule(harbour, rule, belief, probability):
    scene = harbour(EAST, classes=TWINS).say("class", "tug: 0.6; launch: 0.3; any: 0.1")
    scene.sensors["esm"]["reliability"] = 1
    scene.sensors["twin"] = scene.sensors["esm"]
    second = scene.heard.assign(**{"class": "tug: 0.2; launch: 0.3; any: 0.5"})
    row = scene.declared({"twin": second}, rule=rule).iloc[0]
    assert (row["belief"], row["conflict"]) == pytest.approx((belief, 0.24), abs=1e-5)
    assert row["probability"] == pytest.approx(probability, abs=0.003)


def test_total_conflict_is_reported_and_undecided(harbour):
    scene = harbour(EAST, classes=TWINS).say("class", "tug")
    scene.sensors["esm"]["reliability"] = 1
    scene.sensors["twin"] = scene.sensors["esm"]
    row = scene.declared({"twin": scene.heard.assign(**{"class": "launch"})}).iloc[0]
    assert row["conflict"] == pytest.approx(1)
    assert row["class"] == "undecided"


def test_a_target_may_fit_no_class(harbour):
    scene = harbour(EAST, (0, -5000, 120, 0), NORTH).say("length", 10, 5, 90)
    declared = scene.declared()
    assert declared["class"].tolist() == ["ferry", "unknown", "unknown"]
    assert declared.filter(regex="^p_").sum(axis=1).tolist() == pytest.approx([1, 1, 1])


def test_a_track_of_no_class_has_the_probability_of_that(harbour):
    row = harbour((0, -5000, 120, 0)).declared().iloc[0]
    assert (row["class"], row["probability"]) == ("unknown", row["unknown_probability"])


def test_a_sensor_that_dissents_has_a_negative_share(harbour):
    scene = harbour(EAST, classes=TWINS).say("length", 25)
    scene.sensors["lookout"] = scene.sensors["esm"] | {"reliability": 0.7}
    said = scene.heard.drop(columns="length").assign(**{"class": "launch"})
    row = scene.declared({"lookout": said}).iloc[0]
    assert row["class"] == "tug"
    assert row["share_lookout"] < 0 < row["share_esm"]
    assert row.filter(like="share_").abs().sum() == pytest.approx(1)


def test_tracks_and_declarations_agree_under_another_rule(harbour):
    scene = harbour(EAST, classes=TWINS).say("class", "tug: 0.6; launch: 0.3; any: 0.1")
    scene.sensors["twin"] = scene.sensors["esm"]
    results = scene.fuse({"twin": scene.heard.assign(**{"class": "launch"})}, rule="yager")
    last = results.tracks["p_tug"].iloc[-1]
    assert last == pytest.approx(results.declarations["p_tug"].item(), abs=1e-3)


def test_two_targets_on_one_bearing_are_not_guessed_at(harbour):
    ships = (4000, -800, 10, 0), (8000, -800, 10, 0)
    for seed in range(3):
        scene = harbour(*ships, classes=TWINS, seed=seed, duration_s=200).say("length", 25, 10)
        scene.heard = scene.heard.query("time > 20")  # once the radar has found both
        assert (scene.declared()["probability"] < 0.8).all()


def test_reports_with_no_bearing_go_by_their_features(harbour):
    scene = harbour((6000, 0, 0, 5), (0, 6000, 30, 0)).say("length", 14, 4)
    scene.heard = scene.heard.drop(columns="bearing_deg")
    scene.sensors["esm"] = {"noise": {"length": 1}}
    results = scene.fuse()
    heard = results.associations.query("sensor == 'esm' and time > 20")
    classes = heard["track"].map(results.declarations.set_index("track")["class"])
    assert classes.tolist() == [
        ("tug", "launch")[t] for t in scene.heard["target"][heard["row"] - 1]
    ]


def test_a_report_from_before_its_track_is_confirmed_still_counts(harbour):
    scene = harbour(EAST, classes=TWINS)
    scene.sensors["esm"] = {}
    scene.heard = pd.DataFrame({"time": [0], "category": ["hostile"]})
    assert scene.declared()["class"].item() == "launch"


def test_blank_and_stale_reports_say_nothing(harbour):
    scene = harbour(EAST).say("length", np.nan).say("amplitude", np.nan)
    alone = scene.declared()["p_ferry"].item()
    assert scene.declared({"esm": scene.heard[:0]})["p_ferry"].item() == alone
    scene.say("length", 5).heard["time"] += 1e5
    assert scene.declared()["p_ferry"].item() == alone


def test_sisters_are_named_and_a_stranger_is_not(harbour):
    scene = harbour(EAST, NORTH, (-5000, 0, 0, 15), classes=SISTERS, duration_s=160)
    declared = identify(scene, ["a"], ["b", "c"], ["unknown"]).declared()
    assert declared["identity"].tolist() == ["Aurora", "Borealis", "unknown"]
    assert declared["emitter_count"].tolist() == [1, 2, 1]
    assert (declared["class"] == "ferry").all()


def test_many_poor_identifications_name_nobody(harbour):
    scene = identify(harbour(EAST, classes=SISTERS, duration_s=400), ["a"], sure=0.3, wrong=0)
    assert scene.declared()["identity"].item() == "undecided"


def test_one_name_is_not_given_to_two_tracks(harbour):
    declared = identify(harbour(EAST, NORTH, classes=SISTERS), ["a"], ["a"], wrong=0).declared()
    assert (declared["identity"] == "Aurora").sum() <= 1


def test_rows_with_no_pulses_carry_nothing(harbour):
    scene = identify(harbour(EAST, classes=SISTERS), ["a"])
    scene.heard["pulses"] = 0
    scene.heard.loc[::2, "time"] = np.nan
    assert scene.declared()["identity"].item() == "undecided"


@pytest.mark.parametrize("seed", range(8))
def test_identities_end_with_their_own_ships_after_a_crossing(harbour, seed):
    """The ships meet at so fine an angle that the radar often swaps them."""
    ships = (-1500, 2150, 15, -1), (-1500, 1850, 15, 1)
    scene = harbour(*ships, classes=SISTERS, seed=seed, duration_s=330)
    assert identify(scene, ["a"], ["b", "c"]).declared()["identity"].tolist() == [
        "Aurora",
        "Borealis",
    ]


def test_a_distant_sensor_hears_across_north(harbour):
    scene = harbour((-300, 6000, 10, 0), classes=TWINS)
    esm = Esm(position=(0, -20_000))
    scene.heard, scene.sensors["esm"] = intercepts(scene.rng, scene.paths, esm), esm.entry()
    assert np.ptp(scene.heard["bearing_deg"]) > 350
    assert scene.fuse().associations.query("sensor == 'esm'")["track"].notna().all()


@pytest.mark.parametrize("seed", range(4))
def test_a_stranger_on_a_crowded_bearing_takes_no_name(harbour, seed):
    classes = {
        "ferry": {"speed": {"normal": [15, 2]}, "platforms": {"Aurora": ["a"]}},
        "trawler": {"speed": {"normal": [5, 2]}, "platforms": {"Ida": ["b"], "Klara": ["c"]}},
    }
    ships = (4000, -800, 15, 0), (8000, -800, 5, 0), (9500, -700, 5, 0)
    scene = harbour(*ships, classes=classes, seed=seed, duration_s=160)
    stranger = identify(scene, ["unknown"], ["b"], ["c"]).declared().loc[0]
    assert (stranger["class"], stranger["identity"]) == ("ferry", "unknown")


@pytest.mark.parametrize("first", [2, 18])
def test_readings_that_scatter_widely_weigh_little_though_no_noise_is_stated(harbour, first):
    """Their mean is a ferry's length, 2.5 class spreads from a tug's: 96% if it were sure."""
    scene = harbour((3000, 4000, 10, 0))
    scene.heard["length"] = np.resize([first, 20 - first], len(scene.heard))
    assert 0.55 < scene.declared()["p_ferry"][0] < 0.85


@pytest.mark.parametrize(("duration_s", "error"), [(80, 0.1), (400, 0.04)])
def test_false_reports_make_a_bearing_less_surely_a_tracks_own(harbour, duration_s, error):
    scene = harbour((3000, 4000, 10, 0), duration_s=duration_s)
    count = 40 * len(scene.heard)
    times = scene.rng.choice(scene.heard["time"], count)
    false = pd.DataFrame({"time": times, "bearing_deg": scene.rng.uniform(0, 360, count)})
    heard = scene.fuse({"esm": pd.concat([scene.heard, false])}).associations
    heard = heard.query("sensor == 'esm' and status == 'assigned' and time > 20")
    assert heard["weight"].mean() == pytest.approx(
        (heard["row"] <= len(scene.heard)).mean(), abs=error
    )

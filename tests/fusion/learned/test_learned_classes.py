from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from scipy.stats import norm
from typer.testing import CliRunner

from pulseprint.cli.main import app
from pulseprint.files.errors import InputError
from pulseprint.files.tables import write_table
from pulseprint.files.yaml_files import read_yaml, write_yaml
from pulseprint.fusion.learned import boosting
from pulseprint.fusion.learned.classifying import classify
from pulseprint.fusion.learned.learning import learn_classes
from pulseprint.fusion.learned.summaries import report_noise, summarise_numbers
from pulseprint.fusion.learned.trees import Feature, Trees
from pulseprint.fusion.library import ClassLibrary
from tests.fusion.learned.forest import against_a_forest

CROSSED = ["a", "b"]


def saved(folder, name="table.csv", **columns):
    write_table(pd.DataFrame(columns), folder / name)
    return folder / name


def shares(classified):
    return classified.table.filter(regex="^p_").to_numpy()


def crossed(tracks, seed):
    """Two classes that only the two features together tell apart."""
    a, b = np.random.default_rng(seed).normal(size=(2, tracks))
    return {"id": range(tracks), "kind": np.where(a * b > 0, "no", "=007"), "a": a, "b": b}


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    folder = tmp_path_factory.mktemp("learned")
    learn_classes(saved(folder, **crossed(600, 0)), "id", "kind", CROSSED).write(folder / "c.yaml")
    return folder / "c.yaml"


def test_summaries_match_pandas():
    rng = np.random.default_rng(0)
    track, values = rng.integers(40, size=100), rng.normal(size=100)
    values[::7] = np.nan
    groups = pd.Series(values).groupby(track)
    expected = groups.agg(["median", "min", "max", "mean", "std"])
    assert np.allclose(
        summarise_numbers(values, track, 41), expected.reindex(range(41)), equal_nan=True
    )


def test_noise_is_estimated_despite_stray_codes():
    values = np.random.default_rng(0).normal(10, 2, 9000)
    values[::200] = 102.3
    assert report_noise(values, np.arange(9000) // 3, 3000) == pytest.approx(2, rel=0.05)


def test_features_are_judged_together(library, tmp_path):
    fresh = crossed(500, 1)
    result = classify(library, saved(tmp_path, **fresh), "id")
    assert list(result.table) == ["track", "class", "p_=007", "p_no"]
    assert (result.table["class"] == fresh["kind"]).mean() > 0.95
    assert result.notes == ["Columns ignored: 'kind'"]


@pytest.mark.parametrize("joint", [True, False])
def test_probabilities_approach_those_of_bayes(tmp_path, joint):
    rng = np.random.default_rng(0)
    kind = rng.random(4000) < 0.25
    table = saved(tmp_path, id=range(4000), kind=kind, x=rng.normal(2.0 * kind))
    learned = learn_classes(table, "id", "kind", ["x"]).library
    learned = learned if joint else learned.model_copy(update={"learned": None})
    x = np.linspace(-1, 3, 41)
    result = classify(learned, saved(tmp_path, id=range(41), x=x), "id")
    exact = softmax(norm.logpdf(x[:, None], [0, 2]) + np.log([0.75, 0.25]), axis=1)
    assert np.abs(shares(result) - exact).mean() < 0.04


def test_a_handful_of_tracks_and_a_feature_of_words(tmp_path):
    kind = ["tug", "Tug", "tug", "tug", "ferry", "ferry", "ferry", "ferry", ""]
    hull = ["Low", "low", "low", "low", "tall", "tall", "tall", "tall", "tall"]
    learned = learn_classes(
        saved(tmp_path, id=range(9), kind=kind, hull=hull), "id", "kind", ["hull"]
    )
    assert learned.tracks == {"ferry": 4, "tug": 4}
    assert learned.notes == ["Tracks left out for want of a label: 1"]
    asked = saved(tmp_path, id=range(3), hull=["LOW", "tall", "odd"])
    p_ferry = shares(classify(learned.library, asked, "id"))[:, 0]
    assert p_ferry[0] < 0.2 and p_ferry[1] > 0.8 and p_ferry[2] == pytest.approx(0.5)


def test_one_track_a_class_is_enough_to_lean_the_right_way(tmp_path):
    table = saved(tmp_path, id=[1, 2], kind=["a", "b"], x=[0, 10])
    result = classify(learn_classes(table, "id", "kind", ["x"]).library, table, "id")
    assert (shares(result).diagonal() > 0.6).all() and shares(result).max() < 0.95


def test_useless_features_leave_the_prior(tmp_path):
    table = saved(tmp_path, id=range(40), kind=["a", "b", "b", "b"] * 10, x=7)
    result = classify(learn_classes(table, "id", "kind", ["x"]).library, table, "id")
    assert shares(result)[0] == pytest.approx([0.25, 0.75], abs=0.01)


def test_a_gap_is_evidence_only_where_training_showed_it(library, tmp_path):
    asked = saved(tmp_path, "asked.csv", id=[1, 2], a=[np.nan, 1], b=[1, np.nan])
    assert shares(classify(library, asked, "id")) == pytest.approx(0.5, abs=0.15)
    table = saved(tmp_path, id=range(100), kind=["x", "y"] * 50, a=[np.nan, 1] * 50)
    learned = learn_classes(table, "id", "kind", ["a"]).library
    assert shares(classify(learned, asked, "id")) == pytest.approx(np.eye(2), abs=0.05)


def test_the_order_of_rows_does_not_matter(library, tmp_path):
    table = saved(tmp_path, **{name: each[::-1] for name, each in crossed(600, 0).items()})
    learn_classes(table, "id", "kind", CROSSED).write(tmp_path / "again.yaml")
    assert (tmp_path / "again.yaml").read_bytes() == library.read_bytes()


def test_an_edited_prior_acts_by_bayes_rule(library, tmp_path):
    table, content = saved(tmp_path, **crossed(20, 2)), read_yaml(library)
    content["classes"]["no"]["prior"] *= 3
    before, after = (shares(classify(x, table, "id")) for x in (library, ClassLibrary(**content)))
    assert after[:, 1] / after[:, 0] == pytest.approx(3 * before[:, 1] / before[:, 0])


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda content: content.update(version=3), "version 3"),
        (lambda content: content["classes"].update(new={}), "'new' was not learned"),
        (lambda content: content["learned"].update(leaves="AAAA"), "damaged"),
        (lambda content: content["learned"]["features"].pop("b"), "damaged"),
    ],
)
def test_a_faulty_library_is_refused(library, tmp_path, edit, message):
    content = read_yaml(library)
    edit(content)
    write_yaml(content, tmp_path / "edited.yaml")
    with pytest.raises(InputError, match=f"edited.yaml: .*{message}"):
        classify(tmp_path / "edited.yaml", saved(tmp_path, **crossed(5, 0)), "id")


@pytest.mark.parametrize(
    ("rows", "features", "message"),
    [
        ("", ["x"], "no rows"),
        ("1,a,1\n2,a,2", ["x"], "from 2 to"),
        ("1,a,1\n2,b,2\n1,b,3", ["x"], "row 4: track '1' is 'b', but 'a' above"),
        ("1,a,1\n,b,2", ["x"], "row 3: id is empty"),
        ("-,-,-\n1,a,1\n2,b,2", ["x"], "row 2: id '-' names no track .if this row holds units"),
        ("1,a,1\n2,b,2\n3,b,oops", ["x"], "row 4: x 'oops' is not a number"),
        ("1,a,\n2,b,", ["x"], "has no value"),
        ("1,a,1\n2,b,2", ["x", "Kind"], "named twice"),
    ],
)
def test_a_faulty_training_table_is_refused(tmp_path, rows, features, message):
    (tmp_path / "table.csv").write_text("id,kind,x\n" + rows)
    with pytest.raises(InputError, match=message):
        learn_classes(tmp_path / "table.csv", "id", "kind", features)


def test_a_written_library_gives_the_normal_posterior(tmp_path):
    classes = {"ferry": {"length": {"normal": [10, 2]}}, "launch": {"length": {"normal": [5, 2]}}}
    written = ClassLibrary(classes=classes)
    result = classify(written, saved(tmp_path, id=["a", "b"], Length=[8, 6]), "id")
    exact = softmax(norm.logpdf([[8], [6]], [10, 5], 2), axis=1)
    assert shares(result) == pytest.approx(exact, abs=0.03)
    with pytest.raises(InputError, match="no column for any"):
        classify(written, saved(tmp_path, id=["a"], width=[8]), "id")


def test_the_commands(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    before = saved(tmp_path, **crossed(200, 0)).read_bytes()
    learn = "learn-classes table.csv --track id --label kind --features a,b -o "
    for line in (learn + "c.yaml", "classify c.yaml table.csv --track id -o out.csv"):
        assert CliRunner().invoke(app, line).exit_code == 0
    out = pd.read_csv("out.csv")
    assert out["track"].tolist() == list(range(200))
    assert (out["p_no"] + out["p_=007"]).to_numpy() == pytest.approx(1)
    assert "also an input" in str(CliRunner().invoke(app, learn + "table.csv").exception)
    assert (tmp_path / "table.csv").read_bytes() == before


def test_a_learned_library_serves_fuse(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    speed = np.random.default_rng(0).normal([5, 20] * 50, 2)
    table = saved(tmp_path, id=range(100), kind=["tug", "launch"] * 50, speed=speed)
    learn_classes(table, "id", "kind", ["speed"]).write("classes.yaml")
    time = np.arange(40.0)
    saved(tmp_path, "radar.csv", time=time, range=3000 + 19 * time, bearing_deg=10)
    radar = {"reports": "radar.csv", "position": [0, 0], "noise": {"range": 15, "bearing_deg": 0.2}}
    write_yaml({"classes": "classes.yaml", "sensors": {"radar": radar}}, "scene.yaml")
    assert CliRunner().invoke(app, "fuse scene.yaml -o out", catch_exceptions=False).exit_code == 0
    assert pd.read_csv("out/declarations.csv")["class"].tolist() == ["launch"]


def test_real_vessels_are_classified_as_well_as_by_a_random_forest(real_data, tmp_path):
    ours, forest = against_a_forest(pd.read_csv(real_data / "ais/us_vessels.csv"), tmp_path)
    assert ours[0] >= forest[0] - 0.01 and ours[1] <= forest[1]


def test_a_library_of_version_1_gives_the_answers_that_it_gave(tmp_path):
    table = saved(
        tmp_path, vessel=list("aabc"), sog_knots=[0.1, 0.3, 12, 7.5], length=[25, 25, 190, np.nan]
    )
    result = classify(Path(__file__).with_name("released") / "classes-v1.yaml", table, "vessel")
    as_released = [
        [0.002032, 0.384069, 0.023601, 0.516704, 0.001388, 0.072205],
        [0.768954, 0.004431, 0.136542, 0.006756, 0.074140, 0.009177],
        [0.012916, 0.054121, 0.012246, 0.477577, 0.013162, 0.429978],
    ]
    assert shares(result) == pytest.approx(np.array(as_released), abs=2e-6)


def test_the_stored_trees_give_lightgbms_own_scores():
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=600)
    values = rng.normal(truth[:, None] - 1, size=(600, 5))
    values[::9, 0] = np.nan
    features = {"x": Feature(gaps=True)}
    trees = Trees.pack(list("abc"), features, *boosting.boost(values, truth, 3))
    start = np.tile(np.log(np.bincount(truth) / 600), (600, 1))
    peer = lightgbm.train(
        boosting.PARAMETERS | {"num_class": 3},
        lightgbm.Dataset(values, truth, init_score=start),
        len(trees.unpack()[0]) // 3,
    )
    values[::4, 1] = np.nan  # a gap that training never saw
    expected = peer.predict(values, raw_score=True)
    assert trees.log_likelihood(values) == pytest.approx(expected, abs=2e-3)
